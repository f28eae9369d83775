import type { AppView } from '../../domain/common/cluster.js';
import { type Baseline, takeBaseline } from '../../domain/judge/baseline.js';
import type { AppSnapshot } from '../../domain/judge/observation.js';
import { deliveryKey, type KeptBaseline } from '../../domain/rollout/merge-baseline.js';

interface Sighting {
  view: AppView;
  key: string;
  at: number;
}

/**
 * Keeps an app's baseline up to date during a review. Argo CD may learn of a merge first, so once something new from
 * git shows in the app, the baseline stands still until a later look at the base branch finds no merge there.
 */
export class BaselineKeeper {
  private latest?: Sighting;
  private confirmedKey?: string;

  constructor(private baseline: Baseline) {}

  get kept(): KeptBaseline {
    return { baseline: this.baseline, hasGap: this.confirmedKey === undefined };
  }

  /** What the app shows now, unless that is known to be from before the merge. */
  get unconfirmed(): Sighting | undefined {
    return this.latest?.key === this.confirmedKey ? undefined : this.latest;
  }

  observe(snapshot: AppSnapshot, now: number): void {
    if (snapshot.kind !== 'seen') {
      this.latest = undefined;
      this.confirmedKey = undefined;
      return;
    }
    this.latest = { view: snapshot.view, key: deliveryKey(snapshot.view), at: now };
    if (!this.unconfirmed) this.confirm(this.latest);
  }

  /** For a sighting after which the base branch was fetched, and lacked the images. */
  confirm(sighting: Sighting): void {
    const { view, key, at } = this.latest?.key === sighting.key ? this.latest : sighting;
    this.confirmedKey = this.latest && key;
    this.baseline = takeBaseline(view, at);
  }
}
