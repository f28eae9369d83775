import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { parseDuration, SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { LATEST_START } from '../domain/rollout/queued.js';
import { DEFAULT_TIMEOUT, type RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { describeRollout } from './describe.js';
import { HistoryReader, NO_WORKER_REASON } from './history.js';
import { call } from './temporal-connection.js';
import type { FollowOptions } from './types.js';

/**
 * Follows one rollout. Its phases and its outcome come from a long poll of its history, within milliseconds.
 * What it waits for is in its heartbeats, which add no events, so `pollHeartbeats` asks for that each second.
 */
class RolloutFollower {
  private readonly history: HistoryReader;
  private readonly done = new AbortController();
  private readonly signal: AbortSignal;
  private lastReported?: string;

  constructor(
    private readonly client: Client,
    private readonly id: string,
    private readonly options: FollowOptions,
  ) {
    this.history = new HistoryReader(client, id);
    this.signal = AbortSignal.any([this.done.signal, ...(options.signal ? [options.signal] : [])]);
  }

  async run(): Promise<RolloutResult | undefined> {
    await this.history.readPage({ wait: true });
    try {
      await Promise.race([this.readUntilEnd(), this.pollHeartbeats()]);
    } catch (error) {
      if (!this.signal.aborted) throw error;
    } finally {
      this.done.abort();
    }
    return this.history.result;
  }

  private async readUntilEnd(): Promise<void> {
    let answeredAt = Date.now();
    let phase: string | undefined;
    while (this.history.result?.status === 'running' && !this.history.isExhausted && !this.signal.aborted) {
      if (phase !== this.history.result.phase) this.report(this.history.result);
      phase = this.history.result.phase;
      try {
        // The SDK never removes its listener, so each call gets a signal of its own.
        await this.client.withAbortSignal(AbortSignal.any([this.signal]), () => this.history.readPage({ wait: true }));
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
      if (!this.history.isTaken && described.queuedMs >= LATEST_START) {
        // A worker would not run the rollout any more. Terminating it shows that to every reader, and frees the id.
        await call(this.client, () => this.client.workflow.getHandle(this.id).terminate(NO_WORKER_REASON)).catch(
          () => undefined,
        );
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
    const { timeout, soak } = (this.history.input ?? {}) as Partial<RolloutRequest>;
    const phaseStartedAt = Date.parse(this.history.result?.timeline.at(-1)?.at ?? '');
    const phaseTimeoutMs = (parseDuration(String(timeout)) ?? DEFAULT_TIMEOUT) + (parseDuration(String(soak)) ?? 0);
    return silentMs > LATEST_START && Date.now() > phaseStartedAt + phaseTimeoutMs;
  }

  private report(result: RolloutResult): void {
    const progress = `${result.phase} ${result.waitingFor}`;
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
