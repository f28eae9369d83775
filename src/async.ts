// Timeouts, retries and limits on concurrency.
import pLimit from 'p-limit';
import pRetry, { type Options } from 'p-retry';
import { formatDuration } from './domain/common/duration.js';

/** Node runs a timer with a longer delay, which is about 596 hours, at once. */
const MAX_TIMER_DELAY = 2 ** 31 - 1;

/** Like `setTimeout`, for any delay. Returns the function that cancels it. */
export function startTimer(milliseconds: number, onElapsed: () => void): () => void {
  let timer: NodeJS.Timeout;
  function wait(remaining: number): void {
    const next = remaining > MAX_TIMER_DELAY ? () => wait(remaining - MAX_TIMER_DELAY) : onElapsed;
    timer = setTimeout(next, Math.min(remaining, MAX_TIMER_DELAY));
  }
  wait(milliseconds);
  return () => clearTimeout(timer);
}

/** Rejects if `work` takes longer. The work itself goes on. */
export async function within<T>(milliseconds: number, work: Promise<T>, error?: Error): Promise<T> {
  let cancelTimer: (() => void) | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    cancelTimer = startTimer(milliseconds, () =>
      reject(error ?? new Error(`No answer within ${formatDuration(milliseconds)}.`)),
    );
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    cancelTimer?.();
  }
}

/** What `work` gives, or `fallback` if it fails or takes longer than `timeoutMs`. */
export function orElse<T>(work: Promise<T>, timeoutMs: number, fallback: T): Promise<T> {
  return within(timeoutMs, work).catch(() => fallback);
}

/** Waits, but no longer than until `signal` fires. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const cancelTimer = startTimer(milliseconds, end);
    signal.addEventListener('abort', end);
    function end(): void {
      cancelTimer();
      signal.removeEventListener('abort', end);
      resolve();
    }
  });
}

/**
 * Runs `work` with a signal of its own, which fires when one of `signals` does. Whatever listens to it is freed with it.
 * `AbortSignal.any` leaks twice: each source keeps an entry for it, and Node keeps it for as long as it has a listener.
 */
export async function withAnySignal<T>(
  signals: (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const own = new AbortController();
  function abortIfFired(): void {
    const fired = signals.find((signal) => signal?.aborted);
    if (fired) own.abort(fired.reason);
  }
  abortIfFired();
  for (const signal of signals) signal?.addEventListener('abort', abortIfFired);
  try {
    return await work(own.signal);
  } finally {
    for (const signal of signals) signal?.removeEventListener('abort', abortIfFired);
  }
}

/** Tries `work` until it succeeds, with pauses that double and are spread at random. A `TypeError` is a bug, and ends it. */
export function retry<T>(work: (attempt: number) => Promise<T>, options: Options): Promise<T> {
  return pRetry(work, { retries: Infinity, randomize: true, ...options });
}

/** Like `Promise.all` over a map, with at most `concurrency` calls under way. After a failure it starts no more. */
export async function mapBounded<T, R>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const limit = pLimit(concurrency);
  return limit.map(items, (item) =>
    work(item).catch((error: unknown) => {
      limit.clearQueue();
      throw error;
    }),
  );
}
