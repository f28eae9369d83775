// The newest rows of a table among many apps or services, at a cost that grows with the page and not with the table.
import { type Kysely, type RawBuilder, sql } from 'kysely';
import type { Position } from '../domain/audit/entries.js';
import type { Backend } from './backend.js';
import type { Tables } from './schema.js';

/** An open database. */
export interface Database {
  db: Kysely<Tables>;
  backend: Pick<Backend, 'isIn' | 'leadsWith' | 'rowsOf'>;
}

/** Each table is indexed by `time`, and by `owner` and `time`. `json` is the column that holds the whole record. */
const COLUMNS = {
  slipway_rollouts: { time: 'started_at', owner: 'app', json: 'result' },
  slipway_events: { time: 'at', owner: 'app', json: 'event' },
  slipway_releases: { time: 'started_at', owner: 'service', json: 'result' },
};
type Table = keyof typeof COLUMNS;

export interface Search {
  table: Table;
  /** The keys of apps or services. Absent for all. */
  owners?: string[];
  /** The values of each column that an index has between the owner and the time. */
  oneOf?: Record<string, readonly string[]>;
  conditions?: RawBuilder<unknown>[];
  /** Epoch milliseconds, inclusive. */
  since?: number;
  before?: Position;
}

/** Up to this many owners, it is cheap to ask the index about each. */
const FEW_OWNERS = 50;
const MIN_SAMPLE = 500;
const MAX_SAMPLE = 20_000;

/** Just before everything of that millisecond. */
export const startOf = (time: number): Position => ({ time, key: '' });

function listsOf({ table, owners, oneOf }: Search): [column: string, values: readonly string[]][] {
  return Object.entries({ ...(owners && { [COLUMNS[table].owner]: owners }), ...oneOf });
}

function rowsWhere(
  { table, conditions = [], since = 0, before }: Search,
  more: RawBuilder<unknown>[],
): RawBuilder<unknown> {
  const time = sql.ref(COLUMNS[table].time);
  const bounds = [sql`${time} >= ${since}`, ...(before ? [sql`(${time}, id) < (${before.time}, ${before.key})`] : [])];
  return sql`${sql.table(table)} where ${sql.join([...more, ...conditions, ...bounds], sql` and `)}`;
}

/** What follows `from` in a query for every match. */
export function matchesOf({ backend }: Database, search: Search): RawBuilder<unknown> {
  return rowsWhere(
    search,
    listsOf(search).map(([column, values]) => backend.isIn(sql.ref(column), values)),
  );
}

/**
 * A time before which none of the newest `count` can lie. An index is in time order only within one combination of
 * the lists' values, so this asks each combination how far back its own newest `count` go.
 */
async function earliestNeeded({ db, backend }: Database, search: Search, count: number): Promise<number | undefined> {
  const lists = listsOf(search);
  const time = sql.ref(COLUMNS[search.table].time);
  const combinations = sql.join(lists.map(([column, values]) => backend.rowsOf(values, `each_${column}`)));
  const columns = lists.map(([column]) => column);
  const equalities = columns.map((column, index) => {
    const [own, value] = [sql.ref(column), sql.ref(`each_${column}.value`)];
    return index === 0 ? backend.leadsWith(own, value) : sql`${own} = ${value}`;
  });
  const order = sql.join([...columns.map((column) => sql.ref(column)), time].map((column) => sql`${column} desc`));
  // With an offset that it cannot see, PostgreSQL reads the index in order, and does not sort all of a busy app.
  const reach = sql`select ${time} from ${rowsWhere(search, equalities)}
    order by ${order} limit 1 offset (select cast(${count - 1} as integer))`;
  const { rows } = await sql<{ time: unknown }>`select max((${reach})) as time from ${combinations}`.execute(db);
  const latest = rows[0]?.time ?? undefined;
  return latest === undefined ? search.since : Number(latest);
}

async function positionsOf(database: Database, search: Search, rest: RawBuilder<unknown>): Promise<Position[]> {
  const time = sql.ref(COLUMNS[search.table].time);
  const query = sql<{
    id: string;
    time: unknown;
  }>`select id, ${time} as time from ${matchesOf(database, search)} ${rest}`;
  // PostgreSQL's driver gives a bigint as text.
  return (await query.execute(database.db)).rows.map(({ id, time }) => ({ time: Number(time), key: id }));
}

/** Every match, in no order. */
export const allPositions = (database: Database, search: Search): Promise<Position[]> =>
  positionsOf(database, search, sql``);

async function newestByIndex(database: Database, search: Search, count: number): Promise<Position[]> {
  const time = sql.ref(COLUMNS[search.table].time);
  if (listsOf(search).length === 0)
    return positionsOf(database, search, sql`order by ${time} desc, id desc limit ${count}`);
  const since = await earliestNeeded(database, search, count);
  // `+ 0` keeps the database from walking the index of all time in search of a rare match.
  return positionsOf(database, { ...search, since }, sql`order by ${time} + 0 desc, id desc limit ${count}`);
}

/** Undefined if the owners have too few of the latest rows. */
async function newestBySample(database: Database, search: Search, count: number): Promise<Position[] | undefined> {
  const size = Math.min(MAX_SAMPLE, Math.max(MIN_SAMPLE, 5 * count));
  const sample = await newestByIndex(database, { ...search, owners: undefined }, size);
  const ownerOf = await columnAt(database, search.table, COLUMNS[search.table].owner, sample);
  const owners = new Set(search.owners);
  const found = sample.filter(({ key }) => owners.has(ownerOf.get(key) ?? ''));
  return found.length >= count || sample.length < size ? found.slice(0, count) : undefined;
}

/** Newest first. */
export async function newestPositions(database: Database, search: Search, count: number): Promise<Position[]> {
  const hasManyOwners = (search.owners?.length ?? 0) > FEW_OWNERS;
  const sampled = hasManyOwners ? await newestBySample(database, search, count) : undefined;
  return sampled ?? newestByIndex(database, search, count);
}

/** By key, for those of `rows` that exist. */
export async function columnAt(
  { db, backend }: Database,
  table: Table,
  column: string,
  rows: Pick<Position, 'key'>[],
): Promise<Map<string, string>> {
  if (rows.length === 0) return new Map();
  const isWanted = backend.isIn(
    sql.ref('id'),
    rows.map(({ key }) => key),
  );
  const query = sql<{ id: string; value: string }>`
    select id, ${sql.ref(column)} as value from ${sql.table(table)} where ${isWanted}`;
  return new Map((await query.execute(db)).rows.map(({ id, value }) => [id, value]));
}

/** In the order of `positions`. */
export async function recordsAt<T>(database: Database, table: Table, positions: Position[]): Promise<T[]> {
  const texts = await columnAt(database, table, COLUMNS[table].json, positions);
  return positions.flatMap(({ key }) => texts.get(key) ?? []).map((text) => JSON.parse(text) as T);
}

/** Defines `owners (owner)`, with one step through the index for each. Its last row is null. */
export function withOwners(table: Table): RawBuilder<unknown> {
  const [from, owner] = [sql.table(table), sql.ref(COLUMNS[table].owner)];
  return sql`with recursive owners (owner) as (
    select min(${owner}) from ${from}
    union all
    select (select min(${owner}) from ${from} where ${owner} > owners.owner) from owners where owners.owner is not null)`;
}

function newestOfOwner({ backend }: Database, table: Table): RawBuilder<unknown> {
  const { time, owner, json } = COLUMNS[table];
  return sql`(select ${sql.ref(json)} from ${sql.table(table)} where ${backend.leadsWith(sql.ref(owner), sql`owners.owner`)}
    order by ${sql.ref(owner)} desc, ${sql.ref(time)} desc limit 1)`;
}

/** The newest record of each app or service. */
export async function newestOfEach<T>(database: Database, table: Table): Promise<T[]> {
  const query = sql<{ json: string }>`${withOwners(table)}
    select ${newestOfOwner(database, table)} as json from owners where owner is not null`;
  return (await query.execute(database.db)).rows.map(({ json }) => JSON.parse(json) as T);
}

/** Each app that has a row. A key that is a hash is looked up in a record. */
export async function appsIn(database: Database, table: 'slipway_rollouts' | 'slipway_events'): Promise<string[]> {
  const query = sql<{ owner: string; json: string | null }>`${withOwners(table)}
    select owner, case when owner like '#%' then ${newestOfOwner(database, table)} end as json
    from owners where owner is not null and owner <> '*'`;
  const { rows } = await query.execute(database.db);
  return rows.map(({ owner, json }) => (json === null ? owner : (JSON.parse(json) as { app: string }).app));
}
