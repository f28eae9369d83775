// One repository as slipway sees it. The store behind it is replaced when it is damaged or old.
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage, quoted, Refusal } from '../domain/common/errors.js';
import { isCommitId } from '../domain/common/files.js';
import { Damage, shuttingDown } from './failure.js';
import { adoptFolder, createFolder, removeExpired, removeFolder } from './folders.js';
import type { Commit } from './history.js';
import type { ObjectCache } from './object-cache.js';
import type { ObjectSource } from './objects.js';
import { isRefName, type Remote } from './remote.js';
import { FIRST_DEPTH, Store } from './store.js';
import { Transport } from './transport.js';
import type { GitOptions } from './types.js';

const PATIENCE = 20 * SECOND;
const DEEPER = [4, 16, 64].map((factor) => FIRST_DEPTH * factor);
/** How far behind another committer's clock may be. */
const CLOCK_SKEW = 10 * MINUTE;

/** The refs that a revision may mean, in the order in which Argo CD tries them. */
function refsFor(revision: string): string[] {
  if (revision === '' || revision === 'HEAD') return ['HEAD'];
  if (!isRefName(revision)) return [];
  return isCommitId(revision) || revision.startsWith('refs/')
    ? [revision]
    : [`refs/heads/${revision}`, `refs/tags/${revision}`];
}

async function fetchRevision(store: Store, revision: string, depth?: number): Promise<string | undefined> {
  for (const ref of refsFor(revision)) {
    const tip = await store.fetch(ref, depth);
    if (tip) return tip;
  }
  return undefined;
}

/** `branch` is where to look first: fetching a known branch is cheaper than fetching by id, and every server allows it. */
async function obtain(store: Store, id: string, branch?: string): Promise<Commit | undefined> {
  const held = async (): Promise<Commit | undefined> => (await store.historyWith(id))?.get(id);
  if (!isCommitId(id)) return undefined;
  let commit = await held();
  for (const revision of branch === undefined ? [id, 'HEAD'] : [branch, id]) {
    if (commit) break;
    await fetchRevision(store, revision);
    commit = await held();
  }
  return commit;
}

export class Mirror {
  private readonly transport: Transport;
  private opening?: Promise<Store>;
  private current?: Store;
  private mayAdopt = true;
  private isClosed = false;
  private askingDefault?: Promise<string | undefined>;
  private readonly retiring = new Set<Promise<void>>();

  constructor(
    readonly remote: Remote,
    private readonly options: GitOptions,
    private readonly cache: ObjectCache,
  ) {
    this.transport = new Transport(remote, options);
  }

  /** Runs `work`, and once more in a new store if this one turns out damaged. */
  async use<T>(work: (store: Store) => Promise<T>, tries = 2): Promise<T> {
    const store = await this.store();
    try {
      return await work(store);
    } catch (error) {
      if (this.isClosed) throw shuttingDown();
      if (!(error instanceof Damage) && !(store.isClosed && error instanceof Outage)) throw error;
      this.discard(store, error);
      if (tries > 1) return this.use(work, tries - 1);
      throw new Outage('git-unreachable', `git fails for ${this.remote.url}, even in a new mirror: ${error.message}`);
    }
  }

  discard(store: Store, damage?: Error): void {
    if (store !== this.current) return;
    if (damage) this.options.log.warn({ repository: this.remote.url, error: damage.message }, 'replacing a mirror');
    this.current = undefined;
    const retiring = store.close().then(() => removeFolder(store.folder));
    this.retiring.add(retiring);
    void retiring.then(() => this.retiring.delete(retiring));
  }

  /** Asks the server each time, since a push to a former default branch would succeed and deploy nothing. */
  defaultBranch(): Promise<string | undefined> {
    this.askingDefault ??= this.use((store) => store.defaultBranch()).finally(() => (this.askingDefault = undefined));
    return this.askingDefault;
  }

  /** The commit of this id, fetched if need be. */
  commit(id: string, branch?: string): Promise<Commit | undefined> {
    return this.use((store) => obtain(store, id, branch));
  }

  /** The commit that a branch, tag, `HEAD` or whole or shortened id names now. */
  async resolve(revision: string): Promise<Commit | undefined> {
    const id = isCommitId(revision) ? revision : await this.use((store) => fetchRevision(store, revision));
    if (id) return this.commit(id);
    const head = /^[0-9a-f]{7,39}$/.test(revision) ? await this.resolve('HEAD') : undefined;
    return head && (await this.ancestors(head.id, 'HEAD')).find((commit) => commit.id.startsWith(revision));
  }

  /** A commit of `branch` and its ancestors, newest first: those in the mirror, and at least all made since `since`. */
  ancestors(id: string, branch: string, since = Infinity): Promise<Commit[]> {
    return this.use(async (store) => {
      if (!(await obtain(store, id, branch))) throw this.unknown(id);
      for (let round = 0; ; round++) {
        const ancestry = (await store.historyWith(id))?.ancestry(id);
        if (!ancestry) throw new Damage(`The commit ${id} has vanished.`);
        const { commits, horizon } = ancestry;
        const depth = DEEPER[round];
        if (!depth || horizon < since - CLOCK_SKEW) return commits;
        await fetchRevision(store, branch, depth);
      }
    });
  }

  /** The objects of a commit, which a new store fetches again. */
  objectsOf({ id }: Commit, branch?: string): ObjectSource {
    let home = this.current;
    const read = <T>(work: (objects: ObjectSource) => Promise<T>): Promise<T> =>
      this.use(async (store) => {
        if (store !== home && !(await obtain(store, id, branch))) throw this.unknown(id);
        home = store;
        return work(store.objects);
      });
    return {
      tree: (tree) => read((objects) => objects.tree(tree)),
      blob: (entry, parent) => read((objects) => objects.blob(entry, parent)),
    };
  }

  unknown(revision: string): Refusal {
    return new Refusal(
      'cannot-write',
      `${this.remote.url} has no branch, tag or commit ${quoted(revision)}: check the source's revision.`,
    );
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.opening?.catch(() => undefined);
    await Promise.all([this.current?.close(), ...this.retiring]);
  }

  private async store(): Promise<Store> {
    if (this.isClosed) throw shuttingDown();
    if (this.current && this.current.folder.expires < Date.now()) this.discard(this.current);
    return this.current ?? (this.opening ??= this.open().finally(() => (this.opening = undefined)));
  }

  private async open(): Promise<Store> {
    const { directory, patience = PATIENCE } = this.options;
    try {
      await removeExpired(directory);
      const left = this.mayAdopt ? await adoptFolder(directory, this.remote) : undefined;
      this.mayAdopt = false;
      const folder = left ?? (await createFolder(directory, this.remote));
      return (this.current = new Store(folder, this.transport, this.cache, patience));
    } catch (error) {
      throw new Outage('git-unreachable', `No mirror can be made (${messageOf(error)}): check SLIPWAY_DATA_DIR.`);
    }
  }
}
