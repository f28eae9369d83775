import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { LATEST_START } from '../domain/rollout/queued.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { describeRollout } from './describe.js';
import { HistoryReader } from './history.js';
import { phaseDeadline } from './phase-deadline.js';
import type { FollowOptions } from './types.js';

/** A pull request opens and changes without a new phase. */
const stepOf = ({ phase, pullRequest, rollbackPullRequest }: RolloutResult): string =>
  JSON.stringify([phase, pullRequest, rollbackPullRequest]);

/**
 * Follows one rollout. Its phases and its outcome come from a long poll of its history, within milliseconds.
 * What it waits for is in its heartbeats, which add no events, so `pollHeartbeats` asks for that each second.
 */
class RolloutFollower {
  private readonly history: HistoryReader;
  private readonly done = new AbortController();
  private readonly signal = this.done.signal;
  private lastReported?: string;

  constructor(
    private readonly client: Client,
    private readonly id: string,
    private readonly options: FollowOptions,
  ) {
    this.history = new HistoryReader(client, id);
  }

  async run(): Promise<RolloutResult | undefined> {
    await this.history.readPage({ wait: true });
    const stop = (): void => this.done.abort();
    if (this.options.signal?.aborted) stop();
    this.options.signal?.addEventListener('abort', stop);
    try {
      await Promise.race([this.readUntilEnd(), this.pollHeartbeats()]);
    } catch (error) {
      if (!this.signal.aborted) throw error;
    } finally {
      this.options.signal?.removeEventListener('abort', stop);
      stop();
    }
    return this.history.result;
  }

  private async readUntilEnd(): Promise<void> {
    let answeredAt = Date.now();
    let step: string | undefined;
    while (this.history.result?.status === 'running' && !this.history.isExhausted && !this.signal.aborted) {
      if (step !== stepOf(this.history.result)) this.report(this.history.result);
      step = stepOf(this.history.result);
      try {
        await this.history.waitForEvents(this.signal);
        answeredAt = Date.now();
      } catch (error) {
        if (!(error instanceof Outage) || this.signal.aborted) throw error;
        if (this.shouldGiveUp(Date.now() - answeredAt)) throw error;
        this.report({ ...this.history.result, waitingFor: 'Temporal to answer' });
        await sleep(SECOND, undefined, { signal: this.signal });
      }
    }
    if (this.history.result?.status === 'running')
      throw new Outage(
        'temporal-unreachable',
        `Temporal has lost rollout ${this.id} before its end: "slipway apps" shows what runs.`,
      );
  }

  private async pollHeartbeats(): Promise<never> {
    for (;;) {
      await sleep(this.options.onProgress ? SECOND : 5 * SECOND, undefined, { signal: this.signal });
      const described = await describeRollout(this.client, this.id).catch(() => undefined);
      if (described?.result.status !== 'running') continue;
      if (described.result.phase === this.history.result?.phase) this.report(described.result);
      if (!this.history.isTaken && !this.history.isChild && described.queuedMs >= LATEST_START) {
        await new HistoryReader(this.client, this.id).terminateIfUntaken();
      } else if (this.shouldGiveUp(described.queuedMs)) {
        throw new Outage(
          'no-worker',
          `The workers stopped answering during the rollout, and its timeout has passed. It goes on when one is back: see "slipway status ${this.id}".`,
        );
      }
    }
  }

  /** It waits for Temporal or a worker as long as the present phase may take, and for a minute at least. */
  private shouldGiveUp(silentMs: number): boolean {
    const { result, input } = this.history;
    return result !== undefined && silentMs > LATEST_START && Date.now() > phaseDeadline(result, input);
  }

  private report(result: RolloutResult): void {
    const progress = `${stepOf(result)} ${result.waitingFor}`;
    if (progress !== this.lastReported && !this.signal.aborted) this.options.onProgress?.(result);
    this.lastReported = progress;
  }
}

/** Undefined if Temporal has no such rollout. */
export function followRollout(
  client: Client,
  id: string,
  options: FollowOptions = {},
): Promise<RolloutResult | undefined> {
  return new RolloutFollower(client, id, options).run();
}
