// Questions about what came before and after one rollout.
import { type AuditEvent, eventsOf } from '../domain/rollout/events.js';
import { KIND_TRAITS, kindsWhere } from '../domain/rollout/kinds.js';
import { isOlder, type RolloutResult, type UndoneBy } from '../domain/rollout/result.js';
import { isCountingWatch, rolloutsUndoneBy } from '../domain/rollout/rollback.js';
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

/** Anyone may start a watch, and those count for nothing, so many are read to find the ones that count. */
const MAX_WATCHES_READ = 50_000;
const WATCHES_PER_QUERY = 2000;
const WATCHING_KINDS = kindsWhere(
  ({ content, writes, isDryRun }) => content === 'images' && writes === 'nothing' && !isDryRun,
);

async function countingWatches(ledger: Ledger, app: string): Promise<RolloutResult[]> {
  const filter: LedgerFilter = { app, kinds: WATCHING_KINDS, statuses: ['deployed', 'failed'] };
  const found: RolloutResult[] = [];
  for (let offset = 0; offset < MAX_WATCHES_READ && found.length < MAX_HISTORY; offset += WATCHES_PER_QUERY) {
    const page = await ledger.list(filter, WATCHES_PER_QUERY, offset);
    found.push(...page.filter(isCountingWatch));
    if (page.length < WATCHES_PER_QUERY) break;
  }
  return found;
}

/** All that a rollback of the app chooses its version by, newest first. Retention keeps these. */
export async function rollbackHistory(ledger: Ledger, app: string): Promise<RolloutResult[]> {
  // Two queries, so that many watches cannot crowd the writes out of the history.
  const lists = await Promise.all([listWrites(ledger, { app }), countingWatches(ledger, app)]);
  return lists.flat().sort((one, other) => (isOlder(one, other) ? 1 : -1));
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
