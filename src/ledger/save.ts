import { type Kysely, sql } from 'kysely';
import type { RolloutResult } from '../domain/rollout/result.js';
import { stepsOf } from '../domain/rollout/steps.js';
import { indexKey, type RolloutRow, type Tables, toAsciiJson } from './schema.js';

export function rowOf(result: RolloutResult): RolloutRow {
  return {
    id: indexKey(result.id),
    app: indexKey(result.app),
    kind: result.kind,
    status: result.status,
    code: result.reason?.code ?? '',
    started_at: Date.parse(result.startedAt),
    steps: stepsOf(result),
    stopping: 0,
    result: toAsciiJson(result),
  };
}

/** The row in the table; SQL calls the new one `excluded`. */
const existing = sql.table('slipway_rollouts');

/** The same run has made progress, or a later run takes the id of one that ended as `no-worker`. */
const IS_NEWER = sql<boolean>`
  (${existing}.started_at = excluded.started_at and ${existing}.status = 'running' and ${existing}.result <> excluded.result
    and (${existing}.steps <= excluded.steps or excluded.status <> 'running'))
  or (${existing}.started_at < excluded.started_at and ${existing}.code = 'no-worker')`;

/** `stopping` is cleared when the timeline grows. */
const NEXT_STOPPING_FLAG = sql<0 | 1>`
  case when ${existing}.started_at = excluded.started_at and ${existing}.steps = excluded.steps then ${existing}.stopping else 0 end`;

/** One statement, so that workers that save at once cannot move a row back. */
export async function saveRollout(db: Kysely<Tables>, result: RolloutResult): Promise<boolean> {
  const { id, ...row } = rowOf(result);
  const { numInsertedOrUpdatedRows } = await db
    .insertInto('slipway_rollouts')
    .values({ id, ...row })
    .onConflict((conflict) =>
      conflict
        .column('id')
        .doUpdateSet({ ...row, stopping: NEXT_STOPPING_FLAG })
        .where(IS_NEWER),
    )
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}
