import { retry } from '../../async.js';
import { appId, parseAppId } from '../../domain/common/app-id.js';
import {
  type Application,
  hasAutoSync,
  HYDRATE_ANNOTATION,
  REFRESH_ANNOTATION,
  type ResourceRef,
} from '../../domain/common/application.js';
import type { Pod, PodEvent } from '../../domain/common/cluster.js';
import { splitImage } from '../../domain/common/image.js';
import type { Kube } from '../../kube/client.js';
import { resourcePath } from '../../kube/paths.js';
import { hasCode } from '../../net/errors.js';
import { crashLogs } from '../crash-logs.js';
import { globalProjectsOf } from '../global-projects.js';
import { toPodEvents } from '../pod-events.js';
import { imagesInResource } from '../resource-images.js';
import { isFreeToSync, isStillRunning, refreshToRequest, shouldPrune } from '../rules.js';
import { closedAt, type SyncKind, type SyncWindow } from '../sync-windows.js';
import type { ApplicationSet, Control, RefreshType, SigningRules } from '../types.js';
import { WATCHED_KINDS } from '../workloads.js';
import { containerLogs } from './logs.js';
import type { KubernetesObservation } from './observation.js';
import { missingPermissions } from './permissions.js';
import { APP_PROJECTS, APPLICATION_SETS, APPLICATIONS } from './resources.js';

const MAX_CONFLICTS = 10;

const CONFIG_MAPS = { version: 'v1', plural: 'configmaps' };

interface AppProject {
  metadata: { labels?: Record<string, string> };
  spec?: SigningRules & { syncWindows?: SyncWindow[] };
}

/** Acts on Argo CD by patching the Application, as argocd-server does. */
export class KubernetesControl implements Control {
  constructor(
    private readonly kube: Kube,
    private readonly observation: KubernetesObservation,
    private readonly namespace: string,
  ) {}

  async refresh(app: string, type: RefreshType): Promise<void> {
    const cached = this.observation.cached(app);
    const pending = cached?.metadata.annotations?.[REFRESH_ANNOTATION];
    const annotations = {
      [REFRESH_ANNOTATION]: refreshToRequest(type, pending),
      ...(cached?.spec.sourceHydrator && { [HYDRATE_ANNOTATION]: 'normal' }),
    };
    try {
      await this.patch(app, { metadata: { annotations } });
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
    }
  }

  sync(seen: Application): Promise<boolean> {
    return this.patchLatest(appId(seen), (app) => {
      if (!isFreeToSync(app, seen)) return undefined;
      const { syncOptions, retry } = app.spec.syncPolicy ?? {};
      const { revision, revisions } = app.status?.sync ?? {};
      const sync = { revision, revisions, syncOptions, prune: shouldPrune(app) };
      // In place of an auto-sync it is marked as one, so that Argo CD holds it in a window that allows only manual syncs.
      const initiatedBy = { username: 'slipway', automated: hasAutoSync(app) };
      // The controller merges its progress into the old state, and would take the last sync's steps for done.
      return { operation: { initiatedBy, sync, retry }, status: { operationState: null } };
    });
  }

  async terminate(seen: Application): Promise<void> {
    const terminating = { status: { operationState: { phase: 'Terminating' } } };
    await this.patchLatest(appId(seen), (app) => (isStillRunning(app, seen) ? terminating : undefined));
  }

  async closedWindow(app: Application, kind: SyncKind): Promise<string | undefined> {
    const readProject = (name: string): Promise<AppProject | undefined> =>
      this.kube.get<AppProject>(APP_PROJECTS, { namespace: this.namespace, name });
    const [own, setting] = await Promise.all([
      readProject(app.spec.project || 'default'),
      this.globalProjectsSetting(),
    ]);
    const globals = await Promise.all(globalProjectsOf(setting, own?.metadata.labels ?? {}).map(readProject));
    const windows = [own, ...globals].flatMap((project) => project?.spec?.syncWindows ?? []);
    return closedAt(Date.now(), windows, app, kind);
  }

  /** Without the right to read it, only Argo CD's own check of the operation keeps a global project's window. */
  private async globalProjectsSetting(): Promise<string | undefined> {
    try {
      const name = { namespace: this.namespace, name: 'argocd-cm' };
      return (await this.kube.get<{ data?: Record<string, string> }>(CONFIG_MAPS, name))?.data?.globalProjects;
    } catch (error) {
      if (hasCode(error, 403)) return undefined;
      throw error;
    }
  }

  async signingRules({ spec }: Application): Promise<SigningRules> {
    const name = { namespace: this.namespace, name: spec.project || 'default' };
    return (await this.kube.get<AppProject>(APP_PROJECTS, name))?.spec ?? {};
  }

  async hasRollingSync({ metadata: { namespace } }: Application, name: string): Promise<boolean> {
    const set = await this.kube.get<ApplicationSet>(APPLICATION_SETS, { namespace, name });
    return set?.spec?.strategy?.type === 'RollingSync';
  }

  async imagesIn(_app: Application, { group, version = '', kind, namespace, name }: ResourceRef): Promise<string[]> {
    const served = await this.kube.servedResources({ group, version });
    const plural = served.find((resource) => resource.kind === kind && !resource.name.includes('/'))?.name;
    return plural ? imagesInResource(await this.kube.get({ group, version, plural }, { namespace, name })) : [];
  }

  /** The tag of the application controller's image. */
  async version(): Promise<string | undefined> {
    const query = { labelSelector: 'app.kubernetes.io/component=application-controller' };
    const { items } = await this.kube.list<Pod>(resourcePath(WATCHED_KINDS.Pod, this.namespace), { query });
    const images = items.flatMap(({ spec }) => spec?.containers?.[0]?.image ?? []);
    return images.flatMap((image) => /^v?(\d+\.\d+\.\d+)/.exec(splitImage(image).tag ?? '')?.[1] ?? [])[0];
  }

  async podEvents(_app: Application, pod: Pick<Pod, 'metadata'>): Promise<PodEvent[]> {
    return toPodEvents(await this.kube.eventsAbout(pod.metadata));
  }

  podLogs(_app: Application, pod: Pod, container: string, lines: number): Promise<string[]> {
    return crashLogs(containerLogs(this.kube, pod, container, lines), container, lines);
  }

  missingPermissions(app?: string): Promise<string[]> {
    return missingPermissions(this.kube, this.namespace, app);
  }

  /** Applies the patch that `patchFor` gives for the Application as it is now, and says whether there was one. */
  private patchLatest(id: string, patchFor: (app: Application) => object | undefined): Promise<boolean> {
    const attempt = async (): Promise<boolean> => {
      const app = await this.observation.application(id);
      const patch = app && patchFor(app);
      if (!patch) return false;
      await this.patch(id, { metadata: { resourceVersion: app.metadata.resourceVersion }, ...patch });
      return true;
    };
    // Argo CD's controller writes all the time, so conflicts are routine.
    return retry(attempt, {
      retries: MAX_CONFLICTS,
      minTimeout: 0,
      shouldRetry: ({ error }) => hasCode(error, 404, 409),
    });
  }

  private async patch(app: string, patch: object): Promise<void> {
    const written = await this.kube.mergePatch<Application>(APPLICATIONS, parseAppId(app), patch);
    await this.observation.waitUntilCached(app, written);
  }
}
