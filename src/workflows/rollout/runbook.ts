import { allHandlersFinished, CancellationScope, condition } from '@temporalio/workflow';
import { cancelledOutcome } from '../../domain/rollout/cancel.js';
import { resultForDuplicateId } from '../../domain/rollout/queued.js';
import type { Outcome, RolloutResult } from '../../domain/rollout/result.js';
import { type Admission, ended, type RunbookResult } from './change.js';
import { Interruptions } from './interruptions.js';
import { needsRollback, rollBack } from './rollback.js';
import type { Run } from './run.js';
import { StatusReporter } from './status-reporter.js';
import { recordBaseline, verify } from './verify.js';

/** The steps of every rollout, whatever it changes. */
async function runbook(run: Run, admit: Execution['admit']): Promise<RunbookResult> {
  const admission = await admit(run);
  if (admission.kind !== 'admitted') return admission;
  const { change, options, deadline } = admission;

  const baseline = await recordBaseline(run, deadline);
  const written = await change.write(deadline, baseline);
  if (written.kind === 'ended') return written;

  const outcome = await verify(run, { written, baseline, options, deadline, ...written.since });
  await written.report?.(outcome);
  if (needsRollback(run, options, outcome)) await rollBack(run, { undo: change.undo, written, options, outcome });
  return ended(outcome);
}

interface Execution {
  queued: RolloutResult;
  admit(run: Run): Promise<Admission>;
  /** Runs once the final status is written, and cannot be interrupted. */
  afterFinish?(outcome: Outcome): Promise<void>;
}

/** Runs the runbook as a whole workflow, and writes the final status. Whatever happens, it returns a result and does not fail. */
export function executeRunbook({ queued, admit, afterFinish }: Execution): Promise<RolloutResult> {
  const run = { status: new StatusReporter(queued), interruptions: new Interruptions() };
  const { status, interruptions } = run;

  // Temporal's own cancel then reaches only the steps that `interruptions` passes it on to.
  return CancellationScope.nonCancellable(async () => {
    const result = await interruptions
      .interruptible(() => runbook(run, admit))
      .catch((error: unknown) => ended(interruptions.outcomeOf(error)));

    if (result.kind === 'duplicate-id') {
      // The ledger's row belongs to the earlier rollout.
      status.showInTemporal(resultForDuplicateId(status.result, result.earlier, Date.now()));
    } else {
      status.update({ ...interruptions.cancellation });
      const outcome = result.outcome.reason?.code === 'cancelled' ? cancelledOutcome(status.result) : result.outcome;
      await status.finish(outcome);
      await afterFinish?.(outcome);
    }
    await condition(allHandlersFinished);
    return status.result;
  });
}
