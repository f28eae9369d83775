// Which version a rollback goes to. A `history` is one app's rollouts, newest first.
import { sameRepository, satisfies } from '../common/image.js';
import { KIND_TRAITS } from './kinds.js';
import type { RolloutResult } from './result.js';

type VersionState = 'good' | 'failed' | 'rolled-back' | 'unverified';

/** Tag and digest must both agree, since pinning a tag to a digest is a change too. */
const isSameVersion = (one: string, other: string, registryProxy?: string): boolean =>
  satisfies(one, other, registryProxy) && satisfies(other, one, registryProxy);

const includesVersion = (images: string[] | undefined, version: string): boolean =>
  images?.some((image) => isSameVersion(image, version)) ?? false;

const committedToAppBranch = ({ kind, commit }: RolloutResult): boolean =>
  commit !== undefined && KIND_TRAITS[kind].writes === 'app-branch';

/** The images whose version a rollout's commit changed; all of them if it made no commit. */
function imagesChangedBy({ images, previousImages, commit }: RolloutResult): string[] {
  return commit ? images.filter((image) => !includesVersion(previousImages, image)) : images;
}

/** What a rollout showed of the versions that it changed to, if anything. */
function stateOfOwnVersions(rollout: RolloutResult): VersionState | undefined {
  const { kind, status, reason, rollback } = rollout;
  if (rollback?.commit) return 'rolled-back';
  if (status === 'deployed') return 'good';
  if (status === 'failed') {
    const mayNeverHaveArrived = KIND_TRAITS[kind].writes !== 'app-branch' && reason?.code === 'timeout';
    return mayNeverHaveArrived ? undefined : 'failed';
  }
  const lacksVerdict = status === 'superseded' || status === 'running';
  return lacksVerdict && committedToAppBranch(rollout) ? 'unverified' : undefined;
}

/** Whether `rollout` is a `slipway rollback` that left `version`. */
function rolledBackFrom({ kind, commit, previousImages, images }: RolloutResult, version: string): boolean {
  if (!KIND_TRAITS[kind].isRollback || !commit) return false;
  return includesVersion(previousImages, version) && !includesVersion(images, version);
}

function stateShownBy(rollout: RolloutResult, version: string): VersionState | undefined {
  const { rollback } = rollout;
  if (includesVersion(rollback?.images, version)) {
    if (rollback?.status === 'deployed') return 'good';
    if (rollback?.status === 'failed') return 'failed';
  }
  if (includesVersion(imagesChangedBy(rollout), version)) return stateOfOwnVersions(rollout);
  return rolledBackFrom(rollout, version) ? 'rolled-back' : undefined;
}

/** The latest verdict counts. A version that no rollout shows anything of, such as that from before the first, is good. */
function stateOf(version: string, history: RolloutResult[]): VersionState {
  const states = history.flatMap((rollout) => stateShownBy(rollout, version) ?? []);
  return states.find((state) => state !== 'unverified') ?? states[0] ?? 'good';
}

/** The latest good version of the repository of `current`, other than `current` itself. */
function lastGoodVersion(current: string, history: RolloutResult[], registryProxy?: string): string | undefined {
  const pastVersions = history.flatMap(({ status, commit, images, previousImages }) => [
    ...(status === 'deployed' ? images : []),
    ...(commit ? previousImages : []),
  ]);
  return pastVersions
    .filter((version) => sameRepository(version, current, registryProxy))
    .filter((version) => !isSameVersion(version, current, registryProxy))
    .find((version) => stateOf(version, history) === 'good');
}

/** The images that roll `rollout` back; empty unless each image that it changed has a good version to go back to. */
export function rollbackImages(rollout: RolloutResult, history: RolloutResult[], registryProxy?: string): string[] {
  const withRollout = [rollout, ...history.filter(({ id }) => id !== rollout.id)];
  const versions = imagesChangedBy(rollout).map((image) => lastGoodVersion(image, withRollout, registryProxy));
  return versions.every((version) => version !== undefined) ? versions : [];
}

/** The images of the latest change that has not been rolled back. */
function latestChange(history: RolloutResult[]): string[] {
  const changes = history
    .filter(({ kind }) => !KIND_TRAITS[kind].isRollback)
    .filter((rollout) => rollout.status === 'deployed' || committedToAppBranch(rollout));
  const wasCommitted = (image: string): boolean =>
    changes.some((rollout) => rollout.commit && includesVersion(imagesChangedBy(rollout), image));
  // A rollout that found its images in git says less about what changed together than the one that committed them.
  const latest = changes
    .filter((rollout) => rollout.commit || !rollout.images.some(wasCommitted))
    .map(imagesChangedBy)
    .find((images) => images.some((image) => stateOf(image, history) !== 'rolled-back'));
  return latest ?? [];
}

/** The images for `slipway rollback`. `current` is what git sets now, which a person may have edited. */
export function previousGoodImages(current: string[], history: RolloutResult[], registryProxy?: string): string[] {
  function versionInGit(image: string): string {
    if (includesVersion(current, image)) return image;
    return current.find((other) => sameRepository(other, image, registryProxy)) ?? image;
  }
  return latestChange(history).flatMap((image) => lastGoodVersion(versionInGit(image), history, registryProxy) ?? []);
}
