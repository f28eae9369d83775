// The ways in which the runbook calls its activities. Deadlines are epoch milliseconds.
import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  proxyActivities,
  proxyLocalActivities,
} from '@temporalio/workflow';
import type { AdmissionActivities } from '../../activities/admit.js';
import type { RollbackActivities } from '../../activities/choose-rollback.js';
import type { RevisionActivities } from '../../activities/find-revision.js';
import type { PullRequestActivities } from '../../activities/pull-request/index.js';
import type { StatusActivities } from '../../activities/record-status.js';
import type { SupersessionActivities } from '../../activities/supersede.js';
import type { SynthesisActivities } from '../../activities/synthesis/synthesize.js';
import type { GitActivities } from '../../activities/write-images.js';
import { SECOND } from '../../domain/common/duration.js';

export type Activities = AdmissionActivities &
  GitActivities &
  Pick<PullRequestActivities, 'openPullRequest' | 'closePullRequest' | 'readMerge'> &
  RevisionActivities &
  RollbackActivities &
  StatusActivities &
  SupersessionActivities &
  SynthesisActivities;

type AnyActivity = (...args: unknown[]) => Promise<unknown>;

const MAX_RETRY_INTERVAL = 3 * SECOND;

/** One attempt in the worker that runs the workflow, which saves a round trip through Temporal. */
export const localActivities = proxyLocalActivities<Activities>({
  startToCloseTimeout: '4s',
  retry: { maximumAttempts: 1 },
});

/** Ordinary activities that are retried until the deadline is past. By default they must heartbeat. */
export function activitiesUntil(deadline: number, options: ActivityOptions = {}): Activities {
  return proxyActivities<Activities>({
    // Temporal gives up as soon as the next attempt would be late, hence the extra interval.
    scheduleToCloseTimeout: Math.max(0, deadline - Date.now()) + MAX_RETRY_INTERVAL,
    heartbeatTimeout: '6s',
    retry: { initialInterval: '500ms', maximumInterval: MAX_RETRY_INTERVAL },
    ...options,
  });
}

/** For the error of an ordinary activity or a local one. */
export function isNonRetryable(error: unknown): boolean {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  return cause instanceof ApplicationFailure && cause.nonRetryable === true;
}

/** For short steps: one local attempt, and after an outage an ordinary activity, whose retries add no events to the history. */
export function localThenRemote(deadline: number): Activities {
  async function call(name: keyof Activities, args: unknown[]): Promise<unknown> {
    const callOn = (activities: Activities): Promise<unknown> => (activities[name] as AnyActivity)(...args);
    try {
      return await CancellationScope.nonCancellable(() => callOn(localActivities));
    } catch (error) {
      if (isNonRetryable(error)) throw error;
      return callOn(activitiesUntil(deadline, { heartbeatTimeout: undefined, startToCloseTimeout: '20s' }));
    }
  }
  return new Proxy({} as Activities, {
    get(_target, name: keyof Activities) {
      return (...args: unknown[]) => call(name, args);
    },
  });
}
