import { createHash } from 'node:crypto';
import { TooManyRequests } from '../domain/common/errors.js';
import type { ReleaseResult } from '../domain/release/result.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { readRelease } from './read-release.js';
import { readRollout } from './read-rollout.js';
import type { CallContext } from './types.js';

/** Counted apart, so that callers without a credential cannot crowd out those with one. */
export const MAX_LONG_POLLS = { authenticated: 2000, anonymous: 200 };

export interface LongPoll<Mark = string> {
  id: string;
  timeoutMs: number;
  /** The progress mark that the caller has seen. Without it, only the end stops the wait early. */
  after?: Mark;
}

/** Changes when the phase, a pull request, or what the rollout waits for does. A client sends it back to say what it has seen. */
export function progressMark({ phase, waitingFor = '', pullRequest, rollbackPullRequest }: RolloutResult): string {
  const pullRequests = [pullRequest, rollbackPullRequest].map((one) =>
    one?.number ? `#${one.number} ${one.state}` : '',
  );
  return `${phase}.${createHash('sha256')
    .update(waitingFor + pullRequests.join(''))
    .digest('hex')
    .slice(0, 8)}`;
}

/**
 * `follow` starts from the workflow's history, which may lag and has no `waitingFor`. If such a report counted as
 * progress, every poll would return at once.
 */
function isNewer(reported: RolloutResult, known: RolloutResult): boolean {
  if (reported.timeline.length < known.timeline.length) return false;
  return reported.phase !== known.phase || reported.waitingFor !== undefined;
}

/** Runs `wait` as one of the worker's long polls. Its controller is aborted when the time is up or the caller has gone. */
async function hold<T>(
  { caller, signal, openLongPolls }: CallContext,
  timeoutMs: number,
  wait: (following: AbortController) => Promise<T>,
): Promise<T> {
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
    return await wait(following);
  } finally {
    openLongPolls[pool]--;
    signal?.removeEventListener('abort', stop);
    clearTimeout(timer);
  }
}

/** Reads a rollout once it has ended or made progress, or when the time is up. */
export async function longPoll(context: CallContext, { id, timeoutMs, after }: LongPoll): Promise<RolloutResult> {
  const hasProgressed = (result: RolloutResult): boolean => after !== undefined && progressMark(result) !== after;
  let latest = await readRollout(context, id);
  if (latest.status !== 'running' || hasProgressed(latest) || context.signal?.aborted) return latest;

  const followed = await hold(context, timeoutMs, (following) =>
    context.rollouts.follow(id, {
      signal: following.signal,
      onProgress(reported) {
        if (isNewer(reported, latest)) latest = reported;
        if (hasProgressed(latest)) following.abort();
      },
    }),
  );
  return followed.status === 'running' ? latest : followed;
}

/** Reads a release once it has ended or has a version above `after`, or when the time is up. */
export async function longPollRelease(
  context: CallContext,
  { id, timeoutMs, after = Infinity }: LongPoll<number>,
): Promise<ReleaseResult> {
  const known = await readRelease(context, id);
  if (known.status !== 'running' || known.version > after || context.signal?.aborted) return known;

  const followed = await hold(context, timeoutMs, (following) =>
    context.releases.followRelease(id, {
      signal: following.signal,
      onProgress({ version }) {
        if (version > after) following.abort();
      },
    }),
  );
  return followed.status === 'running' && followed.version <= known.version ? known : followed;
}
