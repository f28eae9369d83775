import { findApp } from '../argo/find-app.js';
import type { ArgoCd } from '../argo/types.js';
import { appId } from '../domain/common/app-id.js';
import { type Application, sourcesOf } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { type Files, type OpenFiles, repositoryKey, type Target, withoutCredentials } from '../domain/common/files.js';
import { openFiles } from '../git/open-files.js';
import type { Repositories } from '../git/types.js';
import { type ImagePlan, imagesSetBy, planImages, writeTargets } from '../manifests/index.js';

export interface PlannerDependencies {
  argo: ArgoCd;
  repositories: Repositories;
  argoNamespace: string;
  registryProxy?: string;
}

/** The files of a target at the head that a commit is about to be made on. */
export interface Head {
  target: Target;
  files: Files;
  /** For every other source; shared by the updates of one push. */
  open: OpenFiles;
}

/** Joins an Application, its neighbours and git for the pure code in `manifests`. Without a `Head`, it fetches. */
export class ImagePlanner {
  private constructor(
    private readonly dependencies: PlannerDependencies,
    private readonly app: Application,
    private readonly others: Application[],
  ) {}

  static async of(dependencies: PlannerDependencies, id: string): Promise<ImagePlanner> {
    const [app, all] = await Promise.all([findApp(dependencies.argo, id), dependencies.argo.applications()]);
    return new ImagePlanner(
      dependencies,
      app,
      all.filter((other) => appId(other) !== id),
    );
  }

  async target(images: string[]): Promise<Target> {
    const targets = this.usableTargets(images);
    return targets.length === 1 && targets[0] ? targets[0] : (await this.plan(images)).target;
  }

  /** A push to a branch that some app follows would deploy that app, past its locks and the caller's rights. */
  async checkUnfollowed({ repoURL, branch }: Target): Promise<void> {
    const isDefault = (await this.dependencies.repositories.defaultBranch(repoURL)) === branch;
    const names = [branch, ...(isDefault ? ['HEAD'] : [])];
    const follower = [this.app, ...this.others].find(({ spec }) =>
      sourcesOf(spec).some((source) =>
        names.some((name) => isAt({ repoURL, branch: name }, source.repoURL, source.targetRevision ?? '')),
      ),
    );
    if (follower)
      throw new Refusal(
        'invalid-request',
        `${appId(follower)} follows the branch ${branch}: give --branch a name of its own.`,
      );
  }

  async plan(images: string[], head?: Head): Promise<ImagePlan> {
    this.usableTargets(images);
    const defaultBranch = (url: string): Promise<string | undefined> =>
      this.dependencies.repositories.defaultBranch(url);
    const plan = await planImages({ ...this.context(head), others: this.others, defaultBranch }, images);
    if (head && !isAt(head.target, plan.target.repoURL, plan.target.branch)) {
      throw new Refusal(
        'cannot-write',
        `The place of these images moved to ${withoutCredentials(plan.target.repoURL)} during the rollout: deploy again.`,
      );
    }
    return plan;
  }

  current(head?: Head): Promise<string[]> {
    return imagesSetBy(this.context(head));
  }

  private usableTargets(images: string[]): Target[] {
    return checkUsable(writeTargets(this.app, images, this.dependencies.registryProxy), this.dependencies.repositories);
  }

  private context(head?: Head): Parameters<typeof imagesSetBy>[0] {
    const { repositories, argoNamespace, registryProxy } = this.dependencies;
    const open = head ? openAt(head) : openFiles(repositories);
    return { app: this.app, open, argoNamespace, registryProxy };
  }
}

/** Throws a `Refusal` if slipway may use none of them. */
export function checkUsable(targets: Target[], repositories: Repositories): Target[] {
  if (targets.some(({ repoURL }) => repositories.allows(repoURL))) return targets;
  const urls = targets.map(({ repoURL }) => withoutCredentials(repoURL)).join(' or ');
  throw new Refusal(
    'cannot-write',
    `slipway may not use ${urls}: add it, or a prefix of it, to the worker's SLIPWAY_GIT_URL.`,
  );
}

export function openAt({ target, files, open }: Head): OpenFiles {
  return async (repoURL, revision) => (isAt(target, repoURL, revision) ? files : open(repoURL, revision));
}

function isAt(target: Target, repoURL: string, revision: string): boolean {
  const branch = (name: string): string => name.replace(/^refs\/heads\//, '') || 'HEAD';
  return repositoryKey(target.repoURL) === repositoryKey(repoURL) && branch(target.branch) === branch(revision);
}
