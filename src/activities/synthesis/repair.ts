import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { SECOND } from '../../domain/duration.js';
import { ended, type Outcome, type RolloutResult } from '../../domain/result.js';
import { compositionId, rolloutId, type Synthesis, unfinished } from '../../domain/synthesis/resources.js';
import { concluded } from '../../domain/synthesis/status.js';
import { RESULT_MEMO } from '../../domain/temporal-names.js';
import type { FleetCache } from '../../kube/synthesis/fleet.js';
import type { Store } from '../../kube/synthesis/store.js';
import { runningIds } from '../reconcile.js';

/** The scheduler patches first and starts the workflow next, and its worker may die in between. */
const TIME_TO_START = 30 * SECOND;

const LOST = ended('terminated', 'The workflow of this synthesis was terminated or lost, so it will be tried again.');

/** Undefined while the workflow runs, or may yet start. */
async function fateOf(temporal: Client, { uuid, initialized }: Synthesis): Promise<Outcome | undefined> {
  try {
    const { status, memo } = await temporal.workflow.getHandle(rolloutId(uuid)).describe();
    if (status.name === 'RUNNING') return undefined;
    const result = memo?.[RESULT_MEMO] as RolloutResult | undefined;
    return result && result.status !== 'running' ? { status: result.status, reason: result.reason } : LOST;
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    return Date.now() - Date.parse(initialized) > TIME_TO_START ? LOST : undefined;
  }
}

/** Ends the syntheses that have no running workflow, which would hold a render slot or the gate for ever. */
export async function repairSyntheses(store: Store, fleet: FleetCache, temporal: Client): Promise<void> {
  const open = fleet.compositions
    .values()
    .flatMap((composition) => unfinished(composition).map((synthesis) => ({ composition, synthesis })));
  if (open.length === 0) return;
  // The list lags, so it only picks the ones to ask about.
  const running = await runningIds(temporal, 'WorkflowType="synthesis"');
  for (const { composition, synthesis } of open) {
    const fate = running.has(rolloutId(synthesis.uuid)) ? undefined : await fateOf(temporal, synthesis);
    if (!fate) continue;
    await store.changeComposition(compositionId(composition), (fresh) =>
      concluded(fresh, synthesis.uuid, fate, Date.now()),
    );
  }
}
