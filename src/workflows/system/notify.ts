import {
  CancellationScope,
  ChildWorkflowCancellationType,
  log,
  ParentClosePolicy,
  proxyActivities,
  proxyLocalActivities,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { NotifyActivities } from '../../activities/notify.js';
import { messageOf } from '../../domain/common/errors.js';
import { type Notice, notifyWorkflowId } from '../../domain/rollout/notices.js';
import { type RolloutResult, withoutLogs } from '../../domain/rollout/result.js';

const { channelsFor } = proxyLocalActivities<NotifyActivities>({ startToCloseTimeout: '5s' });

const { deliverNotices } = proxyActivities<NotifyActivities>({
  scheduleToCloseTimeout: '1 day',
  // `deliverNotices` heartbeats after each notice, and a receiver has 10 s for one.
  heartbeatTimeout: '20s',
  retry: { initialInterval: '1s', maximumInterval: '15m' },
});

/** Delivers to each channel at least once, for up to a day. A channel that is down holds up no other. */
export async function notify({ notices }: { notices: Notice[] }): Promise<void> {
  const channels = await channelsFor([...new Set(notices.map(({ type }) => type))]);
  const deliveries = channels.map((channel) => deliverNotices(channel, notices));
  // A failure ends the workflow, so it must wait until the other channels are done.
  await Promise.allSettled(deliveries);
  await Promise.all(deliveries);
}

/** Hands a rollout's event to a `notify` workflow, which outlives the rollout. Never throws, and does not wait for the delivery. */
export async function startNotification(event: 'started' | 'finished', result: RolloutResult): Promise<void> {
  try {
    const notice: Notice = {
      // Not the rollout's id, which may be used again.
      id: `${workflowInfo().runId}-${event}`,
      type: `rollout.${event}`,
      time: result.finishedAt ?? result.startedAt,
      data: withoutLogs(result),
    };
    await CancellationScope.nonCancellable(() =>
      startChild(notify, {
        workflowId: notifyWorkflowId(notice),
        args: [{ notices: [notice] }],
        parentClosePolicy: ParentClosePolicy.ABANDON,
        cancellationType: ChildWorkflowCancellationType.ABANDON,
        staticSummary: `Announces that a rollout has ${event}`,
      }),
    );
  } catch (error) {
    log.warn('could not start a notification', { event, error: messageOf(error) });
  }
}
