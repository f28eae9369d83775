// Remembers the version of each Application that someone asks about, and retries the look-ups that fail.
import { forEachConnection } from '../argo/each-connection.js';
import type { ArgoCd, ArgoConnections, Unsubscribe } from '../argo/types.js';
import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { backoff, MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { type ListedLookup, ListedLookups } from './listed-lookups.js';
import type { ListedVersion, Version, Versions } from './types.js';
import { type LookupOptions, VersionLookup, versionQueryOf } from './version-lookup.js';

const MIN_BACKOFF_MS = SECOND / 2;
const MAX_BACKOFF_MS = 5 * MINUTE;
/** Changes come by the hundred, and one pass over an Argo CD's apps serves them all. */
const EVICTION_DELAY_MS = SECOND / 4;

interface Options extends LookupOptions {
  argo: ArgoConnections;
  log: Log;
}

interface Entry extends ListedLookup {
  /** Something waits for the version, and not only a list: a failed look-up is then tried again by itself. */
  isAwaited?: boolean;
  runningLookup?: Promise<Version | undefined>;
  failures: number;
  /** Not `retry`, since `resolve` must be able to cut the pause short. */
  retryTimer?: NodeJS.Timeout;
}

export function createVersions(options: Options): Versions {
  return new VersionCache(options);
}

class VersionCache implements Versions {
  /** Not an LRU cache: an entry lasts exactly as long as its app is at that revision. */
  private readonly entries = new Map<string, Entry>();
  private readonly listeners = new Set<(app: string) => void>();
  private readonly evictionTimers = new Map<ArgoCd, NodeJS.Timeout>();
  private readonly lookup: VersionLookup;
  private readonly listedLookups: ListedLookups<Entry>;
  private readonly unsubscribe: Unsubscribe;
  private isStopped = false;

  constructor(private readonly options: Options) {
    this.lookup = new VersionLookup(options);
    this.listedLookups = new ListedLookups({
      isWanted: (entry) => !this.isEvicted(entry),
      lookUp: (entry) => this.joinOrStartLookup(entry),
      log: options.log,
    });
    this.unsubscribe = forEachConnection(options.argo, (argo) =>
      argo.onChange((app) => {
        if (this.entries.has(app)) this.scheduleEviction(argo);
      }),
    );
  }

  current(app: Application): Version | undefined {
    const entry = this.awaitedEntryOf(app);
    if (entry && !entry.version && entry.failures === 0) this.lookUpInBackground(entry);
    return entry?.version;
  }

  async resolve(app: Application): Promise<Version | undefined> {
    const entry = this.awaitedEntryOf(app);
    return entry && (entry.version ?? this.joinOrStartLookup(entry));
  }

  async ofMany(apps: Application[], timeoutMs: number): Promise<ListedVersion[]> {
    const entries = apps.map((app) => this.entryOf(app));
    const unknown = entries
      .filter((entry) => entry !== undefined)
      .filter((entry) => !entry.version && !awaitsRetry(entry));
    await this.listedLookups.request(unknown, timeoutMs);
    return entries.map((entry) => {
      if (!entry) return { kind: 'none' };
      return entry.version ? { kind: 'known', version: entry.version } : { kind: 'pending' };
    });
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  clear(): void {
    for (const app of [...this.entries.keys()]) {
      this.evict(app);
      this.notify(app);
    }
  }

  backlog(): number {
    return [...this.entries.values()].filter(awaitsRetry).length;
  }

  stop(): void {
    this.isStopped = true;
    this.unsubscribe();
    for (const timer of this.evictionTimers.values()) clearTimeout(timer);
    for (const app of this.entries.keys()) this.evict(app);
  }

  /** The entry for the app's present revision, which replaces any for another. */
  private entryOf(app: Application): Entry | undefined {
    const id = appId(app);
    const query = versionQueryOf(app);
    const cached = this.entries.get(id);
    if (cached && cached.query.key === query?.key) return cached;
    this.evict(id);
    if (query && !this.isStopped) this.entries.set(id, { query, failures: 0 });
    return this.entries.get(id);
  }

  private awaitedEntryOf(app: Application): Entry | undefined {
    const entry = this.entryOf(app);
    if (entry) entry.isAwaited = true;
    return entry;
  }

  private isEvicted(entry: Entry): boolean {
    return this.entries.get(appId(entry.query.app)) !== entry;
  }

  private evict(app: string): void {
    clearTimeout(this.entries.get(app)?.retryTimer);
    this.entries.delete(app);
  }

  private joinOrStartLookup(entry: Entry): Promise<Version | undefined> {
    clearTimeout(entry.retryTimer);
    entry.runningLookup ??= this.lookUp(entry).finally(() => (entry.runningLookup = undefined));
    return entry.runningLookup;
  }

  private lookUpInBackground(entry: Entry): void {
    this.joinOrStartLookup(entry).catch(() => undefined);
  }

  private async lookUp(entry: Entry): Promise<Version | undefined> {
    const app = appId(entry.query.app);
    try {
      entry.version = await this.lookup.versionOf(entry.query);
    } catch (error) {
      if (entry.isAwaited && !this.isEvicted(entry)) {
        const delayMs = backoff(++entry.failures, MIN_BACKOFF_MS, MAX_BACKOFF_MS, Math.random());
        entry.retryTimer = setTimeout(() => this.lookUpInBackground(entry), delayMs).unref();
        this.options.log.warn({ app, error: messageOf(error) }, 'a revision could not be resolved yet');
      }
      if (error instanceof Outage) throw error;
    }
    if (this.isEvicted(entry) || !entry.version) return undefined;
    this.notify(app);
    return entry.version;
  }

  private scheduleEviction(argo: ArgoCd): void {
    if (this.evictionTimers.has(argo)) return;
    const timer = setTimeout(() => void this.evictOutdated(argo), EVICTION_DELAY_MS).unref();
    this.evictionTimers.set(argo, timer);
  }

  /** Drops this Argo CD's deleted apps, and the retries for revisions that its apps have left. */
  private async evictOutdated(argo: ArgoCd): Promise<void> {
    this.evictionTimers.delete(argo);
    const applications = await argo.applications().catch(() => undefined);
    if (!applications) return;
    const existing = new Map(applications.map((app) => [appId(app), app]));
    for (const [id, entry] of [...this.entries]) {
      if (this.options.argo.for(id) !== argo) continue;
      const app = existing.get(id);
      const isRetryOutdated = app && awaitsRetry(entry) && versionQueryOf(app)?.key !== entry.query.key;
      if (app && !isRetryOutdated) continue;
      this.evict(id);
      this.notify(id);
    }
  }

  private notify(app: string): void {
    for (const listener of this.listeners) {
      try {
        listener(app);
      } catch (error) {
        this.options.log.error({ app, error: messageOf(error) }, 'a listener to versions failed');
      }
    }
  }
}

function awaitsRetry({ version, failures }: Entry): boolean {
  return !version && failures > 0;
}
