import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { RESULT_MEMO, TASK_QUEUE } from '../domain/common/temporal-names.js';
import { type Outcome, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import {
  type Composition,
  compositionId,
  rolloutId,
  runningSynthesis,
  type Synthesis,
  unfinished,
} from '../domain/synthesis/resources.js';
import { concluded } from '../domain/synthesis/status.js';
import type { FleetCache } from '../kube/synthesis/fleet.js';
import type { Store } from '../kube/synthesis/store.js';
import { runningIds } from './reconcile-ledger.js';

/** The scheduler patches first and starts the workflow next, and may be terminated in between. */
const TIME_TO_START = 3 * SECOND;

const LOST = outcomeFor(
  'terminated',
  'The workflow of this synthesis was terminated or lost, so it will be tried again.',
);

interface Dependencies {
  store: Store;
  fleet: FleetCache;
  temporal: Client;
  argoNamespace: string;
}

async function fateOf(temporal: Client, uuid: string): Promise<Outcome | 'running' | 'unknown'> {
  try {
    const { status, memo } = await temporal.workflow.getHandle(rolloutId(uuid)).describe();
    if (status.name === 'RUNNING') return 'running';
    const result = memo?.[RESULT_MEMO] as RolloutResult | undefined;
    return result && result.status !== 'running' ? { status: result.status, reason: result.reason } : LOST;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return 'unknown';
    throw error;
  }
}

async function startInSchedulersPlace(
  { temporal, argoNamespace }: Dependencies,
  composition: Composition,
  { uuid, initialized }: Synthesis,
): Promise<void> {
  if (Date.now() - Date.parse(initialized) < TIME_TO_START) return;
  const app = qualify(composition.spec.application, argoNamespace);
  try {
    await temporal.workflow.start('synthesis', {
      taskQueue: TASK_QUEUE,
      workflowId: rolloutId(uuid),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [{ composition: compositionId(composition), uuid, app }],
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/** Starts or ends the syntheses that have no running workflow, which would hold a render slot or the gate for ever. */
export async function repairSyntheses(dependencies: Dependencies): Promise<void> {
  const { store, fleet, temporal } = dependencies;
  const open = fleet.compositions
    .values()
    .flatMap((composition) => unfinished(composition).map((synthesis) => ({ composition, synthesis })));
  if (open.length === 0) return;
  // The list lags, so it only picks the ones to ask about.
  const running = await runningIds(temporal, 'WorkflowType="synthesis"');
  for (const { composition, synthesis } of open) {
    const { uuid } = synthesis;
    const fate = running.has(rolloutId(uuid)) ? 'running' : await fateOf(temporal, uuid);
    if (fate === 'unknown' && runningSynthesis(composition)?.uuid === uuid) {
      await startInSchedulersPlace(dependencies, composition, synthesis);
    } else if (fate !== 'running') {
      await store.changeComposition(compositionId(composition), (fresh) =>
        concluded(fresh, uuid, fate === 'unknown' ? LOST : fate, Date.now()),
      );
    }
  }
}
