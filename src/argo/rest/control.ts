import { isDeepStrictEqual } from 'node:util';
import { appId } from '../../domain/common/app-id.js';
import { type Application, REFRESH_ANNOTATION, type ResourceRef } from '../../domain/common/application.js';
import type { Pod, PodEvent } from '../../domain/common/cluster.js';
import { hasCode } from '../../net/errors.js';
import { CALL_TIMEOUT_MS } from '../../net/http-client.js';
import { crashLogs } from '../crash-logs.js';
import { type KubeEvent, toPodEvents } from '../pod-events.js';
import { imagesInResource } from '../resource-images.js';
import { isFreeToSync, isStillRunning, refreshToRequest, shouldPrune } from '../rules.js';
import { tokenSetting } from '../settings.js';
import { describeClosed, type SyncKind, type SyncWindow } from '../sync-windows.js';
import type { ApplicationSet, Control, RefreshType, SigningRules, WatchSettings } from '../types.js';
import { appRoute, type ArgoApi } from './api.js';
import type { ApplicationList } from './applications.js';
import { containerLogs } from './logs.js';
import type { RestObservation } from './observation.js';

/** Acts on Argo CD through its REST API. */
export class RestControl implements Control {
  constructor(
    private readonly api: ArgoApi,
    private readonly observation: RestObservation,
    private readonly settings: Pick<WatchSettings, 'name' | 'namespace'>,
  ) {}

  /** Argo CD answers only once the refresh is done, so this returns as soon as the cache shows it as pending. */
  async refresh(app: string, type: RefreshType): Promise<void> {
    const { apps, followers } = this.observation;
    const pending = (): string | undefined => apps.get(app)?.metadata.annotations?.[REFRESH_ANNOTATION];
    const refresh = refreshToRequest(type, pending());
    const call = this.api.call(appRoute(app, '', { refresh })).catch(async (error: unknown) => {
      const isAppMissing = hasCode(error, 403) && !(await this.observation.application(app));
      if (!isAppMissing) throw error;
    });
    await Promise.race([call, followers.waitUntil(() => pending() === refresh, 2 * CALL_TIMEOUT_MS)]);
  }

  async sync(seen: Application): Promise<boolean> {
    const id = appId(seen);
    const app = await this.observation.application(id);
    if (!app || !isFreeToSync(app, seen)) return false;
    try {
      // Options and retries come from the spec. A revision is not named: that would need the right to override.
      const body = JSON.stringify({ appNamespace: app.metadata.namespace, prune: shouldPrune(app) });
      await this.api.call({ path: appRoute(id, '/sync').path }, { method: 'POST', body });
    } catch (error) {
      if (hasCode(error, 400) && error.message.includes('already in progress')) return false;
      throw error;
    }
    // So that the cache shows the operation, whatever the stream's delay.
    await this.observation.application(id);
    return true;
  }

  /** The API takes no precondition, so another operation could start between the check and the request. */
  async terminate(seen: Application): Promise<void> {
    const app = await this.observation.application(appId(seen));
    if (!app || !isStillRunning(app, seen)) return;
    await this.api.call(appRoute(appId(app), '/operation'), { method: 'DELETE' }).catch((error: unknown) => {
      // 400: the operation has ended meanwhile.
      if (!hasCode(error, 400)) throw error;
    });
  }

  async closedWindow(app: Application, kind: SyncKind): Promise<string | undefined> {
    type Windows = Record<'assignedWindows' | 'activeWindows', SyncWindow[] | undefined>;
    const { assignedWindows, activeWindows } = await this.api.call<Windows>(appRoute(appId(app), '/syncwindows'));
    const isActive = (window: SyncWindow): boolean =>
      activeWindows?.some((active) => isDeepStrictEqual(active, window)) ?? false;
    return describeClosed(assignedWindows ?? [], isActive, kind);
  }

  async signingRules({ spec }: Application): Promise<SigningRules> {
    const path = `/projects/${encodeURIComponent(spec.project || 'default')}`;
    return (await this.api.call<{ spec?: SigningRules }>({ path })).spec ?? {};
  }

  async hasRollingSync({ metadata }: Application, name: string): Promise<boolean> {
    const route = {
      path: `/applicationsets/${encodeURIComponent(name)}`,
      query: { appsetNamespace: metadata.namespace },
    };
    return (await this.api.call<ApplicationSet>(route)).spec?.strategy?.type === 'RollingSync';
  }

  async imagesIn(app: Application, resource: ResourceRef): Promise<string[]> {
    return imagesInResource(await this.api.liveResource(appId(app), resource));
  }

  async version(): Promise<string | undefined> {
    return /^v(\d+\.\d+\.\d+)/.exec(await this.api.version())?.[1];
  }

  async podEvents(app: Application, { metadata }: Pick<Pod, 'metadata'>): Promise<PodEvent[]> {
    const query = { resourceNamespace: metadata.namespace, resourceName: metadata.name, resourceUID: metadata.uid };
    const { items } = await this.api.call<{ items: KubeEvent[] | null }>(appRoute(appId(app), '/events', query));
    return toPodEvents(items ?? []);
  }

  podLogs(app: Application, pod: Pod, container: string, lines: number): Promise<string[]> {
    return crashLogs(containerLogs(this.api, appId(app), pod, container, lines), container, lines);
  }

  async missingPermissions(id?: string): Promise<string[]> {
    const { items } = await this.api.call<ApplicationList>({
      path: '/applications',
      query: { fields: 'items.metadata.name,items.metadata.namespace,items.spec' },
    });
    const visible = (items ?? []).filter((app) => !id || appId({ ...app, argo: this.settings.name }) === id);
    // Rights are mostly granted by project, so one app stands for each.
    const appByProject = new Map(visible.map((app) => [app.spec.project || 'default', app]));
    const checks = [...appByProject].flatMap(([project, { metadata }]) => {
      const scope = metadata.namespace === this.settings.namespace ? project : `${project}/${metadata.namespace}`;
      return [
        this.adviceIfMissing('start and end syncs', 'applications', 'sync', `${scope}/${metadata.name}`),
        this.adviceIfMissing("check a project's signature rules", 'projects', 'get', project),
      ];
    });
    // An app that the token may not read looks like a missing one.
    if (!visible.length)
      checks.push(this.adviceIfMissing('read and refresh Applications', 'applications', 'get', '*/*'));
    return (await Promise.all(checks)).flat();
  }

  private async adviceIfMissing(purpose: string, resource: string, action: string, object: string): Promise<string[]> {
    const { value } = await this.api.call<{ value: string }>({
      path: `/account/can-i/${resource}/${action}/${object}`,
    });
    if (value === 'yes') return [];
    return [
      `To ${purpose}, add "p, ROLE, ${resource}, ${action}, ${object}, allow" to argocd-rbac-cm, for the role of ${tokenSetting(this.settings.name)}.`,
    ];
  }
}
