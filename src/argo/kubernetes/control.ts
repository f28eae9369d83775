import { retry } from '../../async.js';
import { appId, parseAppId } from '../../domain/common/app-id.js';
import { type Application, REFRESH_ANNOTATION } from '../../domain/common/application.js';
import type { Pod, PodEvent } from '../../domain/common/cluster.js';
import type { Kube } from '../../kube/client.js';
import { hasCode } from '../../net/errors.js';
import { crashLogs } from '../crash-logs.js';
import { toPodEvents } from '../pod-events.js';
import { isFreeToSync, isStillRunning, refreshToRequest, shouldPrune } from '../rules.js';
import { closedAt, type SyncKind, type SyncWindow } from '../sync-windows.js';
import type { Control, RefreshType } from '../types.js';
import { containerLogs } from './logs.js';
import type { KubernetesObservation } from './observation.js';
import { missingPermissions } from './permissions.js';
import { APP_PROJECTS, APPLICATIONS } from './resources.js';

const MAX_CONFLICTS = 10;

interface AppProject {
  spec?: { syncWindows?: SyncWindow[] };
}

/** Acts on Argo CD by patching the Application, as argocd-server does. */
export class KubernetesControl implements Control {
  constructor(
    private readonly kube: Kube,
    private readonly observation: KubernetesObservation,
    private readonly namespace: string,
  ) {}

  async refresh(app: string, type: RefreshType): Promise<void> {
    const pending = this.observation.cached(app)?.metadata.annotations?.[REFRESH_ANNOTATION];
    const annotations = { [REFRESH_ANNOTATION]: refreshToRequest(type, pending) };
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
      // The controller merges its progress into the old state, and would take the last sync's steps for done.
      return { operation: { initiatedBy: { username: 'slipway' }, sync, retry }, status: { operationState: null } };
    });
  }

  async terminate(seen: Application): Promise<void> {
    const terminating = { status: { operationState: { phase: 'Terminating' } } };
    await this.patchLatest(appId(seen), (app) => (isStillRunning(app, seen) ? terminating : undefined));
  }

  async closedWindow(app: Application, kind: SyncKind): Promise<string | undefined> {
    const name = app.spec.project || 'default';
    const project = await this.kube.get<AppProject>(APP_PROJECTS, { namespace: this.namespace, name });
    return closedAt(Date.now(), project?.spec?.syncWindows ?? [], app, kind);
  }

  async podEvents(_app: Application, pod: Pod): Promise<PodEvent[]> {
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
    await this.observation.waitUntilCached(written);
  }
}
