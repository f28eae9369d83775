import { SECOND } from '../domain/common/duration.js';

const DELAY_STEP = SECOND / 2;
const MAX_DELAY = 5 * SECOND;
/** A burst is over once nothing has arrived for this long after a push. */
const BURST_GAP = SECOND;

/**
 * How long a push waits for more updates. Each push makes Argo CD compare every app in the repository, so during a
 * burst each push waits longer than the last. An update that comes alone never waits.
 */
export class PushPace {
  private pushesInBurst = 0;
  private burstEndsAt = -Infinity;

  /** `updates` counts those in the push and those that arrived during it. */
  recordPush(updates: number, now: number): void {
    this.pushesInBurst = updates > 1 ? this.pushesInBurst + 1 : 0;
    this.burstEndsAt = now + BURST_GAP;
  }

  nextDelay(now: number): number {
    if (now > this.burstEndsAt) this.pushesInBurst = 0;
    return Math.min(MAX_DELAY, this.pushesInBurst * DELAY_STEP);
  }
}
