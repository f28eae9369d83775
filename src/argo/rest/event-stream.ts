import { pause } from '../../async.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import { keepConnected } from '../../kube/reconnect.js';
import { ConnectionError } from '../../net/errors.js';
import type { WatchSettings } from '../types.js';
import { type ArgoApi, parseStreamLine, type Route } from './api.js';

/** Argo CD does not say when a stream has begun, and drops what changes before that. After this long, it has. */
const STREAM_STARTUP_MS = SECOND;
/** After a failure, a new stream counts as working only if it is not refused within this time. */
const RECOVERY_DELAY_MS = 250;
/** Before a stream's first event Argo CD sends nothing, not even headers. Such a stream is renewed after this long. */
const EVENTLESS_RENEWAL_MS = 45 * SECOND;
/** A proxy may end an eventless stream sooner. After this long, that is a renewal too, and no failure. */
const EVENTLESS_MIN_UPTIME_MS = 5 * SECOND;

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
  /** Set to repeat `catchUp` for as long as the stream is open. */
  catchUpIntervalMs?: number;
  /** Called when `whyUnavailable` may have changed. */
  onAvailabilityChange: () => void;
}

/** One of Argo CD's streams, kept open, with a read that makes up for what it missed. */
export class EventStream<T> {
  /** Set while what the stream has delivered may be out of date. */
  whyUnavailable: string | undefined = 'The first answer from Argo CD has not come yet.';
  /** Until the first connection has caught up or failed. */
  isLoading = true;
  /** Whether the present connection has delivered a line, be it only a comment. */
  hasReceivedData = false;
  private readonly stopping = new AbortController();
  private running?: Promise<void>;
  private lastFailure?: unknown;
  private failConnection?: (error: unknown) => void;

  constructor(private readonly options: EventStreamOptions<T>) {}

  start(): void {
    this.running ??= keepConnected(
      () => this.connect(),
      (error) => this.recordFailure(error),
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
    const connection = new AbortController();
    const expectsEvent = this.options.opensWithEvent?.() ?? false;
    const wasSilent = this.lastFailure instanceof ConnectionError && this.lastFailure.kind === 'silent';
    // A proxy that buffers streams still lets reads through, so after a silence only a line shows that the stream works.
    const catchesUpAfterFirstLine = expectsEvent && wasSilent;
    try {
      await new Promise<void>((resolve, reject) => {
        const startCatchUp = (): void => void this.keepCaughtUp(connection.signal).catch(reject);
        const onFirstLine = catchesUpAfterFirstLine ? startCatchUp : undefined;
        this.failConnection = reject;
        this.readStream(expectsEvent, connection.signal, onFirstLine).then(resolve, reject);
        if (!catchesUpAfterFirstLine) startCatchUp();
      });
    } finally {
      connection.abort();
    }
  }

  private async readStream(expectsEvent: boolean, signal: AbortSignal, onFirstLine?: () => void): Promise<void> {
    const { api, route } = this.options;
    const startedAt = performance.now();
    const headersTimeoutMs = expectsEvent ? undefined : EVENTLESS_RENEWAL_MS;
    this.hasReceivedData = false;
    try {
      await api.stream(route, { signal, headersTimeoutMs }, (line) => {
        if (!this.hasReceivedData) onFirstLine?.();
        this.hasReceivedData = true;
        if (line.startsWith('data:')) this.receive(line);
      });
    } catch (error) {
      const wasEventless = !expectsEvent && !this.hasReceivedData;
      const isRenewal = wasEventless && performance.now() - startedAt >= EVENTLESS_MIN_UPTIME_MS;
      if (!isRenewal) throw error;
    }
  }

  /** Catches up at once, again when the stream has surely begun, and then at each `catchUpIntervalMs`. */
  private async keepCaughtUp(signal: AbortSignal): Promise<void> {
    const { catchUp, catchUpIntervalMs, onAvailabilityChange } = this.options;
    await Promise.all([catchUp(signal), this.lastFailure ? pause(RECOVERY_DELAY_MS, signal) : undefined]);
    if (signal.aborted) return;
    this.lastFailure = undefined;
    this.whyUnavailable = undefined;
    this.isLoading = false;
    onAvailabilityChange();
    for (let delayMs: number | undefined = STREAM_STARTUP_MS; delayMs; delayMs = catchUpIntervalMs) {
      await pause(delayMs, signal);
      if (signal.aborted) return;
      await catchUp(signal);
    }
  }

  private receive(line: string): void {
    const { kind, log, onEvent } = this.options;
    const event = parseStreamLine<T>(line);
    try {
      if (!event) throw new Error('not an event');
      onEvent(event);
    } catch {
      log.warn({ kind, bytes: line.length }, 'skipped a watch event that cannot be decoded');
    }
  }

  private recordFailure(error: unknown): void {
    const { kind, route, log, onWatchRestart, onAvailabilityChange } = this.options;
    const why = messageOf(error);
    if (!this.lastFailure) log.warn({ kind, path: route.path, why }, 'not watching, and will try again');
    this.whyUnavailable = why;
    this.isLoading = false;
    this.lastFailure = error;
    onWatchRestart?.(kind);
    onAvailabilityChange();
  }
}
