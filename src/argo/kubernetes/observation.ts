import { appId, parseAppId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import type { AppView, WorkloadKind, WorkloadObject } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import type { Kube } from '../../kube/client.js';
import { resourcePath } from '../../kube/paths.js';
import { CoalescingQueue } from '../../kube/queue.js';
import { WatchCache, type WatchEvent, type WatchState } from '../../kube/watch.js';
import { trimApplication, trimWorkload } from '../fields.js';
import { FIRST_LIST_WAIT, Followers } from '../followers.js';
import { isOlder } from '../rules.js';
import type { AppSnapshot, Observation, Unsubscribe, WatchSettings } from '../types.js';
import { keyOf, WORKLOAD_KINDS, workloadRefs, workloadsOf } from '../workloads.js';
import { Topology } from './topology.js';

export const APPLICATIONS = { group: 'argoproj.io', version: 'v1alpha1', plural: 'applications' };

/** Short, since renewal is the only sign of life on a quiet watch: a dead one is noticed in 12 s. */
const RENEW_AFTER = 8 * SECOND;
const ECHO_WAIT = 2 * SECOND;

export function applicationPath(app: string): string {
  const { namespace, name } = parseAppId(app);
  return resourcePath(APPLICATIONS, namespace, name);
}

/** Any other name or address may be any cluster: only Argo CD's secrets could tell. */
function isLocal({ spec: { destination } }: Application): boolean {
  if (!destination?.server) return destination?.name === 'in-cluster';
  return /^https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?$/.test(destination.server);
}

/** Sees Applications and what runs for them through one watch per kind. */
export class KubernetesObservation implements Observation {
  readonly transport = 'kubernetes';
  private readonly topology = new Topology();
  private readonly followers: Followers;
  private readonly apps: WatchCache<Application>;
  private readonly kinds = new Map<WorkloadKind, WatchCache<WorkloadObject>>();
  private readonly onceSeen = new Set<WorkloadKind>();
  private readonly events = new CoalescingQueue<WatchEvent<WorkloadObject> & { kind: WorkloadKind }>(
    ({ kind, type, object }) => {
      for (const app of this.topology.apply(kind, object, type !== 'DELETED')) this.followers.changed(app);
    },
  );

  constructor(
    private readonly kube: Kube,
    { namespace, log, onWatchRestart }: WatchSettings,
  ) {
    this.followers = new Followers(
      { look: (app) => this.look(this.cached(app)), exists: async (app) => Boolean(await this.application(app)) },
      log,
    );
    const shared = { kube, log, onRestart: onWatchRestart, renewAfter: RENEW_AFTER };
    this.apps = new WatchCache({
      ...shared,
      kind: 'Application',
      path: resourcePath(APPLICATIONS),
      narrowPath: resourcePath(APPLICATIONS, namespace),
      trim: trimApplication,
      onState: () => this.followers.sightChanged(),
      onEvent: ({ type, object }) => {
        const refs = type !== 'DELETED' && isLocal(object) ? workloadRefs(object) : [];
        this.topology.claim(
          appId(object),
          refs.map(({ key }) => key),
        );
        this.followers.changed(appId(object));
      },
    });
    for (const kind of Object.keys(WORKLOAD_KINDS) as WorkloadKind[]) {
      const watch = new WatchCache<WorkloadObject>({
        ...shared,
        kind,
        path: resourcePath(WORKLOAD_KINDS[kind]),
        trim: (object) => trimWorkload(kind, object),
        onState: ({ is }) => {
          if (is === 'current') this.onceSeen.add(kind);
          this.followers.sightChanged();
        },
        onEvent: (event) => this.events.push(keyOf(kind, event.object.metadata), { ...event, kind }),
      });
      this.kinds.set(kind, watch);
    }
  }

  start(): void {
    for (const watch of [this.apps, ...this.kinds.values()]) watch.start();
  }

  async stop(): Promise<void> {
    await Promise.all([this.apps, ...this.kinds.values()].map((watch) => watch.stop()));
  }

  whyUnavailable(): string | undefined {
    return this.apps.state.is === 'current'
      ? gapIn([...this.kinds.values()].map(({ state }) => state))
      : this.apps.state.why;
  }

  async applications(): Promise<Application[]> {
    await this.followers.until(() => this.apps.state.is === 'current', FIRST_LIST_WAIT);
    if (this.apps.state.is !== 'current') throw new Error(this.apps.state.why);
    return this.apps.values();
  }

  async application(app: string): Promise<Application | undefined> {
    const found = await this.kube.get<Application>(applicationPath(app));
    // A cluster without Argo CD answers 404 too.
    if (!found && this.apps.state.is === 'absent') throw new Error(this.apps.state.why);
    return found && trimApplication(found);
  }

  async view(id: string): Promise<AppView | undefined> {
    const app = await this.application(id);
    if (!app) return undefined;
    await this.followers.until(() => !gapIn(this.statesFor(app)), FIRST_LIST_WAIT);
    const gap = gapIn(this.statesFor(app));
    if (gap) throw new Error(gap);
    return this.viewOf(app);
  }

  follow(app: string, listener: (sighting: AppSnapshot) => void): Unsubscribe {
    return this.followers.follow(app, listener);
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    return this.followers.onChange(listener);
  }

  cached(app: string): Application | undefined {
    const { namespace, name } = parseAppId(app);
    return this.apps.get(namespace, name);
  }

  /** Waits a moment for the watch to show slipway's own write, so that no later sighting is from before it. */
  echo(written: Application): Promise<void> {
    return this.followers.until(() => !isOlder(this.cached(appId(written)) ?? written, written), ECHO_WAIT);
  }

  private look(app: Application | undefined): AppSnapshot {
    if (this.apps.state.is !== 'current') return { kind: 'unavailable', why: this.apps.state.why };
    if (!app) return { kind: 'gone' };
    const why = gapIn(this.statesFor(app));
    return why ? { kind: 'unavailable', why } : { kind: 'seen', view: this.viewOf(app) };
  }

  private viewOf(app: Application): AppView {
    if (!isLocal(app) || this.statesFor(app).some(({ is }) => is === 'forbidden')) return { app };
    this.events.drain();
    return { app, workloads: workloadsOf(workloadRefs(app), this.topology) };
  }

  /** The states of the watches that this app's workloads depend on. */
  private statesFor(app: Application): WatchState[] {
    const refs = isLocal(app) ? workloadRefs(app) : [];
    const needed = new Set(refs.flatMap(({ kind }) => [kind, ...WORKLOAD_KINDS[kind].needs]));
    return [...needed].flatMap((kind) => {
      const state = this.kinds.get(kind)?.state;
      // An API server that is starting refuses everyone for a moment. That must not lower the bar for a verdict.
      return state?.is === 'forbidden' && this.onceSeen.has(kind) ? { ...state, is: 'down' } : (state ?? []);
    });
  }
}

/** Why a watch that should be running is not. A forbidden or absent kind is not expected to. */
function gapIn(states: WatchState[]): string | undefined {
  return states.flatMap((state) => (state.is === 'loading' || state.is === 'down' ? state.why : []))[0];
}
