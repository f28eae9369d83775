// The git adapter: every repository that slipway may use. docs/git.md describes how it behaves.
import { setMaxListeners } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Outage, quoted, Refusal, UsageError } from '../domain/common/errors.js';
import { type Target, withoutCredentials } from '../domain/common/files.js';
import { shuttingDown } from './failure.js';
import { Lane, notABranch } from './lane.js';
import { isSameStep } from './message.js';
import { Mirror } from './mirror.js';
import { ObjectCache } from './object-cache.js';
import { openFiles } from './open-files.js';
import { Push } from './push.js';
import { mayRetry, Queue, retryPause } from './queue.js';
import { isRefName, isUnder, parseRemote, type Remote } from './remote.js';
import { Ticket } from './ticket.js';
import { treeFiles } from './tree-files.js';
import type { CommitTrailers, Edit, GitOptions, Repositories, Snapshot, Update, UpdateOutcome } from './types.js';

/** Throws a `UsageError` for an allowed URL that no repository could match. */
export function createRepositories(options: GitOptions): Repositories {
  return new MirroredRepositories({ ...options, directory: resolve(options.directory) });
}

function parsePrefix(url: string): Remote {
  const prefix = parseRemote(url);
  if (prefix) return prefix;
  throw new UsageError(
    `SLIPWAY_GIT_URL: ${quoted(withoutCredentials(url))} is not the start of a git URL: give one such as https://github.com/acme or git@github.com:acme.`,
  );
}

async function branchOf(mirror: Mirror, { branch }: Target): Promise<string> {
  const name = branch === 'HEAD' || !branch ? await mirror.defaultBranch() : branch.replace(/^refs\/heads\//, '');
  if (name === undefined || !isRefName(name)) throw notABranch(mirror, branch);
  return name;
}

class MirroredRepositories implements Repositories {
  private readonly prefixes: Remote[];
  private readonly cache = new ObjectCache();
  private readonly mirrors = new Map<string, Mirror>();
  private readonly queues = new Map<string, Queue>();
  private readonly tickets = new Set<Ticket>();
  private readonly closer = new AbortController();

  constructor(private readonly options: GitOptions) {
    this.prefixes = options.allowedUrls.map(parsePrefix);
    setMaxListeners(0, this.closer.signal);
  }

  allows(repoURL: string): boolean {
    return this.allowed(repoURL) !== undefined;
  }

  async snapshot(repoURL: string, revision: string): Promise<Snapshot> {
    const mirror = this.mirror(repoURL);
    const commit = await mirror.resolve(revision);
    if (!commit) throw mirror.unknown(revision);
    return { commit: commit.id, ...treeFiles(mirror.objectsOf(commit), commit.tree) };
  }

  async defaultBranch(repoURL: string): Promise<string | undefined> {
    return this.mirror(repoURL).defaultBranch();
  }

  async contains({ repoURL, branch }: Target, revision: string, commit: string): Promise<boolean> {
    const mirror = this.mirror(repoURL);
    const isAmong = async (since?: number): Promise<boolean> =>
      (await mirror.ancestors(revision, branch, since)).some(({ id }) => id === commit);
    if (revision === commit || (await isAmong())) return true;
    const sought = await mirror.commit(commit, branch);
    return sought !== undefined && isAmong(sought.time);
  }

  async stamps(
    { repoURL, branch }: Target,
    revision: string,
    app: string,
  ): Promise<(CommitTrailers & { commit: string })[]> {
    const commits = await this.mirror(repoURL).ancestors(revision, branch);
    return commits.flatMap(({ id, stamp }) => (stamp?.app === app ? { ...stamp, commit: id } : []));
  }

  async update<E extends Edit>(update: Update<E>): Promise<UpdateOutcome<E>> {
    const mirror = this.mirror(update.target.repoURL);
    if (update.pushTo !== undefined && !isRefName(update.pushTo))
      throw new Refusal('invalid-request', `${quoted(update.pushTo)} cannot be a branch: choose another name.`);
    const ticket = new Ticket(update, mirror.remote.url);
    this.tickets.add(ticket);
    void this.enqueue(ticket, mirror);
    return ticket.answer.finally(() => this.tickets.delete(ticket)) as Promise<UpdateOutcome<E>>;
  }

  async find({ repoURL, branch }: Target, stamp: CommitTrailers): Promise<string | undefined> {
    const mirror = this.mirror(repoURL);
    const head = await mirror.resolve(branch);
    const commits = head ? await mirror.ancestors(head.id, branch, Date.parse(stamp.startedAt)) : [];
    return commits.findLast((commit) => isSameStep(commit.stamp, stamp))?.id;
  }

  async checkBranch(target: Target): Promise<void> {
    const mirror = this.mirror(target.repoURL);
    await new Lane(mirror, await branchOf(mirror, target)).fetch();
  }

  async checkPush(target: Target): Promise<void> {
    const mirror = this.mirror(target.repoURL);
    const branch = await branchOf(mirror, target);
    const { base } = await new Lane(mirror, branch).fetch();
    const result = await mirror.use(async (store) => {
      const tried = await store.push(new Push(branch, base, base, true));
      if (tried.kind === 'failed') throw tried.error;
      return tried;
    });
    if (result.kind === 'declined') throw new Outage('git-rejected', result.words);
  }

  async close(): Promise<void> {
    const abandonAll = (): void => this.tickets.forEach((ticket) => ticket.abandon(shuttingDown()));
    this.closer.abort();
    abandonAll();
    await Promise.all([...this.mirrors.values()].map((mirror) => mirror.close()));
    await Promise.all([...this.queues.values()].map((queue) => queue.idle()));
    abandonAll();
  }

  /** `HEAD` is resolved first, so that it shares a queue with the branch that it names. */
  private async enqueue(ticket: Ticket, mirror: Mirror): Promise<void> {
    for (let failures = 1; !ticket.isSettled; failures++) {
      try {
        const branch = await branchOf(mirror, ticket.update.target);
        if (ticket.update.pushTo === branch)
          throw new Refusal(
            'invalid-request',
            `${branch} is the branch that the change is for: give --branch another name, or leave it out.`,
          );
        return this.join(new Lane(mirror, branch, ticket.update.pushTo), ticket);
      } catch (error) {
        if (mayRetry(error, [ticket])) await sleep(retryPause(failures), undefined, { ref: false });
      }
    }
  }

  private join(lane: Lane, ticket: Ticket): void {
    const key = [lane.mirror.remote.url, lane.branch, lane.pushTo].join(' ');
    const queue = this.queues.get(key) ?? new Queue(lane, this.options, this.closer.signal, () => openFiles(this));
    this.queues.set(key, queue);
    queue.add(ticket);
    // Branches of pull requests come and go.
    if (lane.pushTo !== lane.branch) void queue.idle().then(() => this.queues.delete(key));
  }

  private allowed(repoURL: string): Remote | undefined {
    const remote = parseRemote(repoURL.trim());
    return remote && this.prefixes.some((prefix) => isUnder(remote, prefix)) ? remote : undefined;
  }

  private mirror(repoURL: string): Mirror {
    if (this.closer.signal.aborted) throw shuttingDown();
    const remote = this.allowed(repoURL);
    if (!remote)
      throw new Refusal(
        'cannot-write',
        `slipway may not use ${quoted(withoutCredentials(repoURL))}: add it, or a prefix of it, to the worker's SLIPWAY_GIT_URL.`,
      );
    // With and without the suffix it is one repository, and so has one mirror and one queue.
    const key = remote.url.replace(/\.git$/, '');
    const mirror = this.mirrors.get(key) ?? new Mirror(remote, this.options, this.cache);
    this.mirrors.set(key, mirror);
    return mirror;
  }
}
