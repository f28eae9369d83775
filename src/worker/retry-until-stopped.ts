import { retry } from '../async.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

const RETRY_INTERVAL = 500;

/** Tries `work` until it succeeds, whatever it throws. Undefined if the signal fires first. */
export async function retryUntilStopped<T>(
  what: string,
  signal: AbortSignal,
  log: Log,
  work: () => Promise<T>,
): Promise<T | undefined> {
  // `retry` gives up at a TypeError, which is also how some connections fail.
  const attempt = (): Promise<T> => work().catch((cause: unknown) => Promise.reject(new Error(messageOf(cause))));
  return retry(attempt, {
    signal,
    minTimeout: RETRY_INTERVAL,
    maxTimeout: RETRY_INTERVAL,
    onFailedAttempt({ error, attemptNumber }) {
      if (attemptNumber === 1 && !signal.aborted) log.warn({ error: error.message }, `could not ${what}`);
    },
  }).catch(() => undefined);
}
