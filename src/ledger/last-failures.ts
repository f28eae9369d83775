import { sql } from 'kysely';
import type { RolloutKind, RolloutResult } from '../domain/rollout/result.js';
import { type Database, withOwners } from './newest.js';

/** Asks the index for the newest rollout of each app, status and kind, so that no number of watches slows it down. */
export async function lastFailures({ db, backend }: Database, kinds: RolloutKind[]): Promise<RolloutResult[]> {
  const newest = sql`select started_at from slipway_rollouts
    where ${backend.leadsWith(sql`app`, sql`owners.owner`)} and status = each_status.value and kind = each_kind.value
    order by app desc, started_at desc limit 1`;
  const newestOf = (statuses: string[]): unknown => sql`
    (select max((${newest})) from ${backend.rowsOf(statuses, 'each_status')}, ${backend.rowsOf(kinds, 'each_kind')})`;
  const failures = ['failed', 'aborted'];
  // `|| ''` leaves the last look-up to the index by app and time.
  const query = sql<{ result: string }>`${withOwners('slipway_rollouts')},
    failed as materialized (select owner, ${newestOf(failures)} as at from owners)
    select (
      select result from slipway_rollouts where app = owners.owner and started_at = owners.at
        and ${backend.isIn(sql`status || ''`, failures)} and ${backend.isIn(sql`kind || ''`, kinds)}
      order by id desc limit 1
    ) as result
    from failed as owners where at is not null and at > coalesce(${newestOf(['deployed'])}, 0)`;
  return (await query.execute(db)).rows.map(({ result }) => JSON.parse(result) as RolloutResult);
}
