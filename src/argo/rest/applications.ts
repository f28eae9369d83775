import { appId, parseAppId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import { hasCode, HttpError } from '../../net/errors.js';
import { trimApplication } from '../fields.js';
import { isOlder } from '../rules.js';
import { tokenSetting } from '../settings.js';
import type { WatchSettings } from '../types.js';
import { appRoute, type ArgoApi } from './api.js';
import { EventStream } from './event-stream.js';

const RELIST_INTERVAL_MS = 2 * MINUTE;
/** Long, since the list has no pages. */
const LIST_TIMEOUT_MS = 60 * SECOND;

interface ApplicationEvent {
  type: string;
  application: Application;
}

export interface ApplicationList {
  items: Application[] | null;
}

/** Every Application that the token may read: fed by the stream, and corrected by lists and single reads. */
export class ApplicationCache {
  readonly stream: EventStream<ApplicationEvent>;
  /** Whether a whole list has ever come. */
  hasListed = false;
  private readonly apps = new Map<string, Application>();
  /** For each read under way, the apps that were updated since it began. It may be out of date about those. */
  private readonly updatesDuringReads = new Set<Set<string>>();
  private hasSeenAnyApp = false;

  constructor(
    private readonly api: ArgoApi,
    private readonly settings: WatchSettings,
    private readonly onChange: (app: string) => void,
    onAvailabilityChange: () => void,
  ) {
    this.stream = new EventStream({
      ...settings,
      api,
      kind: 'Application',
      route: { path: '/applications' },
      onEvent: (event) => this.receive(event),
      opensWithEvent: () => this.apps.size > 0,
      catchUp: (signal) => this.relist(signal),
      catchUpIntervalMs: RELIST_INTERVAL_MS,
      onAvailabilityChange,
    });
  }

  get(app: string): Application | undefined {
    return this.apps.get(app);
  }

  values(): Application[] {
    return [...this.apps.values()];
  }

  /** Asks the server. `project` is the app's last known one. */
  read(id: string, project = this.apps.get(id)?.spec.project, timeoutMs?: number): Promise<Application | undefined> {
    return this.trackingUpdates(async (updatedMeanwhile) => {
      const app = await this.fetch(id, project, timeoutMs);
      // A resourceVersion orders two versions of an app, but not a version and a deletion.
      const wasCreatedOrDeleted = updatedMeanwhile.has(id) && this.apps.has(id) !== Boolean(app);
      if (!wasCreatedOrDeleted) this.store(id, app);
      return app;
    });
  }

  private async fetch(id: string, project: string | undefined, timeoutMs?: number): Promise<Application | undefined> {
    try {
      return this.trim(await this.api.call<Application>(appRoute(id), { timeoutMs }));
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      await this.throwUnlessMissing(id, project);
      return undefined;
    }
  }

  /** Argo CD answers 403 for a missing app, for a forbidden one, and when it cannot reach Kubernetes. */
  private async throwUnlessMissing(id: string, project: string | undefined): Promise<void> {
    const { namespace, name } = parseAppId(id);
    const query = { name, appNamespace: namespace };
    const { items } = await this.api.call<ApplicationList>({ path: '/applications', query });
    if (items?.length)
      throw new HttpError(503, `Argo CD lists ${id} but cannot read it: check that argocd-server reaches Kubernetes.`);
    // The token works for other apps, and this one was never among them.
    if (project === undefined && this.hasSeenAnyApp) return;
    // Asked within a project that the token may read, a missing app is a 404.
    const answer = await this.api
      .call(appRoute(id, '', { project: project ?? 'default' }))
      .catch((error: unknown) => error);
    if (hasCode(answer, 404)) return;
    throw new HttpError(
      403,
      `${tokenSetting(this.settings.name)} may not read ${id}, or there is no such app: grant "applications, get" on it in Argo CD's RBAC.`,
    );
  }

  private receive({ type, application }: ApplicationEvent): void {
    if (!application.metadata.name) throw new Error('not an Application');
    const app = this.trim(application);
    // A stream opens with ADDED for every app. Trusting those gets past resourceVersions that a restored etcd set back.
    this.store(appId(app), type === 'DELETED' ? undefined : app, { evenIfOlder: type === 'ADDED' });
  }

  private relist(signal: AbortSignal): Promise<void> {
    return this.trackingUpdates(async (updatedMeanwhile) => {
      const call = { timeoutMs: LIST_TIMEOUT_MS, signal };
      const { items } = await this.api.call<ApplicationList>({ path: '/applications' }, call);
      const listedApps = new Map((items ?? []).map((app) => this.trim(app)).map((app) => [appId(app), app]));
      for (const id of new Set([...this.apps.keys(), ...listedApps.keys()])) {
        const listed = listedApps.get(id);
        const cached = this.apps.get(id);
        // The list lacks the resources' health, so it replaces only what is older.
        const isListNewer = listed && cached ? isOlder(cached, listed) : !updatedMeanwhile.has(id);
        if (isListNewer) this.store(id, listed);
      }
      this.hasListed = true;
    });
  }

  private trim(app: Application): Application {
    return trimApplication(app, this.settings.name);
  }

  private async trackingUpdates<T>(read: (updatedMeanwhile: Set<string>) => Promise<T>): Promise<T> {
    const updated = new Set<string>();
    this.updatesDuringReads.add(updated);
    try {
      return await read(updated);
    } finally {
      this.updatesDuringReads.delete(updated);
    }
  }

  /** Without `app`, removes it. */
  private store(id: string, app: Application | undefined, { evenIfOlder = false } = {}): void {
    const cached = this.apps.get(id);
    for (const updated of this.updatesDuringReads) updated.add(id);
    const isOutdated = app && cached && isOlder(app, cached);
    if (isOutdated && !evenIfOlder) return;
    if (app) this.apps.set(id, app);
    else this.apps.delete(id);
    this.hasSeenAnyApp ||= Boolean(app);
    if (app?.metadata.resourceVersion !== cached?.metadata.resourceVersion) this.onChange(id);
  }
}
