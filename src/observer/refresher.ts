import type { ArgoCd } from '../argo/types.js';
import { MINUTE } from '../domain/duration.js';

/** Longer than any `maxAge`. */
const FORGET_AFTER = MINUTE;

/** Lets the rollouts that wait on one Application share its refreshes. */
export class Refresher {
  private readonly latest = new Map<string, { at: number; hard: boolean; asked: Promise<void> }>();

  constructor(private readonly argo: Pick<ArgoCd, 'refresh'>) {}

  /** Asks for a refresh, unless one as thorough was asked for less than `maxAge` milliseconds ago. */
  refresh(app: string, hard: boolean, maxAge: number): Promise<void> {
    const now = Date.now();
    const last = this.latest.get(app);
    if (last && now - last.at < maxAge && (last.hard || !hard)) return last.asked;
    for (const [other, { at }] of this.latest) if (now - at > FORGET_AFTER) this.latest.delete(other);
    const asked = this.argo.refresh(app, hard ? 'hard' : 'normal');
    this.latest.set(app, { at: now, hard, asked });
    return asked;
  }
}
