import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { SECOND } from '../domain/common/duration.js';
import type { Log } from '../domain/common/log.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import type { AnnouncedEvent } from '../domain/rollout/events.js';
import { type Notice, notifyWorkflowId } from '../domain/rollout/notices.js';
import type { Ledger } from '../ledger/types.js';
import type { Notifier } from '../notify/notifier.js';
import { type Controller, repeat } from './controller.js';
import { ignoreAlreadyStarted, withCallTimeout } from './temporal-calls.js';

interface Dependencies {
  ledger: Ledger;
  notifier: Pick<Notifier, 'channelsFor'>;
  temporal: Client;
  log: Log;
}

const INTERVAL = SECOND;
const EVENTS_PER_PASS = 100;

/** The event's own id may hold a person's name, which no header can. */
function noticeOf(event: AnnouncedEvent): Notice {
  const id = `${createHash('sha256').update(event.id).digest('hex').slice(0, 32)}-${event.action}`;
  return { id, type: `audit.${event.action}`, time: event.at, data: event };
}

/** An event leaves the outbox once Temporal has it. Temporal refuses a second workflow for it, should a worker die in between. */
export async function announceActions({ ledger, notifier, temporal }: Dependencies): Promise<void> {
  for (const event of await ledger.outbox(EVENTS_PER_PASS)) {
    const notice = noticeOf(event);
    const channels = notifier.channelsFor(notice.type);
    if (channels.length > 0) {
      await withCallTimeout(temporal, () =>
        temporal.workflow.start('announce', {
          taskQueue: TASK_QUEUE,
          workflowId: notifyWorkflowId(notice),
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
          args: [{ notice, channels }],
          staticSummary: `Announces ${notice.type}`,
        }),
      ).catch(ignoreAlreadyStarted);
    }
    await ledger.removeFromOutbox(event.id);
  }
}

/** Tells Slack and the webhook of locks, blocks and break-glass. */
export function actionAnnouncer(dependencies: Dependencies): Controller {
  return (signal) =>
    repeat('announce a lock, block or break-glass', INTERVAL, signal, dependencies.log, () =>
      announceActions(dependencies),
    );
}
