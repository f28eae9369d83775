// A cancel reaches the ledger only once a worker has run its workflow. After an outage, a merge could be quicker than that.
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import type { RolloutResult } from '../../domain/rollout/result.js';

/** `PENDING_ACTIVITY_STATE_CANCEL_REQUESTED` in Temporal's API. */
export const CANCEL_REQUESTED = 3;

async function describe(temporal: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await temporal.workflow.getHandle(id).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** Whether the rollout's workflow has ended or is stopping, or it or its release has news that no worker has handled yet. */
export async function mayHaveBeenStopped(
  temporal: Client,
  { id, release }: Pick<RolloutResult, 'id' | 'release'>,
): Promise<boolean> {
  // The release comes first, since it passes a cancel on to its rollouts.
  if (release && (await describe(temporal, release.id))?.raw.pendingWorkflowTask) return true;
  const own = await describe(temporal, id);
  if (own?.status.name !== 'RUNNING' || own.raw.pendingWorkflowTask) return true;
  return (own.raw.pendingActivities ?? []).some(({ state }) => Number(state) === CANCEL_REQUESTED);
}
