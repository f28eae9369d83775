// Argo CD and the versions as a test scripts them. test/e2e/notifications.test.ts has the real ones.
import type { ArgoCd, ArgoConnections } from '../../../src/argo/types.js';
import { appId } from '../../../src/domain/common/app-id.js';
import type { AppView, Pod } from '../../../src/domain/common/cluster.js';
import { Outage } from '../../../src/domain/common/errors.js';
import type { AppSnapshot } from '../../../src/domain/judge/observation.js';
import type { Version, Versions } from '../../../src/observer/types.js';

export function viewOf(
  name: string,
  { ready = true, revision = 'c1', syncedAt = '2020-01-01T00:00:00Z' } = {},
): AppView {
  const spec = { containers: [{ name: 'app', image: `shop/${name}:live` }] };
  const pod: Pod = {
    metadata: { name: `${name}-0` },
    spec,
    status: { phase: 'Running', podIP: '10.0.0.1', conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
  };
  return {
    app: {
      metadata: { name, namespace: 'argocd' },
      spec: {},
      status: {
        sync: { status: 'Synced', revision },
        health: { status: ready ? 'Healthy' : 'Progressing' },
        operationState: { phase: 'Succeeded', finishedAt: syncedAt },
      },
    },
    workloads: [
      { kind: 'Deployment', hook: false, object: { metadata: { name }, spec: { template: { spec } } }, pods: [pod] },
    ],
  };
}

function listen<T>(listeners: Set<T>, listener: T): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function scriptedFleet(transport: ArgoCd['transport'], ...first: AppView[]) {
  const views = new Map(first.map((view) => [appId(view.app), view]));
  const known = new Map<string, Version>();
  const [onApp, onVersion] = [new Set<(app: string) => void>(), new Set<(app: string) => void>()];
  const state = { isDown: false, calls: [] as string[] };

  function called<T>(call: string, answer: T): T {
    state.calls.push(call);
    if (state.isDown) throw new Outage('argo-unreachable', 'Argo CD is away.');
    return answer;
  }
  function snapshot(app: string): AppSnapshot {
    const view = views.get(app);
    if (state.isDown) return { kind: 'unavailable', why: 'away' };
    return view ? { kind: 'seen', view } : { kind: 'gone' };
  }

  const connection: Partial<ArgoCd> = {
    transport,
    whyUnavailable: () => (state.isDown ? 'away' : undefined),
    applications: async () =>
      called(
        'list',
        [...views.values()].map(({ app }) => app),
      ),
    async knownApplications() {
      const apps = [...views.values()].map(({ app }) => app);
      return state.isDown ? { kind: 'last-seen', apps, why: 'away' } : { kind: 'current', apps };
    },
    application: async (app) => called(`read ${app}`, views.get(app)?.app),
    view: async (app) => called(`view ${app}`, views.get(app)),
    cachedView: (app) => (transport === 'kubernetes' && !state.isDown ? views.get(appId(app)) : undefined),
    onChange: (listener) => listen(onApp, listener),
    follow(app, listener) {
      state.calls.push(`follow ${app}`);
      queueMicrotask(() => listener(snapshot(app)));
      return listen(onApp, (changed) => changed === app && listener(snapshot(app)));
    },
  };
  const versions: Partial<Versions> = {
    current: (app) => (state.calls.push(`version ${appId(app)}`), known.get(appId(app))),
    resolve: async (app) => known.get(appId(app)),
    ofMany: async (apps) =>
      apps
        .map((app) => known.get(appId(app)))
        .map((version) => (version ? { kind: 'known', version } : { kind: 'pending' })),
    onChange: (listener) => listen(onVersion, listener),
  };
  return {
    connection: connection as ArgoCd,
    argo: { for: () => connection, all: () => [connection], onChange: () => () => {} } as ArgoConnections,
    has: (app: string) => views.has(app),
    versions: versions as Versions,
    state,
    listeners: () => onApp.size + onVersion.size,
    /** Without a view, deletes the app. */
    change(name: string, view?: AppView): void {
      if (view) views.set(`argocd/${name}`, view);
      else views.delete(`argocd/${name}`);
      for (const listener of [...onApp]) listener(`argocd/${name}`);
    },
    resolve(name: string, version: Version): void {
      known.set(`argocd/${name}`, version);
      for (const listener of onVersion) listener(`argocd/${name}`);
    },
  };
}

type ScriptedFleet = ReturnType<typeof scriptedFleet>;

/** Several Argo CDs, each with the apps that it was given. */
export function connectionsOf(...fleets: ScriptedFleet[]): ArgoConnections & { set(...now: ScriptedFleet[]): void } {
  const listeners = new Set<() => void>();
  return {
    for: (app) => fleets.find((fleet) => fleet.has(app))!.connection,
    all: () => fleets.map(({ connection }) => connection),
    onChange: (listener) => listen(listeners, listener),
    set(...now) {
      fleets = now;
      for (const listener of listeners) listener();
    },
  };
}
