import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { type ArgoNamespaces, qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import type { Log } from '../domain/common/log.js';
import { RESULT_MEMO, TASK_QUEUE } from '../domain/common/temporal-names.js';
import { type Outcome, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import {
  type Composition,
  compositionId,
  type Synthesis,
  synthesisRolloutId,
  unfinishedSyntheses,
  writingSynthesis,
} from '../domain/synthesis/resources.js';
import { statusAfterOutcome } from '../domain/synthesis/status.js';
import type { FleetCache } from '../kube/synthesis/fleet.js';
import type { Store } from '../kube/synthesis/store.js';
import { type Controller, repeat } from './controller.js';
import { ignoreAlreadyStarted, runningWorkflowIds, withCallTimeout } from './temporal-calls.js';

interface Dependencies {
  store: Store;
  fleet: FleetCache;
  temporal: Client;
  argoNamespaces: ArgoNamespaces;
  log: Log;
}

type WorkflowState = { kind: 'running' } | { kind: 'closed'; outcome: Outcome } | { kind: 'not-found' };

const INTERVAL = 2 * SECOND;
/** The scheduler writes the Composition's status first and starts the workflow next, and may be terminated in between. */
const START_GRACE = 3 * SECOND;

const TERMINATED = outcomeFor(
  'terminated',
  'The workflow of this synthesis was terminated or lost, so it will be tried again.',
);

async function workflowStateOf(temporal: Client, uuid: string): Promise<WorkflowState> {
  try {
    const { status, memo } = await temporal.workflow.getHandle(synthesisRolloutId(uuid)).describe();
    if (status.name === 'RUNNING') return { kind: 'running' };
    const result = memo?.[RESULT_MEMO] as RolloutResult | undefined;
    if (!result || result.status === 'running') return { kind: 'closed', outcome: TERMINATED };
    return { kind: 'closed', outcome: { status: result.status, reason: result.reason } };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return { kind: 'not-found' };
    throw error;
  }
}

async function startIfOverdue(
  { temporal, argoNamespaces }: Dependencies,
  composition: Composition,
  { uuid, initialized }: Synthesis,
): Promise<void> {
  if (Date.now() - Date.parse(initialized) < START_GRACE) return;
  const app = qualify(composition.spec.application, argoNamespaces);
  await temporal.workflow
    .start('synthesis', {
      taskQueue: TASK_QUEUE,
      workflowId: synthesisRolloutId(uuid),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [{ composition: compositionId(composition), uuid, app }],
    })
    .catch(ignoreAlreadyStarted);
}

async function repair(dependencies: Dependencies, composition: Composition, synthesis: Synthesis): Promise<void> {
  const { store, temporal } = dependencies;
  const { uuid } = synthesis;
  const workflow = await workflowStateOf(temporal, uuid);
  if (workflow.kind === 'running') return;
  const wasNeverStarted = workflow.kind === 'not-found' && writingSynthesis(composition)?.uuid === uuid;
  if (wasNeverStarted) return startIfOverdue(dependencies, composition, synthesis);

  const outcome = workflow.kind === 'closed' ? workflow.outcome : TERMINATED;
  await store.changeComposition(compositionId(composition), (fresh) =>
    statusAfterOutcome(fresh, uuid, outcome, Date.now()),
  );
}

async function repairAll(dependencies: Dependencies): Promise<void> {
  const { fleet, temporal } = dependencies;
  const unfinished = fleet.compositions
    .values()
    .flatMap((composition) => unfinishedSyntheses(composition).map((synthesis) => ({ composition, synthesis })));
  if (unfinished.length === 0) return;
  const listed = await runningWorkflowIds(temporal, 'WorkflowType="synthesis"');
  for (const { composition, synthesis } of unfinished) {
    if (!listed.has(synthesisRolloutId(synthesis.uuid))) await repair(dependencies, composition, synthesis);
  }
}

/** Starts or ends the syntheses that have no running workflow, which would hold a render slot or close the gate for ever. */
export function synthesisRepairer(dependencies: Dependencies): Controller {
  const { temporal, log } = dependencies;
  const pass = (): Promise<void> => withCallTimeout(temporal, () => repairAll(dependencies));
  return (signal) => repeat('repair syntheses', INTERVAL, signal, log, pass);
}
