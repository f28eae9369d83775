import type { Target } from '../common/files.js';
import type { AppSettings } from '../rollout/annotations.js';
import type { Outcome } from '../rollout/result.js';
import type { StageNames } from './checks.js';

export interface VerifiedCommit {
  /** The committer's time, in epoch milliseconds. */
  committedAt: number;
  /** `Kind/name` of each resource that renders differently than at its parent. Absent if it cannot be rendered here. */
  resources?: string[];
  /** Whether a hook renders differently. Hooks are not in `resources`. */
  changesHooks?: boolean;
}

/** What a rollout wants to see. Fixed before the wait begins. Times are epoch milliseconds. */
export interface Expectation {
  /** The rollout's id. */
  rollout: string;
  app: string;
  /** For rendered manifests, the images in them, which may be none. */
  images: string[];
  /**
   * Where the change is in git: the rollout's commit, or the head that already held it (`committed: false`).
   * Absent for a rollout that only watches. The repository may be that of a parent Application (`slipway/write-to`).
   */
  change?: Target & { commit: string; committed: boolean };
  /** Set for rendered manifests: git asks for this change for as long as that file stays as it is in `change.commit`. */
  file?: string;
  /** Set for `slipway verify`, which judges whatever `change.commit` changed. `images` is then empty. */
  verifies?: VerifiedCommit;
  /** `never`: it only watches. `stalled`: only in place of an auto-sync that does not start. `always`: `--sync`. */
  startsSync: 'never' | 'stalled' | 'always';
  /** The soak comes on top. */
  deadline: number;
  /** With the request's and the worker's overrides applied. */
  settings: AppSettings;
  /** Set for a rollout of a release. Its checks may use these names. */
  release?: Partial<StageNames>;
  /** A prefix that images may have in the cluster. The worker that judges fills it in from its own settings. */
  registryProxy?: string;
}

/** The judge's final answer. `warnings` say what it let pass. */
export interface Verdict extends Outcome {
  warnings: string[];
}

/** Whether the change may be anywhere in the manifests, so that no image shows whether it has been applied. */
export const judgesManifests = ({ file, verifies }: Expectation): boolean =>
  file !== undefined || verifies !== undefined;
