import { SECOND } from '../domain/common/duration.js';

const STEP = SECOND / 2;
const LONGEST = 2 * SECOND;
/** A burst is over once nothing has arrived for this long after a push. */
const QUIET = SECOND;

/**
 * How long a push waits for company. Each push makes Argo CD compare every app in the repository, so in a burst
 * pushes linger, the longer the more of them there have been. A lone update never does.
 */
export class Pace {
  private streak = 0;
  private burstEnds = -Infinity;

  /** `updates` counts those in the push and those that arrived during it. */
  pushed(updates: number, now: number): void {
    this.streak = updates > 1 ? this.streak + 1 : 0;
    this.burstEnds = now + QUIET;
  }

  linger(now: number): number {
    if (now > this.burstEnds) this.streak = 0;
    return Math.min(LONGEST, this.streak * STEP);
  }
}
