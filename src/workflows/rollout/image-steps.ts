// The steps that every way of writing images shares.
import { SECOND } from '../../domain/common/duration.js';
import type { Baseline } from '../../domain/judge/baseline.js';
import { claimOf } from '../../domain/rollout/claims.js';
import { imagesNotYetRunning } from '../../domain/rollout/new-images.js';
import type { Written } from '../../domain/rollout/write-result.js';
import type { ImageWrite } from '../../writeback/image-update.js';
import { activitiesUntil } from './activities.js';
import type { Ended } from './change.js';
import type { Run } from './run.js';
import { writeToGit } from './write-to-git.js';

/** For how long a rollout that has committed waits for older ones to stop, before it verifies anyway. */
export const SUPERSEDE_TIMEOUT = 10 * SECOND;

/** `newImages` decides what a rollout without a commit counts for when a later rollback chooses its version. */
export function reportNewImages({ status }: Run, { workloads = {} }: Baseline): void {
  const running = Object.values(workloads).flatMap((workload) => workload.images);
  status.update({ newImages: imagesNotYetRunning(status.result.images, running) });
}

export function supersede({ status }: Run, older: string[], deadline: number): Promise<void> {
  const summary = `Supersede ${older.length} older`;
  return activitiesUntil(deadline, { summary }).supersede(older, claimOf(status.result));
}

export function imageWrite<Fields extends Omit<ImageWrite, 'rollout'>>(
  { status }: Run,
  fields: Fields,
): Fields & ImageWrite {
  const { kind, author, subject, breakGlass, source, release } = status.result;
  return { ...fields, rollout: { ...claimOf(status.result), kind, author, subject, breakGlass, source, release } };
}

export function commitImages(run: Run, write: ImageWrite): Promise<Written | Ended> {
  const [first, ...more] = write.images;
  return writeToGit(run, {
    summary: more.length > 0 ? `Commit ${first} and ${more.length} more` : `Commit ${first}`,
    deadline: write.deadline,
    push: (activities) => activities.updateGit(write),
    findCommit: (activities) => activities.findCommit(write),
  });
}
