// The audit trail: the stored events, and those of the rollouts that have none stored.
// A rollout has none while it runs, or if release 0.1.0 ended it. Deriving them at each read needs no migration.
import {
  type AuditEntry,
  derivedEvents,
  formatCursor,
  isBefore,
  MAX_DERIVED_DELAY,
  type Position,
} from '../domain/audit/entries.js';
import { type AuditEvent, rolloutEventId } from '../domain/rollout/events.js';
import { kindsWhere } from '../domain/rollout/kinds.js';
import { type RolloutKind, type RolloutResult, type Status, STATUSES } from '../domain/rollout/result.js';
import { allPositions, columnAt, type Database, newestPositions, recordsAt, type Search, startOf } from './newest.js';
import { appKey, indexKey } from './schema.js';
import type { TrailFilter } from './types.js';

interface PlacedEvent extends Position {
  event: AuditEvent;
}

const COMMITTING_KINDS = kindsWhere(({ writes }) => writes !== 'nothing');
const READ_ONLY_KINDS = kindsWhere(({ writes, isDryRun }) => writes === 'nothing' && !isDryRun);
/** Only these can have a cancel or a rollback. */
const INTERRUPTED: Status[] = ['failed', 'cancelled', 'aborted'];

/** The rollouts that may have one of the newest `limit` events, and the time from which they are all of those. */
async function candidatesFor(
  database: Database,
  { apps, since, before }: TrailFilter,
  limit: number,
): Promise<{ from: number; candidates: Position[] }> {
  const rollouts = (status: readonly Status[], kind: RolloutKind[], from: number, until?: number): Search => ({
    table: 'slipway_rollouts',
    owners: apps?.map(indexKey),
    oneOf: { status, kind },
    since: from,
    before: until === undefined ? undefined : startOf(until),
  });
  // Each of these has an event at its start, so the page goes back no further than they do.
  const starts = await newestPositions(database, rollouts(STATUSES, COMMITTING_KINDS, since, before?.time), limit);
  const from = starts[limit - 1]?.time ?? since;
  const until = before && before.time + 1;
  const searches = [
    // First, since a rollout that ends between two of these queries must be found by the later one.
    rollouts(['running'], COMMITTING_KINDS, 0, until),
    rollouts(STATUSES, COMMITTING_KINDS, from, until),
    rollouts(INTERRUPTED, COMMITTING_KINDS, from - MAX_DERIVED_DELAY, from),
    rollouts(['cancelled'], READ_ONLY_KINDS, from - MAX_DERIVED_DELAY, until),
  ];
  const found: Position[][] = [];
  for (const search of searches) found.push(await allPositions(database, search));
  return { from, candidates: found.flat() };
}

/** A rollout's events are stored together, so its first one speaks for all. */
async function withoutStoredEvents(database: Database, rollouts: Position[]): Promise<Position[]> {
  const firstEvents = rollouts.map((rollout) => ({
    rollout,
    key: indexKey(rolloutEventId({ id: rollout.key, startedAt: new Date(rollout.time).toISOString() }, 0)),
  }));
  const stored = await columnAt(database, 'slipway_events', 'id', firstEvents);
  return firstEvents.filter(({ key }) => !stored.has(key)).map(({ rollout }) => rollout);
}

async function newestDerived(database: Database, filter: TrailFilter, limit: number): Promise<PlacedEvent[]> {
  const { from, candidates } = await candidatesFor(database, filter, limit);
  const unstored = await withoutStoredEvents(database, candidates);
  return (await recordsAt<RolloutResult>(database, 'slipway_rollouts', unstored))
    .flatMap(derivedEvents)
    .map(({ event, time }) => ({ event, time, key: indexKey(event.id) }))
    .filter((placed) => placed.time >= from && (!filter.before || isBefore(placed, filter.before)));
}

async function newestStored(
  database: Database,
  { apps, patterns = [], since, before }: TrailFilter,
  limit: number,
): Promise<PlacedEvent[]> {
  const owners = apps && [...apps, ...patterns, undefined].map(appKey);
  const positions = await newestPositions(database, { table: 'slipway_events', owners, since, before }, limit);
  const events = await recordsAt<AuditEvent>(database, 'slipway_events', positions);
  return events.map((event) => ({ event, time: Date.parse(event.at), key: indexKey(event.id) }));
}

export async function readTrail(database: Database, filter: TrailFilter, limit: number): Promise<AuditEntry[]> {
  // In this order, since a rollout that ends in between has its events stored by then.
  const derived = await newestDerived(database, filter, limit);
  const stored = await newestStored(database, filter, limit);
  const byKey = new Map([...derived, ...stored].map((placed) => [placed.key, placed]));
  return [...byKey.values()]
    .sort((one, other) => (isBefore(one, other) ? 1 : -1))
    .slice(0, limit)
    .map((placed) => ({ ...placed.event, cursor: formatCursor(placed) }));
}
