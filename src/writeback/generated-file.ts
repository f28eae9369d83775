import { findApp } from '../argo/find-app.js';
import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { type Files, type OpenFiles, type Target, withoutCredentials } from '../domain/common/files.js';
import type { Expectation } from '../domain/judge/expectation.js';
import { type Outcome, outcomeFor } from '../domain/rollout/result.js';
import { checkAccepts } from '../domain/synthesis/tenancy.js';
import { openFiles } from '../git/open-files.js';
import type { CommitTrailers, Edit } from '../git/types.js';
import { generatedTargets, locateGenerated } from '../manifests/index.js';
import { imagesInFile } from '../render/file.js';
import { checkUsable, openAt, type PlannerDependencies } from './image-planner.js';

/** Git holds the manifests. They themselves stay out of Temporal. */
export interface InGit {
  change: NonNullable<Expectation['change']>;
  file: string;
  images: string[];
  previousImages: string[];
  warnings: string[];
}

interface Write {
  stamp: CommitTrailers;
  content: Buffer;
  /** If set, the write is off unless the file holds this. */
  replaces?: Buffer;
  message: string;
  deadline: number;
  stillWanted(): Promise<boolean>;
  signal: AbortSignal;
}

class MovedOn extends Error {}

/** One Composition's file in git. */
export class GeneratedFile {
  private constructor(
    private readonly dependencies: PlannerDependencies,
    readonly application: Application,
    private readonly composition: string,
  ) {}

  /** Does not wait for git, so that a slow repository holds no render slot. */
  static async of(dependencies: PlannerDependencies, app: string, composition: string): Promise<GeneratedFile> {
    const application = await findApp(dependencies.argo, app);
    checkAccepts(application, composition);
    checkUsable(generatedTargets(application), dependencies.repositories);
    return new GeneratedFile(dependencies, application, composition);
  }

  /** The commit that an earlier `write` made. */
  async find(stamp: CommitTrailers): Promise<string | undefined> {
    return this.dependencies.repositories.find(await this.target(), stamp);
  }

  async at(commit: string, committed = false): Promise<{ content: Buffer; inGit: InGit }> {
    const target = await this.target();
    const files = await this.dependencies.repositories.snapshot(target.repoURL, commit);
    const file = await this.pathIn(target, files, openFiles(this.dependencies.repositories));
    const content = await files.read(file);
    if (!content)
      throw new Refusal('cannot-write', `Commit ${commit} has no ${file}: the Application's source has moved.`);
    const change = { repoURL: withoutCredentials(target.repoURL), branch: target.branch, commit, committed };
    return { content, inGit: { change, file, images: imagesInFile(content), previousImages: [], warnings: [] } };
  }

  /**
   * Through the group commit. Undefined if it was withdrawn, or the file no longer held `replaces`.
   * Throws a `Refusal` if the Application has stopped accepting the Composition by the time of the push.
   */
  async write({ content, replaces, message, ...terms }: Write): Promise<InGit | Outcome | undefined> {
    const target = await this.target();
    const edit = async (files: Files, open: OpenFiles): Promise<Edit & { path: string }> => {
      const path = await this.pathIn(target, files, open);
      const before = await files.read(path);
      if (before?.equals(content)) return { changes: [], message, path };
      if (replaces && !before?.equals(replaces)) throw new MovedOn();
      return { changes: [{ path, before, after: content }], message, path };
    };
    let refusal: Refusal | undefined;
    // What this throws is only asked again later, so a refusal withdraws the write and is thrown afterwards.
    const stillWanted = async (): Promise<boolean> => {
      const [wanted, refused] = await Promise.all([terms.stillWanted(), this.refusalNow()]);
      refusal = refused;
      return wanted && !refused;
    };
    const outcome = await this.dependencies.repositories
      .update({ ...terms, target, edit, stillWanted, yieldsTo: () => false })
      .catch((error: unknown) => (error instanceof MovedOn ? undefined : Promise.reject(error)));

    if (outcome?.kind === 'withdrawn' && refusal) throw refusal;
    const repoURL = withoutCredentials(target.repoURL);
    if (outcome?.kind === 'rejected') return outcomeFor('git-rejected', outcome.message);
    if (outcome?.kind === 'unreachable') {
      const doubt = outcome.mayHaveLanded ? ', so the commit may have landed' : '';
      return outcomeFor('git-unreachable', `${repoURL} did not answer before the timeout${doubt}: ${outcome.message}`);
    }
    if (!outcome || !('commit' in outcome)) return undefined;
    const { images } = terms.stamp;
    const [change] = outcome.edit.changes;
    return {
      change: { repoURL, branch: outcome.branch, commit: outcome.commit, committed: outcome.kind === 'pushed' },
      file: outcome.edit.path,
      images,
      previousImages: change ? imagesInFile(change.before) : images,
      warnings: [],
    };
  }

  private async refusalNow(): Promise<Refusal | undefined> {
    try {
      checkAccepts(await findApp(this.dependencies.argo, appId(this.application)), this.composition);
      return undefined;
    } catch (error) {
      if (error instanceof Refusal) return error;
      throw error;
    }
  }

  private async target(): Promise<Target> {
    const [first, ...more] = generatedTargets(this.application);
    return more.length === 0 ? first : (await this.locate(openFiles(this.dependencies.repositories))).target;
  }

  private async pathIn(target: Target, files: Files, open: OpenFiles): Promise<string> {
    return (await this.locate(openAt({ target, files, open }))).path;
  }

  private async locate(open: OpenFiles): ReturnType<typeof locateGenerated> {
    const { argo, repositories, argoNamespace } = this.dependencies;
    const defaultBranch = (url: string): Promise<string | undefined> => repositories.defaultBranch(url);
    const context = { app: this.application, others: await argo.applications(), open, argoNamespace, defaultBranch };
    return locateGenerated(context, `${this.composition.split('/')[1]}.generated.yaml`);
  }
}
