// One poll for all the watched pull requests of a repository.
import { mapBounded, pause } from '../async.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { type Adapter, fingerprintOf, type Reading } from './adapter.js';
import { ForgeUnavailable } from './errors.js';
import { FULL_PACE_COUNT, intervalAfter, nextReads, type Pace, type Timing } from './schedule.js';
import type { PullRequest } from './types.js';

const MAX_CONCURRENT_READS = 4;

interface Watcher {
  listener: (seen: PullRequest | Error) => void;
  /** The fingerprint, or the error's message, that the listener last got. */
  told?: string;
}

interface Watched extends Timing {
  number: number;
  watchers: Set<Watcher>;
  last?: { fingerprint: string; revision: string };
  /** A list may lag behind a reading, so each revision that it shows is followed up only once. */
  listedRevision?: string;
}

export interface PollOptions {
  adapter: Pick<Adapter, 'read' | 'recentlyChanged'>;
  /** For the log. */
  repository: string;
  pace: Pace;
  log: Log;
  closing: AbortSignal;
}

export class Poll {
  private readonly watched = new Map<number, Watched>();
  private isRunning = false;
  private wakeUp = new AbortController();
  private listedAt = -Infinity;
  private pausedUntil = -Infinity;
  private isFailing = false;

  constructor(private readonly options: PollOptions) {}

  watch(number: number, listener: Watcher['listener']): () => void {
    const watcher = { listener };
    const fresh = { changedAt: performance.now(), readAt: -Infinity, isOwed: true };
    const watched = Object.assign(this.watched.get(number) ?? { number, watchers: new Set<Watcher>() }, fresh);
    watched.watchers.add(watcher);
    this.watched.set(number, watched);
    this.wakeUp.abort();
    if (!this.isRunning) void this.run();
    return () => {
      if (!watched.watchers.delete(watcher) || watched.watchers.size > 0) return;
      this.watched.delete(number);
      this.wakeUp.abort();
    };
  }

  /** Tells the watchers of the next reading, even if it is the same as the last. */
  repeat(number: number): void {
    const watched = this.watched.get(number);
    if (!watched) return;
    for (const watcher of watched.watchers) watcher.told = undefined;
    watched.isOwed = true;
    this.wakeUp.abort();
  }

  /** Whether the last reading of the poll differs from one that was made outside it. */
  differsFrom(reading: Reading): boolean {
    return this.watched.get(reading.number)?.last?.fingerprint !== fingerprintOf(reading);
  }

  private async run(): Promise<void> {
    const { closing } = this.options;
    const onClosing = (): void => this.wakeUp.abort();
    this.isRunning = true;
    closing.addEventListener('abort', onClosing);
    while (this.watched.size > 0 && !closing.aborted) {
      this.wakeUp = new AbortController();
      const dueAt = Math.min(this.listDueAt(), ...this.nextReads().map(([, time]) => time));
      const waitMs = Math.max(dueAt, this.pausedUntil) - performance.now();
      await (waitMs > 0 ? pause(waitMs, this.wakeUp.signal) : this.readWhatIsDue());
    }
    closing.removeEventListener('abort', onClosing);
    this.isRunning = false;
  }

  private nextReads(): [Watched, number][] {
    return nextReads([...this.watched.values()], this.options.pace);
  }

  private listDueAt(): number {
    if (this.watched.size <= FULL_PACE_COUNT) return Infinity;
    const changedAt = Math.max(...[...this.watched.values()].map((watched) => watched.changedAt));
    return this.listedAt + intervalAfter(this.listedAt - changedAt, this.options.pace);
  }

  private async readWhatIsDue(): Promise<void> {
    if (this.listDueAt() <= performance.now()) await this.markListedChanges();
    const due = this.nextReads().filter(([, time]) => time <= performance.now());
    await mapBounded(due, MAX_CONCURRENT_READS, ([watched]) => this.read(watched));
  }

  private async markListedChanges(): Promise<void> {
    this.listedAt = performance.now();
    try {
      for (const { number, revision } of await this.options.adapter.recentlyChanged()) {
        const watched = this.watched.get(number);
        if (!watched || revision === watched.listedRevision) continue;
        watched.listedRevision = revision;
        if (revision !== watched.last?.revision) Object.assign(watched, { readAt: -Infinity, isOwed: true });
      }
    } catch (error) {
      this.onFailure(error);
    }
  }

  private async read(watched: Watched): Promise<void> {
    if (watched.watchers.size === 0 || performance.now() < this.pausedUntil) return;
    watched.readAt = performance.now();
    try {
      const reading = await this.options.adapter.read(watched.number);
      const fingerprint = fingerprintOf(reading);
      if (watched.last && fingerprint !== watched.last.fingerprint) watched.changedAt = performance.now();
      watched.last = { fingerprint, revision: reading.revision };
      watched.isOwed = false;
      watched.isApproved = reading.pullRequest.approvedBy.length > 0;
      this.isFailing = false;
      this.tell(watched, fingerprint, reading.pullRequest);
    } catch (error) {
      this.onFailure(error);
      const isOutage = error instanceof Outage && error.code === 'git-unreachable';
      if (!isOutage) this.tell(watched, messageOf(error), error as Error);
    }
  }

  private tell({ watchers }: Watched, fingerprint: string, seen: PullRequest | Error): void {
    for (const watcher of watchers) {
      if (watcher.told === fingerprint) continue;
      watcher.told = fingerprint;
      try {
        watcher.listener(seen);
      } catch (error) {
        this.options.log.error({ error: messageOf(error) }, 'a watcher of a pull request failed');
      }
    }
  }

  private onFailure(error: unknown): void {
    const { log, repository } = this.options;
    if (error instanceof ForgeUnavailable && error.retryAfterMs)
      this.pausedUntil = performance.now() + error.retryAfterMs;
    if (!this.isFailing && !this.options.closing.aborted)
      log.warn({ repository, error: messageOf(error) }, 'pull requests cannot be read, and will be tried again');
    this.isFailing = true;
  }
}
