import type { Unsubscribe } from '../argo/types.js';
import type { Application } from '../domain/common/application.js';

/** What people mean by a revision: the images that it sets, and the rollout that set them. */
export interface Version {
  /** One per source, as Argo CD reports them. */
  revisions: string[];
  /** Undefined when git cannot tell: slipway may not use the repository, or cannot see where its images are set. */
  images?: string[];
  rollout?: string;
}

/** `none` is for an app of which Argo CD names no commit. `pending` is one that git has not told yet. */
export type ListedVersion = { kind: 'known'; version: Version } | { kind: 'none' | 'pending' };

/** Looks up in git which version each Application's revision is. */
export interface Versions {
  /** The version of the revision that `app` was last compared to. If that is not known yet, it is looked up, and `onChange` fires once it is. */
  current(app: Application): Version | undefined;
  /** Like `current`, but waits for one try. Throws an `Outage` when git does not answer. */
  resolve(app: Application): Promise<Version | undefined>;
  /**
   * For a list, in the order of `apps`. What is not known is looked up in the background, at a pace that spares rollouts.
   * It waits for those look-ups only if they are few, and until `timeoutMs` after they were first asked for.
   */
  ofMany(apps: Application[], timeoutMs: number): Promise<ListedVersion[]>;
  onChange(listener: (app: string) => void): Unsubscribe;
  /** Forgets every version, as when the repositories that slipway may use have changed. */
  clear(): void;
  /** How many Applications wait for a failed look-up to be retried. */
  backlog(): number;
  stop(): void;
}
