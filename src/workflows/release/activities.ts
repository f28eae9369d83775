// The ways in which a release calls its activities.
import { CancellationScope, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { ReleaseActivities } from '../../activities/release/index.js';
import { isNonRetryable } from '../rollout/activities.js';

const RETRY = { initialInterval: '500ms', maximumInterval: '10s' } as const;

/** One attempt in the worker that runs the workflow, which saves a round trip through Temporal. */
export const localOnce = proxyLocalActivities<ReleaseActivities>({
  startToCloseTimeout: '4s',
  retry: { maximumAttempts: 1 },
});

/** One attempt, which runs only once Temporal has kept the task that scheduled it. */
export const remoteOnce = proxyActivities<ReleaseActivities>({
  startToCloseTimeout: '8s',
  retry: { maximumAttempts: 1 },
});

/** For short steps, however long an outage lasts. The retries add no events to the history. */
export const untilDone = proxyActivities<ReleaseActivities>({ startToCloseTimeout: '20s', retry: RETRY });

/** For steps that heartbeat. Without `timeoutMs` they are retried until they succeed. */
export function heartbeating(summary: string, timeoutMs?: number): ReleaseActivities {
  const limit =
    timeoutMs === undefined ? { startToCloseTimeout: '5m' as const } : { scheduleToCloseTimeout: timeoutMs };
  return proxyActivities<ReleaseActivities>({ summary, heartbeatTimeout: '6s', retry: RETRY, ...limit });
}

/** One local attempt, and after an outage an ordinary activity. */
export async function localThenRemote<T>(call: (activities: ReleaseActivities) => Promise<T>): Promise<T> {
  try {
    return await CancellationScope.nonCancellable(() => call(localOnce));
  } catch (error) {
    if (isNonRetryable(error)) throw error;
    return call(untilDone);
  }
}
