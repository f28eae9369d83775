// What the DORA figures need of a period's rollouts. Most of it is only in their JSON, so it is read once and cached.
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { DORA_KINDS, factsOf, type RolloutFacts } from '../domain/audit/deployments.js';
import { HOUR } from '../domain/common/duration.js';
import { UsageError } from '../domain/common/errors.js';
import { groupBy } from '../domain/common/group-by.js';
import type { RolloutResult, Status } from '../domain/rollout/result.js';
import type { Connection } from './connection.js';
import { type Database, matchesOf, type Search, startOf } from './newest.js';
import { indexKey } from './schema.js';
import type { Ledger } from './types.js';

const MAX_ROLLOUTS_COUNTED = 250_000;
/** SQLite holds up the whole process while it reads. */
const ROWS_PER_QUERY = 2000;
/** The others have written nothing. */
const ENDED: Status[] = ['deployed', 'failed', 'aborted', 'cancelled', 'superseded'];

interface HourCount {
  /** Since the epoch. */
  hour: number;
  count: number;
}

const hourOf = (time: number): number => Math.floor(time / HOUR);

/** Reads only an index. */
async function countByHour(database: Database, search: Search): Promise<HourCount[]> {
  const matches = sql`select started_at from ${matchesOf(database, search)} limit ${MAX_ROLLOUTS_COUNTED + 1}`;
  const query = sql<Record<keyof HourCount, unknown>>`
    select started_at / ${sql.lit(HOUR)} as hour, count(*) as count from (${matches}) as matches group by 1 order by 1`;
  return (await query.execute(database.db)).rows.map(({ hour, count }) => ({
    hour: Number(hour),
    count: Number(count),
  }));
}

async function readFacts(database: Database, search: Search): Promise<RolloutFacts[]> {
  const { rows } = await sql<{ result: string }>`select result from ${matchesOf(database, search)}`.execute(
    database.db,
  );
  return rows.map(({ result }) => factsOf(JSON.parse(result) as RolloutResult));
}

/** Stretches of `hours` that cover each stale one and no other, of about `ROWS_PER_QUERY` rows at most. */
function staleStretches(hours: HourCount[], isStale: (hour: HourCount) => boolean): { first: number; last: number }[] {
  const stretches: { first: number; last: number; rows: number }[] = [];
  let open: (typeof stretches)[number] | undefined;
  for (const each of hours) {
    if (!isStale(each)) {
      open = undefined;
    } else if (open && open.rows + each.count <= ROWS_PER_QUERY) {
      open.last = each.hour;
      open.rows += each.count;
    } else {
      open = { first: each.hour, last: each.hour, rows: each.count };
      stretches.push(open);
    }
  }
  return stretches;
}

export function rolloutFactsReader(connection: Connection): Ledger['rolloutFacts'] {
  // An ended rollout never changes, so an hour's facts hold for as long as its count does.
  const cache = new LRUCache<string, RolloutFacts[]>({
    maxSize: MAX_ROLLOUTS_COUNTED,
    sizeCalculation: (facts) => facts.length,
  });
  const oneAtATime = pLimit(1);

  async function endedByHour(search: Search): Promise<Map<number, RolloutFacts[]>> {
    const hours = await connection.run((database) => countByHour(database, search));
    if (hours.reduce((sum, { count }) => sum + count, 0) > MAX_ROLLOUTS_COUNTED) {
      const limit = MAX_ROLLOUTS_COUNTED.toLocaleString('en-US');
      throw new UsageError(`The period has more than ${limit} rollouts: shorten it, or name an app.`);
    }
    const scope = createHash('sha256').update(String(search.owners)).digest('base64');
    const byHour = new Map(hours.map(({ hour }) => [hour, cache.get(`${scope} ${hour}`) ?? []]));
    for (const { first, last } of staleStretches(hours, ({ hour, count }) => byHour.get(hour)?.length !== count)) {
      const stretch = { ...search, since: first * HOUR, before: startOf((last + 1) * HOUR) };
      const facts = await connection.run((database) => readFacts(database, stretch));
      for (const [hour, ofHour] of groupBy(facts, ({ startedAt }) => String(hourOf(startedAt)))) {
        byHour.set(Number(hour), ofHour);
        cache.set(`${scope} ${hour}`, ofHour);
      }
      await nextTurn();
    }
    return byHour;
  }

  return (apps, since) =>
    oneAtATime(async () => {
      await nextTurn();
      const withStatus = (status: Status[]): Search => ({
        table: 'slipway_rollouts',
        owners: apps.map(indexKey),
        oneOf: { status, kind: DORA_KINDS },
        since: hourOf(since) * HOUR,
      });
      // In this order, so that a rollout that ends in between is found twice rather than never.
      const running = await connection.run((database) => readFacts(database, withStatus(['running'])));
      const ended = await endedByHour(withStatus(ENDED));
      const stillRunning = running.filter(
        ({ id, startedAt }) => !ended.get(hourOf(startedAt))?.some((one) => one.id === id),
      );
      return [...[...ended.values()].flat(), ...stillRunning];
    });
}
