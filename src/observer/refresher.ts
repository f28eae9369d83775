import { setTimeout as sleep } from 'node:timers/promises';
import type { ArgoCd } from '../argo/types.js';
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { OVERLOOKED_AFTER } from '../domain/judge/agenda.js';

/** Longer than any `maxAge`. */
const FORGET_AFTER = MINUTE;
/** Each new watcher wants a refresh, and each refresh costs Argo CD a comparison and wakes every other watcher. */
const SHARED_SPACING = 2 * SECOND;

/** Lets the rollouts that wait on one Application share its refreshes. */
export class Refresher {
  private readonly latest = new Map<string, { at: number; hard: boolean; asked: Promise<void> }>();
  private readonly nudged = new Set<string>();

  constructor(
    private readonly argo: Pick<ArgoCd, 'refresh'>,
    private readonly spacing = SHARED_SPACING,
  ) {}

  /** Asks for a refresh, unless one as thorough was asked for less than `maxAge` milliseconds ago. With no `maxAge`, at once. */
  refresh(app: string, hard: boolean, maxAge: number): Promise<void> {
    const now = Date.now();
    const last = this.latest.get(app);
    const isShared = last !== undefined && maxAge > 0;
    if (isShared && now - last.at < maxAge && (last.hard || !hard)) return last.asked;
    for (const [other, { at }] of this.latest) if (now - at > FORGET_AFTER) this.latest.delete(other);
    const delay = isShared ? Math.max(0, last.at + this.spacing - now) : 0;
    const ask = (): Promise<void> => this.argo.refresh(app, hard ? 'hard' : 'normal');
    const asked = delay > 0 ? sleep(delay).then(ask) : ask();
    this.latest.set(app, { at: now + delay, hard, asked });
    return asked;
  }

  /** Once for all who wait on the app, or they would undo each other's change. */
  async nudge(app: string): Promise<void> {
    if (this.nudged.has(app)) return;
    this.nudged.add(app);
    setTimeout(() => this.nudged.delete(app), OVERLOOKED_AFTER).unref();
    await this.argo.refresh(app, 'other');
  }
}
