import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { SECOND } from '../domain/common/duration.js';
import { RESULT_MEMO, TASK_QUEUE } from '../domain/common/temporal-names.js';
import { finishedRelease, releaseOutcomeFor, type ReleaseResult } from '../domain/release/result.js';
import { runningReleases } from '../ledger/gate-facts.js';
import { type Controller, repeat } from './controller.js';
import { runningWorkflowIds, withCallTimeout } from './temporal-calls.js';
import { type WakeDependencies, wakeWhereNeeded } from './wake-releases.js';

const INTERVAL = 10 * SECOND;
const LIST_TIMEOUT = 20 * SECOND;
/** Another program in the namespace may have a type of this name, whose workflows would hide a terminated release. */
const RELEASES = `TaskQueue="${TASK_QUEUE}" AND WorkflowType="release"`;

const TERMINATED = releaseOutcomeFor(
  'terminated',
  'The workflow was ended in Temporal, or Temporal no longer knows it: "slipway apps" shows what runs.',
);

async function describe(temporal: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await withCallTimeout(temporal, () => temporal.workflow.getHandle(id).describe());
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

const isRunning = (workflow: WorkflowExecutionDescription | undefined): boolean => workflow?.status.name === 'RUNNING';

/** Undefined while the release or any of its rollouts runs: until then its row must keep others out of its stage. */
async function finalResultOf(temporal: Client, row: ReleaseResult): Promise<ReleaseResult | undefined> {
  const workflow = await describe(temporal, row.id);
  if (isRunning(workflow)) return undefined;
  const rollouts = row.stages
    .filter(({ status }) => status === 'running')
    .flatMap((stage) => [...stage.rollouts, ...(stage.rollbacks ?? [])]);
  if ((await Promise.all(rollouts.map((id) => describe(temporal, id)))).some(isRunning)) return undefined;

  const inMemo = workflow?.memo?.[RESULT_MEMO] as ReleaseResult | undefined;
  const latest = inMemo?.startedAt === row.startedAt && inMemo.version > row.version ? inMemo : row;
  return latest.status === 'running' ? finishedRelease(latest, TERMINATED, Date.now()) : latest;
}

/** The rows whose workflows Temporal does not list as running. */
async function unlistedAmong(temporal: Client, rows: ReleaseResult[]): Promise<Set<ReleaseResult>> {
  // The list carries every memo, so it is read only if the count differs. One that agrees by chance does not for long.
  const { count } = await temporal.workflow.count(`${RELEASES} AND ExecutionStatus="Running"`);
  if (count === rows.length) return new Set();
  const listed = await runningWorkflowIds(temporal, RELEASES);
  return new Set(rows.filter(({ id }) => !listed.has(id)));
}

/** Ends the ledger rows of releases that were terminated, and wakes those whose wake was lost. */
export async function repairReleases(dependencies: WakeDependencies): Promise<void> {
  const { ledger, temporal } = dependencies;
  const rows = await runningReleases(ledger);
  if (rows.length === 0) return;
  const unlisted = await withCallTimeout(temporal, () => unlistedAmong(temporal, rows), LIST_TIMEOUT);
  const stillRunning: ReleaseResult[] = [];
  for (const row of rows) {
    const final = unlisted.has(row) ? await finalResultOf(temporal, row) : undefined;
    if (final) await ledger.saveRelease(final);
    else stillRunning.push(row);
  }
  await wakeWhereNeeded(dependencies, stillRunning);
}

export function releaseRepairer(dependencies: WakeDependencies): Controller {
  return (signal) =>
    repeat('repair the releases', INTERVAL, signal, dependencies.log, () => repairReleases(dependencies));
}
