// For how long a rollout's present phase may take, which is for how long a follower waits out an outage.
import { parseDuration } from '../domain/common/duration.js';
import { DEFAULT_MERGE_TIMEOUT, DEFAULT_TIMEOUT, type RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';

/** Whether the merge timeout holds. Under `--branch` the rollout's own timeout covers the merge. */
export function awaitsMerge({ phase, kind, rollbackPullRequest }: RolloutResult): boolean {
  return (phase === 'awaiting-merge' && kind !== 'branch') || rollbackPullRequest !== undefined;
}

/** `input` is the workflow's, unchecked. Returns milliseconds since 1970. */
export function phaseDeadline(result: RolloutResult, input: unknown): number {
  const { timeout, soak, mergeTimeout } = (input ?? {}) as Partial<RolloutRequest>;
  const startedAt = Date.parse(result.timeline.at(-1)?.at ?? '');
  const verifyingMs = (parseDuration(String(timeout)) ?? DEFAULT_TIMEOUT) + (parseDuration(String(soak)) ?? 0);
  const mergingMs = awaitsMerge(result) ? (parseDuration(String(mergeTimeout)) ?? DEFAULT_MERGE_TIMEOUT) : 0;
  return startedAt + mergingMs + verifyingMs;
}
