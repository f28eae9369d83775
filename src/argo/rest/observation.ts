import { LRUCache } from 'lru-cache';
import { pause } from '../../async.js';
import { appId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import type { AppView } from '../../domain/common/cluster.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import type { AppSnapshot } from '../../domain/judge/observation.js';
import { hasCode } from '../../net/errors.js';
import { CACHE_TIMEOUT_MS, Followers } from '../followers.js';
import type { KnownApplications, Observation, Unsubscribe, WatchSettings } from '../types.js';
import type { ArgoApi } from './api.js';
import { ApplicationCache } from './applications.js';
import { TrackedApp } from './tracked-app.js';

const POLL_INTERVAL_MS = 4 * SECOND;
const POLL_TIMEOUT_MS = 8 * SECOND;
/** How long the manifests of an app that nobody follows are kept for the next `view`. */
const UNFOLLOWED_TTL_MS = 2 * MINUTE;
const NO_EXPIRY = 0;

/** Watches all Applications through one of Argo CD's streams, and the resources of each followed app through another. */
export class RestObservation implements Observation {
  readonly transport = 'api';
  readonly followers: Followers;
  readonly apps: ApplicationCache;
  private readonly trackedApps = new LRUCache<string, TrackedApp>({ ttl: UNFOLLOWED_TTL_MS, ttlAutopurge: true });
  private readonly stopping = new AbortController();
  private pollFailure?: string;
  private polling?: Promise<void>;
  private startedAt = -Infinity;

  constructor(
    private readonly api: ArgoApi,
    private readonly settings: WatchSettings,
  ) {
    this.followers = new Followers(
      {
        cachedSnapshot: (app) => this.snapshotOf(app),
        exists: async (app) => Boolean(await this.application(app)),
        onFollowedChange: (app) => {
          this.startOrStopStream(app);
          this.renewExpiry(app);
        },
      },
      settings.log,
    );
    const onChange = (app: string): void => {
      this.startOrStopStream(app);
      this.followers.appChanged(app);
    };
    this.apps = new ApplicationCache(api, settings, onChange, () => this.followers.invalidate());
  }

  start(): void {
    this.startedAt = performance.now();
    this.apps.stream.start();
    this.polling ??= this.pollFollowedApps();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    const unfollowing = [...this.trackedApps.values()].map((tracked) => tracked.unfollow());
    await Promise.all([this.apps.stream.stop(), ...unfollowing]);
  }

  whyUnavailable(): string | undefined {
    return this.apps.stream.whyUnavailable ?? this.pollFailure;
  }

  async applications(): Promise<Application[]> {
    const { stream } = this.apps;
    await this.followers.waitUntil(() => !stream.whyUnavailable, CACHE_TIMEOUT_MS);
    if (stream.whyUnavailable) throw new Error(stream.whyUnavailable);
    return this.apps.values();
  }

  async knownApplications(graceMs: number): Promise<KnownApplications> {
    const { stream } = this.apps;
    await this.followers.waitUntil(() => !stream.isLoading, this.startedAt + graceMs - performance.now());
    const why = stream.whyUnavailable;
    if (!why) return { kind: 'current', apps: this.apps.values() };
    return this.apps.hasListed ? { kind: 'last-seen', apps: this.apps.values(), why } : { kind: 'unknown', why };
  }

  application(app: string, timeoutMs?: number): Promise<Application | undefined> {
    const lastKnownProject = this.followers.has(app) ? this.trackedApps.get(app)?.app.spec.project : undefined;
    return this.apps.read(app, lastKnownProject, timeoutMs);
  }

  async view(id: string): Promise<AppView | undefined> {
    const app = await this.application(id);
    return app && this.track(id, this.apps.get(id) ?? app).read();
  }

  /** Only a followed app has a stream that shows its workloads. */
  cachedView(app: Application): AppView | undefined {
    const snapshot = this.snapshotOf(appId(app));
    return snapshot.kind === 'seen' ? { ...snapshot.view, app } : undefined;
  }

  follow(app: string, listener: (snapshot: AppSnapshot) => void): Unsubscribe {
    return this.followers.follow(app, listener);
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    return this.followers.onChange(listener);
  }

  private snapshotOf(app: string): AppSnapshot {
    const why = this.whyUnavailable();
    if (why) return { kind: 'unavailable', why };
    const tracked = this.apps.get(app) && this.trackedApps.get(app);
    return tracked ? tracked.snapshot() : { kind: 'gone' };
  }

  /** An app has a stream of its own while it exists and is followed. */
  private startOrStopStream(id: string): void {
    const app = this.apps.get(id);
    const isWanted = this.followers.has(id) && !this.stopping.signal.aborted;
    if (app && isWanted) this.track(id, app).follow();
    else void this.trackedApps.get(id)?.unfollow();
  }

  private track(id: string, app: Application): TrackedApp {
    const tracked =
      this.trackedApps.get(id) ??
      new TrackedApp(app, {
        ...this.settings,
        api: this.api,
        id,
        onChange: () => this.followers.appChanged(id),
        onAvailabilityChange: () => this.followers.invalidate([id]),
      });
    tracked.app = app;
    this.renewExpiry(id, tracked);
    return tracked;
  }

  private renewExpiry(id: string, tracked = this.trackedApps.get(id)): void {
    this.trackedApps.set(id, tracked, { ttl: this.followers.has(id) ? NO_EXPIRY : UNFOLLOWED_TTL_MS });
  }

  /** Reads one followed app at a time, in turn, so that the load is the same however many there are. */
  private async pollFollowedApps(): Promise<void> {
    const { signal } = this.stopping;
    for (let turn = 0; ; turn++) {
      await pause(POLL_INTERVAL_MS, signal);
      if (signal.aborted) return;
      const followed = this.followers.apps().filter((app) => this.apps.get(app));
      const next = followed[turn % followed.length];
      const failureBefore = this.pollFailure;
      this.pollFailure = next && (await this.poll(next));
      if (this.pollFailure !== failureBefore) this.followers.invalidate();
    }
  }

  /**
   * Streams stay open and quiet when Argo CD has lost Kubernetes or dropped an event, and a read shows both.
   * Returns why Argo CD is unavailable, if it is.
   */
  private async poll(app: string): Promise<string | undefined> {
    const tracked = this.trackedApps.get(app);
    const reading = this.application(app, POLL_TIMEOUT_MS);
    tracked?.reconnectIfFails(reading.then(() => tracked.read()));
    try {
      await reading;
      return undefined;
    } catch (error) {
      const concernsOnlyThisApp = hasCode(error, 400, 403, 404);
      return concernsOnlyThisApp ? undefined : messageOf(error);
    }
  }
}
