// Whether a finished rollout's version still stands.
import { conflict, sameRepository, satisfies, splitImage } from '../common/image.js';
import { isKnownKind, KIND_TRAITS } from './kinds.js';
import { outcomeFor, type RolloutResult, type UndoneBy } from './result.js';

/** Whether a rollout has ended with its images in place, so that something later could take them away. */
export function canBeUndone({ kind, status, commit, rollback }: RolloutResult): boolean {
  if (!isKnownKind(kind)) return false;
  const { content, writes } = KIND_TRAITS[kind];
  if (content !== 'images' || status === 'running' || rollback?.commit) return false;
  return status === 'deployed' || (writes === 'app-branch' && commit !== undefined);
}

/** Whether `inGit` has another version of an image that the rollout changed. Of one that changed none, all count. */
export function hasLeftVersion({ images, previousImages }: RolloutResult, inGit: string[], proxy?: string): boolean {
  const changed = images.filter((image) => conflict(previousImages, [image], proxy));
  const isReplaced = (image: string): boolean =>
    conflict(inGit, [image], proxy) && !inGit.some((one) => satisfies(one, image, proxy));
  return (changed.length > 0 ? changed : images).some(isReplaced);
}

/** What a rollout put on the app's branch, in order. */
function changesBy({ id, kind, status, commit, images, rollback, startedAt: at }: RolloutResult): UndoneBy[] {
  const { writes, isRollback } = KIND_TRAITS[kind];
  const hasLanded = status === 'deployed' || (writes === 'app-branch' && commit !== undefined);
  const changes: UndoneBy[] = [];
  if (hasLanded) changes.push({ how: isRollback ? 'rolled-back' : 'replaced', id, at, images });
  if (rollback?.commit) changes.push({ how: 'rolled-back', id, at, images: rollback.images ?? [] });
  return changes;
}

/** `later` are the app's rollouts since, oldest first. A version that has come back stands again. */
export function undoneByRollout(
  { images }: RolloutResult,
  later: RolloutResult[],
  registryProxy?: string,
): UndoneBy | undefined {
  const changes = later.flatMap(changesBy);
  for (const image of images) {
    const lastRestored = changes.findLastIndex((change) =>
      change.images.some((one) => satisfies(one, image, registryProxy)),
    );
    const undoing = changes.slice(lastRestored + 1).find((change) => conflict(change.images, [image], registryProxy));
    if (undoing) return undoing;
  }
  return undefined;
}

/** `running` are the images of the app's workloads. It notices a change that slipway did not make, such as a revert. */
export function undoneInCluster(
  { images }: RolloutResult,
  running: string[],
  registryProxy?: string,
): UndoneBy | undefined {
  const replacements = images.flatMap((image) => {
    // Admission may turn a tag into a digest, which says nothing about the version.
    const part = splitImage(image).digest ? 'digest' : 'tag';
    const comparable = running.filter((one) => sameRepository(one, image, registryProxy) && splitImage(one)[part]);
    return comparable.some((one) => satisfies(one, image, registryProxy)) ? [] : comparable;
  });
  return replacements.length > 0 ? { how: 'replaced', images: [...new Set(replacements)] } : undefined;
}

export function describeUndoing({ how, id, images }: UndoneBy): string {
  const what = how === 'rolled-back' ? 'rolled back to' : 'replaced with';
  return `${what} ${images.join(', ')} ${id ? `by the rollout ${id}` : 'outside slipway'}`;
}

/** What a start that attaches to `existing` is told, so that a CI job that runs again is not green for a version that is gone. */
export function resultForAttach(existing: RolloutResult): RolloutResult {
  const { id, status, undoneBy } = existing;
  if (status !== 'deployed' || !undoneBy) return existing;
  const message = `Rollout ${id} was deployed, but has since been ${describeUndoing(undoneBy)}. To deploy its version again, use a new id.`;
  return { ...existing, ...outcomeFor('superseded', message) };
}
