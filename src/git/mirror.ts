// The local copy of one repository. The bare repository behind it is replaced when it is corrupt or old.
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage, quoted, Refusal } from '../domain/common/errors.js';
import { isCommitId } from '../domain/common/files.js';
import { BareRepository, INITIAL_DEPTH } from './bare-repository.js';
import type { RepositoryEntry } from './credentials.js';
import { CorruptMirrorError, shuttingDown } from './failure.js';
import { adoptFolder, createFolder, removeExpired, removeFolder } from './folders.js';
import type { Commit } from './history.js';
import type { ObjectCache } from './object-cache.js';
import type { ObjectSource } from './objects.js';
import { isRefName, type Remote } from './remote.js';
import { Transport } from './transport.js';
import type { GitOptions } from './types.js';

const DEFAULT_TIMEOUT = 20 * SECOND;
/** The depths to fetch, one after the other, while the history does not reach back far enough. */
const GREATER_DEPTHS = [4, 16, 64].map((factor) => INITIAL_DEPTH * factor);
/** How far behind another committer's clock may be. */
const CLOCK_SKEW = 10 * MINUTE;
const SHORT_COMMIT_ID = /^[0-9a-f]{7,39}$/;

/** The refs that a revision may mean, in the order in which Argo CD tries them. */
function refsFor(revision: string): string[] {
  if (revision === '' || revision === 'HEAD') return ['HEAD'];
  if (!isRefName(revision)) return [];
  return isCommitId(revision) || revision.startsWith('refs/')
    ? [revision]
    : [`refs/heads/${revision}`, `refs/tags/${revision}`];
}

async function fetchRevision(bare: BareRepository, revision: string, depth?: number): Promise<string | undefined> {
  for (const ref of refsFor(revision)) {
    const tip = await bare.fetch(ref, depth);
    if (tip) return tip;
  }
  return undefined;
}

/** `branch` is where to look first: fetching a known branch is cheaper than fetching by id, and every server allows it. */
async function findOrFetchCommit(bare: BareRepository, id: string, branch?: string): Promise<Commit | undefined> {
  if (!isCommitId(id)) return undefined;
  const findOnDisk = async (): Promise<Commit | undefined> => (await bare.historyWith(id))?.get(id);
  let commit = await findOnDisk();
  for (const revision of branch === undefined ? [id, 'HEAD'] : [branch, id]) {
    if (commit) break;
    await fetchRevision(bare, revision);
    commit = await findOnDisk();
  }
  return commit;
}

export class Mirror {
  private readonly transport: Transport;
  private opening?: Promise<BareRepository>;
  private current?: BareRepository;
  /** Only the first bare repository may be one that an ended process left. */
  private mayAdopt = true;
  /** False for the successor of a bare repository whose partial fetch the server refused. */
  private mayBePartial = true;
  private isClosed = false;
  private defaultBranchRequest?: Promise<string | undefined>;
  private readonly removals = new Set<Promise<void>>();

  constructor(
    readonly remote: Remote,
    private readonly options: GitOptions,
    private readonly cache: ObjectCache,
  ) {
    this.transport = new Transport(remote, options.credentials);
  }

  /** The repository's present settings. */
  get entry(): RepositoryEntry | undefined {
    return this.options.credentials.entryFor(this.remote.url);
  }

  /** Runs `work`, and once more in a new bare repository if this one turns out corrupt. */
  async use<T>(work: (bare: BareRepository) => Promise<T>, isLastTry = false): Promise<T> {
    const bare = await this.bareRepository();
    try {
      return await work(bare);
    } catch (error) {
      if (this.isClosed) throw shuttingDown();
      const wasReplacedMeanwhile = bare.isClosed && error instanceof Outage;
      if (!(error instanceof CorruptMirrorError) && !wasReplacedMeanwhile) throw error;
      this.discard(bare, error);
      if (!isLastTry) return this.use(work, true);
      throw new Outage('git-unreachable', `git fails for ${this.remote.url}, even in a new mirror: ${error.message}`);
    }
  }

  discard(bare: BareRepository, cause?: Error): void {
    if (bare !== this.current) return;
    if (cause) this.options.log.warn({ repository: this.remote.url, error: cause.message }, 'replacing a mirror');
    this.current = undefined;
    this.mayBePartial = !bare.wasPartialFetchRefused;
    const removal = bare.close().then(() => removeFolder(bare.folder));
    this.removals.add(removal);
    void removal.then(() => this.removals.delete(removal));
  }

  /** Asks the server each time, since a push to a former default branch would succeed and deploy nothing. */
  defaultBranch(): Promise<string | undefined> {
    this.defaultBranchRequest ??= this.use((bare) => bare.defaultBranch()).finally(() => {
      this.defaultBranchRequest = undefined;
    });
    return this.defaultBranchRequest;
  }

  /** The commit of this id, fetched if need be. */
  commit(id: string, branch?: string): Promise<Commit | undefined> {
    return this.use((bare) => findOrFetchCommit(bare, id, branch));
  }

  /** The commit that a branch, tag, `HEAD` or whole or shortened id names now. */
  async resolve(revision: string): Promise<Commit | undefined> {
    const id = isCommitId(revision) ? revision : await this.use((bare) => fetchRevision(bare, revision));
    if (id) return this.commit(id);
    const head = SHORT_COMMIT_ID.test(revision) ? await this.resolve('HEAD') : undefined;
    return head && (await this.ancestors(head.id, 'HEAD')).find((commit) => commit.id.startsWith(revision));
  }

  /** A commit of `branch` and its ancestors, newest first: those in the mirror, and at least all made since `since`. */
  ancestors(id: string, branch: string, since = Infinity): Promise<Commit[]> {
    return this.use(async (bare) => {
      if (!(await findOrFetchCommit(bare, id, branch))) throw this.unknownRevision(id);
      for (let round = 0; ; round++) {
        const ancestry = (await bare.historyWith(id))?.ancestry(id);
        if (!ancestry) throw new CorruptMirrorError(`The commit ${id} has vanished.`);
        const depth = GREATER_DEPTHS[round];
        if (!depth || ancestry.completeSince < since - CLOCK_SKEW) return ancestry.commits;
        await fetchRevision(bare, branch, depth);
      }
    });
  }

  /** The objects of a commit. If the bare repository is replaced, the commit is fetched again. */
  objectsOf({ id }: Commit, branch?: string): ObjectSource {
    let repositoryWithCommit = this.current;
    const read = <T>(work: (objects: ObjectSource) => Promise<T>): Promise<T> =>
      this.use(async (bare) => {
        if (bare !== repositoryWithCommit && !(await findOrFetchCommit(bare, id, branch)))
          throw this.unknownRevision(id);
        repositoryWithCommit = bare;
        return work(bare.objects);
      });
    return {
      tree: (tree, location) => read((objects) => objects.tree(tree, location)),
      blob: (blob, location) => read((objects) => objects.blob(blob, location)),
    };
  }

  unknownRevision(revision: string): Refusal {
    return new Refusal(
      'cannot-write',
      `${this.remote.url} has no branch, tag or commit ${quoted(revision)}: check the source's revision.`,
    );
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.opening?.catch(() => undefined);
    await Promise.all([this.current?.close(), ...this.removals]);
  }

  private async bareRepository(): Promise<BareRepository> {
    if (this.isClosed) throw shuttingDown();
    if (this.current && this.current.folder.expires < Date.now()) this.discard(this.current);
    if (this.current) return this.current;
    this.opening ??= this.open().finally(() => (this.opening = undefined));
    return this.opening;
  }

  private async open(): Promise<BareRepository> {
    const { directory, timeoutMs = DEFAULT_TIMEOUT } = this.options;
    try {
      await removeExpired(directory);
      const adopted = this.mayAdopt ? await adoptFolder(directory, this.remote) : undefined;
      this.mayAdopt = false;
      const folder = adopted ?? (await createFolder(directory, this.remote));
      this.current = new BareRepository(folder, this.transport, this.cache, timeoutMs, this.mayBePartial);
      return this.current;
    } catch (error) {
      const [firstLine] = messageOf(error).split('\n');
      throw new Outage(
        'git-unreachable',
        `No mirror can be made (${firstLine}): check SLIPWAY_DATA_DIR, and that git is installed.`,
      );
    }
  }
}
