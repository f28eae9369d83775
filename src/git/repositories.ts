// The git adapter: every repository that slipway may use. docs/git.md describes how it behaves.
import { setMaxListeners } from 'node:events';
import { resolve } from 'node:path';
import { retry } from '../async.js';
import { Outage, quoted, Refusal } from '../domain/common/errors.js';
import { isCommitId, type Target } from '../domain/common/files.js';
import { BranchTarget, notABranch } from './branch-target.js';
import { notAllowed } from './credentials.js';
import { shuttingDown } from './failure.js';
import type { Commit } from './history.js';
import { isSameStep } from './message.js';
import { Mirror } from './mirror.js';
import { createObjectCache } from './object-cache.js';
import { openFiles } from './open-files.js';
import { PendingUpdate } from './pending-update.js';
import { Push } from './push.js';
import { FIRST_RETRY_DELAY, MAX_RETRY_DELAY, PushQueue } from './queue.js';
import { isRefName, parseRemote } from './remote.js';
import { treeFiles } from './tree-files.js';
import type { CommitTrailers, Edit, GitOptions, Repositories, Snapshot, Update, UpdateOutcome } from './types.js';
import { findTagInRange, isVersionRange } from './version-range.js';

export function createRepositories(options: GitOptions): Repositories {
  return new MirroredRepositories({ ...options, directory: resolve(options.directory) });
}

/** The plain name of the target's branch, which may be given as `HEAD` or with `refs/heads/`. */
async function resolveBranch(mirror: Mirror, { branch }: Target): Promise<string> {
  const name = branch === 'HEAD' || !branch ? await mirror.defaultBranch() : branch.replace(/^refs\/heads\//, '');
  if (name === undefined || !isRefName(name)) throw notABranch(mirror, branch);
  const tag = isVersionRange(branch) && findTagInRange(branch, await mirror.use((bare) => bare.tags()));
  if (tag)
    throw new Refusal(
      'cannot-write',
      `Argo CD takes ${quoted(branch)} for a range of versions, since ${mirror.remote.url} has the tag ${quoted(tag)}, and so ignores a branch of that name: set the source's targetRevision to refs/heads/${branch}.`,
    );
  return name;
}

async function resolveTarget(mirror: Mirror, { target, pushTo, exclusive }: Update<Edit>): Promise<BranchTarget> {
  const branch = await resolveBranch(mirror, target);
  if (pushTo === branch)
    throw new Refusal(
      'invalid-request',
      `${branch} is the branch that the change is for: give --branch another name, or leave it out.`,
    );
  return new BranchTarget(mirror, branch, pushTo, exclusive);
}

class MirroredRepositories implements Repositories {
  private readonly cache = createObjectCache();
  private readonly mirrors = new Map<string, Mirror>();
  private readonly queues = new Map<string, PushQueue>();
  private readonly pendingUpdates = new Set<PendingUpdate>();
  private readonly closing = new AbortController();

  constructor(private readonly options: GitOptions) {
    setMaxListeners(0, this.closing.signal);
  }

  allows(repoURL: string): boolean {
    return this.options.credentials.entryFor(repoURL) !== undefined;
  }

  async snapshot(repoURL: string, revision: string, branch?: string): Promise<Snapshot> {
    const mirror = this.mirror(repoURL);
    const commit = await (isCommitId(revision) ? mirror.commit(revision, branch) : mirror.resolve(revision));
    if (!commit) throw mirror.unknownRevision(revision);
    return { commit: commit.id, parent: commit.parents[0], ...treeFiles(mirror.objectsOf(commit), commit.tree) };
  }

  async defaultBranch(repoURL: string): Promise<string | undefined> {
    return this.mirror(repoURL).defaultBranch();
  }

  async contains({ repoURL, branch }: Target, revision: string, commit: string): Promise<boolean> {
    const mirror = this.mirror(repoURL);
    const isAncestor = async (since?: number): Promise<boolean> =>
      (await mirror.ancestors(revision, branch, since)).some(({ id }) => id === commit);
    if (revision === commit || (await isAncestor())) return true;
    // The commit may be older than the mirror's history.
    const fetched = await mirror.commit(commit, branch);
    return fetched !== undefined && isAncestor(fetched.time);
  }

  async commitsMatching({ repoURL, branch }: Target, id: string): Promise<Commit[]> {
    const mirror = this.mirror(repoURL);
    const head = await mirror.resolve(branch);
    if (!head) return [];
    const matching = async (since?: number): Promise<Commit[]> =>
      (await mirror.ancestors(head.id, branch, since)).filter((commit) => commit.id.startsWith(id));
    const recent = await matching();
    if (recent.length > 0) return recent;
    // The commit may be older than the mirror's history. Only a whole id can be fetched, to learn how much older.
    if (!isCommitId(id)) return matching(0);
    const fetched = await mirror.commit(id, branch);
    return fetched ? matching(fetched.time) : [];
  }

  async trailersFor(
    { repoURL, branch }: Target,
    revision: string,
    app: string,
  ): Promise<(CommitTrailers & { commit: string })[]> {
    const commits = await this.mirror(repoURL).ancestors(revision, branch);
    return commits.flatMap(({ id, trailers }) => (trailers?.app === app ? { ...trailers, commit: id } : []));
  }

  async update<E extends Edit>(update: Update<E>): Promise<UpdateOutcome<E>> {
    const mirror = this.mirror(update.target.repoURL);
    if (update.pushTo !== undefined && !isRefName(update.pushTo))
      throw new Refusal('invalid-request', `${quoted(update.pushTo)} cannot be a branch: choose another name.`);
    const pending = new PendingUpdate(update, mirror.remote.url);
    this.pendingUpdates.add(pending);
    if (!pending.isSettled) this.enqueue(pending, mirror).catch((error: unknown) => pending.fail(error));
    return pending.outcome.finally(() => this.pendingUpdates.delete(pending)) as Promise<UpdateOutcome<E>>;
  }

  async find({ repoURL, branch }: Target, trailers: CommitTrailers): Promise<string | undefined> {
    const mirror = this.mirror(repoURL);
    const head = await mirror.resolve(branch);
    const commits = head ? await mirror.ancestors(head.id, branch, Date.parse(trailers.startedAt)) : [];
    return commits.findLast((commit) => isSameStep(commit.trailers, trailers))?.id;
  }

  async checkBranch(target: Target): Promise<void> {
    const mirror = this.mirror(target.repoURL);
    await new BranchTarget(mirror, await resolveBranch(mirror, target)).fetchHeads();
  }

  async checkPush(target: Target): Promise<void> {
    const mirror = this.mirror(target.repoURL);
    const branch = await resolveBranch(mirror, target);
    const { targetTip } = await new BranchTarget(mirror, branch).fetchHeads();
    await mirror.use(async (bare) => {
      const result = await bare.push(new Push(branch, targetTip, targetTip, { dryRun: true }));
      if (result.kind === 'failed') throw result.error;
      if (result.kind === 'declined') throw new Outage('git-rejected', result.message);
    });
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.failPendingUpdates();
    await Promise.all([...this.mirrors.values()].map((mirror) => mirror.close()));
    await Promise.all([...this.queues.values()].map((queue) => queue.idle()));
    // Those whose push has ended without an outcome.
    this.failPendingUpdates();
  }

  private failPendingUpdates(): void {
    for (const pending of this.pendingUpdates) pending.failUnlessPushing(shuttingDown());
  }

  /** Resolves `HEAD` first, which takes the server, so that it shares a queue with the branch that it names. */
  private async enqueue(pending: PendingUpdate, mirror: Mirror): Promise<void> {
    const target = await retry(() => resolveTarget(mirror, pending.update), {
      onFailedAttempt: ({ error }) => pending.onGitError(error),
      shouldRetry: () => !pending.isSettled,
      minTimeout: FIRST_RETRY_DELAY,
      maxTimeout: MAX_RETRY_DELAY,
      unref: true,
    });
    const key = [mirror.remote.url, target.branch, target.pushTo, target.exclusive?.replaces].join(' ');
    const queue =
      this.queues.get(key) ?? new PushQueue(target, this.options, this.closing.signal, () => openFiles(this));
    this.queues.set(key, queue);
    queue.add(pending);
    // The branch of a pull request is short-lived, so its queue is not kept.
    if (!target.isDirect) void queue.idle().then(() => this.queues.delete(key));
  }

  private mirror(repoURL: string): Mirror {
    if (this.closing.signal.aborted) throw shuttingDown();
    const remote = parseRemote(repoURL.trim());
    if (!remote || !this.allows(repoURL)) throw notAllowed(repoURL);
    // With and without the suffix it is one repository, and so has one mirror and one queue.
    const key = remote.url.replace(/\.git$/, '');
    const mirror = this.mirrors.get(key) ?? new Mirror(remote, this.options, this.cache);
    this.mirrors.set(key, mirror);
    return mirror;
  }
}
