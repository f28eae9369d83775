// The ways in which a rollout calls its activities.
import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  proxyActivities,
  proxyLocalActivities,
} from '@temporalio/workflow';
import type { AdmissionActivities } from '../activities/admit.js';
import type { RollbackActivities } from '../activities/choose-rollback.js';
import type { StatusActivities } from '../activities/record-status.js';
import type { SupersessionActivities } from '../activities/supersede.js';
import type { SynthesisActivities } from '../activities/synthesis/synthesize.js';
import type { GitActivities } from '../activities/update-git.js';
import { SECOND } from '../domain/common/duration.js';

type Steps = SynthesisActivities &
  AdmissionActivities &
  RollbackActivities &
  StatusActivities &
  SupersessionActivities &
  GitActivities;

const LONGEST_PAUSE = 3 * SECOND;

/** In the worker that runs the workflow, which saves a round trip through Temporal. One try. */
export const here = proxyLocalActivities<Steps>({ startToCloseTimeout: '4s', retry: { maximumAttempts: 1 } });

/** On any worker, again and again until the deadline is past. For steps that heartbeat. */
export function until(deadline: number, options: ActivityOptions = {}): Steps {
  return proxyActivities<Steps>({
    // Temporal gives up as soon as the next try would be late, hence the extra pause.
    scheduleToCloseTimeout: Math.max(0, deadline - Date.now()) + LONGEST_PAUSE,
    heartbeatTimeout: '6s',
    retry: { initialInterval: '500ms', maximumInterval: LONGEST_PAUSE },
    ...options,
  });
}

/** For short steps: once `here`, and after an outage on any worker until the deadline, where retries add no events. */
export async function promptly<T>(deadline: number, step: (steps: Steps) => Promise<T>): Promise<T> {
  try {
    return await CancellationScope.nonCancellable(() => step(here));
  } catch (error) {
    const cause = error instanceof ActivityFailure ? error.cause : error;
    if (cause instanceof ApplicationFailure && cause.nonRetryable) throw error;
    return step(until(deadline, { heartbeatTimeout: undefined, startToCloseTimeout: '20s' }));
  }
}
