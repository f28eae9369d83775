import { createHash } from 'node:crypto';
import { TooManyRequests } from '../domain/common/errors.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { readRollout } from './read-rollout.js';
import type { CallContext } from './types.js';

/** Counted apart, so that callers without a credential cannot crowd out those with one. */
export const MAX_LONG_POLLS = { authenticated: 2000, anonymous: 200 };

export interface LongPoll {
  id: string;
  timeoutMs: number;
  /** The progress mark that the caller has seen. Without it, only the rollout's end stops the wait early. */
  after?: string;
}

/** Changes when the phase, or what the rollout waits for, does. A client sends it back to say what it has seen. */
export function progressMark({ phase, waitingFor = '' }: RolloutResult): string {
  return `${phase}.${createHash('sha256').update(waitingFor).digest('hex').slice(0, 8)}`;
}

/**
 * `follow` starts from the workflow's history, which may lag and has no `waitingFor`. If such a report counted as
 * progress, every poll would return at once.
 */
function isNewer(reported: RolloutResult, known: RolloutResult): boolean {
  if (reported.timeline.length < known.timeline.length) return false;
  return reported.phase !== known.phase || reported.waitingFor !== undefined;
}

/** Reads a rollout once it has ended or made progress, or when the time is up. */
export async function longPoll(context: CallContext, { id, timeoutMs, after }: LongPoll): Promise<RolloutResult> {
  const { caller, signal, rollouts, openLongPolls } = context;
  const hasProgressed = (result: RolloutResult): boolean => after !== undefined && progressMark(result) !== after;
  let latest = await readRollout(context, id);
  if (latest.status !== 'running' || hasProgressed(latest) || signal?.aborted) return latest;

  const pool = caller.kind === 'anonymous' ? 'anonymous' : 'authenticated';
  if (openLongPolls[pool] >= MAX_LONG_POLLS[pool])
    throw new TooManyRequests(
      `${openLongPolls[pool]} callers are waiting already: ask again later, or without "wait".`,
    );

  const following = new AbortController();
  const stop = (): void => following.abort();
  const timer = setTimeout(stop, timeoutMs);
  signal?.addEventListener('abort', stop);
  openLongPolls[pool]++;
  try {
    const followed = await rollouts.follow(id, {
      signal: following.signal,
      onProgress(reported) {
        if (isNewer(reported, latest)) latest = reported;
        if (hasProgressed(latest)) stop();
      },
    });
    return followed.status === 'running' ? latest : followed;
  } finally {
    openLongPolls[pool]--;
    clearTimeout(timer);
  }
}
