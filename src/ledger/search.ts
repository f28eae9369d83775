// Queries by filter. Each reads only index entries that match, so its cost grows with the answer and not with the table.
import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import { KINDS, outcomeFor, type RolloutKind, type Status, STATUSES } from '../domain/rollout/result.js';
import { indexKey, type Tables } from './schema.js';
import type { LedgerFilter } from './types.js';

type Rollouts<Row = object> = SelectQueryBuilder<Tables, 'slipway_rollouts', Row>;

function matchingRollouts(
  db: Kysely<Tables>,
  { app, code, exceptCode, startedAfter, startedUntil }: LedgerFilter,
): Rollouts {
  let query: Rollouts = db.selectFrom('slipway_rollouts');
  if (app !== undefined) query = query.where('app', '=', indexKey(app));
  if (code) query = query.where('code', '=', code);
  if (exceptCode) query = query.where('code', '<>', exceptCode);
  if (startedAfter !== undefined) query = query.where('started_at', '>', Date.parse(startedAfter));
  if (startedUntil !== undefined) query = query.where('started_at', '<=', Date.parse(startedUntil));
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

/** Undefined when nothing can match. */
export function countQuery(
  db: Kysely<Tables>,
  filter: LedgerFilter,
  atMost?: number,
): SelectQueryBuilder<Tables, never, { total: unknown }> | undefined {
  let matches = matchingRollouts(db, filter).select(sql.lit(1).as('one'));
  const narrowed = statusesAndKinds(filter);
  if (narrowed?.statuses.length === 0 || narrowed?.kinds.length === 0) return undefined;
  if (narrowed) matches = matches.where('status', 'in', narrowed.statuses).where('kind', 'in', narrowed.kinds);
  if (atMost !== undefined) matches = matches.limit(atMost);
  return db.selectFrom(matches.as('matches')).select(db.fn.countAll().as('total'));
}
