import { allHandlersFinished, CancellationScope, condition, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { RESULT_MEMO } from '../../domain/common/temporal-names.js';
import { resultForTakenId } from '../../domain/release/attach.js';
import { endWith, type ReleaseEnd } from '../../domain/release/gate.js';
import { queuedReleaseFromInput } from '../../domain/release/queued.js';
import { type ReleaseOutcome, releaseOutcomeFor, type ReleaseResult } from '../../domain/release/result.js';
import { outcomeOfFailure } from '../rollout/failures.js';
import { localThenRemote } from './activities.js';
import { admit, type TakenId } from './admit.js';
import { Decisions } from './decisions.js';
import { ReleaseInterruptions } from './interruptions.js';
import { ReleaseReporter } from './reporter.js';
import type { ReleaseRun } from './run.js';
import { passStage } from './stage.js';

/** The steps of every release. Those of a stage are in stage.ts. */
async function runbook(run: ReleaseRun, input: unknown): Promise<ReleaseEnd | TakenId> {
  const admission = await admit(run, input);
  if (admission.kind !== 'admitted') return admission;
  const { stages, skip, images } = admission;

  for (const stage of stages) {
    if (skip.includes(stage.name)) {
      run.status.updateStage(stage.name, { status: 'skipped' });
      continue;
    }
    const end = await passStage(run, stage, images);
    if (end) return end;
  }
  return (await findLateWithdrawal(run)) ?? endWith({ status: 'released' });
}

/** No gate follows the last stage, so this finds a block or a rollback that came while that ran. */
async function findLateWithdrawal({ status }: ReleaseRun): Promise<ReleaseEnd | undefined> {
  const withdrawal = await localThenRemote((activities) => activities.findWithdrawal(status.result));
  if (!withdrawal) return undefined;
  status.update({ warnings: ['Its last stage had begun, and was finished: "slipway apps" shows where it runs.'] });
  return endWith(withdrawal);
}

/** After a cancel, any error is its consequence. */
function outcomeOfError({ interruptions }: ReleaseRun, error: unknown): ReleaseOutcome {
  const { code = 'internal-error', message = '' } = outcomeOfFailure(error).reason ?? {};
  return interruptions.outcome ?? releaseOutcomeFor(code, message);
}

/** Takes a service's images through the stages of its pipeline. Whatever happens, it returns a result and does not fail. */
export async function release(input: unknown): Promise<ReleaseResult> {
  const { workflowId, startTime } = workflowInfo();
  const status = new ReleaseReporter(queuedReleaseFromInput(workflowId, input, startTime));
  const interruptions = new ReleaseInterruptions(status);
  const run = { status, interruptions, decisions: new Decisions(status, interruptions) };

  // Temporal's own cancel then reaches only the steps that `interruptions` passes it on to.
  return CancellationScope.nonCancellable(async () => {
    const end = await runbook(run, input).catch((error: unknown) => endWith(outcomeOfError(run, error)));
    if (end.kind === 'taken-id') {
      // The ledger's row belongs to the earlier one.
      status.result = resultForTakenId(status.result, end.earlier, Date.now());
      upsertMemo({ [RESULT_MEMO]: status.result });
    } else {
      await status.finish(end.outcome);
    }
    await condition(allHandlersFinished);
    return status.result;
  });
}
