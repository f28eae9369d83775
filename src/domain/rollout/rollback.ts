// Which version a rollback goes to. A `history` is one app's rollouts, newest first.
import { sameRepository, satisfies } from '../common/image.js';
import { type Block, covers } from './blocks.js';
import { KIND_TRAITS } from './kinds.js';
import type { RolloutResult } from './result.js';

type VersionState = 'good' | 'failed' | 'rolled-back' | 'unverified';

/** Tag and digest must both agree, since pinning a tag to a digest is a change too. */
export const isSameVersion = (one: string, other: string, registryProxy?: string): boolean =>
  satisfies(one, other, registryProxy) && satisfies(other, one, registryProxy);

const includesVersion = (images: string[] | undefined, version: string): boolean =>
  images?.some((image) => isSameVersion(image, version)) ?? false;

const committedToAppBranch = ({ kind, commit }: RolloutResult): boolean =>
  commit !== undefined && KIND_TRAITS[kind].writes === 'app-branch';

/** A rollout that neither wrote nor verified anything shows nothing of its images. */
export const showsItsImages = ({ kind, unverified, commit }: RolloutResult): boolean =>
  KIND_TRAITS[kind].content === 'images' && (!unverified || commit !== undefined);

/** Whether a watch may have seen a version arrive. Release 0.1.0 stored no `newImages`. */
export function isCountingWatch(watch: RolloutResult): boolean {
  const { newImages, subject, project } = watch;
  const mayBeAnonymous = subject === undefined && project !== undefined;
  return showsItsImages(watch) && (newImages ? newImages.length > 0 : !mayBeAnonymous);
}

/** For a watch that could not tell what ran before it: those of its images that the `earlier` rollouts did not leave. */
function imagesNewToLedger({ images }: RolloutResult, earlier: RolloutResult[]): string[] {
  const leftInPlace = earlier.flatMap((rollout) => [
    ...(rollout.rollback?.commit ? (rollout.rollback.images ?? []) : []),
    ...(rollout.status === 'deployed' || committedToAppBranch(rollout) ? rollout.images : []),
  ]);
  return images.filter((image) => {
    const last = leftInPlace.find((other) => sameRepository(other, image));
    return last === undefined || !isSameVersion(last, image);
  });
}

/** The rollouts that a rollback's choice may rest on. A watch speaks only for the versions that it saw arrive. */
function evidenceIn(history: RolloutResult[]): RolloutResult[] {
  const isWatch = ({ kind }: RolloutResult): boolean => KIND_TRAITS[kind].writes === 'nothing';
  const counting = history.filter((rollout) => (isWatch(rollout) ? isCountingWatch(rollout) : showsItsImages(rollout)));
  return counting.flatMap((rollout, index) => {
    if (!isWatch(rollout)) return rollout;
    const images = rollout.newImages ?? imagesNewToLedger(rollout, counting.slice(index + 1));
    return images.length > 0 ? { ...rollout, images } : [];
  });
}

/** A rollout that found its images in git answers only for those that it saw arrive, or that its rollback took out. */
function imagesBroughtBy(rollout: RolloutResult): string[] {
  if (rollout.rollback?.commit) return imagesChangedBy(rollout);
  return (!rollout.commit && rollout.newImages) || imagesChangedBy(rollout);
}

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
  return committedToAppBranch(rollout) ? 'unverified' : undefined;
}

/** Whether `rollout` is a `slipway rollback` that left `version`. */
function rolledBackFrom(rollout: RolloutResult, version: string): boolean {
  const { kind, status, commit, previousImages, images, release } = rollout;
  // Of a stage's apps that share a file, one commits the rollback for all.
  if (release?.goesBack && !commit) return status === 'deployed' && includesVersion(release.goesBack.from, version);
  if (!KIND_TRAITS[kind].isRollback || !commit) return false;
  return includesVersion(previousImages, version) && !includesVersion(images, version);
}

/** The versions that a rollout has taken out of git, or is taking out, as a `slipway rollback` or by its own rollback. */
export function versionsRolledBackBy(rollout: RolloutResult): string[] {
  if (rollout.rollback?.commit || rollout.phase === 'rolling-back') return imagesChangedBy(rollout);
  return rollout.previousImages.filter((version) => rolledBackFrom(rollout, version));
}

function stateShownBy(rollout: RolloutResult, version: string): VersionState | undefined {
  const { rollback } = rollout;
  if (includesVersion(rollback?.images, version)) {
    if (rollback?.status === 'deployed') return 'good';
    if (rollback?.status === 'failed') return 'failed';
  }
  const shown = rollout.status === 'deployed' ? imagesChangedBy(rollout) : imagesBroughtBy(rollout);
  if (includesVersion(shown, version)) return stateOfOwnVersions(rollout);
  return rolledBackFrom(rollout, version) ? 'rolled-back' : undefined;
}

/** The latest verdict counts. A version that no rollout shows anything of, such as that from before the first, is good. */
function stateOf(version: string, history: RolloutResult[]): VersionState {
  const states = history.flatMap((rollout) => stateShownBy(rollout, version) ?? []);
  return states.find((state) => state !== 'unverified') ?? states[0] ?? 'good';
}

/** The latest good version of the repository of `current`, other than `current` itself. */
function lastGoodVersion(
  current: string,
  history: RolloutResult[],
  registryProxy: string | undefined,
  blocks: Block[],
): string | undefined {
  const pastVersions = history.flatMap(({ status, commit, images, previousImages }) => [
    ...(status === 'deployed' ? images : []),
    ...(commit ? previousImages : []),
  ]);
  return pastVersions
    .filter((version) => sameRepository(version, current, registryProxy))
    .filter((version) => !isSameVersion(version, current, registryProxy))
    .filter((version) => !blocks.some((block) => covers(block, version, registryProxy)))
    .find((version) => stateOf(version, history) === 'good');
}

/** The images that roll `rollout` back; empty unless each image that it changed has a good version to go back to. */
export function rollbackImages(
  rollout: RolloutResult,
  history: RolloutResult[],
  registryProxy?: string,
  blocks: Block[] = [],
): string[] {
  const withRollout = [rollout, ...evidenceIn(history).filter(({ id }) => id !== rollout.id)];
  const versions = imagesChangedBy(rollout).map((image) => lastGoodVersion(image, withRollout, registryProxy, blocks));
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
    .map(imagesBroughtBy)
    .find((images) => images.some((image) => stateOf(image, history) !== 'rolled-back'));
  return latest ?? [];
}

/** The images for `slipway rollback`. `current` is what git sets now, which a person may have edited. */
export function previousGoodImages(
  current: string[],
  history: RolloutResult[],
  registryProxy?: string,
  blocks: Block[] = [],
): string[] {
  function versionInGit(image: string): string {
    if (includesVersion(current, image)) return image;
    return current.find((other) => sameRepository(other, image, registryProxy)) ?? image;
  }
  const evidence = evidenceIn(history);
  const versionsAvoiding = (avoided: Block[]): string[] =>
    latestChange(evidence).flatMap(
      (image) => lastGoodVersion(versionInGit(image), evidence, registryProxy, avoided) ?? [],
    );
  const versions = versionsAvoiding(blocks);
  // A block must not leave one image of a change in place while the others go back.
  return versions.length === versionsAvoiding([]).length ? versions : [];
}

/** The ids of the rollouts whose versions `restore` took out of git. `history` is from before it. */
export function rolloutsUndoneBy(restore: RolloutResult, history: RolloutResult[]): string[] {
  const commits = history.filter((rollout) => rollout.commit && rollout.id !== restore.id);
  const left = restore.previousImages.filter((version) => rolledBackFrom(restore, version));
  const ids = left.flatMap(
    (version) => commits.find((rollout) => includesVersion(imagesChangedBy(rollout), version))?.id ?? [],
  );
  return [...new Set(ids)];
}
