/**
 * One pending entry per key, holding the newest item, handled oldest first on the next turn of the event loop.
 * A key that changes again keeps its place, so a busy one neither starves nor delays the others.
 */
export class CoalescingQueue<T> {
  private readonly pending = new Map<string, T>();
  private scheduledDrain?: NodeJS.Immediate;

  /** `handle` must not throw. */
  constructor(private readonly handle: (item: T) => void) {}

  push(key: string, item: T): void {
    this.pending.set(key, item);
    this.scheduledDrain ??= setImmediate(() => this.drain());
  }

  /** Handles what is pending now. What is pushed meanwhile under a new or handled key waits for the next turn. */
  drain(): void {
    clearImmediate(this.scheduledDrain);
    this.scheduledDrain = undefined;
    for (const key of [...this.pending.keys()]) {
      const item = this.pending.get(key) as T;
      if (this.pending.delete(key)) this.handle(item);
    }
  }
}
