// What the runbook is given, and what its steps answer. Deadlines are epoch milliseconds.
import type { Baseline } from '../../domain/judge/baseline.js';
import type { Expectation } from '../../domain/judge/expectation.js';
import type { RolloutOptions } from '../../domain/rollout/admission.js';
import type { Outcome, RollbackResult, RolloutResult } from '../../domain/rollout/result.js';

/** One way to get something into git, and out again. */
export interface Change {
  /** Must not throw once it has committed, or the commit is not rolled back. */
  write(deadline: number, baseline: Baseline): Promise<ToVerify | Ended>;
  /** Absent if slipway cannot roll the change back. */
  undo?(written: ToVerify, deadline: number, baseline: Baseline): Promise<Undone>;
}

/** An `Ended` may name the images that it meant to go back to. */
export type Undone = (ToVerify | Ended) & Pick<RollbackResult, 'images' | 'pullRequest'>;

/** What the judge is to look for. Without `change`, it waits until something else has put the images in git. */
export interface ToVerify extends Pick<Expectation, 'images' | 'change' | 'file' | 'verifies'> {
  kind: 'to-verify';
  /** After a review: what takes the place of the baseline and the deadline from before the write. */
  since?: { baseline: Baseline; deadline: number };
  /** Is told the outcome. It neither throws nor waits for anyone. */
  report?(outcome: Outcome): Promise<void>;
}

export interface Ended {
  kind: 'ended';
  outcome: Outcome;
}

/** The workflow's id is that of an earlier rollout, which Temporal has forgotten or terminated. */
export interface DuplicateId {
  kind: 'duplicate-id';
  earlier: RolloutResult;
}

export type RunbookResult = Ended | DuplicateId;

export type Admission = { kind: 'admitted'; change: Change; options: RolloutOptions; deadline: number } | RunbookResult;

export const ended = (outcome: Outcome): Ended => ({ kind: 'ended', outcome });
