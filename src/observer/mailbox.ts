import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Change } from '../domain/rollout/notices.js';

export interface Subscriber {
  readonly types: readonly Change['type'][];
  /** Gets, in order, what came since its last call returned. `stopping` fires when publishing ends: finish up quickly. */
  receive(changes: Change[], stopping: AbortSignal): void | Promise<void>;
}

export const MAX_WAITING = 10_000;

/** Stands between the publisher and one subscriber, so that a slow or failing one harms only itself. */
export class Mailbox {
  private waiting: Change[] = [];
  private dropped = 0;
  private delivering?: Promise<void>;
  /** That of the latest run. */
  private stopping = AbortSignal.abort();

  constructor(
    private readonly name: string,
    private readonly subscriber: Subscriber,
    private readonly log: Log,
  ) {}

  post(change: Change, stopping: AbortSignal): void {
    if (!this.subscriber.types.includes(change.type)) return;
    if (this.waiting.push(change) > MAX_WAITING) {
      this.waiting.shift();
      if (this.dropped++ === 0)
        this.log.warn({ subscriber: this.name }, 'a subscriber lags, and loses its oldest changes');
    }
    this.stopping = stopping;
    this.delivering ??= Promise.resolve().then(() => this.deliver());
  }

  /** Resolves once nothing waits. */
  async drained(): Promise<void> {
    await this.delivering;
  }

  discard(): void {
    this.waiting = [];
  }

  private async deliver(): Promise<void> {
    while (this.waiting.length > 0) {
      const changes = this.waiting.splice(0);
      this.dropped = 0;
      try {
        await this.subscriber.receive(changes, this.stopping);
      } catch (error) {
        this.log.warn(
          { subscriber: this.name, changes: changes.length, error: messageOf(error) },
          'a subscriber failed',
        );
      }
    }
    this.delivering = undefined;
  }
}
