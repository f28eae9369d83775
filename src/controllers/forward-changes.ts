import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { pause } from '../async.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { batchesOf, type Notice, notifyWorkflowId } from '../domain/rollout/notices.js';
import type { Notifier } from '../notify/notifier.js';
import type { Publisher } from '../observer/publisher.js';

interface Dependencies {
  publisher: Pick<Publisher, 'subscribe'>;
  notifier: Notifier;
  temporal: Client;
  log: Log;
}

/** After each hand-over, so that in a busy cluster many changes share one workflow. */
const REST = 2 * SECOND;

/** Subscribes the webhook, if it wants changes. Once a `notify` workflow has them, they survive this worker. */
export function forwardChanges({ publisher, notifier, temporal, log }: Dependencies): void {
  async function handOver(notices: [Notice, ...Notice[]], stopping: AbortSignal): Promise<void> {
    for (let failures = 1; ; failures++) {
      try {
        await temporal.withDeadline(Date.now() + 10 * SECOND, () =>
          temporal.workflow.start('notify', {
            taskQueue: TASK_QUEUE,
            workflowId: notifyWorkflowId(notices[0]),
            workflowIdReusePolicy: 'REJECT_DUPLICATE',
            args: [{ notices }],
            staticSummary: `Announces ${notices.length} changes of apps and instances`,
          }),
        );
        return;
      } catch (error) {
        // An earlier try got through, and only its answer was lost.
        if (error instanceof WorkflowExecutionAlreadyStartedError) return;
        if (stopping.aborted) throw error;
        log.warn({ changes: notices.length, error: messageOf(error) }, 'could not hand changes to Temporal yet');
        await pause(backoff(failures, SECOND, 30 * SECOND, Math.random()), stopping);
      }
    }
  }

  const types = (['app.status', 'instance.changed'] as const).filter((type) => notifier.channelsFor(type).length > 0);
  if (types.length === 0) return;
  publisher.subscribe('webhook', {
    types,
    async receive(changes, stopping) {
      const notices = changes.map((change) => ({ ...change, id: randomUUID() }));
      for (const batch of batchesOf(notices)) await handOver(batch, stopping);
      await pause(REST, stopping);
    },
  });
}
