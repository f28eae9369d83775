import { pause } from '../async.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

/** Does `work` now and after each `interval`, until the signal fires. A run of failures is logged once. */
export async function repeat(
  what: string,
  interval: number,
  signal: AbortSignal,
  log: Log,
  work: () => Promise<unknown>,
): Promise<void> {
  for (let failing = false; !signal.aborted; await pause(interval, signal)) {
    try {
      await work();
      failing = false;
    } catch (error) {
      if (!failing && !signal.aborted) log.warn({ error: messageOf(error) }, `could not ${what}`);
      failing = true;
    }
  }
}

/** Tries `work` until it succeeds. Undefined if the signal fires first. */
export async function persist<T>(
  what: string,
  signal: AbortSignal,
  log: Log,
  work: () => Promise<T>,
): Promise<T | undefined> {
  const succeeded = new AbortController();
  let value: T | undefined;
  await repeat(what, 500, AbortSignal.any([signal, succeeded.signal]), log, async () => {
    value = await work();
    succeeded.abort();
  });
  return value;
}
