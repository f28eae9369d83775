// A workflow for which no worker ran in time must not run later, since its caller has given up.
import { CancellationScope, proxyLocalActivities } from '@temporalio/workflow';
import type { WorkingTimeActivities } from '../../activities/working-time.js';
import { LATEST_START } from '../../domain/rollout/queued.js';

/** Local, since an ordinary activity would wait in the same backlog. */
const { hasWorkedSince } = proxyLocalActivities<WorkingTimeActivities>({ startToCloseTimeout: '20s' });

const latestStartOf = (startedAt: string): number => Date.parse(startedAt) + LATEST_START;

export const isLate = (startedAt: string): boolean => Date.now() > latestStartOf(startedAt);

/** Whether a worker did run in time, and was busy with other work. */
export function waitedBehindOthers(startedAt: string): Promise<boolean> {
  return CancellationScope.nonCancellable(() => hasWorkedSince(latestStartOf(startedAt)));
}
