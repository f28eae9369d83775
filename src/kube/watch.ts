import { MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Kube } from './client.js';
import { hasCode, HttpError } from './http.js';
import { keepConnected } from './reconnect.js';

/** A resumed watch first replays what was missed, or says that it cannot. */
const CATCH_UP = 250;
const RETRY_WIDE_PATH = 5 * MINUTE;

export interface KubeObject {
  metadata: { name: string; namespace?: string; uid?: string; resourceVersion?: string };
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: T;
}

/** Only while it is `current` does the cache mirror the cluster. An `absent` kind is not installed, and has no objects. */
export type WatchState = { is: 'current' } | { is: 'loading' | 'down' | 'forbidden' | 'absent'; why: string };

export interface WatchOptions<T> {
  kube: Kube;
  /** For messages and metrics. */
  kind: string;
  path: string;
  /** Watched instead while `path` is forbidden. */
  narrowPath?: string;
  /** Keeps only the fields that are used. The name, namespace and resourceVersion must be among them. */
  trim: (object: T) => T;
  log: Log;
  /** Called once the cache holds the change. */
  onEvent: (event: WatchEvent<T>) => void;
  onState?: (state: WatchState) => void;
  /** Called at each failure, but not at a routine renewal. */
  onRestart?: (kind: string) => void;
  /**
   * The server is asked to end each watch after this long, which makes it show that the connection is alive.
   * One that is silent for half as long again is dead. Whole seconds, in milliseconds; a minute by default.
   */
  renewAfter?: number;
}

const keyOf = (namespace: string | undefined, name: string): string => `${namespace ?? ''}/${name}`;

/** A cache of one kind, kept current by list and watch. It never gives up: `state` says how it fares. */
export class WatchCache<T extends KubeObject> {
  state: WatchState;
  private readonly objects = new Map<string, T>();
  private readonly stopping = new AbortController();
  private running?: Promise<void>;
  private position?: { path: string; resourceVersion: string; listedAt: number };

  constructor(private readonly options: WatchOptions<T>) {
    this.state = { is: 'loading', why: `The list of ${options.kind} objects is still loading.` };
  }

  start(): void {
    this.running ??= keepConnected(
      () => this.connect(),
      (error) => this.fail(error),
      this.stopping.signal,
    );
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.objects.get(keyOf(namespace, name));
  }

  values(): T[] {
    return [...this.objects.values()];
  }

  private async connect(): Promise<void> {
    const { kube, path, renewAfter = MINUTE } = this.options;
    if (this.position?.path !== path && Date.now() - (this.position?.listedAt ?? 0) > RETRY_WIDE_PATH)
      this.position = undefined;
    const position = (this.position ??= await this.list());
    // After a failure only a watch that works ends the trouble: the right to list is not the right to watch.
    if (this.state.is === 'loading') this.enter({ is: 'current' });
    const { resourceVersion } = position;
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds: renewAfter / SECOND };
    let caughtUp: NodeJS.Timeout | undefined;
    try {
      await kube.http.stream(
        position.path,
        { query, timeout: renewAfter * 1.5, signal: this.stopping.signal },
        (line) => (position.resourceVersion = this.receive(line) ?? position.resourceVersion),
        () => (caughtUp = setTimeout(() => this.enter({ is: 'current' }), CATCH_UP)),
      );
    } finally {
      clearTimeout(caughtUp);
    }
  }

  private async list(path = this.options.path): Promise<NonNullable<typeof this.position>> {
    const { kube, kind, trim, narrowPath, log } = this.options;
    try {
      const { items, resourceVersion } = await kube.list(path, { trim, signal: this.stopping.signal });
      this.replaceAll(items);
      return { path, resourceVersion, listedAt: Date.now() };
    } catch (error) {
      if (!hasCode(error, 403) || !narrowPath || path === narrowPath) throw error;
      const position = await this.list(narrowPath);
      log.info({ kind, path: narrowPath }, 'may not list all namespaces, so watching only one');
      return position;
    }
  }

  private replaceAll(items: T[]): void {
    const listed = new Set(items.map(({ metadata }) => keyOf(metadata.namespace, metadata.name)));
    for (const [key, object] of this.objects) if (!listed.has(key)) this.apply({ type: 'DELETED', object });
    for (const object of items) {
      const known = this.get(object.metadata.namespace, object.metadata.name);
      const isSame = known !== undefined && known.metadata.uid === object.metadata.uid;
      if (isSame && known.metadata.resourceVersion === object.metadata.resourceVersion) continue;
      if (known && !isSame) this.apply({ type: 'DELETED', object: known });
      this.apply({ type: isSame ? 'MODIFIED' : 'ADDED', object });
    }
  }

  /** Returns the resourceVersion to resume from. */
  private receive(line: string): string | undefined {
    const { kind, trim, log } = this.options;
    try {
      const { type, object } = JSON.parse(line) as { type: string; object: T & { code?: number; message?: string } };
      if (type === 'ERROR') throw new HttpError(object.code ?? 500, `The watch of ${kind} ended: ${object.message}`);
      if (type === 'BOOKMARK') return object.metadata.resourceVersion;
      if ((type !== 'ADDED' && type !== 'MODIFIED' && type !== 'DELETED') || !object.metadata.name)
        throw new Error('not an event');
      this.apply({ type, object: trim(object) });
      return object.metadata.resourceVersion;
    } catch (error) {
      if (error instanceof HttpError) throw error;
      // Neither the line nor the parser's quotation of it: an object may hold secrets.
      log.warn({ kind, bytes: line.length }, 'skipped a watch event that cannot be decoded');
      return undefined;
    }
  }

  private apply(event: WatchEvent<T>): void {
    const { namespace, name } = event.object.metadata;
    if (event.type === 'DELETED') this.objects.delete(keyOf(namespace, name));
    else this.objects.set(keyOf(namespace, name), event.object);
    try {
      this.options.onEvent(event);
    } catch (error) {
      this.options.log.error(
        { kind: this.options.kind, namespace, name, error: messageOf(error) },
        'event not handled',
      );
    }
  }

  private fail(error: unknown): void {
    const { kind, onRestart } = this.options;
    // 410: the position is too old. 504: it is too new, as after etcd was restored.
    if (hasCode(error, 403, 404, 410, 504)) this.position = undefined;
    if (hasCode(error, 404)) {
      this.replaceAll([]);
      return this.enter({ is: 'absent', why: `The cluster has no ${kind} resource: its CRD is not installed.` });
    }
    onRestart?.(kind);
    this.enter({ is: hasCode(error, 403) ? 'forbidden' : 'down', why: messageOf(error) });
  }

  private enter(state: WatchState): void {
    const { kind, log, onState } = this.options;
    const before = this.state;
    this.state = state;
    if (state.is === before.is) return;
    if (state.is === 'current') log[before.is === 'loading' ? 'debug' : 'info']({ kind }, 'watching');
    else log[state.is === 'absent' ? 'info' : 'warn']({ kind, why: state.why }, 'not watching, and will try again');
    onState?.(state);
  }
}
