import { SECOND } from '../../domain/duration.js';
import { messageOf } from '../../domain/errors.js';
import { ConnectionError } from '../../kube/http.js';
import { keepConnected, pause } from '../../kube/reconnect.js';
import type { WatchSettings } from '../types.js';
import { type ArgoApi, resultIn, type Route } from './api.js';

/** Argo CD does not say when a stream has begun, and drops what changes before that. It has by now. */
const OPENING_TIME = SECOND;
/** After a failure, a stream that is refused again must not count as working in between. */
const REFUSAL_TIME = 250;

export interface EventStreamOptions<T> extends WatchSettings {
  api: ArgoApi;
  /** For messages and metrics. */
  kind: string;
  route: Route;
  onEvent: (event: T) => void;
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
    const { api, route } = this.options;
    const ending = new AbortController();
    try {
      await new Promise<void>((resolve, reject) => {
        this.failConnection = reject;
        const firstLine = new Promise<void>((heard) => {
          const onLine = (line: string): void => {
            heard();
            if (line.startsWith('data:')) this.receive(line);
          };
          api.stream(route, ending.signal, onLine).then(resolve, reject);
        });
        this.keepUp(firstLine, ending.signal).catch(reject);
      });
    } finally {
      ending.abort();
    }
  }

  private async keepUp(firstLine: Promise<void>, signal: AbortSignal): Promise<void> {
    const { catchUp, catchUpEvery, onTroubleChange } = this.options;
    // A proxy that holds streams back passes the reads, so after a silence only the stream can clear itself.
    if (this.lastFailure instanceof ConnectionError && this.lastFailure.kind === 'silent') await firstLine;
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
