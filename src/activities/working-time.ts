// Tells a rollout that waited behind others from one that waited because no worker ran.
import { LATEST_START } from '../domain/rollout/queued.js';
import type { Ledger } from '../ledger/types.js';
import type { Activity } from './failures.js';

export interface WorkingTimeActivities {
  /** Whether a worker has been taking tasks from Temporal ever since `time`, in epoch milliseconds. */
  hasWorkedSince(time: number): Promise<boolean>;
}

/** Temporal hands out tasks only roughly in order. */
const ROLLOUTS_AHEAD = 50;

/** Whether any worker has lately admitted a rollout that started `LATEST_START` or more before `time`. */
async function hasAdmittedOneDueBy(ledger: Pick<Ledger, 'list'>, time: number, now: number): Promise<boolean> {
  const startedUntil = new Date(time - LATEST_START).toISOString();
  const ahead = await ledger.list({ startedUntil }, ROLLOUTS_AHEAD).catch(() => []);
  return ahead.some(({ timeline }) =>
    timeline.some(({ phase, at }) => phase === 'admitting' && now - Date.parse(at) <= LATEST_START),
  );
}

/** Adds `hasWorkedSince`, which goes by the times at which the activities start, or on a new worker by the ledger. */
export function withWorkingTime(
  activities: Record<string, Activity>,
  ledger: Pick<Ledger, 'list'>,
  now: () => number = Date.now,
): Record<string, Activity> {
  let lastStartAt = -Infinity;
  let workingSince = Infinity;
  const own: WorkingTimeActivities = {
    hasWorkedSince: async (time) => workingSince <= time || hasAdmittedOneDueBy(ledger, time, now()),
  };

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
