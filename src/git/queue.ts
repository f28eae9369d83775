// Group commit: the updates of one branch, pushed together.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pause } from '../async.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { OpenFiles } from '../domain/common/files.js';
import { isOlder } from '../domain/rollout/result.js';
import { Batch } from './batch.js';
import { Damage, isDenial } from './failure.js';
import type { Heads, Lane } from './lane.js';
import { Pace } from './pace.js';
import { Push, type PushResult } from './push.js';
import type { Ticket } from './ticket.js';
import type { GitOptions } from './types.js';

const MAX_BATCH = 200;
/** How often a refusal that may pass, such as a ref locked on the server, is tried before it counts. */
const MOMENTARY_TRIES = 4;
/** No update lingers this close to its deadline. */
const URGENT = 10 * SECOND;

export const retryPause = (failures: number): number => backoff(failures, SECOND / 4, 4 * SECOND, Math.random());

/** Ends the tickets that a retry would not help, and says whether it would. */
export function mayRetry(error: unknown, tickets: Ticket[]): boolean {
  const isPassing = error instanceof Damage || (error instanceof Outage && !isDenial(error));
  for (const ticket of tickets) {
    if (isPassing) ticket.trouble = messageOf(error);
    else if (ticket.ending) ticket.giveUp();
    else if (isDenial(error)) ticket.shutOut(error.message);
    else ticket.fail(error);
  }
  return isPassing;
}

/** Those that are over come first, since their answer is due; then the oldest, so that the newest has the last word. */
function inOrder(one: Ticket, other: Ticket): number {
  const rank = ({ update: { stamp } }: Ticket): { id: string; startedAt: string } => ({ ...stamp, id: stamp.rollout });
  if (Boolean(one.ending) !== Boolean(other.ending)) return one.ending ? -1 : 1;
  return Number(isOlder(rank(other), rank(one))) - Number(isOlder(rank(one), rank(other)));
}

export class Queue {
  private readonly tickets = new Set<Ticket>();
  private readonly pace = new Pace();
  private running?: Promise<void>;
  /** Fetched by the last round, for the next. */
  private heads?: Heads;
  private mustFetch = false;
  private failures = 0;
  private lostRaces = 0;
  /** Shrinks while the server declines, until the commit that it objects to stands alone. */
  private batchSize = MAX_BATCH;

  constructor(
    private readonly lane: Lane,
    private readonly options: GitOptions,
    private readonly closing: AbortSignal,
    private readonly openAfresh: () => OpenFiles,
  ) {}

  add(ticket: Ticket): void {
    this.tickets.add(ticket);
    this.running ??= this.run();
  }

  async idle(): Promise<void> {
    await this.running;
  }

  private waiting(): Ticket[] {
    for (const ticket of this.tickets) if (ticket.isSettled) this.tickets.delete(ticket);
    return [...this.tickets];
  }

  private async run(): Promise<void> {
    await this.linger();
    while (!this.closing.aborted && this.waiting().length > 0) {
      try {
        await this.round();
      } catch (error) {
        this.mustFetch = true;
        if (this.closing.aborted || !mayRetry(error, this.waiting())) continue;
        const { url } = this.lane.mirror.remote;
        this.options.log.warn({ repository: url, error: messageOf(error) }, 'git failed, and will be tried again');
        // The first retry is at once: it may have a lost reply to look into.
        if (this.failures++ > 0) await pause(retryPause(this.failures - 1), this.closing);
      }
    }
    [this.running, this.heads] = [undefined, undefined];
    [this.failures, this.lostRaces, this.batchSize] = [0, 0, MAX_BATCH];
  }

  private async round(): Promise<void> {
    const heads = await this.currentHeads();
    const tickets = this.waiting().sort(inOrder).slice(0, this.batchSize);
    const since = Math.min(...tickets.map(({ update }) => Date.parse(update.stamp.startedAt)));
    const batch = new Batch(this.lane, heads, await this.lane.footing(heads, since), {
      committer: this.options.committer,
      open: this.openAfresh(),
      setAside: (ticket, until) => {
        this.tickets.delete(ticket);
        void Promise.allSettled([until]).then(() => this.add(ticket));
      },
    });
    // Edits from the cache never wait, and would keep the event loop to themselves.
    for (const ticket of tickets) await batch.add(ticket).then(() => nextTurn());
    if (batch.writers.length === 0) {
      this.mustFetch = batch.hasOpenAnswers;
      return;
    }

    const result = await this.push(batch, heads);
    if (result?.kind === 'accepted') {
      [this.failures, this.lostRaces] = [0, 0];
      const wasWhole = this.batchSize === MAX_BATCH;
      this.batchSize = Math.min(MAX_BATCH, this.batchSize * 2);
      this.options.onPush?.(batch.writers.length);
      this.pace.pushed(batch.writers.length + this.waiting().length, performance.now());
      if (wasWhole) await this.linger();
    } else if (result?.kind === 'failed') {
      if (result.error instanceof Damage) this.lane.mirror.discard(heads.store, result.error);
      throw result.error;
    } else if (result) await this.turnedAway(result, batch.writers, heads);
  }

  /** Trying the remembered head first saves a fetch. It is safe, since only an accepted push lets its answers out. */
  private async currentHeads(): Promise<Heads> {
    const fetched = this.heads;
    this.heads = undefined;
    const needsFetch = this.mustFetch || (!fetched && this.waiting().some(({ ending }) => ending));
    const known = needsFetch ? undefined : (fetched ?? (await this.lane.guess()));
    const heads = known ?? (await this.lane.fetch());
    this.mustFetch = false;
    return heads;
  }

  /** Undefined if the batch has lost a writer, and must be made again. */
  private async push(batch: Batch, { store, tip }: Heads): Promise<PushResult | undefined> {
    const { draft, writers } = batch;
    const push = new Push(this.lane.pushTo, draft.tip.id, tip);
    let result: PushResult | undefined;
    try {
      const [isWanted] = await Promise.all([batch.isWanted(), store.write(draft)]);
      if (!isWanted || !writers.every((ticket) => ticket.mayPush)) return undefined;
      for (const ticket of writers) ticket.joinPush(push);
      result = await store.push(push, draft);
    } catch (error) {
      result = { kind: 'failed', error: error as Error };
    }
    if (result.kind === 'accepted') batch.landed();
    for (const ticket of writers) ticket.leavePush(result.kind === 'failed' && push.mayHaveSent);
    return result;
  }

  /** Servers word a lost race in many ways, so only the head tells it from a refusal. */
  private async turnedAway(
    result: Extract<PushResult, { kind: 'stale' | 'declined' }>,
    writers: Ticket[],
    tried: Heads,
  ): Promise<void> {
    const { pushTo, mirror } = this.lane;
    const words =
      result.kind === 'stale' ? `Other pushes to ${pushTo} of ${mirror.remote.url} kept coming first.` : result.words;
    for (const ticket of writers) ticket.trouble = words;
    // Two workers that retry in step would keep colliding.
    if (this.lostRaces > 1)
      await pause(backoff(this.lostRaces - 1, SECOND / 20, SECOND / 2) * Math.random(), this.closing);
    this.heads = await this.lane.fetch();
    if (this.heads.tip !== tried.tip) this.lostRaces++;
    else if (result.kind === 'stale' || (result.scope === 'moment' && this.failures < MOMENTARY_TRIES))
      throw new Outage('git-unreachable', words);
    else if (writers.length > 1 && result.scope !== 'branch') this.batchSize = Math.ceil(writers.length / 2);
    else for (const ticket of writers) ticket.settle({ kind: 'rejected', message: words });
  }

  private async linger(): Promise<void> {
    const waiting = this.waiting();
    const isUrgent = waiting.some(({ ending, update }) => ending || update.deadline - Date.now() < URGENT);
    const time = this.pace.linger(performance.now());
    if (time > 0 && waiting.length > 0 && !isUrgent) await pause(time, this.closing);
  }
}
