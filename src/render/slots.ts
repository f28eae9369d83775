import pLimit, { type LimitFunction } from 'p-limit';

/** Limits one worker's renders. The scheduler's count cannot hold back the activities that Temporal retries after a restart. */
export class RenderSlots {
  private readonly limit: LimitFunction;

  constructor(concurrency: number) {
    this.limit = pLimit(concurrency);
  }

  /** First come, first served. `signal` ends the wait for a slot, but not `work` once that has begun. */
  async run<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const stopWaiting = (): void => reject(signal.reason);
      signal.addEventListener('abort', stopWaiting);
      this.limit(() => {
        signal.removeEventListener('abort', stopWaiting);
        signal.throwIfAborted();
        return work();
      }).then(resolve, reject);
    });
  }
}
