import { findApp } from '../argo/find-app.js';
import { within } from '../async.js';
import { argoNamespaceOf } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage, Refusal } from '../domain/common/errors.js';
import { type OpenFiles, type Target, withoutCredentials } from '../domain/common/files.js';
import { notWritten, type WriteResult, type Written } from '../domain/rollout/write-result.js';
import { parseCompositionId } from '../domain/synthesis/composition-id.js';
import { checkAccepts } from '../domain/synthesis/tenancy.js';
import { openFiles } from '../git/open-files.js';
import type { CommitTrailers } from '../git/types.js';
import { generatedTargets, locateGenerated } from '../manifests/index.js';
import { imagesInFile } from '../render/off-thread.js';
import { checkUsable, type Head, openAtHead, type PlannerDependencies } from './image-planner.js';
import { type OtherApplications, otherApplications } from './other-apps.js';
import { signatureRefusal } from './signed-commits.js';
import { AlreadyReplacedError, type DescribedEdit, writeResultOf } from './write-result.js';

interface FileWrite {
  trailers: CommitTrailers;
  content: Buffer;
  /** If set, nothing is written unless the file holds this. */
  expectedContent?: Buffer;
  message: string;
  deadline: number;
  /** Asked just before each push. */
  stillWanted(): Promise<boolean>;
  signal: AbortSignal;
}

/** The file in git that holds one Composition's rendered manifests. */
export class GeneratedFile {
  private others?: OtherApplications;
  /** Doubles each time that it passes, or an Argo CD that is always slower would let nothing be written. */
  private argoTimeoutMs = SECOND;

  private constructor(
    private readonly dependencies: PlannerDependencies,
    private readonly app: string,
    readonly application: Application,
    private readonly composition: string,
  ) {}

  /** Does not wait for git, so that a slow repository holds no render slot. */
  static async of(dependencies: PlannerDependencies, app: string, composition: string): Promise<GeneratedFile> {
    const application = await findApp(dependencies.argo.for(app), app);
    checkAccepts(application, composition);
    checkUsable(generatedTargets(application), dependencies.repositories);
    return new GeneratedFile(dependencies, app, application, composition);
  }

  /** The commit that an earlier `write` made. */
  async findCommit(trailers: CommitTrailers): Promise<string | undefined> {
    return this.dependencies.repositories.find(await this.target(), trailers);
  }

  async contentAt(commit: string): Promise<Buffer> {
    return (await this.readAt(commit)).content;
  }

  /** The result of an earlier `write` that made `commit`, or with `committed` false found its content there. */
  async writtenAt(commit: string, committed: boolean): Promise<Written> {
    const { target, path, content } = await this.readAt(commit);
    const change = { repoURL: withoutCredentials(target.repoURL), branch: target.branch, commit, committed };
    return {
      kind: 'written',
      change,
      file: path,
      images: await imagesInFile(content),
      previousImages: [],
      warnings: [],
    };
  }

  /**
   * Writes through the group commit. The result has no outcome if the write was withdrawn, or the file lacked `expectedContent`.
   * Throws a `Refusal` if the Application has stopped accepting the Composition by the time of the push.
   */
  async write(write: FileWrite): Promise<WriteResult> {
    const { trailers, deadline, signal } = write;
    const target = await this.target();
    const others = await this.otherApps();
    const remedy = 'Give the Application a branch and a project that need no signatures';
    const unsigned = await signatureRefusal(this.dependencies, [this.application, ...others.apps], target, remedy);
    let refusal: Refusal | undefined;
    // The group commit asks again if `stillWanted` throws, so a refusal withdraws the write and is thrown afterwards.
    const stillWanted = async (): Promise<boolean> => {
      const [isWanted, refusalNow] = await Promise.all([write.stillWanted(), this.currentRefusal()]);
      refusal = refusalNow ?? unsigned;
      return isWanted && !refusal;
    };
    try {
      const outcome = await this.dependencies.repositories.update({
        target,
        trailers,
        deadline,
        signal,
        stillWanted,
        edit: (files, open) => this.edit({ target, files, open }, write),
        yieldsTo: () => false,
      });
      if (outcome.kind === 'withdrawn' && refusal) throw refusal;
      return writeResultOf(target, outcome);
    } catch (error) {
      if (error instanceof AlreadyReplacedError) return notWritten(undefined);
      throw error;
    }
  }

  private async edit(head: Head, { content, expectedContent, message, trailers }: FileWrite): Promise<DescribedEdit> {
    const { path } = await this.locate(openAtHead(head));
    const before = await head.files.read(path);
    const { images } = trailers;
    const details = { file: path, images, warnings: [] };
    if (before?.equals(content)) return { changes: [], message, details: { ...details, previousImages: images } };
    if (expectedContent && !before?.equals(expectedContent)) throw new AlreadyReplacedError();
    const changes = [{ path, before, after: content }];
    const { warnings } = await this.otherApps();
    return { changes, message, details: { ...details, warnings, previousImages: await imagesInFile(before) } };
  }

  private async readAt(commit: string): Promise<{ target: Target; path: string; content: Buffer }> {
    const { repositories } = this.dependencies;
    const target = await this.target();
    const files = await repositories.snapshot(target.repoURL, commit);
    const { path } = await this.locate(openAtHead({ target, files, open: openFiles(repositories) }));
    const content = await files.read(path);
    if (content) return { target, path, content };
    throw new Refusal('cannot-write', `Commit ${commit} has no ${path}: the Application's source has moved.`);
  }

  /** Why the Application, read afresh, does not accept the Composition, if it does not. */
  private async currentRefusal(): Promise<Refusal | undefined> {
    const argo = this.dependencies.argo.for(this.app);
    // The group commit waits for this answer, with the updates of every other Argo CD's apps.
    const known = await argo.knownApplications(0);
    if (known.kind === 'last-seen') throw new Outage('argo-unreachable', known.why);
    const late = new Outage('argo-unreachable', 'Argo CD did not answer in time.');
    try {
      checkAccepts(await within(this.argoTimeoutMs, findApp(argo, this.app), late), this.composition);
      return undefined;
    } catch (error) {
      if (error instanceof Refusal) return error;
      if (error === late) this.argoTimeoutMs *= 2;
      throw error;
    }
  }

  /** Read once, so that no edit within the group commit waits for Argo CD. */
  private async otherApps(): Promise<OtherApplications> {
    return (this.others ??= await otherApplications(this.dependencies.argo, this.app));
  }

  private async target(): Promise<Target> {
    const [first, ...more] = generatedTargets(this.application);
    return more.length === 0 ? first : (await this.locate(openFiles(this.dependencies.repositories))).target;
  }

  private async locate(open: OpenFiles): ReturnType<typeof locateGenerated> {
    const { repositories, argoNamespaces } = this.dependencies;
    const defaultBranch = (url: string): Promise<string | undefined> => repositories.defaultBranch(url);
    const context = {
      app: this.application,
      others: (await this.otherApps()).apps,
      argoNamespaces,
      open,
      argoNamespace: argoNamespaceOf(this.application, argoNamespaces),
      defaultBranch,
    };
    return locateGenerated(context, `${parseCompositionId(this.composition).name}.generated.yaml`);
  }
}
