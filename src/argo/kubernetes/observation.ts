import { appId, parseAppId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import type { AppView, WorkloadObject } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import type { AppSnapshot } from '../../domain/judge/observation.js';
import type { Kube } from '../../kube/client.js';
import { resourcePath } from '../../kube/paths.js';
import { CoalescingQueue } from '../../kube/queue.js';
import { WatchCache, type WatchEvent, type WatchState } from '../../kube/watch.js';
import { trimApplication, trimWorkload } from '../fields.js';
import { CACHE_TIMEOUT_MS, Followers } from '../followers.js';
import { isOlder } from '../rules.js';
import type { KnownApplications, Observation, Unsubscribe, WatchSettings } from '../types.js';
import { keyOf, WATCHED_KINDS, type WatchedKind, type WorkloadRef, workloadRefs, workloadsOf } from '../workloads.js';
import { APPLICATIONS } from './resources.js';
import { Topology } from './topology.js';

/** Short, since only a renewal shows that a quiet watch still works. A dead one is noticed in 12 s. */
const RENEW_AFTER_MS = 8 * SECOND;
const OWN_WRITE_TIMEOUT_MS = 2 * SECOND;

type WorkloadEvent = WatchEvent<WorkloadObject> & { kind: WatchedKind };

/** Watches Applications, their workloads and pods through the Kubernetes API, with one watch per kind. */
export class KubernetesObservation implements Observation {
  readonly transport = 'kubernetes';
  private readonly topology = new Topology();
  private readonly followers: Followers;
  private readonly apps: WatchCache<Application>;
  private readonly workloadWatches = new Map<WatchedKind, WatchCache<WorkloadObject>>();
  /** The kinds whose watch has worked at some time. */
  private readonly kindsEverWatched = new Set<WatchedKind>();
  /** For lists, by app. An entry goes at each change that the app's followers would be told of. */
  private readonly cachedViews = new Map<string, AppView>();
  private startedAt = -Infinity;
  private readonly workloadEvents = new CoalescingQueue<WorkloadEvent>(({ kind, type, object }) => {
    for (const app of this.topology.apply(kind, object, type !== 'DELETED')) {
      this.cachedViews.delete(app);
      this.followers.appChanged(app);
    }
  });

  constructor(
    private readonly kube: Kube,
    private readonly settings: WatchSettings,
  ) {
    const { name, namespace, log, onWatchRestart } = settings;
    this.followers = new Followers(
      {
        cachedSnapshot: (app) => this.snapshotOf(this.cached(app)),
        exists: async (app) => Boolean(await this.application(app)),
      },
      log,
    );
    const common = { kube, log, onRestart: onWatchRestart, renewAfterMs: RENEW_AFTER_MS };
    this.apps = new WatchCache({
      ...common,
      kind: 'Application',
      path: resourcePath(APPLICATIONS),
      fallbackPath: resourcePath(APPLICATIONS, namespace),
      trim: (app) => trimApplication(app, name),
      onState: () => this.onWatchState(),
      onEvent: (event) => this.onApplicationEvent(event),
    });
    for (const kind of Object.keys(WATCHED_KINDS) as WatchedKind[]) {
      const watch = new WatchCache<WorkloadObject>({
        ...common,
        kind,
        path: resourcePath(WATCHED_KINDS[kind]),
        trim: (object) => trimWorkload(kind, object),
        onState: (state) => {
          if (state.kind === 'current') this.kindsEverWatched.add(kind);
          this.onWatchState();
        },
        onEvent: (event) => this.workloadEvents.push(keyOf(kind, event.object.metadata), { ...event, kind }),
      });
      this.workloadWatches.set(kind, watch);
    }
  }

  start(): void {
    this.startedAt = performance.now();
    this.apps.start();
    for (const [kind, { isOptional }] of Object.entries(WATCHED_KINDS))
      if (!isOptional) this.startWatch(kind as WatchedKind);
  }

  async stop(): Promise<void> {
    await Promise.all([this.apps, ...this.workloadWatches.values()].map((watch) => watch.stop()));
  }

  whyUnavailable(): string | undefined {
    if (this.apps.state.kind !== 'current') return this.apps.state.why;
    return whyLoadingOrDown(
      [...this.workloadWatches].flatMap(([kind, { state }]) => (WATCHED_KINDS[kind].isOptional ? [] : state)),
    );
  }

  async applications(): Promise<Application[]> {
    await this.followers.waitUntil(() => this.apps.state.kind === 'current', CACHE_TIMEOUT_MS);
    if (this.apps.state.kind !== 'current') throw new Error(this.apps.state.why);
    return this.ownApps();
  }

  async knownApplications(graceMs: number): Promise<KnownApplications> {
    await this.followers.waitUntil(
      () => this.apps.state.kind !== 'loading',
      this.startedAt + graceMs - performance.now(),
    );
    const { state, hasListed } = this.apps;
    if (state.kind === 'current') return { kind: 'current', apps: this.ownApps() };
    return hasListed
      ? { kind: 'last-seen', apps: this.ownApps(), why: state.why }
      : { kind: 'unknown', why: state.why };
  }

  async application(app: string): Promise<Application | undefined> {
    const found = await this.kube.get<Application>(APPLICATIONS, parseAppId(app));
    // A cluster without Argo CD answers 404 too.
    if (!found && this.apps.state.kind === 'absent') throw new Error(this.apps.state.why);
    return found && this.isOwn(found) ? trimApplication(found, this.settings.name) : undefined;
  }

  async view(id: string): Promise<AppView | undefined> {
    const app = await this.application(id);
    if (!app) return undefined;
    await this.followers.waitUntil(() => !this.whyWorkloadsUnavailable(app), CACHE_TIMEOUT_MS);
    const why = this.whyWorkloadsUnavailable(app);
    if (why) throw new Error(why);
    return this.viewOf(app);
  }

  cachedView(app: Application): AppView | undefined {
    this.workloadEvents.drain();
    const id = appId(app);
    const cached = this.cachedViews.get(id);
    if (cached?.app === app) return cached;
    const snapshot = this.snapshotOf(app);
    if (snapshot.kind !== 'seen') return undefined;
    this.cachedViews.set(id, snapshot.view);
    return snapshot.view;
  }

  follow(app: string, listener: (snapshot: AppSnapshot) => void): Unsubscribe {
    return this.followers.follow(app, listener);
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    return this.followers.onChange(listener);
  }

  cached(app: string): Application | undefined {
    const { namespace, name } = parseAppId(app);
    const cached = this.apps.get(namespace, name);
    return cached && this.isOwn(cached) ? cached : undefined;
  }

  /** Waits a moment for the watch to deliver slipway's own write, so that no later snapshot is from before it. */
  waitUntilCached(app: string, written: Application): Promise<void> {
    const isCached = (): boolean => !isOlder(this.cached(app) ?? written, written);
    return this.followers.waitUntil(isCached, OWN_WRITE_TIMEOUT_MS);
  }

  private ownApps(): Application[] {
    return this.apps.values().filter((app) => this.isOwn(app));
  }

  /**
   * The watch also shows the apps of any other Argo CD in the cluster. If the worker knows that one, they are left to it:
   * under two ids an app would seem to share its files with itself, and a lock on one id would miss the other.
   */
  private isOwn({ metadata, status }: Application): boolean {
    const { namespace, isArgoNamespace } = this.settings;
    const controller = status?.controllerNamespace || metadata.namespace;
    return controller === namespace || !isArgoNamespace?.(controller);
  }

  private onWatchState(): void {
    this.cachedViews.clear();
    this.followers.invalidate();
  }

  private onApplicationEvent({ type, object: app }: WatchEvent<Application>): void {
    this.cachedViews.delete(appId(app));
    const refs = type === 'DELETED' ? [] : localWorkloadRefs(app);
    for (const { kind } of refs) this.startWatch(kind);
    const keys = refs.map(({ key }) => key);
    this.topology.claim(appId(app), keys);
    if (this.isOwn(app) || this.followers.has(appId(app))) this.followers.appChanged(appId(app));
  }

  /** Does nothing for a watch that runs, or has been stopped. */
  private startWatch(kind: WatchedKind): void {
    this.workloadWatches.get(kind)?.start();
  }

  private snapshotOf(app: Application | undefined): AppSnapshot {
    if (this.apps.state.kind !== 'current') return { kind: 'unavailable', why: this.apps.state.why };
    if (!app) return { kind: 'gone' };
    const why = this.whyWorkloadsUnavailable(app);
    return why ? { kind: 'unavailable', why } : { kind: 'seen', view: this.viewOf(app) };
  }

  private viewOf(app: Application): AppView {
    const isForbidden = this.watchStatesFor(app).some((state) => state.kind === 'forbidden');
    if (!isLocal(app) || isForbidden) return { app };
    this.workloadEvents.drain();
    return { app, workloads: workloadsOf(localWorkloadRefs(app), this.topology) };
  }

  private whyWorkloadsUnavailable(app: Application): string | undefined {
    return whyLoadingOrDown(this.watchStatesFor(app));
  }

  /** The states of the watches that this app's workloads depend on. */
  private watchStatesFor(app: Application): WatchState[] {
    const refs = localWorkloadRefs(app);
    const kinds = new Set(refs.flatMap(({ kind }) => [kind, ...WATCHED_KINDS[kind].needs]));
    return [...kinds].flatMap((kind) => this.watchStateOf(kind) ?? []);
  }

  /** A starting API server refuses everyone for a moment. Taken as `forbidden`, that would allow a verdict without pods. */
  private watchStateOf(kind: WatchedKind): WatchState | undefined {
    const state = this.workloadWatches.get(kind)?.state;
    const hasLostAccess = state?.kind === 'forbidden' && this.kindsEverWatched.has(kind);
    if (hasLostAccess) return { ...state, kind: 'down' };
    return state?.kind === 'forbidden' && WATCHED_KINDS[kind].isOptional ? undefined : state;
  }
}

/** Whether the app deploys to the cluster that Argo CD runs in. For any other name or address, only its secrets could tell. */
function isLocal({ spec: { destination } }: Application): boolean {
  if (!destination?.server) return destination?.name === 'in-cluster';
  return /^https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?$/.test(destination.server);
}

/** A list of all apps asks several times for each. A changed Application is a new object. */
const refsByApp = new WeakMap<Application, WorkloadRef[]>();

function localWorkloadRefs(app: Application): WorkloadRef[] {
  const refs = refsByApp.get(app) ?? (isLocal(app) ? workloadRefs(app) : []);
  refsByApp.set(app, refs);
  return refs;
}

/** Why a watch that should be running is not. One of a forbidden or absent kind is not expected to. */
function whyLoadingOrDown(states: WatchState[]): string | undefined {
  return states.flatMap((state) => (state.kind === 'loading' || state.kind === 'down' ? state.why : []))[0];
}
