import { ActivityCancellationType, CancellationScope, CancelledFailure, proxyActivities } from '@temporalio/workflow';
import type { Handover, VerdictActivities, Watch } from '../activities/await-verdict.js';
import { formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import type { Baseline } from '../domain/judge/baseline.js';
import type { Expectation } from '../domain/judge/expectation.js';
import type { Outcome } from '../domain/rollout/result.js';
import type { Tracker } from './tracker.js';

/** Most rollouts that wrote end within this time. For that long a killed worker is noticed quickly; after it, heartbeats are rare. */
const EAGER = MINUTE;
const QUICK_HEARTBEAT = 10 * SECOND;
const SLOW_HEARTBEAT = 40 * SECOND;
/** For the last checks at the deadline. An attempt that outlasts it is simply made again. */
const OVERTIME = 5 * MINUTE;

async function watch(stretch: Watch, summary: string): ReturnType<VerdictActivities['awaitVerdict']> {
  const { deadline, settings } = stretch.expectation;
  const { awaitVerdict } = proxyActivities<VerdictActivities>({
    summary,
    // A soak may start again just before its time is up.
    startToCloseTimeout: Math.max(0, deadline - Date.now()) + 2 * settings.soak + OVERTIME,
    heartbeatTimeout: stretch.until === undefined ? SLOW_HEARTBEAT : QUICK_HEARTBEAT,
    retry: { initialInterval: '200ms', maximumInterval: '3s' },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
  try {
    return await awaitVerdict(stretch);
  } catch (error) {
    throw CancellationScope.current().consideredCancelled ? new CancelledFailure('The wait was cancelled.') : error;
  }
}

/** Waits for the verdict, soak included, and adds events only a few times. */
export async function verify(
  tracker: Tracker,
  { images, change, file, deadline, settings, startsSync }: Omit<Expectation, 'rollout' | 'app'>,
  baseline: Baseline,
): Promise<Outcome> {
  const { id, app } = tracker.result;
  const expectation = { rollout: id, app, images, change, file, deadline, settings, startsSync };
  const eagerUntil = Date.now() + EAGER;
  let handover: Handover | undefined;
  let isEager = change !== undefined;
  for (;;) {
    const wasSoaking = handover?.clocks.reached.soak;
    const summary = wasSoaking ? `Soak ${app} for ${formatDuration(settings.soak)}` : `Await the verdict on ${app}`;
    const answer = await watch({ expectation, baseline, handover, until: isEager ? eagerUntil : undefined }, summary);
    if ('judgement' in answer) {
      const { warnings, ...outcome } = answer.judgement;
      tracker.note({ warnings });
      return outcome;
    }
    handover = answer;
    if (handover.clocks.reached.soak && !wasSoaking) await tracker.enter('soaking');
    else isEager = false;
  }
}
