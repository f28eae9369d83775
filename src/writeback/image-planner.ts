import { findApp } from '../argo/find-app.js';
import type { ArgoConnections } from '../argo/types.js';
import { within } from '../async.js';
import { appId, argoNamespaceOf, type ArgoNamespaces, qualify } from '../domain/common/app-id.js';
import { type Application, revisionsOf, sourcesOf } from '../domain/common/application.js';
import { SECOND } from '../domain/common/duration.js';
import { Refusal } from '../domain/common/errors.js';
import {
  branchName,
  type Files,
  isCommitId,
  type OpenFiles,
  REPOSITORY_SETTINGS,
  repositoryKey,
  type Target,
  withoutCredentials,
} from '../domain/common/files.js';
import { settingsOf } from '../domain/rollout/annotations.js';
import { openFiles } from '../git/open-files.js';
import type { Repositories } from '../git/types.js';
import {
  type AppContext,
  type CheckedPlan,
  editedSources,
  imagesRenderedOrSetBy,
  planCheckedImages,
  writeTargets,
} from '../manifests/index.js';
import { type OtherApplications, otherApplications } from './other-apps.js';
import { renderCached } from './renderer.js';
import { signatureRefusal } from './signed-commits.js';

const SLOW_VERSION_MS = SECOND / 4;

export interface PlannerDependencies {
  argo: ArgoConnections;
  repositories: Repositories;
  argoNamespaces: ArgoNamespaces;
  registryProxy?: string;
}

/** The files of a target at the head that a commit is about to be made on. */
export interface Head {
  target: Target;
  files: Files;
  /** Opens every other source. The updates of one push share it. */
  open: OpenFiles;
  /** Lets the other updates of the push go ahead. */
  stepAside?: () => void;
}

/** Gives the pure code in `manifests` an Application, the other Applications and git. Without a `Head`, a method fetches. */
export class ImagePlanner {
  private hasHelm4?: Promise<boolean>;

  private constructor(
    private readonly dependencies: PlannerDependencies,
    private readonly app: Application,
    private readonly others: OtherApplications,
    private readonly together: string[],
  ) {}

  /** `together` are apps that get the same images at the same time, and so may read a file that changes. */
  static async of(dependencies: PlannerDependencies, id: string, together: string[] = []): Promise<ImagePlanner> {
    const { argo, argoNamespaces } = dependencies;
    const [app, others] = await Promise.all([findApp(argo.for(id), id), otherApplications(argo, id)]);
    const togetherIds = together.map((other) => qualify(other, argoNamespaces));
    return new ImagePlanner(dependencies, app, others, togetherIds);
  }

  /** The branch that these images are written to. Reads git only if the spec leaves a choice. */
  async target(images: string[]): Promise<Target> {
    const targets = this.usableTargets(images);
    return targets.length === 1 && targets[0] ? targets[0] : (await this.plan(images)).target;
  }

  /** A push to a branch that some app follows would deploy that app, past its locks and the caller's rights. */
  async checkNoAppFollows({ repoURL, branch }: Target): Promise<void> {
    const isDefault = (await this.dependencies.repositories.defaultBranch(repoURL)) === branch;
    const names = [branch, ...(isDefault ? ['HEAD'] : [])];
    const follower = [this.app, ...this.others.apps].find((app) =>
      [...sourcesOf(app.spec), ...editedSources(app)].some((source) =>
        names.some((name) => isTarget({ repoURL, branch: name }, source.repoURL, source.targetRevision ?? '')),
      ),
    );
    if (follower)
      throw new Refusal(
        'invalid-request',
        `${appId(follower)} follows the branch ${branch}: give --branch a name of its own.`,
      );
  }

  /** Why an unsigned commit may not be pushed to the target, if it may not. */
  signatureRefusal(target: Target): Promise<Refusal | undefined> {
    return signatureRefusal(this.dependencies, [this.app, ...this.others.apps], target);
  }

  async plan(images: string[], head?: Head, { isRollback = false } = {}): Promise<CheckedPlan> {
    this.usableTargets(images);
    const plan = await this.planWith(this.opener(head), images, { isRollback, onSlow: head?.stepAside });
    if (head && !isTarget(head.target, plan.target.repoURL, plan.target.branch)) {
      throw new Refusal(
        'cannot-write',
        `The place of these images moved to ${withoutCredentials(plan.target.repoURL)} during the rollout: deploy again.`,
      );
    }
    return plan;
  }

  /** Like `plan`, and refuses a target that is a tag, as a push would. Fetching a target as a branch proves that it is one. */
  async dryRun(images: string[]): Promise<CheckedPlan> {
    const { repositories } = this.dependencies;
    const targets = this.usableTargets(images);
    const open = openFiles(repositories);
    const branches = new Map<Target, Promise<Files | undefined>>();
    const provenBranches: Target[] = [];

    const plan = await this.planWith(async (repoURL, revision) => {
      const target = targets.find((one) => isTarget(one, repoURL, revision));
      if (target && !branches.has(target)) branches.set(target, openAsBranch(repositories, open, target));
      const files = target && (await branches.get(target));
      if (!target || !files) return open(repoURL, revision);
      provenBranches.push(target);
      return files;
    }, images);

    const { repoURL, branch } = plan.target;
    if (!provenBranches.some((one) => isTarget(one, repoURL, branch))) await repositories.checkBranch(plan.target);
    return plan;
  }

  /**
   * Renders the edit at the commits that Argo CD has, and does not wait. Those mostly have the same files as the head,
   * so the group commit, which edits one update after the other, finds the renders done or under way.
   */
  renderAhead(images: string[]): void {
    const revisions = revisionsOf(this.app.status?.sync);
    const sources = sourcesOf(this.app.spec);
    const open = openFiles(this.dependencies.repositories, (repoURL, revision) =>
      revisions.find((commit, index) => {
        const source = sources[index];
        return (
          isCommitId(commit) &&
          source &&
          isTarget({ repoURL, branch: revision }, source.repoURL, source.targetRevision ?? '')
        );
      }),
    );
    const onSlow = (): never => {
      throw new Error('Slow work is not worth doing twice.');
    };
    // The plan at the head reports whatever is wrong.
    if (settingsOf(this.app).checkRender) this.planWith(open, images, { onSlow }).catch(() => undefined);
  }

  /** The images that git sets for the app. */
  current(head?: Head): Promise<string[]> {
    return imagesRenderedOrSetBy({ ...this.contextWith(this.opener(head), head?.stepAside), render: renderCached });
  }

  private async planWith(
    open: OpenFiles,
    images: string[],
    { isRollback = false, onSlow }: { isRollback?: boolean; onSlow?: () => void } = {},
  ): Promise<CheckedPlan> {
    const defaultBranch = (url: string): Promise<string | undefined> =>
      this.dependencies.repositories.defaultBranch(url);
    const context = {
      ...this.contextWith(open, onSlow),
      others: this.others.apps.filter((other) => !this.together.includes(appId(other))),
      argoNamespaces: this.dependencies.argoNamespaces,
      defaultBranch,
      render: renderCached,
      isRollback,
    };
    const plan = await planCheckedImages(context, images);
    return plan.changes.length > 0 ? { ...plan, warnings: [...plan.warnings, ...this.others.warnings] } : plan;
  }

  private contextWith(open: OpenFiles, onSlow?: () => void): AppContext {
    const { argoNamespaces, registryProxy } = this.dependencies;
    return {
      app: this.app,
      open,
      argoNamespace: argoNamespaceOf(this.app, argoNamespaces),
      registryProxy,
      mergesValueDocuments: () => this.mergesValueDocuments(onSlow),
      onSlow,
    };
  }

  /** Asked only for a value file of several documents. An Argo CD that hangs must not hold up the group commit. */
  private async mergesValueDocuments(onSlow?: () => void): Promise<boolean> {
    this.hasHelm4 ??= hasHelm4(this.dependencies.argo, this.app);
    await within(SLOW_VERSION_MS, this.hasHelm4).catch(() => onSlow?.());
    return this.hasHelm4;
  }

  private opener(head?: Head): OpenFiles {
    return head ? openAtHead(head) : openFiles(this.dependencies.repositories);
  }

  private usableTargets(images: string[]): Target[] {
    return checkUsable(writeTargets(this.app, images, this.dependencies.registryProxy), this.dependencies.repositories);
  }
}

/** Argo CD has Helm 4 from 3.5 on. One that does not tell its version is taken for a recent one. */
export async function hasHelm4(argo: ArgoConnections, app: Application): Promise<boolean> {
  const version = await argo
    .for(appId(app))
    .version()
    .catch(() => undefined);
  return !/^v?([12]\.|3\.[0-4]\.)/.test(version ?? '');
}

/** Throws a `Refusal` if slipway may use none of the targets. */
export function checkUsable(targets: Target[], repositories: Repositories): Target[] {
  if (targets.some(({ repoURL }) => repositories.allows(repoURL))) return targets;
  const urls = targets.map(({ repoURL }) => withoutCredentials(repoURL)).join(' or ');
  throw new Refusal(
    'cannot-write',
    `slipway may not use ${urls}: add it, or a prefix of it, to ${REPOSITORY_SETTINGS}.`,
  );
}

/** Answers with the head's own files for its target, and opens any other source. */
export function openAtHead({ target, files, open }: Head): OpenFiles {
  return async (repoURL, revision) => (isTarget(target, repoURL, revision) ? files : open(repoURL, revision));
}

/** Undefined if the repository has no such branch, or slipway may not use it. */
async function openAsBranch(repositories: Repositories, open: OpenFiles, target: Target): Promise<Files | undefined> {
  try {
    const name = branchName(target.branch);
    const branch = name === 'HEAD' ? await repositories.defaultBranch(target.repoURL) : name;
    return branch === undefined ? undefined : await open(target.repoURL, `refs/heads/${branch}`);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function isTarget(target: Target, repoURL: string, revision: string): boolean {
  return repositoryKey(target.repoURL) === repositoryKey(repoURL) && branchName(target.branch) === branchName(revision);
}
