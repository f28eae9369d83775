import {
  type ActivityOptions,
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
import type { ReleaseResult } from '../../domain/release/result.js';
import { releaseWithoutLogs } from '../../domain/release/without-logs.js';
import {
  type Notice,
  notifyWorkflowId,
  type ReleaseEventName,
  type RolloutEventName,
} from '../../domain/rollout/notices.js';
import { type RolloutResult, withoutLogs } from '../../domain/rollout/result.js';

const { channelsFor } = proxyLocalActivities<NotifyActivities>({ startToCloseTimeout: '5s' });

export const DELIVERY_OPTIONS: ActivityOptions = {
  scheduleToCloseTimeout: '1 day',
  // `deliverNotices` heartbeats after each notice, and a receiver has 10 s for one.
  heartbeatTimeout: '20s',
  retry: { initialInterval: '1s', maximumInterval: '15m' },
};

const { deliverNotices } = proxyActivities<NotifyActivities>(DELIVERY_OPTIONS);

/** A failure ends the workflow, so it must wait until the other channels are done. */
export async function allDelivered(deliveries: Promise<void>[]): Promise<void> {
  await Promise.allSettled(deliveries);
  await Promise.all(deliveries);
}

/** Delivers to each channel at least once, for up to a day. A channel that is down holds up no other. */
export async function notify({ notices }: { notices: Notice[] }): Promise<void> {
  const channels = await channelsFor([...new Set(notices.map(({ type }) => type))]);
  await allDelivered(channels.map((channel) => deliverNotices(channel, notices)));
}

/** Hands a notice to a `notify` workflow, which outlives this one. Never throws, and does not wait for the delivery. */
async function handOver(notice: Notice, staticSummary: string): Promise<void> {
  try {
    await CancellationScope.nonCancellable(() =>
      startChild(notify, {
        workflowId: notifyWorkflowId(notice),
        args: [{ notices: [notice] }],
        parentClosePolicy: ParentClosePolicy.ABANDON,
        cancellationType: ChildWorkflowCancellationType.ABANDON,
        staticSummary,
      }),
    );
  } catch (error) {
    log.warn('could not start a notification', { event: notice.type, error: messageOf(error) });
  }
}

/** Unique within a run. Not from the workflow's id, which may be used again. */
const noticeId = (...parts: (string | undefined)[]): string =>
  [workflowInfo().runId, ...parts].filter(Boolean).join('-');

/** `occasion` tells apart two events of the same name. */
export function startNotification(event: RolloutEventName, result: RolloutResult, occasion?: string): Promise<void> {
  const time = event === 'awaiting-merge' ? new Date().toISOString() : (result.finishedAt ?? result.startedAt);
  const notice: Notice = { id: noticeId(event, occasion), type: `rollout.${event}`, time, data: withoutLogs(result) };
  return handOver(notice, `Announces ${notice.type}`);
}

export function startReleaseNotification(
  event: ReleaseEventName,
  release: ReleaseResult,
  stage?: string,
): Promise<void> {
  const data = releaseWithoutLogs(release);
  const notice: Notice = { id: noticeId(event, stage), type: `release.${event}`, time: new Date().toISOString(), data };
  return handOver(notice, `Announces ${notice.type}`);
}
