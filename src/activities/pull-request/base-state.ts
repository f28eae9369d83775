// What has become of a pull request's base branch since its edit was made.
import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../../domain/common/errors.js';
import type { FileChange } from '../../domain/common/files.js';
import { satisfies } from '../../domain/common/image.js';
import { yieldsTo } from '../../domain/rollout/claims.js';
import type { BaseState } from '../../domain/rollout/pull-request.js';
import { openFiles } from '../../git/open-files.js';
import type { Snapshot } from '../../git/types.js';
import { imageUpdate, isRollbackWrite } from '../../writeback/image-update.js';
import { AlreadyReplacedError } from '../../writeback/write-result.js';
import type { ProposedWrite, PullRequestDependencies } from './types.js';

/** The lines that an edit writes, by file. They stay the same when the rest of a file changes. */
function linesWrittenBy(changes: FileChange[]): [string, string[]][] {
  return changes.map(({ path, before, after }) => {
    const oldLines = new Set(before?.toString().split('\n'));
    const lines = after.toString().split('\n');
    return [path, lines.filter((line) => !oldLines.has(line))];
  });
}

/** Throws an `Outage` if git or Argo CD does not answer. */
export async function readBaseState(
  dependencies: PullRequestDependencies,
  proposed: ProposedWrite,
): Promise<BaseState> {
  const { repositories, registryProxy } = dependencies;
  const { repoURL, branch, base, head, write } = proposed;
  const { rollout, step } = write;
  try {
    const tip = await repositories.snapshot(repoURL, `refs/heads/${base}`);
    const { parent } = await repositories.snapshot(repoURL, head, branch);
    if (tip.commit === parent) return { kind: 'unmoved' };

    const commits = await repositories.trailersFor({ repoURL, branch: base }, tip.commit, rollout.app);
    const newer = commits
      .map((trailers) => ({ ...trailers, id: trailers.rollout }))
      .find((other) => yieldsTo(rollout, step, other, registryProxy));
    if (newer) return { kind: 'overtaken', by: { id: newer.id, images: newer.images } };
    return await compareEdits(dependencies, proposed, tip, parent);
  } catch (error) {
    if (error instanceof AlreadyReplacedError) return { kind: 'replaced' };
    if (error instanceof Refusal) return { kind: 'unwritable', message: error.message };
    throw error;
  }
}

/** Git merges cleanly even where the base has gained another place that sets the image, or has got the same edit. */
async function compareEdits(
  dependencies: PullRequestDependencies,
  { repoURL, write, previousImages }: ProposedWrite,
  tip: Snapshot,
  parent: string | undefined,
): Promise<BaseState> {
  const { repositories, argo, registryProxy } = dependencies;
  if (argo.for(write.rollout.app).whyUnavailable()) return { kind: 'unknown' };
  const { edit } = await imageUpdate(dependencies, write);
  const open = openFiles(repositories);
  const needed = await edit(tip, open);
  if (needed.changes.length === 0) return { kind: 'holds-images' };
  const isStillThere = (image: string): boolean =>
    needed.details.previousImages.some((present) => satisfies(present, image, registryProxy));
  // Somebody has put another version there, such as a fix, which nobody has asked to roll back.
  if (isRollbackWrite(write) && !previousImages.every(isStillThere)) return { kind: 'replaced' };
  if (!parent) return { kind: 'moved' };
  const made = await edit(await repositories.snapshot(repoURL, parent), open);
  const isSameEdit = isDeepStrictEqual(linesWrittenBy(made.changes), linesWrittenBy(needed.changes));
  return { kind: isSameEdit ? 'moved' : 'outdated' };
}
