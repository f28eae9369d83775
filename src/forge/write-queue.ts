// Spaces the writes of one entry, as GitHub asks of those who would stay below its secondary rate limit.
import pLimit from 'p-limit';
import { pause } from '../async.js';
import { ForgeUnavailable } from './errors.js';

/** A write has looked for its own earlier effect before it waits, so the wait is kept short. */
const MAX_WAITING_WRITES = 30;

export class WriteQueue {
  private readonly queue = pLimit(1);
  private nextWriteAt = -Infinity;

  constructor(
    private readonly api: string,
    private readonly intervalMs: number,
    private readonly closing: AbortSignal,
  ) {}

  async waitForTurn(): Promise<void> {
    if (this.queue.activeCount + this.queue.pendingCount >= MAX_WAITING_WRITES)
      throw new ForgeUnavailable(`${MAX_WAITING_WRITES} other writes to ${this.api} are waiting for their turn.`);
    await this.queue(async () => {
      while (performance.now() < this.nextWriteAt && !this.closing.aborted)
        await pause(this.nextWriteAt - performance.now(), this.closing);
      this.noteWrite();
    });
  }

  noteWrite(): void {
    this.nextWriteAt = performance.now() + this.intervalMs;
  }
}
