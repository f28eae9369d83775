import type { Options } from 'p-retry';
import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';

/** How long a long poll waits: below the 30 s after which many proxies cut a silent request. */
export const POLL_SECONDS = 25;

/** Without a limit in `options`, it tries for ever. */
export function retryOutages<T>(attempt: () => Promise<T>, options: Options): Promise<T> {
  return retry(attempt, {
    shouldRetry: ({ error }) => error instanceof Outage,
    minTimeout: 100,
    maxTimeout: 2 * SECOND,
    ...options,
  });
}
