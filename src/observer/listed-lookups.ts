// The look-ups in git that only a list of apps asks for. They may be thousands, so they go in batches, with pauses.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { orElse } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Version } from './types.js';
import { repositoriesKey, type VersionQuery } from './version-lookup.js';

const BATCH_SIZE = 50;
const BATCHES_AT_ONCE = 8;
/** After a batch, its repository pauses for this many times as long as the batch took. */
const PAUSE_FACTOR = 3;
const MAX_PAUSE_MS = 5 * SECOND;
/** More would not be done in the time that a list can wait. */
const MAX_AWAITED = 2 * BATCH_SIZE;
/** A look-up that failed is made again by the first list after this long. */
const RETRY_AFTER_MS = 30 * SECOND;

export interface ListedLookup {
  query: VersionQuery;
  version?: Version;
  listed?: { kind: 'queued'; at: number; done: Promise<void> } | { kind: 'tried'; at: number };
}

interface Dependencies<T> {
  /** False once the app has moved on to another revision. */
  isWanted(lookup: T): boolean;
  /** Sets `version` if it can. Throws if git is unavailable. */
  lookUp(lookup: T): Promise<unknown>;
  log: Log;
}

const isDue = ({ listed }: ListedLookup): boolean =>
  !listed || (listed.kind === 'tried' && Date.now() - listed.at >= RETRY_AFTER_MS);

export class ListedLookups<T extends ListedLookup> {
  private readonly limit = pLimit(BATCHES_AT_ONCE);

  constructor(private readonly dependencies: Dependencies<T>) {}

  /** Queues those that are due. If few are queued, it waits for them, until `timeoutMs` after the last was queued. */
  async request(lookups: T[], timeoutMs: number): Promise<void> {
    const byRepositories = new Map<string, T[]>();
    for (const lookup of lookups.filter(isDue)) {
      const key = repositoriesKey(lookup.query.gitSources);
      if (!byRepositories.has(key)) byRepositories.set(key, []);
      byRepositories.get(key)?.push(lookup);
    }
    for (const group of byRepositories.values()) {
      const listed = { kind: 'queued', at: Date.now(), done: this.runInBatches(group) } as const;
      for (const lookup of group) lookup.listed = listed;
    }

    const queued = lookups.flatMap(({ listed }) => (listed?.kind === 'queued' ? listed : []));
    if (queued.length > MAX_AWAITED) return;
    const remainingMs = Math.max(...queued.map(({ at }) => at)) + timeoutMs - Date.now();
    if (remainingMs > 0) await orElse<unknown>(Promise.all(queued.map(({ done }) => done)), remainingMs, undefined);
  }

  /** The look-ups are of the same repositories, so an outage ends them all. */
  private async runInBatches(lookups: T[]): Promise<void> {
    try {
      let pauseMs = 0;
      for (let start = 0; start < lookups.length; start += BATCH_SIZE) {
        if (pauseMs > 0) await sleep(pauseMs, undefined, { ref: false });
        const tookMs = await this.limit(() => this.runBatch(lookups.slice(start, start + BATCH_SIZE)));
        pauseMs = Math.min(PAUSE_FACTOR * tookMs, MAX_PAUSE_MS);
      }
    } catch (error) {
      const fields = { apps: lookups.length, error: messageOf(error) };
      this.dependencies.log.warn(fields, 'the versions for the list of apps could not be looked up');
    }
    for (const lookup of lookups) lookup.listed = { kind: 'tried', at: Date.now() };
  }

  /** One by one, so that a rollout's look-up waits for one at most. Returns how long it took. */
  private async runBatch(batch: T[]): Promise<number> {
    const { isWanted, lookUp } = this.dependencies;
    const startedAt = Date.now();
    for (const lookup of batch) if (!lookup.version && isWanted(lookup)) await lookUp(lookup);
    return Date.now() - startedAt;
  }
}
