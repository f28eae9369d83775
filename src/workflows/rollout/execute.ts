import { allHandlersFinished, CancellationScope, condition } from '@temporalio/workflow';
import { resultForDuplicateId } from '../../domain/rollout/queued.js';
import type { Outcome, RolloutResult } from '../../domain/rollout/result.js';
import { type Admission, ended } from './change.js';
import { Interruptions } from './interruptions.js';
import type { Run } from './run.js';
import { runbook } from './runbook.js';
import { StatusReporter } from './status-reporter.js';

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
    const ending = await interruptions
      .interruptible(() => runbook(run, admit))
      .catch((error: unknown) => ended(interruptions.outcomeOf(error)));

    if (ending.kind === 'duplicate-id') {
      // The ledger's row belongs to the earlier rollout.
      status.showInTemporal(resultForDuplicateId(status.result, ending.earlier, Date.now()));
    } else {
      await status.finish(ending.outcome);
      await afterFinish?.(ending.outcome);
    }
    await condition(allHandlersFinished);
    return status.result;
  });
}
