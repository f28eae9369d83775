// Tells a rollout that waited behind others from one that waited because no worker ran.
import { LATEST_START } from '../domain/rollout/queued.js';
import type { Activity } from './failures.js';

export interface WorkingTimeActivities {
  /** Whether this worker has been taking tasks from Temporal ever since `time`, in epoch milliseconds. */
  hasWorkedSince(time: number): Promise<boolean>;
}

/** Adds `hasWorkedSince`, which goes by the times at which the activities start. */
export function withWorkingTime(
  activities: Record<string, Activity>,
  now: () => number = Date.now,
): Record<string, Activity> {
  let lastStartAt = -Infinity;
  let workingSince = Infinity;
  const own: WorkingTimeActivities = { hasWorkedSince: async (time) => workingSince <= time };

  const wrap =
    (run: Activity): Activity =>
    (...args) => {
      // The worker was idle, stopped, or cut off from Temporal.
      if (now() - lastStartAt > LATEST_START) workingSince = now();
      lastStartAt = now();
      return run(...args);
    };
  return Object.fromEntries(Object.entries({ ...activities, ...own }).map(([name, run]) => [name, wrap(run)]));
}
