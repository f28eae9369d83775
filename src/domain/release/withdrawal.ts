// Whether someone has blocked or rolled back a release's version since it started.
import { satisfies, splitImage } from '../common/image.js';
import { nameOfActor } from '../rollout/actor.js';
import { type Block, covers, describeBlock } from '../rollout/blocks.js';
import { KIND_TRAITS } from '../rollout/kinds.js';
import type { RolloutResult } from '../rollout/result.js';
import { versionsRolledBackBy } from '../rollout/rollback.js';
import { type ReleaseOutcome, releaseOutcomeFor, type ReleaseResult } from './result.js';

export interface Objections {
  blocks: Block[];
  /** Rollouts of any app that may be rollbacks, or have one. */
  rollbacks: RolloutResult[];
  registryProxy?: string;
}

export const withdrawn = (why: string): ReleaseOutcome =>
  releaseOutcomeFor('withdrawn', `The release is withdrawn. ${why}`);

/** `--break-glass` passes only the blocks that its author could have known of. */
function blockOf(release: ReleaseResult, { blocks, registryProxy }: Objections): Block | undefined {
  const { images, imagesWithDigests = images, breakGlass, startedAt } = release;
  return blocks
    .filter(({ since }) => !breakGlass || since > startedAt)
    .find((block) => imagesWithDigests.some((image) => covers(block, image, registryProxy)));
}

function isRolledBackBy(release: ReleaseResult, rollout: RolloutResult, registryProxy?: string): boolean {
  const stage = release.stages.find(({ apps }) => apps.includes(rollout.app));
  // A stage that goes back is no person's decision, and says nothing of another release.
  if (!stage || rollout.startedAt <= release.startedAt || rollout.release?.goesBack) return false;
  // A rollback supersedes the stage's rollout before the ledger knows its commit.
  const isRollbackUnderWay = KIND_TRAITS[rollout.kind].isRollback && rollout.status === 'running';
  if (isRollbackUnderWay && stage.status === 'running') return true;
  return versionsRolledBackBy(rollout).some((version) =>
    release.images.some((image) => satisfies(version, image, registryProxy)),
  );
}

export function withdrawalOf(release: ReleaseResult, objections: Objections): ReleaseOutcome | undefined {
  const block = blockOf(release, objections);
  if (block) return withdrawn(describeBlock(block));
  const rollback = objections.rollbacks.find((one) => isRolledBackBy(release, one, objections.registryProxy));
  if (!rollback) return undefined;
  const { id, app, cancelledBy = nameOfActor(rollback) } = rollback;
  return withdrawn(`${app} was rolled back from its version by ${cancelledBy}, in the rollout ${id}.`);
}

/** The images that were asked for by tag alone, each with the digest that its tag named at the start. */
export function tagsToWatch({ images, imagesWithDigests = [] }: ReleaseResult): { image: string; digest: string }[] {
  return images.flatMap((image, index) => {
    const { digest } = splitImage(imagesWithDigests[index] ?? image);
    return digest && !splitImage(image).digest ? { image, digest } : [];
  });
}

export function movedTag(image: string, before: string, now: string): ReleaseOutcome {
  return withdrawn(
    `${image} named ${before} when it started, and now names ${now}, which its earlier stages have not run: release it again.`,
  );
}
