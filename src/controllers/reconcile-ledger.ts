import type { Client } from '@temporalio/client';
import { SECOND } from '../domain/common/duration.js';
import type { Log } from '../domain/common/log.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { finished, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import type { Ledger } from '../ledger/types.js';
import { type Controller, repeat } from './controller.js';
import { runningWorkflowIds, withCallTimeout } from './temporal-calls.js';

interface Dependencies {
  ledger: Ledger;
  temporal: Client;
  /** Undefined if Temporal has no rollout of that id. */
  resultInTemporal: (id: string) => Promise<RolloutResult | undefined>;
  saveStatus: (result: RolloutResult) => Promise<void>;
  log: Log;
}

const INTERVAL = 10 * SECOND;
const PASS_TIMEOUT = 20 * SECOND;
const MAX_RUNNING_ROLLOUTS = 100_000;

const FORGOTTEN = outcomeFor(
  'terminated',
  'Temporal no longer knows this rollout: see what git and Argo CD hold, and deploy again if need be.',
);

/** The final result for a `running` row whose workflow has closed, or is gone. */
function finalResultOf(row: RolloutResult, inTemporal: RolloutResult | undefined): RolloutResult {
  const isSameRun = inTemporal?.startedAt === row.startedAt;
  if (isSameRun && inTemporal.timeline.length > row.timeline.length) return inTemporal;
  const reason = inTemporal?.reason;
  const outcome = reason?.code === 'terminated' ? outcomeFor('terminated', reason.message) : FORGOTTEN;
  return finished(row, outcome, Date.now());
}

async function reconcile({ ledger, temporal, resultInTemporal, saveStatus }: Dependencies): Promise<void> {
  const rows = await ledger.list({ statuses: ['running'] }, MAX_RUNNING_ROLLOUTS);
  if (rows.length === 0) return;
  const listed = await runningWorkflowIds(temporal, `TaskQueue="${TASK_QUEUE}" AND WorkflowType!="release"`);
  for (const row of rows.filter(({ id }) => !listed.has(id))) {
    const inTemporal = await resultInTemporal(row.id);
    if (inTemporal?.status !== 'running') await saveStatus(finalResultOf(row, inTemporal));
  }
}

/** Ends the ledger rows of workflows that were terminated, and so never wrote their final status. */
export function ledgerReconciler(dependencies: Dependencies): Controller {
  const { temporal, log } = dependencies;
  const pass = (): Promise<void> => withCallTimeout(temporal, () => reconcile(dependencies), PASS_TIMEOUT);
  return (signal) => repeat('reconcile the ledger', INTERVAL, signal, log, pass);
}
