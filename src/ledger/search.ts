// Queries by filter. Each reads only index entries that match, so its cost grows with the answer and not with the table.
import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import { isBefore } from '../domain/audit/entries.js';
import {
  KINDS,
  outcomeFor,
  type RolloutKind,
  type RolloutResult,
  type Status,
  STATUSES,
} from '../domain/rollout/result.js';
import { type Database, matchesOf, newestPositions, recordsAt, type Search, startOf } from './newest.js';
import { indexKey, type Tables } from './schema.js';
import type { LedgerFilter, StartFilter } from './types.js';

type Rollouts<Row = object> = SelectQueryBuilder<Tables, 'slipway_rollouts', Row>;

/** One bound for each side, since SQLite searches an index by only one, and checks another row by row. */
export function boundsOf({ startedAfter, startedUntil, before }: StartFilter): Pick<Search, 'since' | 'before'> {
  const ends = [
    ...(startedUntil === undefined ? [] : [startOf(Date.parse(startedUntil) + 1)]),
    ...(before ? [{ time: Date.parse(before.startedAt), key: indexKey(before.id) }] : []),
  ];
  return {
    since: startedAfter === undefined ? undefined : Date.parse(startedAfter) + 1,
    before: ends.sort((one, other) => (isBefore(one, other) ? -1 : 1))[0],
  };
}

function matchingRollouts(db: Kysely<Tables>, filter: LedgerFilter): Rollouts {
  const { app, code, exceptCode } = filter;
  const { since, before } = boundsOf(filter);
  let query: Rollouts = db.selectFrom('slipway_rollouts');
  if (app !== undefined) query = query.where('app', '=', indexKey(app));
  if (code) query = query.where('code', '=', code);
  if (exceptCode) query = query.where('code', '<>', exceptCode);
  if (since !== undefined) query = query.where('started_at', '>=', since);
  if (before) query = query.where(sql<boolean>`(started_at, id) < (${before.time}, ${before.key})`);
  return query;
}

/** Both lists in full, since an index on status and kind needs both. Undefined when the filter narrows neither. */
function statusesAndKinds(filter: LedgerFilter): { statuses: Status[]; kinds: RolloutKind[] } | undefined {
  const statuses = (filter.code ? [outcomeFor(filter.code, '').status] : STATUSES).filter(
    (status) => filter.statuses?.includes(status) ?? true,
  );
  const kinds = KINDS.filter((kind) => filter.kinds?.includes(kind) ?? true);
  return statuses.length === STATUSES.length && kinds.length === KINDS.length ? undefined : { statuses, kinds };
}

/** Undefined when nothing can match. */
export function pageQuery(
  db: Kysely<Tables>,
  filter: LedgerFilter,
  limit: number,
  offset: number,
): Rollouts<{ result: string }> | undefined {
  const newest = matchingRollouts(db, filter)
    .select(['started_at', 'id'])
    .orderBy('started_at', 'desc')
    .orderBy('id', 'desc')
    .limit(limit + offset);
  // An index is in time order only within one status and kind. With `in` lists the database would sort every match,
  // or walk all of time in search of a rare status. So take the newest of each pair, and merge those.
  const narrowed = statusesAndKinds(filter);
  const sortedRuns = narrowed?.statuses.flatMap((status) =>
    narrowed.kinds.map((kind) => newest.where('status', '=', status).where('kind', '=', kind)),
  ) ?? [newest];
  const [first, ...others] = sortedRuns.map((run) => db.selectFrom(run.as('run')).selectAll());
  if (!first) return undefined;
  const page = db
    .selectFrom(first.unionAll(others).as('runs'))
    .select('id')
    .orderBy('started_at', 'desc')
    .orderBy('id', 'desc')
    .limit(limit)
    .offset(offset);
  return db
    .selectFrom('slipway_rollouts')
    .select('result')
    .where('id', 'in', page)
    .orderBy('started_at', 'desc')
    .orderBy('id', 'desc');
}

function searchOf(filter: LedgerFilter): Search {
  const { app, apps, code, exceptCode } = filter;
  const narrowed = statusesAndKinds(filter);
  return {
    table: 'slipway_rollouts',
    owners: (app === undefined ? apps : [app])?.map(indexKey),
    oneOf: narrowed && { status: narrowed.statuses, kind: narrowed.kinds },
    conditions: [...(code ? [sql`code = ${code}`] : []), ...(exceptCode ? [sql`code <> ${exceptCode}`] : [])],
    ...boundsOf(filter),
  };
}

export async function listRollouts(
  database: Database,
  filter: LedgerFilter,
  limit: number,
  offset: number,
): Promise<RolloutResult[]> {
  if (filter.apps) {
    const positions = await newestPositions(database, searchOf(filter), limit + offset);
    return recordsAt(database, 'slipway_rollouts', positions.slice(offset));
  }
  // One statement, so that no row has left its status by the time that it is read.
  const rows = (await pageQuery(database.db, filter, limit, offset)?.execute()) ?? [];
  return rows.map(({ result }) => JSON.parse(result) as RolloutResult);
}

export async function countRollouts(database: Database, filter: LedgerFilter, atMost?: number): Promise<number> {
  const limit = atMost === undefined ? sql`` : sql`limit ${atMost}`;
  const matches = sql`select 1 as one from ${matchesOf(database, searchOf(filter))} ${limit}`;
  const { rows } = await sql<{ total: unknown }>`select count(*) as total from (${matches}) as matches`.execute(
    database.db,
  );
  return Number(rows[0]?.total);
}
