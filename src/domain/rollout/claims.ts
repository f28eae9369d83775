// Which of two rollouts of one app may write, when both ask for the same repository of images.
//
// The newer one wins, but only once git holds its images: until then it may still be refused, aborted or cancelled.
// Each rollout saves its ledger row and then reads the others', so of any two at least one sees the other.
// - An older rollout asks `precedenceOf` just before each push, and waits while a newer one is in its git step.
// - A newer rollout, once git holds its images, stops those that `rolloutsToSupersede` named before its write.
// An open pull request may wait for days, so it holds up nothing. It only ends the older pull requests for a change,
// which ask `precedenceOf` while they wait. Older rollouts that have merged go on, and may roll back, until its merge.
import { conflict, sameRepository } from '../common/image.js';
import { KIND_TRAITS } from './kinds.js';
import { isOlder, type Outcome, outcomeFor, type RolloutResult } from './result.js';

/** A rollout's request for versions of images in one app. */
export type ImageClaim = Pick<RolloutResult, 'id' | 'app' | 'startedAt' | 'images'>;
type ClaimInApp = Omit<ImageClaim, 'app'>;

export type Writer = ImageClaim & { byPullRequest?: boolean };

/** Which of a rollout's two possible commits is meant. */
export type WriteStep = 'change' | 'rollback';

/** Whether a rollout may push now. */
export type Precedence =
  | { kind: 'may-push' }
  /** `newer` has not finished its git step, and may yet end without writing. */
  | { kind: 'wait'; newer: ImageClaim }
  | { kind: 'superseded'; newer: ImageClaim };

export const claimOf = ({ id, app, startedAt, images }: ImageClaim): ImageClaim => ({ id, app, startedAt, images });

export function supersededBy({ id, images }: Pick<ImageClaim, 'id' | 'images'>): Outcome {
  return outcomeFor('superseded', `Superseded by the newer rollout ${id}, which asks for ${images.join(', ')}.`);
}

/**
 * Whether this `step` of `mine` would overwrite what the newer rollout `other` asks for.
 * A change overwrites only another version. A rollback also undoes a retry of the same version.
 */
export function yieldsTo(mine: ClaimInApp, step: WriteStep, other: ClaimInApp, registryProxy?: string): boolean {
  if (!isOlder(mine, other)) return false;
  if (step === 'change') return conflict(mine.images, other.images, registryProxy);
  return mine.images.some((one) => other.images.some((theirs) => sameRepository(one, theirs, registryProxy)));
}

/** `held` once a rollout has committed its images or found them in git, `pending` while it is trying to, and `proposed` during a review. */
function claimState({ kind, status, phase, commit }: RolloutResult): 'none' | 'pending' | 'proposed' | 'held' {
  if (!KIND_TRAITS[kind].supersedes) return 'none';
  if (status !== 'running') return status === 'deployed' || commit !== undefined ? 'held' : 'none';
  if (phase === 'queued' || phase === 'admitting') return 'none';
  if (phase === 'awaiting-merge' && commit === undefined) return 'proposed';
  return phase === 'updating-git' ? 'pending' : 'held';
}

/** `others` are the ledger's rollouts of the same app. */
export function precedenceOf(
  mine: Writer,
  step: WriteStep,
  others: RolloutResult[],
  registryProxy?: string,
): Precedence {
  const newer = others.filter((other) => yieldsTo(mine, step, other, registryProxy));
  const winningStates = mine.byPullRequest && step === 'change' ? ['held', 'proposed'] : ['held'];
  const holder = newer.find((other) => winningStates.includes(claimState(other)));
  if (holder) return { kind: 'superseded', newer: claimOf(holder) };
  const pending = newer.find((other) => claimState(other) === 'pending');
  return pending ? { kind: 'wait', newer: claimOf(pending) } : { kind: 'may-push' };
}

/** Those of `others`, the ledger's rollouts of the same app, that are running and must yield to `mine`. */
export function rolloutsToSupersede(
  mine: ImageClaim,
  others: RolloutResult[],
  registryProxy?: string,
): RolloutResult[] {
  return others.filter((other) => {
    if (other.status !== 'running' || !KIND_TRAITS[other.kind].supersedes) return false;
    const step = other.phase === 'rolling-back' ? 'rollback' : 'change';
    return yieldsTo(other, step, mine, registryProxy);
  });
}
