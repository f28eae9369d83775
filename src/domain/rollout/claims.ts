// Which of two rollouts of one app may write, when both want the same repository of images.
import { conflict, sameRepository } from '../common/image.js';
import { isOlder, type Outcome, outcomeFor, type RolloutResult } from './result.js';

/** A rollout's request for versions of images in one app. */
export type ImageClaim = Pick<RolloutResult, 'id' | 'app' | 'startedAt' | 'images'>;
type Claim = Pick<RolloutResult, 'id' | 'startedAt' | 'images'>;

export function supersededBy({ id, images }: Pick<Claim, 'id' | 'images'>): Outcome {
  return outcomeFor('superseded', `Superseded by the newer rollout ${id}, which asks for ${images.join(', ')}.`);
}

/**
 * Whether `mine` must not write because of `other`. A change yields only to a newer one of another version.
 * Its rollback also yields to a newer one of the same version, which would be undone with it.
 */
export function yieldsTo(mine: Claim, step: 'change' | 'rollback', other: Claim, proxy?: string): boolean {
  if (!isOlder(mine, other)) return false;
  if (step === 'change') return conflict(mine.images, other.images, proxy);
  return mine.images.some((one) => other.images.some((theirs) => sameRepository(one, theirs, proxy)));
}

/** Whether a rollout has written its images, found them in place, or is still going to write them. */
export function holdsClaim({ kind, status, phase, commit }: RolloutResult, against: 'change' | 'rollback'): boolean {
  if (kind !== 'deploy' && kind !== 'restore') return false;
  if (status !== 'running') return status === 'deployed' || commit !== undefined;
  // It may yet be refused, and if it is not, it supersedes those that it has seen. It has seen one that is rolling back.
  return phase !== 'admitting' && !(phase === 'updating-git' && against === 'rollback');
}
