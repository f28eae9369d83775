import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { CoalescingQueue } from '../kube/queue.js';
import type { AppSnapshot, Unsubscribe } from './types.js';

/** A new follower hears nothing for this long rather than `blind`, which is how every app starts out. */
const LOADING_TIME = SECOND;
const RECHECK_ABSENCE = 2 * SECOND;
/** How long a call waits for a cache that is loading or recovering. */
export const FIRST_LIST_WAIT = 5 * SECOND;

export interface SightingSource {
  /** From the caches, where `gone` only means that they have no such app. */
  look(app: string): AppSnapshot;
  /** Asks the server. */
  exists(app: string): Promise<boolean>;
  /** Called when an app gets its first follower, and when it loses its last. */
  onInterest?(app: string): void;
}

interface Follower {
  listener: (sighting: AppSnapshot) => void;
  isLoading: boolean;
  isUpToDate: boolean;
}

interface Followed {
  followers: Set<Follower>;
  /** Set while the caches lack the app: what the server has said to that. */
  absence?: { sighting: AppSnapshot };
}

/** Hands changes to whoever listens, coalesced by app. One look serves all followers of an app. */
export class Followers {
  private readonly followed = new Map<string, Followed>();
  private readonly listeners = new Set<(app: string) => void>();
  private readonly waiters = new Set<() => void>();
  private readonly sightings = new CoalescingQueue<string>((app) => this.tell(app));
  private readonly changes = new CoalescingQueue<string>((app) => {
    for (const listener of [...this.listeners]) this.guarded(app, () => listener(app));
  });

  constructor(
    private readonly source: SightingSource,
    private readonly log: Log,
  ) {}

  has(app: string): boolean {
    return this.followed.has(app);
  }

  apps(): string[] {
    return [...this.followed.keys()];
  }

  follow(app: string, listener: Follower['listener']): Unsubscribe {
    const entry = this.followed.get(app) ?? { followers: new Set() };
    const follower = { listener, isLoading: true, isUpToDate: false };
    this.followed.set(app, entry);
    if (entry.followers.add(follower).size === 1) this.source.onInterest?.(app);
    this.sightings.push(app, app);
    const loading = setTimeout(() => {
      follower.isLoading = false;
      if (!follower.isUpToDate) this.sightings.push(app, app);
    }, LOADING_TIME);
    return () => {
      clearTimeout(loading);
      if (!entry.followers.delete(follower) || entry.followers.size) return;
      this.followed.delete(app);
      this.source.onInterest?.(app);
    };
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** The app, or something that runs for it, has changed. */
  changed(app: string): void {
    this.changes.push(app, app);
    this.sightChanged([app]);
  }

  /** A watch has failed or recovered. */
  sightChanged(apps = this.apps()): void {
    for (const app of apps) {
      const followers = this.followed.get(app)?.followers;
      for (const follower of followers ?? []) follower.isUpToDate = false;
      if (followers) this.sightings.push(app, app);
    }
    for (const check of this.waiters) check();
  }

  /** Resolves once `holds` does, asked at each change, or else after `timeout`. */
  until(holds: () => boolean, timeout: number): Promise<void> {
    if (holds()) return Promise.resolve();
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.waiters.delete(check);
        resolve();
      };
      const check = (): void => void (holds() && end());
      const timer = setTimeout(end, timeout).unref();
      this.waiters.add(check);
    });
  }

  private tell(app: string): void {
    const entry = this.followed.get(app);
    if (!entry) return;
    const sighting = this.sightingOf(app, entry);
    for (const follower of entry.followers) {
      if (follower.isUpToDate || (follower.isLoading && sighting.kind === 'unavailable')) continue;
      follower.isUpToDate = true;
      follower.isLoading = false;
      this.guarded(app, () => follower.listener(sighting));
    }
  }

  /** A cache may lag behind a new app, or lose sight of one, so only the server can say `gone`. */
  private sightingOf(app: string, entry: Followed): AppSnapshot {
    const sighting = this.source.look(app);
    if (sighting.kind !== 'gone') {
      entry.absence = undefined;
      return sighting;
    }
    if (!entry.absence) {
      entry.absence = {
        sighting: { kind: 'unavailable', why: `${app} is not among the Applications that slipway watches.` },
      };
      void this.confirm(app, entry.absence);
    }
    return entry.absence.sighting;
  }

  private async confirm(app: string, absence: { sighting: AppSnapshot }): Promise<void> {
    if (this.followed.get(app)?.absence !== absence) return;
    const before = absence.sighting;
    absence.sighting = await this.source.exists(app).then(
      (exists): AppSnapshot => (exists ? before : { kind: 'gone' }),
      (error: unknown): AppSnapshot => ({ kind: 'unavailable', why: messageOf(error) }),
    );
    if (absence.sighting !== before) this.sightChanged([app]);
    if (absence.sighting.kind !== 'gone') setTimeout(() => void this.confirm(app, absence), RECHECK_ABSENCE).unref();
  }

  private guarded(app: string, call: () => void): void {
    try {
      call();
    } catch (error) {
      this.log.error({ app, error: messageOf(error) }, 'a listener failed');
    }
  }
}
