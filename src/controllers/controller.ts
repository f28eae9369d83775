import { pause } from '../async.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

/** A background loop that only the leader runs, until `signal` fires. The `lead` activity picks the leader. */
export type Controller = (signal: AbortSignal) => Promise<void>;

/** Does `work` now and after each interval, until `signal` fires. Of failures in a row only the first is logged, as "could not `what`". */
export async function repeat(
  what: string,
  intervalMs: number,
  signal: AbortSignal,
  log: Log,
  work: () => Promise<unknown>,
): Promise<void> {
  let isFailing = false;
  while (!signal.aborted) {
    try {
      await work();
      isFailing = false;
    } catch (error) {
      if (!isFailing && !signal.aborted) log.warn({ error: messageOf(error) }, `could not ${what}`);
      isFailing = true;
    }
    await pause(intervalMs, signal);
  }
}
