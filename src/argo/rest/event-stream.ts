import { pause } from '../../async.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import { ConnectionError } from '../../kube/http.js';
import { keepConnected } from '../../kube/reconnect.js';
import type { WatchSettings } from '../types.js';
import { type ArgoApi, resultIn, type Route } from './api.js';

/** Argo CD does not say when a stream has begun, and drops what changes before that. It has by now. */
const OPENING_TIME = SECOND;
/** After a failure, a stream that is refused again must not count as working in between. */
const REFUSAL_TIME = 250;
/**
 * Before a stream's first event Argo CD sends nothing, not even headers. Such a stream is renewed after `most`,
 * and if a proxy gives up on it after `least`, that is no failure either.
 */
const EVENTLESS_LIFE = { least: 5 * SECOND, most: 45 * SECOND };

export interface EventStreamOptions<T> extends WatchSettings {
  api: ArgoApi;
  /** For messages and metrics. */
  kind: string;
  route: Route;
  onEvent: (event: T) => void;
  /** Whether a new stream is sure to begin with an event. */
  opensWithEvent?: () => boolean;
  /** Reads the present state, since a stream replays nothing. */
  catchUp: (signal: AbortSignal) => Promise<void>;
  /** Set to catch up again and again. */
  catchUpEvery?: number;
  onTroubleChange: () => void;
}

/** One of Argo CD's streams, kept open, with a read that makes up for what it missed. */
export class EventStream<T> {
  /** Why what it has shown may be out of date, if it may. */
  trouble: string | undefined = 'The first answer from Argo CD has not come yet.';
  /** Whether the present connection has carried anything. */
  hasSpoken = false;
  private readonly stopping = new AbortController();
  private running?: Promise<void>;
  private lastFailure?: unknown;
  private failConnection?: (error: unknown) => void;

  constructor(private readonly options: EventStreamOptions<T>) {}

  start(): void {
    this.running ??= keepConnected(
      () => this.connect(),
      (error) => this.report(error),
      this.stopping.signal,
    );
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    this.fail(undefined);
    await this.running;
  }

  /** Ends the present connection as failed, so that it is made again and caught up. */
  fail(error: unknown): void {
    this.failConnection?.(error);
  }

  private async connect(): Promise<void> {
    const ending = new AbortController();
    const mustSpeak = this.options.opensWithEvent?.() ?? false;
    // A proxy that holds streams back passes the reads, so after a silence only the stream can clear itself.
    const mustProve = mustSpeak && this.lastFailure instanceof ConnectionError && this.lastFailure.kind === 'silent';
    try {
      await new Promise<void>((resolve, reject) => {
        const keepUp = (): void => void this.keepUp(ending.signal).catch(reject);
        this.failConnection = reject;
        this.listen(mustSpeak, ending.signal, mustProve ? keepUp : undefined).then(resolve, reject);
        if (!mustProve) keepUp();
      });
    } finally {
      ending.abort();
    }
  }

  private async listen(mustSpeak: boolean, signal: AbortSignal, onFirstLine?: () => void): Promise<void> {
    const { api, route } = this.options;
    const started = performance.now();
    this.hasSpoken = false;
    try {
      await api.stream(route, { signal, openTimeout: mustSpeak ? undefined : EVENTLESS_LIFE.most }, (line) => {
        if (!this.hasSpoken) onFirstLine?.();
        this.hasSpoken = true;
        if (line.startsWith('data:')) this.receive(line);
      });
    } catch (error) {
      if (mustSpeak || this.hasSpoken || performance.now() - started < EVENTLESS_LIFE.least) throw error;
    }
  }

  private async keepUp(signal: AbortSignal): Promise<void> {
    const { catchUp, catchUpEvery, onTroubleChange } = this.options;
    await Promise.all([catchUp(signal), this.lastFailure ? pause(REFUSAL_TIME, signal) : undefined]);
    if (signal.aborted) return;
    this.lastFailure = this.trouble = undefined;
    onTroubleChange();
    for (let wait: number | undefined = OPENING_TIME; wait; wait = catchUpEvery) {
      await pause(wait, signal);
      if (signal.aborted) return;
      await catchUp(signal);
    }
  }

  private receive(line: string): void {
    const { kind, log, onEvent } = this.options;
    const event = resultIn<T>(line);
    try {
      if (!event) throw new Error('not an event');
      onEvent(event);
    } catch {
      log.warn({ kind, bytes: line.length }, 'skipped a watch event that cannot be decoded');
    }
  }

  private report(error: unknown): void {
    const { kind, route, log, onWatchRestart, onTroubleChange } = this.options;
    this.trouble = messageOf(error);
    if (!this.lastFailure) log.warn({ kind, path: route.path, why: this.trouble }, 'not watching, and will try again');
    this.lastFailure = error;
    onWatchRestart?.(kind);
    onTroubleChange();
  }
}
