import type { RolloutResult } from './result.js';

/**
 * How far a rollout has come, by which the ledger refuses a late write from a task that Temporal has discarded.
 * A rollback counts twice: it may skip `verifying`, which such a task may still enter.
 */
export function stepsOf({ timeline }: Pick<RolloutResult, 'timeline'>): number {
  const hasRolledBack = timeline.some(({ phase }) => phase === 'rolling-back');
  return timeline.length + (hasRolledBack ? 1 : 0);
}
