// What a merge has put on the base branch, and the baseline to judge it by.
import { orElse, retry } from '../../async.js';
import { sourcesOf } from '../../domain/common/application.js';
import type { AppView } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import { Outage } from '../../domain/common/errors.js';
import { isCommitId, repositoryKey } from '../../domain/common/files.js';
import type { Baseline } from '../../domain/judge/baseline.js';
import { baselineAtMerge, type KeptBaseline, revisionListsOf } from '../../domain/rollout/merge-baseline.js';
import { mergeWarnings, type SeenPullRequest } from '../../domain/rollout/pull-request.js';
import { openFiles } from '../../git/open-files.js';
import { ImagePlanner } from '../../writeback/image-planner.js';
import { isRollbackWrite } from '../../writeback/image-update.js';
import { readGuards } from './guards.js';
import type { ProposedWrite, PullRequestDependencies } from './types.js';

export interface MergedWrite {
  proposed: ProposedWrite;
  merged: SeenPullRequest;
  commit: string;
  kept: KeptBaseline;
}

export interface MergeReading {
  /** False only where git has shown it. The judge needs evidence of the images in any case. */
  mayHoldImages: boolean;
  previousImages: string[];
  warnings: string[];
  baseline: Baseline;
}

type MergedEdit = Pick<MergeReading, 'mayHoldImages' | 'previousImages'>;

/** Each part has a safe default, so an outage does not keep the merge out of the rollout's result for long. */
const READ_TIMEOUT = 15 * SECOND;

export async function readMerge(dependencies: PullRequestDependencies, merge: MergedWrite): Promise<MergeReading> {
  const { proposed, merged, kept } = merge;
  const { write, previousImages } = proposed;
  const patiently = <T>(read: () => Promise<T>, fallback: T): Promise<T> => {
    const shouldRetry = ({ error }: { error: Error }): boolean => error instanceof Outage;
    return orElse(retry(read, { maxRetryTime: READ_TIMEOUT, shouldRetry, unref: true }), READ_TIMEOUT, fallback);
  };
  const [edit, baseline, guards] = await Promise.all([
    patiently(() => readEdit(dependencies, merge), { mayHoldImages: true, previousImages }),
    patiently(() => readBaseline(dependencies, merge), kept.baseline),
    patiently(() => readGuards(dependencies, write), undefined),
  ]);
  return { ...edit, baseline, warnings: mergeWarnings(proposed, merged, guards ?? {}) };
}

/** The base may have moved during the review, so what the merge replaced is read from its first parent. */
async function readEdit(dependencies: PullRequestDependencies, merge: MergedWrite): Promise<MergedEdit> {
  const { repositories } = dependencies;
  const { repoURL, base, write, previousImages } = merge.proposed;
  const { rollout, images } = write;
  if (merge.merged.base !== base) return { mayHoldImages: false, previousImages };

  const planner = await ImagePlanner.of(dependencies, rollout.app, rollout.release?.apps);
  const [target, open] = [await planner.target(images), openFiles(repositories)];
  const options = { isRollback: isRollbackWrite(write) };
  const after = await repositories.snapshot(repoURL, merge.commit, base);
  const stillNeeded = await planner.plan(images, { target, files: after, open }, options);
  if (stillNeeded.changes.length > 0) return { mayHoldImages: false, previousImages };

  const files = after.parent && (await repositories.snapshot(repoURL, after.parent));
  const made = files && (await planner.plan(images, { target, files, open }, options));
  // After a rebase of several commits, the parent has the images too.
  return {
    mayHoldImages: true,
    previousImages: made && made.changes.length > 0 ? made.previousImages : previousImages,
  };
}

async function readBaseline(dependencies: PullRequestDependencies, merge: MergedWrite): Promise<Baseline> {
  const { argo, registryProxy } = dependencies;
  const { proposed, merged, kept } = merge;
  const { rollout, images } = proposed.write;
  const now = Date.now();
  const view = await argo.for(rollout.app).view(rollout.app);
  if (!view) return kept.baseline;
  const mergedAt = merged.mergedAt ? Date.parse(merged.mergedAt) : kept.baseline.at;
  const isUnseenByArgo = await isUnseenIn(dependencies, view, merge).catch(() => false);
  return baselineAtMerge(kept, view, { images, mergedAt, isUnseenByArgo, registryProxy }, now);
}

/** It stays unknown where the commit reaches the app through a parent, or through the hydrator. */
async function isUnseenIn(
  { repositories }: PullRequestDependencies,
  view: AppView,
  { proposed: { repoURL, base }, commit }: MergedWrite,
): Promise<boolean> {
  const { spec, metadata } = view.app;
  if (spec.sourceHydrator || metadata.annotations?.['slipway/write-to']) return false;
  const isInRepository = sourcesOf(spec).map((source) => repositoryKey(source.repoURL) === repositoryKey(repoURL));
  const revisions = revisionListsOf(view).flatMap((list) => list.filter((_, index) => isInRepository[index]));
  if (revisions.length === 0 || !revisions.every(isCommitId)) return false;
  const target = { repoURL, branch: base };
  const contains = await Promise.all(revisions.map((revision) => repositories.contains(target, revision, commit)));
  return !contains.includes(true);
}
