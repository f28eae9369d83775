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
 * Follows one rollout. Phases and the verdict come from a long poll of its history, within milliseconds.
 * What it waits for is in its heartbeats, which add no events, so that is asked for each second.
 */
class Follower {
  private readonly history: HistoryReader;
  private readonly done = new AbortController();
  private readonly signal: AbortSignal;
  private told?: string;

  constructor(
    private readonly client: Client,
    private readonly id: string,
    private readonly options: FollowOptions,
  ) {
    this.history = new HistoryReader(client, id);
    this.signal = AbortSignal.any([this.done.signal, ...(options.signal ? [options.signal] : [])]);
  }

  async run(): Promise<RolloutResult | undefined> {
    await this.history.read(true);
    try {
      await Promise.race([this.readToTheEnd(), this.watchProgress()]);
    } catch (error) {
      if (!this.signal.aborted) throw error;
    } finally {
      this.done.abort();
    }
    return this.history.result;
  }

  private async readToTheEnd(): Promise<void> {
    let answeredAt = Date.now();
    let phase: string | undefined;
    while (this.history.result?.status === 'running' && !this.history.exhausted && !this.signal.aborted) {
      if (phase !== this.history.result.phase) this.tell(this.history.result);
      phase = this.history.result.phase;
      try {
        // The SDK never removes its listener, so each call gets a signal of its own.
        await this.client.withAbortSignal(AbortSignal.any([this.signal]), () => this.history.read(true));
        answeredAt = Date.now();
      } catch (error) {
        if (!(error instanceof Outage) || this.signal.aborted || this.isHopeless(Date.now() - answeredAt)) throw error;
        this.tell({
          ...this.history.result,
          waitingFor: 'Temporal to answer',
        });
        await sleep(SECOND, undefined, { signal: this.signal });
      }
    }
    if (this.history.result?.status === 'running')
      throw new Outage(
        'temporal-unreachable',
        `Temporal has lost rollout ${this.id} before its verdict: "slipway apps" shows what runs.`,
      );
  }

  private async watchProgress(): Promise<never> {
    for (;;) {
      await sleep(this.options.onProgress ? SECOND : 5 * SECOND, undefined, { signal: this.signal });
      const described = await describeRollout(this.client, this.id).catch(() => undefined);
      if (described?.result.status !== 'running') continue;
      if (described.result.phase === this.history.result?.phase) this.tell(described.result);
      if (!this.history.taken && described.unattended >= LATEST_START) {
        // It would do nothing from now on anyway; terminating tells everyone so, and frees the id.
        await call(this.client, () => this.client.workflow.getHandle(this.id).terminate(NO_WORKER_REASON)).catch(
          () => undefined,
        );
      } else if (this.isHopeless(described.unattended)) {
        throw new Outage(
          'no-worker',
          `The workers went away during the rollout, and its timeout has passed. It goes on when one is back: see "slipway status ${this.id}".`,
        );
      }
    }
  }

  /** A silence is ridden out for as long as the present phase may take, and for a minute at least. */
  private isHopeless(silence: number): boolean {
    const { timeout, soak } = (this.history.input ?? {}) as Partial<RolloutRequest>;
    const phaseBegan = Date.parse(this.history.result?.timeline.at(-1)?.at ?? '');
    const mayTake = (parseDuration(String(timeout)) ?? DEFAULT_TIMEOUT) + (parseDuration(String(soak)) ?? 0);
    return silence > LATEST_START && Date.now() > phaseBegan + mayTake;
  }

  private tell(result: RolloutResult): void {
    const news = `${result.phase} ${result.waitingFor}`;
    if (news !== this.told && !this.signal.aborted) this.options.onProgress?.(result);
    this.told = news;
  }
}

/** Undefined if Temporal has no such rollout. */
export function followRollout(
  client: Client,
  id: string,
  options: FollowOptions = {},
): Promise<RolloutResult | undefined> {
  return new Follower(client, id, options).run();
}
