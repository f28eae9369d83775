// What one commit means for an Application.
import { isDeepStrictEqual } from 'node:util';
import { argoNamespaceOf } from '../domain/common/app-id.js';
import type { Application, Source } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { branchName, repositoryKey, type Target } from '../domain/common/files.js';
import { openFiles } from '../git/open-files.js';
import type { Snapshot } from '../git/types.js';
import { type ChangedResources, changedResources, type PreparedSource, prepareSources } from '../manifests/index.js';
import { hasHelm4, type PlannerDependencies } from './image-planner.js';
import { render } from './renderer.js';

/** The documents of all the sources. Undefined unless each one renders. */
async function renderAll(sources: PreparedSource[]): Promise<string[] | undefined> {
  const renderings = await Promise.all(sources.map(render));
  return renderings.every((one) => one.kind === 'rendered')
    ? renderings.flatMap(({ documents }) => documents)
    : undefined;
}

async function compare(before: PreparedSource[], after: PreparedSource[]): Promise<ChangedResources | undefined> {
  // The commit is rendered first and last, so that a value from the clock differs between those two if it differs at all.
  const first = await renderAll(after);
  const old = first && (isDeepStrictEqual(before, after) ? first : await renderAll(before));
  if (!first || !old) return undefined;
  if (isDeepStrictEqual(old, first)) return { resources: [], changesHooks: false };
  const [oldAgain, last] = await Promise.all([renderAll(before), renderAll(after)]);
  return oldAgain && last && changedResources([old, oldAgain], [first, last]);
}

/**
 * The resources that render differently at `commit` of `target` than at its first parent.
 * Undefined where either cannot be rendered here, or there is no parent. Only an `Outage` of git throws.
 */
export async function resourcesChangedBy(
  { argo, repositories, argoNamespaces }: PlannerDependencies,
  app: Application,
  target: Target,
  commit: string,
): Promise<ChangedResources | undefined> {
  const openOther = openFiles(repositories);
  let defaultBranch: Promise<string | undefined> | undefined;
  const isInRepository = (repoURL: string): boolean => repositoryKey(repoURL) === repositoryKey(target.repoURL);

  async function isTarget(repoURL: string, revision: string): Promise<boolean> {
    const names = [branchName(revision), branchName(target.branch)];
    if (!isInRepository(repoURL)) return false;
    if (names[0] === names[1]) return true;
    return (
      names.includes('HEAD') && names.includes((await (defaultBranch ??= repositories.defaultBranch(repoURL))) ?? '')
    );
  }

  const sourcesAt = (snapshot: Snapshot): Promise<PreparedSource[]> =>
    prepareSources({
      app,
      argoNamespace: argoNamespaceOf(app, argoNamespaces),
      mergesValueDocuments: () => hasHelm4(argo, app),
      open: async (repoURL, revision) =>
        (await isTarget(repoURL, revision)) ? snapshot : openOther(repoURL, revision),
      commitOf: ({ repoURL }: Source) => (isInRepository(repoURL) ? snapshot.commit : undefined),
    });

  try {
    const snapshot = await repositories.snapshot(target.repoURL, commit);
    if (!snapshot.parent) return undefined;
    const parent = await repositories.snapshot(target.repoURL, snapshot.parent);
    return await compare(await sourcesAt(parent), await sourcesAt(snapshot));
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
