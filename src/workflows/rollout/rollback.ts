import type { RolloutOptions } from '../../domain/rollout/admission.js';
import type { Outcome, RollbackResult } from '../../domain/rollout/result.js';
import { localThenRemote } from './activities.js';
import type { Change, ToVerify } from './change.js';
import type { Run } from './run.js';
import { recordBaseline, waitForVerdict } from './verify.js';

interface Rollback {
  undo: Change['undo'];
  written: ToVerify;
  options: RolloutOptions;
  /** How the change ended. */
  outcome: Outcome;
}

/** A change that failed is rolled back even if git held it already; one that was cancelled, only if this rollout committed it. */
export function needsRollback({ status, interruptions }: Run, { settings }: RolloutOptions, outcome: Outcome): boolean {
  if (outcome.status === 'failed') return settings.rollback;
  return outcome.status === 'cancelled' && interruptions.rollbackRequested && status.result.commit !== undefined;
}

/** Verified like any change, with a timeout of its own and no soak or checks. Its outcome goes into the result's `rollback`. */
export async function rollBack(run: Run, { undo, written, options, outcome }: Rollback): Promise<void> {
  const { status, interruptions } = run;
  if (!undo) return;
  const deadline = Date.now() + options.timeout;
  const withoutSoak = { ...options, settings: { ...options.settings, soak: 0, checks: undefined } };
  const progress: Pick<RollbackResult, 'images' | 'commit' | 'pullRequest'> = {};
  let report: ToVerify['report'];

  const steps = async (): Promise<Outcome> => {
    await status.enterPhase('rolling-back', { reason: outcome.reason });
    // `enterPhase` may skip the ledger. `saveStatus` clears the `stopping` flag, without which the rollback may not push.
    await localThenRemote(deadline).saveStatus(status.result);
    const baseline = await recordBaseline(run, deadline);
    const undone = await undo(written, deadline, baseline);
    progress.images = undone.images;
    if (undone.pullRequest) progress.pullRequest = undone.pullRequest;
    if (undone.kind === 'ended') return undone.outcome;
    if (undone.change?.committed) progress.commit = undone.change.commit;
    report = undone.report;
    return waitForVerdict(run, { written: undone, baseline, options: withoutSoak, deadline, ...undone.since });
  };

  interruptions.beginRollback();
  const rollbackOutcome = await interruptions.interruptible(steps).catch((error) => interruptions.outcomeOf(error));
  status.update({ rollback: { ...rollbackOutcome, ...progress } });
  await report?.(rollbackOutcome);
}
