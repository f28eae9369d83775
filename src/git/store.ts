// One bare, shallow repository on disk, and the git commands that work on it.
import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { mapBounded } from '../async.js';
import { messageOf } from '../domain/common/errors.js';
import { type Command, type Ran, runGit } from './command.js';
import type { Draft } from './draft.js';
import { causeOf, Damage, failureOf, wordsOf } from './failure.js';
import { type Folder, writeObject } from './folders.js';
import { History } from './history.js';
import type { ObjectCache } from './object-cache.js';
import { ObjectReader } from './object-reader.js';
import type { Push, PushResult } from './push.js';
import type { Transport } from './transport.js';

/** How many commits the first fetch of a ref brings. */
export const FIRST_DEPTH = 200;
const WRITES_AT_ONCE = 8;
const WRITES_BETWEEN_REPACKS = 50;

export class Store {
  readonly objects: ObjectReader;
  /** Where each ref was last seen. A guess, good for trying a push and for nothing else. */
  readonly tips = new Map<string, string>();
  private history = new History();
  private turn: Promise<unknown> = Promise.resolve();
  private readonly waiting = new Map<string, Promise<unknown>>();
  private readonly running = new Set<Promise<unknown>>();
  private readonly stopper = new AbortController();
  private writes = 0;

  constructor(
    readonly folder: Folder,
    private readonly transport: Transport,
    private readonly cache: ObjectCache,
    private readonly patience: number,
  ) {
    this.objects = new ObjectReader(cache, (command) => this.local(command));
    setMaxListeners(0, this.stopper.signal);
  }

  /** A history that holds the commit, if the mirror does. */
  async historyWith(id: string): Promise<History | undefined> {
    return this.history.get(id) ? this.history : this.inTurn(`load ${id}`, () => this.load(id));
  }

  /**
   * The commit that a ref or commit id names on the server, as of a fetch that starts after this call.
   * Undefined if there is no such thing. With a depth, the history behind it gets that long.
   */
  fetch(ref: string, depth?: number): Promise<string | undefined> {
    return this.inTurn(`fetch ${ref} ${depth}`, () => this.fetchNow(ref, depth));
  }

  async defaultBranch(): Promise<string | undefined> {
    const ran = await this.remote((url) => ({ args: ['ls-remote', '--symref', url, 'HEAD'] }));
    if (!ran.ok) throw failureOf(ran, this.transport.url);
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(ran.stdout.toString())?.[1];
  }

  async write(draft: Draft): Promise<void> {
    const writeAll = (): Promise<unknown> =>
      mapBounded([...draft.objects], WRITES_AT_ONCE, ([id, object]) => writeObject(this.folder, id, object));
    await this.track(writeAll).catch((error: unknown) => {
      throw new Damage(messageOf(error));
    });
    for (const [id, { parsed }] of draft.objects) if (parsed) this.cache.set(id, parsed);
    this.countWrite();
  }

  async push(push: Push, draft?: Draft): Promise<PushResult> {
    const ran = await this.remote((url) => push.command(url, this.patience));
    if (ran.ok && draft) {
      if (this.history.get(draft.start.id)) for (const commit of draft.commits) this.history.add(commit);
      this.tips.set(`refs/heads/${push.branch}`, push.commit);
    }
    return push.resultOf(ran, this.transport.url);
  }

  get isClosed(): boolean {
    return this.stopper.signal.aborted;
  }

  /** Stops every command but a push, and waits for that. */
  async close(): Promise<void> {
    this.stopper.abort();
    await Promise.allSettled(this.running);
  }

  /** Fetches take turns, and so does reading history, which is inconsistent in the midst of one. Equal work that waits is done once. */
  private inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
    const waiting = this.waiting.get(key) as Promise<T> | undefined;
    if (waiting) return waiting;
    const done = this.turn.then(() => (this.waiting.delete(key), work()));
    this.waiting.set(key, done);
    this.turn = done.catch(() => undefined);
    return done;
  }

  private async fetchNow(ref: string, wantedDepth?: number): Promise<string | undefined> {
    // Hashed, since a branch `a` that gives way to `a/b` could not be kept under its own name.
    const localRef = `refs/seen/${createHash('sha1').update(ref).digest('hex')}`;
    const refFile = join(this.folder.path, localRef);
    const depth = wantedDepth ?? (existsSync(refFile) ? undefined : FIRST_DEPTH);
    const options = ['--progress', '--no-tags', '--no-auto-gc', '--no-write-fetch-head', '--no-recurse-submodules'];
    if (depth) options.push(`--depth=${depth}`);
    const guess = this.tips.get(ref);

    const ran = await this.remote((url) => ({ args: ['fetch', ...options, url, `+${ref}:${localRef}`] }));
    if (!ran.ok) {
      if (causeOf(ran) !== 'no-such-ref') throw failureOf(ran, this.transport.url);
      this.tips.delete(ref);
      return undefined;
    }
    if (depth) this.history = new History();
    const fetched = /^(HEAD$|refs\/heads\/)/.test(ref)
      ? await readFile(refFile).catch(() => '')
      : await this.local({ args: ['rev-list', '-n1', localRef] });
    const tip = fetched.toString().trim();
    if (!tip || !(await this.load(tip))) throw new Damage(`${ref} was fetched, but is not in the mirror.`);
    // A push that ended meanwhile knows better.
    if (this.tips.get(ref) === guess) this.tips.set(ref, tip);
    if (tip !== guess) this.countWrite();
    return tip;
  }

  private async load(id: string): Promise<History | undefined> {
    const { history } = this;
    if (history.get(id)) return history;
    const log = await this.local({ args: history.logArguments(id) });
    history.addLog(log.toString(), await readFile(join(this.folder.path, 'shallow'), 'utf8').catch(() => ''));
    return history.get(id) && history;
  }

  /** Small packs and loose objects slow every command. If rolling them up fails, the next command shows why. */
  private countWrite(): void {
    if (++this.writes % WRITES_BETWEEN_REPACKS > 0) return;
    this.local({ args: ['repack', '-d', '-q', '-n', '--geometric=2'] }).catch(() => undefined);
  }

  private async local(command: Command): Promise<Buffer> {
    const ran = await this.track(() => runGit(this.folder.path, { ...command, signal: this.stopper.signal }));
    if (!ran.ok) throw new Damage(wordsOf(ran.stderr) || `git ${command.args[0]} failed.`);
    return ran.stdout;
  }

  private remote(make: (url: string) => Command): Promise<Ran> {
    const defaults = { patience: () => this.patience, signal: this.stopper.signal };
    return this.track(() => this.transport.run(this.folder.path, (url) => ({ ...defaults, ...make(url) })));
  }

  private async track<T>(start: () => Promise<T>): Promise<T> {
    if (this.isClosed) throw new Damage('The mirror was replaced.');
    const running = start();
    this.running.add(running);
    return running.finally(() => this.running.delete(running));
  }
}
