// Limits on waiting, for every room but the pure ones.
import { formatDuration } from './domain/duration.js';

/** Rejects if `work` takes longer. The work itself goes on. */
export async function within<T>(milliseconds: number, work: Promise<T>, error?: Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(
      () => reject(error ?? new Error(`No answer within ${formatDuration(milliseconds)}.`)),
      milliseconds,
    );
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** Waits, but no longer than until `signal` fires. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const timer = setTimeout(end, milliseconds);
    signal.addEventListener('abort', end);
    function end(): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    }
  });
}

/** Like `Promise.all` over a map, with at most `limit` calls under way. After a failure it starts no more. */
export async function mapBounded<T, R>(
  items: readonly T[],
  limit: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  // A generator, because a loop that throws closes it for the others too.
  const shared = (function* () {
    yield* items.entries();
  })();
  async function drain(): Promise<void> {
    for (const [index, item] of shared) results[index] = await work(item);
  }
  await Promise.all(Array.from({ length: limit }, drain));
  return results;
}
