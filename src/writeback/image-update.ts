// Turns an order to write images into an update for the group commit.
import type { Files, OpenFiles } from '../domain/common/files.js';
import { satisfies } from '../domain/common/image.js';
import { type ImageClaim, yieldsTo } from '../domain/rollout/claims.js';
import { commitMessage } from '../domain/rollout/commit-message.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { CommitTrailers, Edit, Update } from '../git/types.js';
import { ImagePlanner, type PlannerDependencies } from './image-planner.js';

/** One write of images to git. */
export interface ImageWrite {
  rollout: ImageClaim & Pick<RolloutResult, 'kind' | 'author' | 'subject' | 'breakGlass'>;
  step: CommitTrailers['step'];
  /** For a rollback, not the rollout's own. */
  images: string[];
  branch?: string;
  deadline: number;
}

export interface ImageEdit extends Edit {
  previousImages: string[];
  warnings: string[];
  /** Whether some images are left for something else to write, as argo-watcher's annotations may say. */
  partial: boolean;
}

export type ImageUpdate = Omit<Update<ImageEdit>, 'stillWanted' | 'signal'>;

/** A rollback found something else in git than what it was to undo. */
export class MovedOn extends Error {}

export async function imageUpdate(dependencies: PlannerDependencies, order: ImageWrite): Promise<ImageUpdate> {
  const { rollout, step, images, branch, deadline } = order;
  const { registryProxy } = dependencies;
  const planner = await ImagePlanner.of(dependencies, rollout.app);
  const target = await planner.target(images);
  if (branch) await planner.checkUnfollowed({ ...target, branch });

  async function edit(files: Files, open: OpenFiles): Promise<ImageEdit> {
    const head = { target, files, open };
    const { changes, previousImages, warnings, unwritten } = await planner.plan(images, head);
    if (step === 'rollback' && changes.length > 0) {
      const current = await planner.current(head);
      if (!rollout.images.every((mine) => current.some((image) => satisfies(image, mine, registryProxy))))
        throw new MovedOn();
    }
    const isRollback = step === 'rollback' || rollout.kind === 'restore';
    const message = commitMessage({ ...rollout, images, previousImages, isRollback });
    return { changes, message, previousImages, warnings, partial: unwritten.length > 0 };
  }

  return {
    target,
    edit,
    deadline,
    pushTo: branch,
    author: rollout.author,
    stamp: { rollout: rollout.id, startedAt: rollout.startedAt, app: rollout.app, step, images },
    yieldsTo: (other) =>
      !branch && other.app === rollout.app && yieldsTo(rollout, step, { ...other, id: other.rollout }, registryProxy),
  };
}
