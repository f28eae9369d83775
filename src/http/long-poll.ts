import { createHash } from 'node:crypto';
import type { RolloutResult } from '../domain/rollout/result.js';
import { TooManyRequests } from './errors.js';
import { readRollout } from './read-rollout.js';
import type { Services } from './types.js';

/** Counted apart, so that callers without a credential cannot crowd out those with one. */
export const MAX_LONG_POLLS = { known: 2000, anonymous: 200 };

export interface Poll {
  id: string;
  /** Milliseconds. */
  wait: number;
  /** Ends the wait once the progress mark is another. Without it, only the verdict does. */
  after?: string;
  from: keyof typeof MAX_LONG_POLLS;
  /** The caller has hung up, or the server is closing. */
  gone: AbortSignal;
}

/** Changes when the phase, or what the rollout waits for, does. A follower sends it back to say what it has seen. */
export function progressMark({ phase, waitingFor = '' }: RolloutResult): string {
  return `${phase}.${createHash('sha256').update(waitingFor).digest('hex').slice(0, 8)}`;
}

/** Following starts from the history, which may lag and has no `waitingFor`. Taking that for news would spin the caller. */
function addsTo(known: RolloutResult, told: RolloutResult): boolean {
  return told.timeline.length >= known.timeline.length && (told.phase !== known.phase || told.waitingFor !== undefined);
}

export function createLongPoll(services: Services): (poll: Poll) => Promise<RolloutResult> {
  const open = { known: 0, anonymous: 0 };

  return async ({ id, wait, after, from, gone }) => {
    const isNews = (result: RolloutResult): boolean => after !== undefined && progressMark(result) !== after;
    let latest = await readRollout(services, id);
    if (latest.status !== 'running' || isNews(latest) || gone.aborted) return latest;
    if (open[from] >= MAX_LONG_POLLS[from])
      throw new TooManyRequests(`${open[from]} callers are waiting already: ask again later, or without "wait".`);

    const following = new AbortController();
    const stop = (): void => following.abort();
    const timer = setTimeout(stop, wait);
    gone.addEventListener('abort', stop);
    open[from]++;
    try {
      const followed = await services.slipway.follow(id, {
        signal: following.signal,
        onProgress(result) {
          if (addsTo(latest, result)) latest = result;
          if (isNews(latest)) stop();
        },
      });
      return followed.status === 'running' ? latest : followed;
    } finally {
      open[from]--;
      clearTimeout(timer);
    }
  };
}
