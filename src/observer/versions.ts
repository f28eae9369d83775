// The version dispatcher: remembers the version of each Application that someone asks about.
import type { ArgoCd, Unsubscribe } from '../argo/types.js';
import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { backoff, MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Version, Versions } from './types.js';
import { type LookupOptions, type Question, questionOf, VersionLookup } from './version-lookup.js';

const FIRST_RETRY = SECOND / 2;
const LONGEST_RETRY = 5 * MINUTE;
/** Changes come by the hundred, and one look at the fleet serves them all. */
const SWEEP_DELAY = SECOND / 4;

interface Options extends LookupOptions {
  argo: Pick<ArgoCd, 'applications' | 'onChange'>;
  log: Log;
}

interface Entry {
  question: Question;
  version?: Version;
  trying?: Promise<Version | undefined>;
  failures: number;
  retry?: NodeJS.Timeout;
}

export function createVersions(options: Options): Versions {
  return new Dispatcher(options);
}

class Dispatcher implements Versions {
  private readonly entries = new Map<string, Entry>();
  private readonly listeners = new Set<(app: string) => void>();
  private readonly lookup: VersionLookup;
  private readonly unsubscribe: Unsubscribe;
  private sweeper?: NodeJS.Timeout;
  private isStopped = false;

  constructor(private readonly options: Options) {
    this.lookup = new VersionLookup(options);
    this.unsubscribe = options.argo.onChange((app) => {
      if (this.entries.has(app)) this.sweeper ??= setTimeout(() => void this.sweep(), SWEEP_DELAY).unref();
    });
  }

  current(app: Application): Version | undefined {
    const entry = this.entryOf(app);
    if (entry && !entry.version && entry.failures === 0) this.tryQuietly(entry);
    return entry?.version;
  }

  async resolve(app: Application): Promise<Version | undefined> {
    const entry = this.entryOf(app);
    return entry && (entry.version ?? this.try(entry));
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  backlog(): number {
    return [...this.entries.values()].filter(({ version, failures }) => !version && failures > 0).length;
  }

  stop(): void {
    this.isStopped = true;
    this.unsubscribe();
    clearTimeout(this.sweeper);
    for (const app of this.entries.keys()) this.forget(app);
  }

  private entryOf(app: Application): Entry | undefined {
    const [id, question] = [appId(app), questionOf(app)];
    const known = this.entries.get(id);
    if (known && known.question.key === question?.key) return known;
    this.forget(id);
    if (question && !this.isStopped) this.entries.set(id, { question, failures: 0 });
    return this.entries.get(id);
  }

  private forget(app: string): void {
    clearTimeout(this.entries.get(app)?.retry);
    this.entries.delete(app);
  }

  private try(entry: Entry): Promise<Version | undefined> {
    clearTimeout(entry.retry);
    return (entry.trying ??= this.lookUp(entry).finally(() => (entry.trying = undefined)));
  }

  private tryQuietly(entry: Entry): void {
    this.try(entry).catch(() => undefined);
  }

  private async lookUp(entry: Entry): Promise<Version | undefined> {
    const app = appId(entry.question.app);
    const isStale = (): boolean => this.entries.get(app) !== entry;
    try {
      entry.version = await this.lookup.versionOf(entry.question);
    } catch (error) {
      if (!isStale()) {
        const pause = backoff(++entry.failures, FIRST_RETRY, LONGEST_RETRY, Math.random());
        entry.retry = setTimeout(() => this.tryQuietly(entry), pause).unref();
        this.options.log.warn({ app, error: messageOf(error) }, 'a revision could not be resolved yet');
      }
      if (error instanceof Outage) throw error;
    }
    if (isStale() || !entry.version) return undefined;
    this.tell(app);
    return entry.version;
  }

  /** Drops deleted apps, and those in the backlog that have moved on. */
  private async sweep(): Promise<void> {
    this.sweeper = undefined;
    const fleet = await this.options.argo.applications().catch(() => undefined);
    if (!fleet) return;
    const present = new Map(fleet.map((app) => [appId(app), app]));
    for (const [id, { question, version, failures }] of [...this.entries]) {
      const app = present.get(id);
      if (app && (version || failures === 0 || questionOf(app)?.key === question.key)) continue;
      this.forget(id);
      this.tell(id);
    }
  }

  private tell(app: string): void {
    for (const listener of this.listeners) {
      try {
        listener(app);
      } catch (error) {
        this.options.log.error({ app, error: messageOf(error) }, 'a listener to versions failed');
      }
    }
  }
}
