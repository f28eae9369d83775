// Which version a rollback goes to. A `history` is one app's rollouts, newest first.
import { sameRepository, satisfies } from '../common/image.js';
import type { RolloutResult } from './result.js';

type Standing = 'good' | 'failed' | 'rolled-back' | 'unverified';

/** Exactly: pinning a tag to a digest is a change too. */
const has = (images: string[] | undefined, version: string): boolean =>
  images?.some((image) => satisfies(image, version) && satisfies(version, image)) ?? false;

/** The images whose version a rollout's commit changed; all of them if it made none. */
function changedBy({ images, previousImages, commit }: RolloutResult): string[] {
  return commit ? images.filter((image) => !has(previousImages, image)) : images;
}

/** What one rollout showed of a version, if anything. */
function shownBy(rollout: RolloutResult, version: string): Standing | undefined {
  const { kind, status, commit, rollback } = rollout;
  if (has(rollback?.images, version) && rollback?.status === 'deployed') return 'good';
  if (has(rollback?.images, version) && rollback?.status === 'failed') return 'failed';
  if (has(changedBy(rollout), version)) {
    if (rollback?.commit) return 'rolled-back';
    if (status === 'deployed') return 'good';
    // A watch that timed out may never have seen the version at all.
    if (status === 'failed')
      return kind !== 'deploy' && kind !== 'restore' && rollout.reason?.code === 'timeout' ? undefined : 'failed';
    return commit && kind !== 'branch' && (status === 'superseded' || status === 'running') ? 'unverified' : undefined;
  }
  const left = kind === 'restore' && commit && has(rollout.previousImages, version) && !has(rollout.images, version);
  return left ? 'rolled-back' : undefined;
}

/** The latest verdict on a version. One that slipway knows nothing against, such as that from before its first rollout, is good. */
function standingOf(version: string, history: RolloutResult[]): Standing {
  const shown = history.flatMap((rollout) => shownBy(rollout, version) ?? []);
  return shown.find((standing) => standing !== 'unverified') ?? shown[0] ?? 'good';
}

function lastGood(current: string, history: RolloutResult[], proxy?: string): string | undefined {
  const once = history.flatMap(({ status, commit, images, previousImages }) => [
    ...(status === 'deployed' ? images : []),
    ...(commit ? previousImages : []),
  ]);
  return once.find(
    (version) =>
      sameRepository(version, current, proxy) &&
      !(satisfies(current, version, proxy) && satisfies(version, current, proxy)) &&
      standingOf(version, history) === 'good',
  );
}

/** What undoes `rollout`; empty unless each image that it changed has a good version to go back to. */
export function undoing(rollout: RolloutResult, history: RolloutResult[], proxy?: string): string[] {
  const known = [rollout, ...history.filter(({ id }) => id !== rollout.id)];
  const versions = changedBy(rollout).map((image) => lastGood(image, known, proxy));
  return versions.every((version) => version !== undefined) ? versions : [];
}

/** For `slipway rollback`: what undoes the latest change that still stands. `current` is what git sets now. */
export function previousGood(current: string[], history: RolloutResult[], proxy?: string): string[] {
  const changes = history.filter(
    ({ kind, commit, status }) => (kind === 'deploy' && commit) || (kind !== 'restore' && status === 'deployed'),
  );
  // A rollout that found its images in place says less about what changed together than one that committed them.
  const committed = (image: string): boolean =>
    changes.some((rollout) => rollout.commit && has(changedBy(rollout), image));
  const latest = changes
    .filter((rollout) => rollout.commit || !rollout.images.some(committed))
    .map(changedBy)
    .find((images) => images.some((image) => standingOf(image, history) !== 'rolled-back'));
  const inGit = (image: string): string =>
    has(current, image) ? image : (current.find((other) => sameRepository(other, image, proxy)) ?? image);
  return (latest ?? []).flatMap((image) => lastGood(inGit(image), history, proxy) ?? []);
}
