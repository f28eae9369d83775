import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { ArgoCd } from '../argo/types.js';
import { parseAppId } from '../domain/common/app-id.js';
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { OVERLOOKED_AFTER } from '../domain/judge/plan/refresh.js';

/** Longer than any `maxAgeMs`. */
const REQUEST_TTL_MS = MINUTE;
/** Each new rollout wants a refresh, and each refresh costs Argo CD a comparison and wakes the app's other rollouts. */
const MIN_INTERVAL_MS = 2 * SECOND;
/** If hundreds of refreshes are pending, Argo CD is behind and has overlooked none. Switching all would only add to its work. */
const SWITCH_INTERVAL_MS = SECOND / 5;

interface RefreshRequest {
  sentAt: number;
  hard: boolean;
  sent: Promise<void>;
}

/** Lets the rollouts that wait on one Application share its refreshes. */
export class Refresher {
  private readonly lastRequests = new LRUCache<string, RefreshRequest>({ ttl: REQUEST_TTL_MS, ttlAutopurge: true });
  private readonly recentlySwitched = new LRUCache<string, true>({ ttl: OVERLOOKED_AFTER, ttlAutopurge: true });
  /** By the name of an Argo CD. */
  private readonly switchQueues = new Map<string | undefined, LimitFunction>();

  /** `argo.refresh` gets apps of any Argo CD, and must pass each to its own. */
  constructor(
    private readonly argo: Pick<ArgoCd, 'refresh'>,
    private readonly minIntervalMs = MIN_INTERVAL_MS,
  ) {}

  /** Requests a refresh, unless one as thorough was requested within `maxAgeMs`. With 0, it does so at once. */
  refresh(app: string, hard: boolean, maxAgeMs: number): Promise<void> {
    const now = Date.now();
    const last = maxAgeMs > 0 ? this.lastRequests.get(app) : undefined;
    if (last) {
      const isRecent = now - last.sentAt < maxAgeMs;
      const isAsThorough = last.hard || !hard;
      if (isRecent && isAsThorough) return last.sent;
    }
    const delayMs = last ? Math.max(0, last.sentAt + this.minIntervalMs - now) : 0;
    const send = (): Promise<void> => this.argo.refresh(app, hard ? 'hard' : 'normal');
    const sent = delayMs > 0 ? sleep(delayMs).then(send) : send();
    this.lastRequests.set(app, { sentAt: now + delayMs, hard, sent });
    return sent;
  }

  /**
   * Switches the type of a pending refresh that Argo CD has overlooked, which makes it notice.
   * Once for all rollouts of the app, or they would switch it back. The apps of one Argo CD take turns.
   */
  async switchPendingType(app: string, isStillPending: () => boolean): Promise<void> {
    const { argo } = parseAppId(app);
    const queue = this.switchQueues.get(argo) ?? pLimit(1);
    this.switchQueues.set(argo, queue);
    let sent: Promise<void> | undefined;
    // A turn does not last until the answer, so that a slow one holds up no other app.
    await queue(async () => {
      if (this.recentlySwitched.has(app) || !isStillPending()) return;
      this.recentlySwitched.set(app, true);
      sent = this.argo.refresh(app, 'other');
      sent.catch(() => undefined);
      await sleep(SWITCH_INTERVAL_MS);
    });
    await sent;
  }
}
