// Questions about what came before and after one rollout.
import { type AuditEvent, eventsOf } from '../domain/rollout/events.js';
import { KIND_TRAITS, kindsWhere } from '../domain/rollout/kinds.js';
import type { RolloutResult, UndoneBy } from '../domain/rollout/result.js';
import { rolloutsUndoneBy } from '../domain/rollout/rollback.js';
import { undoneByRollout } from '../domain/rollout/undone.js';
import type { Ledger, LedgerFilter } from './types.js';

const MAX_HISTORY = 200;

/** The rollouts that may have committed images. */
const WRITES_OF_IMAGES: LedgerFilter = {
  kinds: kindsWhere(({ content, writes }) => content === 'images' && writes !== 'nothing'),
  statuses: ['running', 'deployed', 'failed', 'aborted', 'cancelled', 'superseded'],
};

/** The latest of them, newest first. */
export function listWrites(ledger: Ledger, filter: LedgerFilter): Promise<RolloutResult[]> {
  return ledger.list({ ...WRITES_OF_IMAGES, ...filter }, MAX_HISTORY);
}

export async function findUndoing(
  ledger: Ledger,
  result: RolloutResult,
  registryProxy?: string,
): Promise<UndoneBy | undefined> {
  const later = await listWrites(ledger, { app: result.app, startedAfter: result.startedAt });
  return undoneByRollout(result, later.toReversed(), registryProxy);
}

export async function findEventsOf(ledger: Ledger, result: RolloutResult): Promise<AuditEvent[]> {
  if (!KIND_TRAITS[result.kind].isRollback) return eventsOf(result);
  const earlier = await listWrites(ledger, { app: result.app, startedUntil: result.startedAt });
  return eventsOf(result, rolloutsUndoneBy(result, earlier));
}
