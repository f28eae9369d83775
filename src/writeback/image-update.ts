// Turns a rollout's write of images into an update for the group commit.
import type { Files, OpenFiles } from '../domain/common/files.js';
import { satisfies } from '../domain/common/image.js';
import { type ImageClaim, type WriteStep, yieldsTo } from '../domain/rollout/claims.js';
import { commitMessage, type CommitSummary } from '../domain/rollout/commit-message.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { CommitTrailers, Update } from '../git/types.js';
import { type Head, ImagePlanner, type PlannerDependencies } from './image-planner.js';
import { AlreadyReplacedError, type DescribedEdit } from './write-result.js';

/** One write of images to git. */
export interface ImageWrite {
  rollout: ImageClaim & Pick<RolloutResult, 'kind' | 'author' | 'subject' | 'breakGlass' | 'source' | 'release'>;
  step: WriteStep;
  /** What to write: the rollout's own images, or those that its rollback goes back to. */
  images: string[];
  /** Push to this branch, and not to the one that the app follows. */
  branch?: string;
  /** Set if `branch` is that of the rollout's own pull request. `replaces` is the commit that it has pushed there before. */
  pullRequest?: { replaces?: string };
  /** Epoch milliseconds. */
  deadline: number;
}

export type ImageUpdate = Omit<Update<DescribedEdit>, 'stillWanted' | 'signal'>;

export const isRollbackWrite = ({ rollout, step }: ImageWrite): boolean =>
  step === 'rollback' || KIND_TRAITS[rollout.kind].isRollback;

export function commitSummaryOf(write: ImageWrite, previousImages: string[]): CommitSummary {
  const { rollout, images } = write;
  const isRollback = isRollbackWrite(write);
  // The source is that of the version which a rollback leaves.
  return { ...rollout, source: isRollback ? undefined : rollout.source, images, previousImages, isRollback };
}

export const commitMessageOf = (write: ImageWrite, previousImages: string[]): string =>
  commitMessage(commitSummaryOf(write, previousImages));

export function trailersOf({ rollout, step, images }: ImageWrite): CommitTrailers {
  return { rollout: rollout.id, startedAt: rollout.startedAt, app: rollout.app, step, images };
}

export async function imageUpdate(
  dependencies: PlannerDependencies,
  write: ImageWrite,
  { checksSignature = true } = {},
): Promise<ImageUpdate> {
  const { rollout, step, images, branch, pullRequest, deadline } = write;
  const { registryProxy } = dependencies;
  const planner = await ImagePlanner.of(dependencies, rollout.app, rollout.release?.apps);
  const target = await planner.target(images);
  if (branch && !pullRequest) await planner.checkNoAppFollows({ ...target, branch });

  const isRollback = isRollbackWrite(write);
  // A person's merge of a branch may be signed.
  const signatureRefusal = branch || !checksSignature ? undefined : await planner.signatureRefusal(target);

  async function holdsRolloutImages(head: Head): Promise<boolean> {
    const current = await planner.current(head);
    return rollout.images.every((wanted) => current.some((image) => satisfies(image, wanted, registryProxy)));
  }

  async function edit(files: Files, open: OpenFiles, stepAside?: () => void): Promise<DescribedEdit> {
    const head = { target, files, open, stepAside };
    const { changes, previousImages, warnings, unwritten, rendered, whyNotRendered } = await planner.plan(
      images,
      head,
      { isRollback },
    );
    if (step === 'rollback' && changes.length > 0 && !(await holdsRolloutImages(head)))
      throw new AlreadyReplacedError();
    if (signatureRefusal && changes.length > 0) throw signatureRefusal;
    return {
      changes,
      message: commitMessageOf(write, previousImages),
      details: { previousImages, warnings, partial: unwritten.length > 0, rendered, whyNotRendered },
    };
  }

  function yieldsToCommit(other: CommitTrailers): boolean {
    if (!KIND_TRAITS[rollout.kind].supersedes || other.app !== rollout.app) return false;
    return yieldsTo(rollout, step, { ...other, id: other.rollout }, registryProxy);
  }

  return {
    target,
    edit,
    deadline,
    pushTo: branch,
    exclusive: pullRequest,
    author: rollout.author,
    trailers: trailersOf(write),
    yieldsTo: yieldsToCommit,
  };
}
