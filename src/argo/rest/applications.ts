import { appId, parseAppId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import { hasCode, HttpError } from '../../kube/http.js';
import { trimApplication } from '../fields.js';
import { isOlder } from '../rules.js';
import type { WatchSettings } from '../types.js';
import { appRoute, type ArgoApi } from './api.js';
import { EventStream } from './event-stream.js';

const LIST_EVERY = 2 * MINUTE;
/** The list has no pages. */
const LIST_TIMEOUT = 60 * SECOND;

interface ApplicationEvent {
  type: string;
  application: Application;
}

type ApplicationList = { items: Application[] | null };

/** Every Application that the token may read: fed by the stream, and healed by lists and single reads. */
export class ApplicationCache {
  readonly stream: EventStream<ApplicationEvent>;
  private readonly apps = new Map<string, Application>();
  /** For each read under way, the apps that were heard of since it began. It may be out of date about those. */
  private readonly reads = new Set<Set<string>>();
  private hasSeenAny = false;

  constructor(
    private readonly api: ArgoApi,
    settings: WatchSettings,
    private readonly onChange: (app: string) => void,
    onTroubleChange: () => void,
  ) {
    this.stream = new EventStream({
      ...settings,
      api,
      kind: 'Application',
      route: { path: '/applications' },
      onEvent: (event) => this.receive(event),
      opensWithEvent: () => this.apps.size > 0,
      catchUp: (signal) => this.list(signal),
      catchUpEvery: LIST_EVERY,
      onTroubleChange,
    });
  }

  get(app: string): Application | undefined {
    return this.apps.get(app);
  }

  values(): Application[] {
    return [...this.apps.values()];
  }

  /** Asks the server. `project` is the app's last known one. */
  read(id: string, project = this.apps.get(id)?.spec.project, timeout?: number): Promise<Application | undefined> {
    return this.whileReading(async (heardOf) => {
      const app = await this.api
        .call<Application>(appRoute(id), { timeout })
        .then(trimApplication, async (error: unknown) => {
          if (!hasCode(error, 403)) throw error;
          return this.ensureMissing(id, project);
        });
      if (!heardOf.has(id) || this.apps.has(id) === Boolean(app)) this.store(id, app);
      return app;
    });
  }

  /** Argo CD answers 403 for a missing app, for a forbidden one, and when it cannot reach Kubernetes. Throws unless it is the first. */
  private async ensureMissing(id: string, project: string | undefined): Promise<undefined> {
    const { namespace, name } = parseAppId(id);
    const query = { name, appNamespace: namespace };
    const { items } = await this.api.call<ApplicationList>({ path: '/applications', query });
    if (items?.length)
      throw new HttpError(503, `Argo CD lists ${id} but cannot read it: check that argocd-server reaches Kubernetes.`);
    if (project === undefined && this.hasSeenAny) return undefined;
    // Asked within a project that the token may read, a missing app is a 404.
    const refusal = await this.api
      .call(appRoute(id, '', { project: project ?? 'default' }))
      .catch((error: unknown) => error);
    if (hasCode(refusal, 404)) return undefined;
    throw new HttpError(
      403,
      `ARGO_TOKEN may not read ${id}, or there is no such app: grant "applications, get" on it in Argo CD's RBAC.`,
    );
  }

  private receive({ type, application }: ApplicationEvent): void {
    if (!application.metadata.name) throw new Error('not an Application');
    const app = type === 'DELETED' ? undefined : trimApplication(application);
    // A stream opens with ADDED for every app. Taking its word gets past versions that went back with a restored etcd.
    this.store(appId(application), app, type === 'ADDED');
  }

  private list(signal: AbortSignal): Promise<void> {
    return this.whileReading(async (heardOf) => {
      const { items } = await this.api.call<ApplicationList>(
        { path: '/applications' },
        { timeout: LIST_TIMEOUT, signal },
      );
      const listed = new Map((items ?? []).map((app) => [appId(app), app]));
      for (const id of new Set([...this.apps.keys(), ...listed.keys()])) {
        const [app, known] = [listed.get(id), this.apps.get(id)];
        // The list lacks the resources' health, so it replaces only what is older.
        if (app && known ? isOlder(known, app) : !heardOf.has(id)) this.store(id, app && trimApplication(app));
      }
    });
  }

  private async whileReading<T>(read: (heardOf: Set<string>) => Promise<T>): Promise<T> {
    const heardOf = new Set<string>();
    this.reads.add(heardOf);
    try {
      return await read(heardOf);
    } finally {
      this.reads.delete(heardOf);
    }
  }

  private store(id: string, app: Application | undefined, evenIfOlder = false): void {
    const known = this.apps.get(id);
    for (const heardOf of this.reads) heardOf.add(id);
    if (app && known && isOlder(app, known) && !evenIfOlder) return;
    if (app) this.apps.set(id, app);
    else this.apps.delete(id);
    this.hasSeenAny ||= Boolean(app);
    if (app?.metadata.resourceVersion !== known?.metadata.resourceVersion) this.onChange(id);
  }
}
