import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { AppSnapshot } from '../domain/judge/observation.js';
import { CoalescingQueue } from '../kube/queue.js';
import type { Unsubscribe } from './types.js';

/** Every app is `unavailable` until it has loaded. For this long, a new follower is not notified of that. */
const LOADING_GRACE_MS = SECOND;
const ABSENCE_RECHECK_MS = 2 * SECOND;
/** How long a call waits for a cache that is loading or recovering. */
export const CACHE_TIMEOUT_MS = 5 * SECOND;

export interface SnapshotSource {
  /** Here `gone` only means that the caches have no such app. */
  cachedSnapshot(app: string): AppSnapshot;
  /** Asks the server. */
  exists(app: string): Promise<boolean>;
  /** Called when an app gets its first follower, and when it loses its last. */
  onFollowedChange?(app: string): void;
}

interface Follower {
  listener: (snapshot: AppSnapshot) => void;
  isInLoadingGrace: boolean;
  isUpToDate: boolean;
}

/** What followers get for an app that the caches lack: `unavailable` until the server confirms `gone`. */
interface Absence {
  snapshot: AppSnapshot;
}

interface FollowedApp {
  followers: Set<Follower>;
  absence?: Absence;
}

/** Notifies listeners of changes, coalesced by app. One snapshot serves all followers of an app. */
export class Followers {
  private readonly followed = new Map<string, FollowedApp>();
  private readonly changeListeners = new Set<(app: string) => void>();
  private readonly waitingConditions = new Set<() => void>();
  private readonly snapshotQueue = new CoalescingQueue<string>((app) => this.notifyFollowers(app));
  private readonly changeQueue = new CoalescingQueue<string>((app) => {
    for (const listener of [...this.changeListeners]) this.logIfThrows(app, () => listener(app));
  });

  constructor(
    private readonly source: SnapshotSource,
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
    const follower = { listener, isInLoadingGrace: true, isUpToDate: false };
    this.followed.set(app, entry);
    entry.followers.add(follower);
    if (entry.followers.size === 1) this.source.onFollowedChange?.(app);
    this.snapshotQueue.push(app, app);
    const graceTimer = setTimeout(() => {
      follower.isInLoadingGrace = false;
      if (!follower.isUpToDate) this.snapshotQueue.push(app, app);
    }, LOADING_GRACE_MS);

    return () => {
      clearTimeout(graceTimer);
      const wasLast = entry.followers.delete(follower) && entry.followers.size === 0;
      if (!wasLast) return;
      this.followed.delete(app);
      this.source.onFollowedChange?.(app);
    };
  }

  onChange(listener: (app: string) => void): Unsubscribe {
    this.changeListeners.add(listener);
    return () => void this.changeListeners.delete(listener);
  }

  /** The app, or something that runs for it, has changed. */
  appChanged(app: string): void {
    this.changeQueue.push(app, app);
    this.invalidate([app]);
  }

  /** Has new snapshots sent to the followers of these apps, as after a watch has failed or recovered. */
  invalidate(apps = this.apps()): void {
    for (const app of apps) {
      const entry = this.followed.get(app);
      if (!entry) continue;
      for (const follower of entry.followers) follower.isUpToDate = false;
      this.snapshotQueue.push(app, app);
    }
    for (const check of this.waitingConditions) check();
  }

  /** Resolves once `condition` holds, which is checked at each change, or else after `timeoutMs`. */
  waitUntil(condition: () => boolean, timeoutMs: number): Promise<void> {
    if (timeoutMs <= 0 || condition()) return Promise.resolve();
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.waitingConditions.delete(check);
        resolve();
      };
      const check = (): void => {
        if (condition()) finish();
      };
      const timer = setTimeout(finish, timeoutMs).unref();
      this.waitingConditions.add(check);
    });
  }

  private notifyFollowers(app: string): void {
    const entry = this.followed.get(app);
    if (!entry) return;
    const snapshot = this.snapshotOf(app, entry);
    for (const follower of entry.followers) {
      if (follower.isUpToDate) continue;
      if (follower.isInLoadingGrace && snapshot.kind === 'unavailable') continue;
      follower.isUpToDate = true;
      follower.isInLoadingGrace = false;
      this.logIfThrows(app, () => follower.listener(snapshot));
    }
  }

  /** A cache may lag behind a new app, or lose the right to see one, so only the server can say `gone`. */
  private snapshotOf(app: string, entry: FollowedApp): AppSnapshot {
    const snapshot = this.source.cachedSnapshot(app);
    if (snapshot.kind !== 'gone') {
      entry.absence = undefined;
      return snapshot;
    }
    if (!entry.absence) {
      const why = `${app} is not among the Applications that slipway watches.`;
      entry.absence = { snapshot: { kind: 'unavailable', why } };
      void this.confirmAbsence(app, entry.absence);
    }
    return entry.absence.snapshot;
  }

  /** Asks the server again and again, until it says that the app is gone or the caches have the app. */
  private async confirmAbsence(app: string, absence: Absence): Promise<void> {
    if (this.followed.get(app)?.absence !== absence) return;
    const before = absence.snapshot;
    absence.snapshot = await this.source.exists(app).then(
      (exists): AppSnapshot => (exists ? before : { kind: 'gone' }),
      (error: unknown): AppSnapshot => ({ kind: 'unavailable', why: messageOf(error) }),
    );
    if (absence.snapshot !== before) this.invalidate([app]);
    if (absence.snapshot.kind === 'gone') return;
    setTimeout(() => void this.confirmAbsence(app, absence), ABSENCE_RECHECK_MS).unref();
  }

  private logIfThrows(app: string, call: () => void): void {
    try {
      call();
    } catch (error) {
      this.log.error({ app, error: messageOf(error) }, 'a listener failed');
    }
  }
}
