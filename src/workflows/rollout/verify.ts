import { ActivityCancellationType, proxyActivities } from '@temporalio/workflow';
import type { Handover, VerdictActivities, Watch } from '../../activities/await-verdict.js';
import { formatDuration, MINUTE, SECOND } from '../../domain/common/duration.js';
import type { Baseline } from '../../domain/judge/baseline.js';
import type { RolloutOptions } from '../../domain/rollout/admission.js';
import type { Outcome } from '../../domain/rollout/result.js';
import { localThenRemote } from './activities.js';
import type { ToVerify } from './change.js';
import { skipsVerifyingOnceInterrupted } from './patches.js';
import { readWaitResult, type WaitResult } from './recorded-results.js';
import type { Run } from './run.js';

interface Verification {
  written: ToVerify;
  baseline: Baseline;
  options: RolloutOptions;
  deadline: number;
}

/** Most rollouts that wrote end within this time. During it a killed worker is noticed quickly; after it, heartbeats are rare. */
const FAST_HEARTBEAT_PERIOD = MINUTE;
const FAST_HEARTBEAT_TIMEOUT = 10 * SECOND;
const SLOW_HEARTBEAT_TIMEOUT = 40 * SECOND;
/** For the judge's last checks at the deadline. An attempt that takes longer is made again. */
const DEADLINE_GRACE = 5 * MINUTE;

/** The app's state before a write, so that old faults are not blamed on it. */
export function recordBaseline({ status }: Run, deadline: number): Promise<Baseline> {
  return localThenRemote(deadline).recordBaseline(status.result.app);
}

/** Gives the verdict on a change, or the outcome of whatever ended the wait. It does not throw, since a rollback may have to follow. */
export async function verify(run: Run, verification: Verification): Promise<Outcome> {
  const { status, interruptions } = run;
  if (interruptions.outcome && skipsVerifyingOnceInterrupted(status.result.kind)) return interruptions.outcome;
  try {
    await status.enterPhase('verifying');
    return await waitForVerdict(run, verification);
  } catch (error) {
    return interruptions.outcomeOf(error);
  }
}

/** Includes the soak. `awaitVerdict` returns early only when the soak begins and when the fast heartbeats end, so waiting adds few events. */
export async function waitForVerdict({ status }: Run, verification: Verification): Promise<Outcome> {
  const { written, baseline, options, deadline } = verification;
  const { images, change, file, verifies } = written;
  const { settings, startsSync } = options;
  const { id, app } = status.result;
  const release = status.result.release && {
    service: status.result.release.service,
    stage: status.result.release.stage,
  };
  const expectation = { rollout: id, app, images, change, file, verifies, deadline, settings, startsSync, release };

  let fastHeartbeatsUntil = change && Date.now() + FAST_HEARTBEAT_PERIOD;
  let handover: Handover | undefined;
  for (;;) {
    const wasSoaking = isSoaking(handover);
    const result = await awaitVerdict({ expectation, baseline, handover, until: fastHeartbeatsUntil });
    if (result.kind === 'verdict') {
      const { warnings, ...outcome } = result.verdict;
      status.update({ warnings });
      return outcome;
    }
    handover = result.handover;
    if (isSoaking(handover) && !wasSoaking) await status.enterPhase('soaking');
    else fastHeartbeatsUntil = undefined;
  }
}

const isSoaking = (handover: Handover | undefined): boolean => Boolean(handover?.clocks.reached.soak);

async function awaitVerdict(watch: Watch): Promise<WaitResult> {
  const { app, deadline, settings } = watch.expectation;
  const activities = proxyActivities<VerdictActivities>({
    summary: isSoaking(watch.handover)
      ? `Soak ${app} for ${formatDuration(settings.soak)}`
      : `Await the verdict on ${app}`,
    // A soak may start again just before its time is up.
    startToCloseTimeout: Math.max(0, deadline - Date.now()) + 2 * settings.soak + DEADLINE_GRACE,
    heartbeatTimeout: watch.until === undefined ? SLOW_HEARTBEAT_TIMEOUT : FAST_HEARTBEAT_TIMEOUT,
    retry: { initialInterval: '200ms', maximumInterval: '3s' },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
  return readWaitResult(await activities.awaitVerdict(watch));
}
