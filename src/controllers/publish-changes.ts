import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { pause, retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { batchesOf, type Notice, notifyWorkflowId } from '../domain/rollout/notices.js';
import type { Notifier } from '../notify/notifier.js';
import type { Publisher } from '../observer/publisher.js';
import type { Controller } from './controller.js';
import { ignoreAlreadyStarted, withCallTimeout } from './temporal-calls.js';

interface Dependencies {
  publisher: Pick<Publisher, 'subscribe' | 'run'>;
  notifier: Notifier;
  temporal: Client;
  log: Log;
}

type Batch = [Notice, ...Notice[]];

/** In a busy cluster, this lets many changes share one `notify` workflow. */
const PAUSE_BETWEEN_BATCHES = 2 * SECOND;
const MAX_RETRY_PAUSE = 30 * SECOND;

async function startNotifyWorkflow(temporal: Client, notices: Batch): Promise<void> {
  await withCallTimeout(temporal, () =>
    temporal.workflow.start('notify', {
      taskQueue: TASK_QUEUE,
      workflowId: notifyWorkflowId(notices[0]),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [{ notices }],
      staticSummary: `Announces ${notices.length} changes of apps and instances`,
    }),
  ).catch(ignoreAlreadyStarted);
}

/** Tries until Temporal has the notices, and one last time when the leader stops. */
async function handToTemporal({ temporal, log }: Dependencies, notices: Batch, stopping: AbortSignal): Promise<void> {
  const start = (): Promise<void> => startNotifyWorkflow(temporal, notices);
  await retry(start, {
    signal: stopping,
    maxTimeout: MAX_RETRY_PAUSE,
    onFailedAttempt: ({ error }) =>
      log.warn({ changes: notices.length, error: messageOf(error) }, 'could not hand changes to Temporal yet'),
  }).catch(start);
}

/** Publishes the changes of apps and instances, if the webhook wants them. Once a `notify` workflow has them, they survive this worker. */
export function changePublisher(dependencies: Dependencies): Controller {
  const { publisher, notifier } = dependencies;
  const types = (['app.status', 'instance.changed'] as const).filter((type) => notifier.channelsFor(type).length > 0);
  if (types.length > 0) {
    publisher.subscribe('webhook', {
      types,
      async receive(changes, stopping) {
        const notices = changes.map((change) => ({ ...change, id: randomUUID() }));
        for (const batch of batchesOf(notices)) await handToTemporal(dependencies, batch, stopping);
        await pause(PAUSE_BETWEEN_BATCHES, stopping);
      },
    });
  }
  return (signal) => publisher.run(signal);
}
