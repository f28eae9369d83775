import { appId } from '../../domain/common/app-id.js';
import { type Application, REFRESH_ANNOTATION } from '../../domain/common/application.js';
import type { Pod, PodEvent } from '../../domain/common/cluster.js';
import type { Kube } from '../../kube/client.js';
import { CALL_TIMEOUT, hasCode } from '../../kube/http.js';
import { resourcePath } from '../../kube/paths.js';
import { crashLogs } from '../crash-logs.js';
import { type KubeEvent, toPodEvents } from '../pod-events.js';
import { isFreeToSync, prunes, refreshToAsk, showsSameOperation } from '../rules.js';
import { closedAt, type SyncKind, type SyncWindow } from '../sync-windows.js';
import type { Control, RefreshType } from '../types.js';
import { containerLogs } from './logs.js';
import { applicationPath, APPLICATIONS, type KubernetesObservation } from './observation.js';
import { missingPermissions } from './permissions.js';

const MAX_CONFLICTS = 10;

/** Acts on Argo CD by writing to the Application, as its own server does. */
export class KubernetesControl implements Control {
  constructor(
    private readonly kube: Kube,
    private readonly observation: KubernetesObservation,
    private readonly namespace: string,
  ) {}

  async refresh(app: string, type: RefreshType): Promise<void> {
    const pending = this.observation.cached(app)?.metadata.annotations?.[REFRESH_ANNOTATION];
    const annotations = { [REFRESH_ANNOTATION]: refreshToAsk(type, pending) };
    try {
      await this.observation.echo(await this.kube.mergePatch(applicationPath(app), { metadata: { annotations } }));
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
    }
  }

  sync(seen: Application): Promise<boolean> {
    return this.patchIf(seen, (app) => {
      if (!isFreeToSync(app, seen)) return undefined;
      const { syncOptions, retry } = app.spec.syncPolicy ?? {};
      const { revision, revisions } = app.status?.sync ?? {};
      const sync = { revision, revisions, syncOptions, prune: prunes(app) };
      // The controller merges its progress into the old state, and would take the last sync's steps for done.
      return { operation: { initiatedBy: { username: 'slipway' }, sync, retry }, status: { operationState: null } };
    });
  }

  async terminate(seen: Application): Promise<void> {
    await this.patchIf(seen, (app) => {
      const isRunning = showsSameOperation(app, seen) && app.status?.operationState?.phase === 'Running';
      return isRunning ? { status: { operationState: { phase: 'Terminating' } } } : undefined;
    });
  }

  async closedWindow(app: Application, kind: SyncKind): Promise<string | undefined> {
    const path = resourcePath(
      { ...APPLICATIONS, plural: 'appprojects' },
      this.namespace,
      app.spec.project || 'default',
    );
    const project = await this.kube.get<{ spec?: { syncWindows?: SyncWindow[] } }>(path);
    return closedAt(Date.now(), project?.spec?.syncWindows ?? [], app, kind);
  }

  async podEvents(_app: Application, { metadata: { namespace, uid } }: Pod): Promise<PodEvent[]> {
    const path = resourcePath({ version: 'v1', plural: 'events' }, namespace);
    const { items } = await this.kube.list<KubeEvent>(path, {
      query: { fieldSelector: `involvedObject.uid=${uid}` },
      timeout: CALL_TIMEOUT,
    });
    return toPodEvents(items);
  }

  podLogs(_app: Application, pod: Pod, container: string, lines: number): Promise<string[]> {
    return crashLogs(containerLogs(this.kube, pod, container, lines), container, lines);
  }

  missingPermissions(app?: string): Promise<string[]> {
    return missingPermissions(this.kube, this.namespace, app);
  }

  /** Writes what `decide` makes of the Application as it is now. The controller writes all the time, hence the retries. */
  private async patchIf(seen: Application, decide: (app: Application) => object | undefined): Promise<boolean> {
    for (let conflicts = 0; ; conflicts++) {
      const app = await this.observation.application(appId(seen));
      const patch = app && decide(app);
      if (!patch) return false;
      try {
        const metadata = { resourceVersion: app.metadata.resourceVersion };
        await this.observation.echo(await this.kube.mergePatch(applicationPath(appId(app)), { metadata, ...patch }));
        return true;
      } catch (error) {
        if (!hasCode(error, 404, 409) || conflicts === MAX_CONFLICTS) throw error;
      }
    }
  }
}
