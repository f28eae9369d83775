import { type Client, WorkflowNotFoundError, WorkflowUpdateFailedError } from '@temporalio/client';
import { SUPERSEDE_UPDATE } from '../domain/common/temporal-names.js';
import { holdsClaim, type ImageClaim, yieldsTo } from '../domain/rollout/claims.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Ledger, LedgerFilter } from '../ledger/types.js';
import { heartbeating } from './heartbeat.js';

interface Dependencies {
  ledger: Ledger;
  temporal: Client;
  save: (result: RolloutResult) => Promise<void>;
  registryProxy?: string;
}

export interface SupersessionActivities {
  /** Each rollout writes its row and then reads the others', so of two at once at least one sees the other. */
  claimImages(result: RolloutResult): Promise<{ older: string[]; newer?: ImageClaim }>;
  /** Returns once none of the `older` rollouts can push any more. */
  supersede(older: string[], by: ImageClaim): Promise<void>;
}

const MAX_RIVALS = 1000;
const WRITERS: LedgerFilter['kinds'] = ['deploy', 'restore'];

const claimOf = ({ id, app, startedAt, images }: ImageClaim): ImageClaim => ({ id, app, startedAt, images });

/** A newer rollout to which this step of `mine` must yield. */
export async function newerClaim(
  ledger: Ledger,
  mine: ImageClaim,
  step: 'change' | 'rollback',
  proxy?: string,
): Promise<ImageClaim | undefined> {
  const startedAfter = new Date(Date.parse(mine.startedAt) - 1).toISOString();
  const since = await ledger.list({ app: mine.app, kinds: WRITERS, startedAfter }, MAX_RIVALS);
  const newer = since.find((other) => holdsClaim(other, step) && yieldsTo(mine, step, other, proxy));
  return newer && claimOf(newer);
}

export function createSupersessionActivities({
  ledger,
  temporal,
  save,
  registryProxy,
}: Dependencies): SupersessionActivities {
  async function standDown(id: string, by: ImageClaim): Promise<void> {
    try {
      await temporal.workflow.getHandle(id).executeUpdate(SUPERSEDE_UPDATE, { args: [by] });
    } catch (error) {
      // It has ended meanwhile, which serves as well.
      if (!(error instanceof WorkflowNotFoundError || error instanceof WorkflowUpdateFailedError)) throw error;
    }
  }

  return {
    async claimImages(result) {
      await save(result);
      const [running, newer] = await Promise.all([
        ledger.list({ app: result.app, kinds: WRITERS, statuses: ['running'] }, MAX_RIVALS),
        newerClaim(ledger, result, 'change', registryProxy),
      ]);
      const older = running.filter((other) => yieldsTo(other, 'change', result, registryProxy));
      return { older: older.map(({ id }) => id), newer };
    },

    supersede: (older, by) =>
      heartbeating(async (signal) => {
        await temporal.withAbortSignal(signal, () => Promise.all(older.map((id) => standDown(id, by))));
      }),
  };
}
