import { MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { hasCode, HttpError } from '../net/errors.js';
import type { Kube } from './client.js';
import { keepConnected } from './reconnect.js';

/** A resumed watch first replays what was missed, or says that it cannot. After this long it counts as current. */
const REPLAY_DELAY_MS = 250;
/** How long `fallbackPath` is watched before `path` is tried again. */
const FALLBACK_PERIOD_MS = 5 * MINUTE;

export interface KubeObject {
  metadata: { name: string; namespace?: string; uid?: string; resourceVersion?: string };
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: T;
}

/** Only while it is `current` does the cache mirror the cluster. An `absent` kind is not installed, and has no objects. */
export type WatchState = { kind: 'current' } | { kind: 'loading' | 'down' | 'forbidden' | 'absent'; why: string };

export interface WatchOptions<T> {
  kube: Kube;
  /** For messages and metrics. */
  kind: string;
  path: string;
  /** Watched instead while `path` is forbidden. */
  fallbackPath?: string;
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
   * One that is silent for half as long again is dead. Whole seconds; a minute by default.
   */
  renewAfterMs?: number;
}

/** Where to resume watching. */
interface Position {
  path: string;
  resourceVersion: string;
  listedAt: number;
}

const keyOf = (namespace: string | undefined, name: string): string => `${namespace ?? ''}/${name}`;

/** A cache of one kind, kept current by list and watch. It never gives up: `state` says whether it works. */
export class WatchCache<T extends KubeObject> {
  state: WatchState;
  /** Whether a whole list has ever come. */
  hasListed = false;
  private readonly objects = new Map<string, T>();
  private readonly stopping = new AbortController();
  private running?: Promise<void>;
  private position?: Position;

  constructor(private readonly options: WatchOptions<T>) {
    this.state = { kind: 'loading', why: `The list of ${options.kind} objects is still loading.` };
  }

  start(): void {
    this.running ??= keepConnected(
      () => this.connect(),
      (error) => this.recordFailure(error),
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
    const { kube, path, renewAfterMs = MINUTE } = this.options;
    const isOnFallback = this.position?.path !== path;
    if (isOnFallback && Date.now() - (this.position?.listedAt ?? 0) > FALLBACK_PERIOD_MS) this.position = undefined;
    const position = (this.position ??= await this.list());
    // After a failure a list is not enough to be current again, since the right to list is not the right to watch.
    if (this.state.kind === 'loading') this.setState({ kind: 'current' });
    const { resourceVersion } = position;
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds: renewAfterMs / SECOND };
    let replayTimer: NodeJS.Timeout | undefined;
    try {
      await kube.http.stream(
        position.path,
        { query, timeoutMs: renewAfterMs * 1.5, signal: this.stopping.signal },
        (line) => (position.resourceVersion = this.receive(line) ?? position.resourceVersion),
        () => (replayTimer = setTimeout(() => this.setState({ kind: 'current' }), REPLAY_DELAY_MS)),
      );
    } finally {
      clearTimeout(replayTimer);
    }
  }

  private async list(path = this.options.path): Promise<Position> {
    const { kube, kind, trim, fallbackPath, log } = this.options;
    try {
      const { items, resourceVersion } = await kube.list(path, { trim, signal: this.stopping.signal });
      this.replaceAll(items);
      this.hasListed = true;
      return { path, resourceVersion, listedAt: Date.now() };
    } catch (error) {
      if (!hasCode(error, 403) || !fallbackPath || path === fallbackPath) throw error;
      const position = await this.list(fallbackPath);
      log.info({ kind, path: fallbackPath }, 'may not list all namespaces, so watching only one');
      return position;
    }
  }

  private replaceAll(items: T[]): void {
    const listed = new Set(items.map(({ metadata }) => keyOf(metadata.namespace, metadata.name)));
    for (const [key, object] of this.objects) if (!listed.has(key)) this.apply({ type: 'DELETED', object });
    for (const object of items) {
      const cached = this.get(object.metadata.namespace, object.metadata.name);
      const hasSameUid = cached !== undefined && cached.metadata.uid === object.metadata.uid;
      if (hasSameUid && cached.metadata.resourceVersion === object.metadata.resourceVersion) continue;
      if (cached && !hasSameUid) this.apply({ type: 'DELETED', object: cached });
      this.apply({ type: hasSameUid ? 'MODIFIED' : 'ADDED', object });
    }
  }

  /** Returns the resourceVersion to resume from. */
  private receive(line: string): string | undefined {
    const { kind, trim, log } = this.options;
    try {
      const { type, object } = JSON.parse(line) as { type: string; object: T & { code?: number; message?: string } };
      if (type === 'ERROR') throw new HttpError(object.code ?? 500, `The watch of ${kind} ended: ${object.message}`);
      if (type === 'BOOKMARK') return object.metadata.resourceVersion;
      const isChange = type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED';
      if (!isChange || !object.metadata.name) throw new Error('not an event');
      this.apply({ type, object: trim(object) });
      return object.metadata.resourceVersion;
    } catch (error) {
      if (error instanceof HttpError) throw error;
      // An object may hold secrets, so neither the line is logged nor the parser's error, which quotes it.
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

  private recordFailure(error: unknown): void {
    const { kind, onRestart } = this.options;
    // These call for a new list. With 410 the resourceVersion is too old, and with 504 too new, as after etcd was restored.
    if (hasCode(error, 403, 404, 410, 504)) this.position = undefined;
    if (hasCode(error, 404)) {
      this.replaceAll([]);
      return this.setState({ kind: 'absent', why: `The cluster has no ${kind} resource: its CRD is not installed.` });
    }
    onRestart?.(kind);
    this.setState({ kind: hasCode(error, 403) ? 'forbidden' : 'down', why: messageOf(error) });
  }

  private setState(state: WatchState): void {
    const { kind, log, onState } = this.options;
    const before = this.state;
    this.state = state;
    if (state.kind === before.kind) return;
    if (state.kind === 'current') log[before.kind === 'loading' ? 'debug' : 'info']({ kind }, 'watching');
    else log[state.kind === 'absent' ? 'info' : 'warn']({ kind, why: state.why }, 'not watching, and will try again');
    onState?.(state);
  }
}
