import { repeat } from '../controllers/controller.js';
import type { Log } from '../domain/common/log.js';

export { repeat };

const RETRY_INTERVAL = 500;

/** Tries `work` until it succeeds, whatever it throws. Undefined if the signal fires first. */
export async function persist<T>(
  what: string,
  signal: AbortSignal,
  log: Log,
  work: () => Promise<T>,
): Promise<T | undefined> {
  const succeeded = new AbortController();
  let value: T | undefined;
  await repeat(what, RETRY_INTERVAL, AbortSignal.any([signal, succeeded.signal]), log, async () => {
    value = await work();
    succeeded.abort();
  });
  return value;
}
