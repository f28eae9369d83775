import { pause } from '../../async.js';
import type { Application } from '../../domain/common/application.js';
import type { AppView } from '../../domain/common/cluster.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import { hasCode } from '../../kube/http.js';
import { FIRST_LIST_WAIT, Followers } from '../followers.js';
import type { AppSnapshot, Observation, Unsubscribe, WatchSettings } from '../types.js';
import type { ArgoApi } from './api.js';
import { ApplicationCache } from './applications.js';
import { TrackedApp } from './tracked-app.js';

const PROBE_EVERY = 4 * SECOND;
const PROBE_TIMEOUT = 8 * SECOND;
/** How long the manifests of an app that nobody follows are kept for the next look. */
const KEEP_MANIFESTS = 2 * MINUTE;

/** Sees Applications through one stream, and what runs for each followed one through another. */
export class RestObservation implements Observation {
  readonly transport = 'api';
  readonly followers: Followers;
  readonly apps: ApplicationCache;
  private readonly tracked = new Map<string, TrackedApp>();
  private readonly stopping = new AbortController();
  private probeTrouble?: string;
  private probing?: Promise<void>;

  constructor(
    private readonly api: ArgoApi,
    private readonly settings: WatchSettings,
  ) {
    this.followers = new Followers(
      {
        look: (app) => this.look(app),
        exists: async (app) => Boolean(await this.application(app)),
        onInterest: (app) => this.adjust(app),
      },
      settings.log,
    );
    const onChange = (app: string): void => {
      this.adjust(app);
      this.followers.changed(app);
    };
    this.apps = new ApplicationCache(api, settings, onChange, () => this.followers.sightChanged());
  }

  start(): void {
    this.apps.stream.start();
    this.probing ??= this.keepProbing();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([this.apps.stream.stop(), ...[...this.tracked.values()].map((tracked) => tracked.unfollow())]);
  }

  whyUnavailable(): string | undefined {
    return this.apps.stream.trouble ?? this.probeTrouble;
  }

  async applications(): Promise<Application[]> {
    await this.followers.until(() => !this.apps.stream.trouble, FIRST_LIST_WAIT);
    if (this.apps.stream.trouble) throw new Error(this.apps.stream.trouble);
    return this.apps.values();
  }

  application(app: string, timeout?: number): Promise<Application | undefined> {
    const project = this.followers.has(app) ? this.tracked.get(app)?.app.spec.project : undefined;
    return this.apps.read(app, project, timeout);
  }

  async view(id: string): Promise<AppView | undefined> {
    const app = await this.application(id);
    return app && this.track(id, this.apps.get(id) ?? app).read();
  }

  follow(app: string, listener: (sighting: AppSnapshot) => void): Unsubscribe {
    return this.followers.follow(app, listener);
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    return this.followers.onChange(listener);
  }

  private look(app: string): AppSnapshot {
    const why = this.whyUnavailable();
    if (why) return { kind: 'unavailable', why };
    return (this.apps.get(app) && this.tracked.get(app)?.sighting()) ?? { kind: 'gone' };
  }

  /** An app has a stream of its own while it exists and is followed. */
  private adjust(id: string): void {
    const app = this.apps.get(id);
    if (app && this.followers.has(id) && !this.stopping.signal.aborted) this.track(id, app).follow();
    else void this.tracked.get(id)?.unfollow();
  }

  private track(id: string, app: Application): TrackedApp {
    const onChange = (): void => this.followers.changed(id);
    const onTroubleChange = (): void => this.followers.sightChanged([id]);
    const tracked =
      this.tracked.get(id) ?? new TrackedApp(app, { ...this.settings, api: this.api, id, onChange, onTroubleChange });
    this.tracked.set(id, Object.assign(tracked, { app, usedAt: Date.now() }));
    return tracked;
  }

  /** Reads one followed app at a time, in turn, so its load is the same however many wait. */
  private async keepProbing(): Promise<void> {
    const { signal } = this.stopping;
    for (let turn = 0; await pause(PROBE_EVERY, signal), !signal.aborted; turn++) {
      const followed = this.followers.apps().filter((app) => this.apps.get(app));
      const next = followed[turn % followed.length];
      const before = this.probeTrouble;
      this.probeTrouble = next && (await this.probe(next));
      if (this.probeTrouble !== before) this.followers.sightChanged();
      for (const [id, { usedAt }] of this.tracked)
        if (!this.followers.has(id) && Date.now() - usedAt > KEEP_MANIFESTS) this.tracked.delete(id);
    }
  }

  /** Streams stay open and quiet when Argo CD has lost Kubernetes or dropped an event. A read shows both. */
  private async probe(app: string): Promise<string | undefined> {
    const tracked = this.tracked.get(app);
    const reading = this.application(app, PROBE_TIMEOUT);
    tracked?.inBackground(reading.then(() => tracked.read()));
    // These codes are about this one app.
    return reading.then(
      () => undefined,
      (error: unknown) => (hasCode(error, 400, 403, 404) ? undefined : messageOf(error)),
    );
  }
}
