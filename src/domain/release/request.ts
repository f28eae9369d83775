// What a `release` workflow takes, and how a running one answers an approval.
import type { Actor } from '../rollout/actor.js';
import type { Source } from '../rollout/result.js';
import type { ReleaseResult } from './result.js';

/** The input of the `release` workflow. */
export interface ReleaseRequest extends Actor {
  service: string;
  images: string[];
  source?: Source;
  dryRun?: boolean;
  /** Stages to leave out. It needs `breakGlass`. */
  skip?: string[];
  breakGlass?: string;
}

/** The argument of the `approve` and `reject` signals, and of the `decide` update. */
export interface DecisionRequest extends Actor {
  reason?: string;
  /** The stage that the person has seen waiting. Without it, the one that waits now. */
  stage?: string;
}

/** `subject` is set only by the API, from a credential. */
export type DecideInput = DecisionRequest & { action: 'approve' | 'reject' };

/** The answer of the `decide` update. */
export type DecideAnswer =
  | { kind: 'counted'; release: ReleaseResult }
  | { kind: 'not-counted'; why: 'own-release' | 'not-waiting' | 'repeated' | 'invalid'; message: string };
