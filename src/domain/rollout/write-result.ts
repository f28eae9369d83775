// How a write to git ended, for images and for rendered manifests alike.
import type { Target } from '../common/files.js';
import { type Outcome, outcomeFor } from './result.js';

/** Git holds the change. */
export interface Written {
  kind: 'written';
  /** The rollout's own commit, or with `committed: false` the head that held the change already. */
  change: Target & { commit: string; committed: boolean };
  previousImages: string[];
  warnings: string[];
  /** For images: some are left for something else to write, as argo-watcher's annotations may say. */
  partial?: boolean;
  /** For images: whether a render proved the edit, and why not. */
  rendered?: boolean;
  whyNotRendered?: string;
  /** For manifests: the generated file. Its content stays out of Temporal. */
  file?: string;
  /** For manifests: the images that they name. */
  images?: string[];
}

export interface NotWritten {
  kind: 'not-written';
  /** Absent if the write was withdrawn, as after a cancel: the workflow then knows why. */
  outcome?: Outcome;
  /** A push got no answer, so the commit may be in git after all. */
  mayHaveLanded: boolean;
}

export type WriteResult = Written | NotWritten;

/**
 * A `WriteResult` as an activity returns it, and so as histories hold it: `kind` may be absent,
 * and the activities of a synthesis return a bare `Outcome` when they wrote nothing.
 */
export type RecordedWriteResult =
  Omit<Written, 'kind'> | Omit<NotWritten, 'kind'> | (Outcome & { mayHaveLanded?: boolean });

export const NOTHING_TO_ROLL_BACK = outcomeFor(
  'superseded',
  "Git no longer holds this rollout's images, so there is nothing of it to roll back.",
);

export function notWritten(outcome: Outcome | undefined, mayHaveLanded = false): NotWritten {
  return { kind: 'not-written', outcome, mayHaveLanded };
}

/** The group commit reports any missed deadline as git's. `waitedFor` is the newer rollout that held this write back, if one did. */
export function afterWaitingFor(waitedFor: string | undefined, result: WriteResult): WriteResult {
  if (!waitedFor || result.kind === 'written' || result.outcome?.reason?.code !== 'git-unreachable') return result;
  const message = `The timeout passed while the newer rollout ${waitedFor} had not finished its git step: see "slipway status ${waitedFor}", and deploy again if it wrote nothing.`;
  return notWritten(outcomeFor('newer-rollout-pending', message), result.mayHaveLanded);
}
