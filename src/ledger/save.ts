import { type Kysely, sql } from 'kysely';
import type { RolloutResult } from '../domain/rollout/result.js';
import { encode, keyOf, type RolloutRow, type Tables } from './schema.js';

export function rowOf(result: RolloutResult): RolloutRow {
  return {
    id: keyOf(result.id),
    app: keyOf(result.app),
    kind: result.kind,
    status: result.status,
    code: result.reason?.code ?? '',
    started_at: Date.parse(result.startedAt),
    steps: result.timeline.length,
    stopping: 0,
    result: encode(result),
  };
}

/** The row that is there; SQL calls the new one `excluded`. */
const kept = sql.table('slipway_rollouts');

const ADVANCES = sql<boolean>`
  (${kept}.started_at = excluded.started_at and ${kept}.status = 'running' and ${kept}.result <> excluded.result
    and (${kept}.steps <= excluded.steps or excluded.status <> 'running'))
  or (${kept}.started_at < excluded.started_at and ${kept}.code = 'no-worker')`;

const STILL_STOPPING = sql<0 | 1>`
  case when ${kept}.started_at = excluded.started_at and ${kept}.steps = excluded.steps then ${kept}.stopping else 0 end`;

/** One statement, so that workers that save at once cannot move a row back. */
export async function saveRollout(db: Kysely<Tables>, result: RolloutResult): Promise<boolean> {
  const { id, ...row } = rowOf(result);
  const { numInsertedOrUpdatedRows } = await db
    .insertInto('slipway_rollouts')
    .values({ id, ...row })
    .onConflict((conflict) =>
      conflict
        .column('id')
        .doUpdateSet({ ...row, stopping: STILL_STOPPING })
        .where(ADVANCES),
    )
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}
