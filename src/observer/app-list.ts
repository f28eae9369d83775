// What runs where. A list of all apps comes from the watches, so its cost to Argo CD grows with neither apps nor readers.
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { ArgoCd, ArgoConnections } from '../argo/types.js';
import { orElse, startTimer, within } from '../async.js';
import { appId, describeArgo } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { AppView } from '../domain/common/cluster.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { AppRow } from '../domain/observer/rows.js';
import { observedRow, withVersion } from './app-row.js';
import type { ListedVersion, Versions } from './types.js';

/** For one app. After it, the images come from the workloads instead of git. */
const GIT_TIMEOUT_MS = 5 * SECOND;
/** How long a list waits for git, for workloads, or for one of several Argo CDs. The page waits 3 s for all rows. */
const LIST_TIMEOUT_MS = 2 * SECOND;
const MIN_LIST_INTERVAL_MS = SECOND / 4;
/** Workloads that no watch shows take several requests for each app. They are read only if so few apps need that. */
const MAX_APPS_TO_READ = 20;
const READS_AT_ONCE = 8;
/** For how long such a read serves every list, unless its Application changes. */
const READ_TTL_MS = 5 * SECOND;

interface Dependencies {
  argo: ArgoConnections;
  versions: Versions;
}

/** What one Argo CD shows. If it is unavailable, `rows` are of the apps that were last seen of it. */
type Listing = { kind: 'current'; rows: AppRow[] } | { kind: 'unavailable'; rows: AppRow[]; error: unknown };

/**
 * Gives the row of one app, or none if there is no such app; and without an app, all rows, sorted by id. Callers share those.
 * The apps that were last seen of an unavailable Argo CD are marked as such. If none is available, it throws the `Outage`.
 */
export function createAppRows(dependencies: Dependencies): (app?: string) => Promise<AppRow[]> {
  const list = new AppList(dependencies);
  const allRows = sharedByCallers(() => list.rows(), MIN_LIST_INTERVAL_MS);
  return (app) => (app ? rowsOfOne(dependencies, app) : allRows());
}

async function rowsOfOne({ argo, versions }: Dependencies, app: string): Promise<AppRow[]> {
  const view = await argo.for(app).view(app);
  if (!view) return [];
  return [withVersion(observedRow(view), await orElse(versions.resolve(view.app), GIT_TIMEOUT_MS, undefined))];
}

/** Starts `work` at most once in `intervalMs`. A caller gets the result of a run that started after its call. */
function sharedByCallers<T>(work: () => Promise<T>, intervalMs: number): () => Promise<T> {
  let mayStart = Promise.resolve();
  let next: Promise<T> | undefined;
  return () =>
    (next ??= mayStart.then(() => {
      next = undefined;
      mayStart = new Promise((resolve) => startTimer(intervalMs, resolve));
      return work();
    }));
}

class AppList {
  /** By an app's id and resourceVersion. Undefined for a read that failed. */
  private readonly reads = new LRUCache<string, Promise<AppView | undefined>>({ ttl: READ_TTL_MS, ttlAutopurge: true });

  /** Most apps do not change between two lists, and a changed Application or view is a new object. */
  private readonly lastRows = new WeakMap<Application, { view?: AppView; listed?: ListedVersion; row: AppRow }>();

  constructor(private readonly dependencies: Dependencies) {}

  async rows(): Promise<AppRow[]> {
    const connections = this.dependencies.argo.all();
    const [only, ...others] = connections;
    const rows = only && others.length === 0 ? await this.rowsOfOnly(only) : await this.rowsOfSeveral(connections);
    return rows.sort((one, other) => (one.app < other.app ? -1 : 1));
  }

  private async rowsOfOnly(argo: ArgoCd): Promise<AppRow[]> {
    const apps = await argo.applications();
    const [rows] = await Promise.all([this.rowsOf(argo, apps), checkAnswers(argo, apps)]);
    return rows;
  }

  private async rowsOfSeveral(connections: ArgoCd[]): Promise<AppRow[]> {
    const listings = await Promise.all(connections.map((argo) => this.listingOf(argo)));
    const failures = listings.filter((listing) => listing.kind === 'unavailable');
    if (failures[0] && failures.length === listings.length) throw failures[0].error;
    return listings.flatMap(({ rows }) => rows);
  }

  /** Gives up on an Argo CD much sooner than its calls do, since the others' apps wait for it. */
  private async listingOf(argo: ArgoCd): Promise<Listing> {
    const known = await argo.knownApplications(LIST_TIMEOUT_MS);
    const apps = known.kind === 'unknown' ? [] : known.apps;
    try {
      if (known.kind !== 'current') throw new Outage('argo-unreachable', known.why);
      const silence = `No answer came from ${describeArgo(argo.name)} within ${formatDuration(LIST_TIMEOUT_MS)}.`;
      const answering = within(LIST_TIMEOUT_MS, checkAnswers(argo, apps), new Outage('argo-unreachable', silence));
      const [rows] = await Promise.all([this.rowsOf(argo, apps), answering]);
      return { kind: 'current', rows };
    } catch (error) {
      return { kind: 'unavailable', rows: apps.map((app) => unavailableRow(app, error)), error };
    }
  }

  private async rowsOf(argo: ArgoCd, apps: Application[]): Promise<AppRow[]> {
    const [views, versions] = await Promise.all([
      this.viewsOf(argo, apps),
      this.dependencies.versions.ofMany(apps, LIST_TIMEOUT_MS),
    ]);
    return apps.map((app, index) => this.rowOf(app, views[index], versions[index]));
  }

  private rowOf(app: Application, view: AppView | undefined, listed: ListedVersion | undefined): AppRow {
    const last = this.lastRows.get(app);
    const isUnchanged = last && last.view === view && isDeepStrictEqual(last.listed, listed);
    if (isUnchanged) return last.row;
    const row = listedRow(app, view, listed);
    this.lastRows.set(app, { view, listed, row });
    return row;
  }

  /** In the order of `apps`. Undefined for an app whose workloads are not known. */
  private async viewsOf(argo: ArgoCd, apps: Application[]): Promise<(AppView | undefined)[]> {
    const cached = apps.map((app) => argo.cachedView(app));
    const unseen = cached.filter((view) => !view).length;
    if (unseen === 0 || unseen > MAX_APPS_TO_READ) return cached;
    const limit = pLimit(READS_AT_ONCE);
    const read = (app: Application): Promise<AppView | undefined> => {
      const key = `${appId(app)} ${app.metadata.resourceVersion}`;
      // One app whose destination cluster is unavailable must not hide the others.
      const reading = this.reads.get(key) ?? limit(() => argo.view(appId(app))).catch(() => undefined);
      if (!this.reads.has(key)) this.reads.set(key, reading);
      return orElse(reading, LIST_TIMEOUT_MS, undefined);
    };
    return Promise.all(apps.map(async (app, index) => cached[index] ?? read(app)));
  }
}

/**
 * A watch takes many seconds to notice a server that has begun to hang, and one small read shows it.
 * If that fails, another app is tried, since the cause may be a right to the first.
 */
async function checkAnswers(argo: ArgoCd, apps: Application[]): Promise<void> {
  const [first, last] = [apps[0], apps.at(-1)];
  if (first && last) await argo.application(appId(first)).catch(() => argo.application(appId(last)));
}

function listedRow(app: Application, view: AppView | undefined, listed: ListedVersion | undefined): AppRow {
  const observed = observedRow({ app, workloads: view?.workloads });
  const row = withVersion(observed, listed?.kind === 'known' ? listed.version : undefined);
  const missing: AppRow['missing'] = [];
  if (!view) missing.push('workloads');
  if (listed?.kind === 'pending') missing.push('version');
  if (missing.length > 0) row.missing = missing;
  return row;
}

/** What was last seen of an app says nothing of what runs now, so only its id is shown. */
function unavailableRow(app: Application, error: unknown): AppRow {
  return { ...observedRow({ app: { ...app, status: undefined } }), unavailable: messageOf(error) };
}
