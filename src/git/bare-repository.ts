// One bare, shallow and partial repository on disk, and the git commands that work on it.
import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { SimpleGit } from 'simple-git';
import { mapBounded } from '../async.js';
import { messageOf } from '../domain/common/errors.js';
import type { Draft } from './draft.js';
import { causeOf, CorruptMirrorError, type RemoteFailure, summarize, toError } from './failure.js';
import { type Folder, writeObject } from './folders.js';
import { History } from './history.js';
import { createGit, LOCAL_TIMEOUT } from './local-command.js';
import type { ObjectCache } from './object-cache.js';
import { ObjectReader } from './object-reader.js';
import { markPacksAsPromisor, partialConfig, refusesPartialFetch, REMOTE_NAME } from './partial.js';
import { runInProcessGroup } from './process-group.js';
import type { Push, PushResult } from './push.js';
import type { RemoteResult, Transport } from './transport.js';

/** How many commits the first fetch of a ref brings. */
export const INITIAL_DEPTH = 200;
/** Their ids are arguments. */
const BLOBS_PER_FETCH = 5000;
const CONCURRENT_WRITES = 8;
const WRITES_BETWEEN_REPACKS = 50;

/** `--progress` is how a slow fetch is told from a stalled one. */
const FETCH_OPTIONS = ['--progress', '--no-tags', '--no-auto-gc', '--no-write-fetch-head', '--no-recurse-submodules'];

export class BareRepository {
  readonly objects: ObjectReader;
  /** Where each ref was last seen. It may have moved since, so this is good only for trying a push. */
  readonly lastKnownTips = new Map<string, string>();
  /** Set once the server has sent trees without their blobs and then refused those, or has refused the filter. */
  wasPartialFetchRefused = false;
  private history = new History();
  private readonly oneAtATime = pLimit(1);
  private readonly queuedWork = new Map<string, Promise<unknown>>();
  private readonly runningWork = new Set<Promise<unknown>>();
  private readonly closing = new AbortController();
  private writes = 0;

  constructor(
    readonly folder: Folder,
    private readonly transport: Transport,
    private readonly cache: ObjectCache,
    /** For how long the server may be silent. */
    private readonly timeoutMs: number,
    private readonly isPartial: boolean,
  ) {
    this.objects = new ObjectReader(cache, {
      runGit: (command, input) => this.runLocal(command, input),
      fetchBlobs: (ids) => this.oneAtATime(() => this.fetchBlobs(ids)),
    });
    setMaxListeners(0, this.closing.signal);
  }

  /** A history that holds the commit, if this repository does. */
  async historyWith(id: string): Promise<History | undefined> {
    if (this.history.get(id)) return this.history;
    return this.serialized(`load ${id}`, async () => {
      // For a missing commit `log` would print nothing, after which simple-git waits 50 ms.
      const isPresent = this.history.get(id) !== undefined || (await this.hasObject(id));
      return isPresent ? this.loadHistory(id) : undefined;
    });
  }

  /**
   * The commit that a ref or commit id names on the server, as of a fetch that starts after this call.
   * Undefined if the server has no such thing. With `depth`, that many commits of its history are fetched.
   */
  fetch(ref: string, depth?: number): Promise<string | undefined> {
    return this.serialized(`fetch ${ref} ${depth}`, () => this.fetchNow(ref, depth));
  }

  async defaultBranch(): Promise<string | undefined> {
    const result = await this.runRemote((git, url) => git.listRemote(['--symref', url, 'HEAD']));
    if (result.kind === 'failed') throw toError(result);
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(result.value)?.[1];
  }

  /** The names of the server's tags. */
  async tags(): Promise<string[]> {
    const result = await this.runRemote((git, url) => git.listRemote(['--tags', '--refs', url]));
    if (result.kind === 'failed') throw toError(result);
    return result.value.match(/(?<=\trefs\/tags\/).+/g) ?? [];
  }

  async writeObjects(draft: Draft): Promise<void> {
    const writeAll = (): Promise<unknown> =>
      mapBounded([...draft.objects], CONCURRENT_WRITES, ([id, object]) => writeObject(this.folder, id, object));
    await this.track(writeAll).catch((error: unknown) => {
      throw new CorruptMirrorError(messageOf(error));
    });
    // A burst's other versions of a large folder would push everything else out of the cache.
    for (const [id, object] of draft.objectsOfTip()) this.cache.set(id, object);
    this.repackIfDue();
  }

  async push(push: Push, draft?: Draft): Promise<PushResult> {
    const result = await this.track(() =>
      this.transport.run(this.folder.path, (url) => ({
        ...push.command(url, this.timeoutMs),
        config: this.pushConfig(url, push, draft),
      })),
    );
    if (result.kind === 'failed') return push.explain(result);
    if (draft) {
      if (this.history.get(draft.start.id)) for (const commit of draft.commits) this.history.add(commit);
      this.lastKnownTips.set(`refs/heads/${push.branch}`, push.commit);
    }
    return { kind: 'accepted' };
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Stops every command but a push, and waits for all of them to end. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.runningWork);
  }

  /** Runs fetches and reads of the history one at a time, since a fetch changes it. Queued work of one `key` runs once. */
  private serialized<T>(key: string, work: () => Promise<T>): Promise<T> {
    const queued = this.queuedWork.get(key) as Promise<T> | undefined;
    if (queued) return queued;
    const result = this.oneAtATime(() => {
      this.queuedWork.delete(key);
      return work();
    });
    this.queuedWork.set(key, result);
    return result;
  }

  private async fetchNow(ref: string, wantedDepth?: number): Promise<string | undefined> {
    // Hashed: under their own names, a deleted branch `a` would stand in the way of a new `a/b`.
    const localRef = `refs/seen/${createHash('sha1').update(ref).digest('hex')}`;
    const isFirstFetch = !existsSync(join(this.folder.path, localRef));
    const depth = wantedDepth ?? (isFirstFetch ? INITIAL_DEPTH : undefined);
    const options = depth ? [`--depth=${depth}`] : [];
    const tipBefore = this.lastKnownTips.get(ref);

    const result = await this.runFetch(options, [`+${ref}:${localRef}`]);
    if (result.kind === 'failed') {
      if (causeOf(result) !== 'no-such-ref') throw toError(result);
      this.lastKnownTips.delete(ref);
      return undefined;
    }
    if (depth) this.history = new History();
    const tip = await this.fetchedCommit(ref, localRef);
    if (!tip || !(await this.loadHistory(tip)))
      throw new CorruptMirrorError(`${ref} was fetched, but is not in the mirror.`);
    // If a push has ended meanwhile, the tip that it recorded is the newer one.
    if (this.lastKnownTips.get(ref) === tipBefore) this.lastKnownTips.set(ref, tip);
    if (tip !== tipBefore) this.repackIfDue();
    return tip;
  }

  private async fetchBlobs(ids: string[]): Promise<void> {
    if (!this.isPartial) throw new CorruptMirrorError('A blob is missing.');
    for (let start = 0; start < ids.length; start += BLOBS_PER_FETCH) {
      // A server that is told of our commits takes it that we have their blobs, and sends none.
      const config = { 'fetch.negotiationAlgorithm': 'noop' };
      const result = await this.runFetch([], ids.slice(start, start + BLOBS_PER_FETCH), config);
      if (result.kind === 'succeeded') continue;
      throw causeOf(result) === 'no-such-ref' ? this.givePartialUp(result) : toError(result);
    }
    this.repackIfDue();
  }

  private async runFetch(
    options: string[],
    wanted: string[],
    config: Record<string, string> = {},
  ): Promise<RemoteResult<string>> {
    // If this fails, the fetch shows what is wrong.
    if (this.isPartial) await markPacksAsPromisor(this.folder.path).catch(() => undefined);
    const result = await this.runRemote(
      // Not `git.fetch`, whose parser blocks the event loop for about 0.1 s on each long line of progress.
      (git, url) => git.raw(['fetch', ...FETCH_OPTIONS, ...options, this.isPartial ? REMOTE_NAME : url, ...wanted]),
      (url) => (this.isPartial ? { ...partialConfig(url), ...config } : {}),
    );
    if (result.kind === 'failed' && this.isPartial && refusesPartialFetch(result)) throw this.givePartialUp(result);
    return result;
  }

  /** The error that has this repository replaced by one that fetches everything. */
  private givePartialUp({ stderr }: RemoteFailure): CorruptMirrorError {
    this.wasPartialFetchRefused = true;
    return new CorruptMirrorError(`The server refused a partial fetch: ${summarize(stderr)}`);
  }

  /**
   * A push sends whatever the tips of the server's refs lack, as far as the mirror knows those tips. A commit that starts
   * from another branch, which may have moved on, needs a negotiation, or else the blobs of its whole history.
   */
  private pushConfig(url: string, { expectedTip }: Push, draft?: Draft): Record<string, string> {
    const startsElsewhere = draft !== undefined && draft.start.id !== expectedTip;
    return this.isPartial && startsElsewhere ? { ...partialConfig(url), 'push.negotiate': 'true' } : {};
  }

  private async fetchedCommit(ref: string, localRef: string): Promise<string> {
    const isBranch = ref === 'HEAD' || ref.startsWith('refs/heads/');
    if (!isBranch) return this.runLocal((git) => git.revparse(['--verify', `${localRef}^{commit}`]));
    // A branch names its commit directly, so reading the file saves each deploy a process.
    return (await readFile(join(this.folder.path, localRef), 'utf8').catch(() => '')).trim();
  }

  private async hasObject(id: string): Promise<boolean> {
    const answer = await this.runLocal((git) => git.catFile(['--batch-check']), Buffer.from(`${id}\n`));
    return !answer.trimEnd().endsWith(' missing');
  }

  private async loadHistory(id: string): Promise<History | undefined> {
    const { history } = this;
    if (history.get(id)) return history;
    const log = await this.runLocal((git) => git.raw(history.logArguments(id)));
    history.addLog(log, await readFile(join(this.folder.path, 'shallow'), 'utf8').catch(() => ''));
    return history.get(id) && history;
  }

  /** Small packs and loose objects slow every command. A failed repack is ignored: the next command shows any damage. */
  private repackIfDue(): void {
    if (++this.writes % WRITES_BETWEEN_REPACKS > 0 || this.isClosed) return;
    const repack = (): Promise<unknown> =>
      runInProcessGroup(this.folder.path, {
        run: (git) => git.raw(['repack', '-d', '-q', '-n', '--geometric=2']),
        timeoutMs: () => LOCAL_TIMEOUT,
        signal: this.closing.signal,
      });
    // Never during a fetch, which needs the marks of `markPacksAsPromisor`.
    this.serialized('repack', () => this.track(repack)).catch(() => undefined);
  }

  private runLocal<T>(command: (git: SimpleGit) => Promise<T>, input?: Buffer): Promise<T> {
    return this.track(async () => {
      try {
        return await command(createGit(this.folder.path, { abort: this.closing.signal, input: () => input }));
      } catch (error) {
        throw new CorruptMirrorError(summarize(messageOf(error)));
      }
    });
  }

  private runRemote<T>(
    command: (git: SimpleGit, url: string) => Promise<T>,
    configFor?: (url: string) => Record<string, string>,
  ): Promise<RemoteResult<T>> {
    return this.track(() =>
      this.transport.run(this.folder.path, (url) => ({
        run: (git) => command(git, url),
        config: configFor?.(url),
        timeoutMs: () => this.timeoutMs,
        signal: this.closing.signal,
      })),
    );
  }

  /** Makes `close` wait for the work. */
  private async track<T>(start: () => Promise<T>): Promise<T> {
    if (this.isClosed) throw new CorruptMirrorError('The mirror was replaced.');
    const running = start();
    this.runningWork.add(running);
    return running.finally(() => this.runningWork.delete(running));
  }
}
