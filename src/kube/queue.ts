/**
 * One pending entry per key, holding the newest item, served oldest change first on the next turn of the event loop.
 * A key that changes again keeps its place, so a busy one neither starves nor crowds out the others.
 */
export class CoalescingQueue<T> {
  private readonly pending = new Map<string, T>();
  private turn?: NodeJS.Immediate;

  /** `serve` must not throw. */
  constructor(private readonly serve: (item: T) => void) {}

  push(key: string, item: T): void {
    this.pending.set(key, item);
    this.turn ??= setImmediate(() => this.drain());
  }

  /** Serves what is pending now. What is pushed meanwhile under a new or served key waits for the next turn. */
  drain(): void {
    clearImmediate(this.turn);
    this.turn = undefined;
    for (const key of [...this.pending.keys()]) {
      const item = this.pending.get(key) as T;
      if (this.pending.delete(key)) this.serve(item);
    }
  }
}
