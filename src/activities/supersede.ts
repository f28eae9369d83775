import { type Client, WorkflowNotFoundError, WorkflowUpdateFailedError } from '@temporalio/client';
import { SUPERSEDE_UPDATE } from '../domain/common/temporal-names.js';
import {
  type ImageClaim,
  type Precedence,
  precedenceOf,
  rolloutsToSupersede,
  type Writer,
  type WriteStep,
} from '../domain/rollout/claims.js';
import { kindsWhere } from '../domain/rollout/kinds.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Ledger } from '../ledger/types.js';
import { withHeartbeat } from './heartbeat.js';

interface Dependencies {
  ledger: Ledger;
  temporal: Client;
  saveStatus: (result: RolloutResult) => Promise<void>;
  registryProxy?: string;
}

export interface SupersessionActivities {
  /**
   * Saves the rollout's row, and then reads the others' of its app.
   * `older` are the ids of those that it must supersede. `newer` is set if one has superseded it already.
   */
  claimImages(result: RolloutResult): Promise<{ older: string[]; newer?: ImageClaim }>;
  /** Returns once none of the `older` rollouts can push any more. */
  supersede(older: string[], by: ImageClaim): Promise<void>;
}

const MAX_CONCURRENT_ROLLOUTS = 1000;
export const SUPERSEDING_KINDS = kindsWhere(({ supersedes }) => supersedes);

/** Whether this `step` of a rollout may push now, by the ledger's rows of the newer rollouts. */
export async function readPrecedence(
  { ledger, registryProxy }: Pick<Dependencies, 'ledger' | 'registryProxy'>,
  mine: Writer,
  step: WriteStep,
): Promise<Precedence> {
  // One that started in the same millisecond may be the newer, by its id.
  const startedAfter = new Date(Date.parse(mine.startedAt) - 1).toISOString();
  const others = await ledger.list({ app: mine.app, kinds: SUPERSEDING_KINDS, startedAfter }, MAX_CONCURRENT_ROLLOUTS);
  return precedenceOf(mine, step, others, registryProxy);
}

export function createSupersessionActivities(dependencies: Dependencies): SupersessionActivities {
  const { ledger, temporal, saveStatus, registryProxy } = dependencies;

  async function supersedeOne(id: string, by: ImageClaim): Promise<void> {
    try {
      await temporal.workflow.getHandle(id).executeUpdate(SUPERSEDE_UPDATE, { args: [by] });
    } catch (error) {
      const hasEnded = error instanceof WorkflowNotFoundError || error instanceof WorkflowUpdateFailedError;
      if (!hasEnded) throw error;
    }
  }

  return {
    async claimImages(result) {
      await saveStatus(result);
      const [running, precedence] = await Promise.all([
        ledger.list({ app: result.app, kinds: SUPERSEDING_KINDS, statuses: ['running'] }, MAX_CONCURRENT_ROLLOUTS),
        readPrecedence(dependencies, result, 'change'),
      ]);
      return {
        older: rolloutsToSupersede(result, running, registryProxy).map(({ id }) => id),
        newer: precedence.kind === 'superseded' ? precedence.newer : undefined,
      };
    },

    supersede: (older, by) =>
      withHeartbeat(async (signal) => {
        await temporal.withAbortSignal(signal, () => Promise.all(older.map((id) => supersedeOne(id, by))));
      }),
  };
}
