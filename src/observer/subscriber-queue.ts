import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Change } from '../domain/rollout/notices.js';

export interface Subscriber {
  readonly types: readonly Change['type'][];
  /** Gets, in order, what came since its last call returned. `stopping` fires when publishing ends: finish up quickly. */
  receive(changes: Change[], stopping: AbortSignal): void | Promise<void>;
}

export const MAX_QUEUED_CHANGES = 10_000;

/** Queues the changes for one subscriber, so that a slow or failing one harms only itself. */
export class SubscriberQueue {
  private queued: Change[] = [];
  private hasWarned = false;
  private delivering?: Promise<void>;
  /** The signal of the publisher's latest run. */
  private stopping = AbortSignal.abort();

  constructor(
    private readonly name: string,
    private readonly subscriber: Subscriber,
    private readonly log: Log,
  ) {}

  push(change: Change, stopping: AbortSignal): void {
    if (!this.subscriber.types.includes(change.type)) return;
    if (this.queued.push(change) > MAX_QUEUED_CHANGES) {
      this.queued.shift();
      if (!this.hasWarned) this.log.warn({ subscriber: this.name }, 'a subscriber lags, and loses its oldest changes');
      this.hasWarned = true;
    }
    this.stopping = stopping;
    this.delivering ??= Promise.resolve().then(() => this.deliver());
  }

  /** Resolves once the queue is empty. */
  async drained(): Promise<void> {
    await this.delivering;
  }

  clear(): void {
    this.queued = [];
  }

  private async deliver(): Promise<void> {
    while (this.queued.length > 0) {
      const changes = this.queued.splice(0);
      this.hasWarned = false;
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
