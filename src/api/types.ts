import type { ArgoConnections } from '../argo/types.js';
import type { Caller } from '../auth/caller.js';
import type { ArgoNamespaces } from '../domain/common/app-id.js';
import type { Log } from '../domain/common/log.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Pipeline } from '../domain/release/pipeline.js';
import type { DecisionRequest, ReleaseRequest } from '../domain/release/request.js';
import type { ReleaseResult } from '../domain/release/result.js';
import type { Actor } from '../domain/rollout/actor.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { CompositionsOverview } from '../domain/synthesis/overview.js';
import type { Ledger } from '../ledger/types.js';
import type { Metrics } from '../metrics/metrics.js';
import type { ServiceOutage } from './outage-watch.js';

export interface StartRequest extends RolloutRequest {
  /** The same id again attaches to that rollout. Without one, a UUID. */
  id?: string;
}

export interface FollowOptions<Result = RolloutResult> {
  /** Called when a rollout's phase or what it waits for has changed, and at each change of a release. */
  onProgress?: (result: Result) => void;
  /** Stops following, and resolves with the result so far. The rollout or release goes on. */
  signal?: AbortSignal;
}

export interface CancelOptions extends Actor {
  /** Also roll back to the previous images, if git was changed. */
  rollback?: boolean;
  /** Goes into the result and the audit trail. */
  reason?: string;
}

/** Starts, reads and stops rollouts. */
export interface Rollouts {
  /** Starts a rollout, or attaches to it, and resolves with the result so far. */
  start(request: StartRequest): Promise<RolloutResult>;
  /** Resolves with the final result. */
  follow(id: string, options?: FollowOptions): Promise<RolloutResult>;
  status(id: string): Promise<RolloutResult>;
  /** Asks it to stop, and resolves with the result so far. A finished rollout stays as it is. */
  cancel(id: string, options?: CancelOptions): Promise<RolloutResult>;
}

export interface StartReleaseRequest extends ReleaseRequest {
  /** The same id again attaches to that release. Without one, a UUID. */
  id?: string;
}

export interface DecisionOptions extends DecisionRequest {
  /** A call that repeats it gets the first call's answer, and decides nothing. Without one, a UUID. */
  requestId?: string;
}

/** Starts, reads, decides on and stops releases. Each method resolves with the release's result so far. */
export interface Releases {
  /** Starts a release, or attaches to it. */
  startRelease(request: StartReleaseRequest): Promise<ReleaseResult>;
  /** Resolves with the final result. Once it has read the release, it waits out any outage. */
  followRelease(id: string, options?: FollowOptions<ReleaseResult>): Promise<ReleaseResult>;
  releaseStatus(id: string): Promise<ReleaseResult>;
  /** Throws `NotCounted` unless it counted. */
  approve(id: string, options?: DecisionOptions): Promise<ReleaseResult>;
  /** Throws `NotCounted` unless it counted. */
  reject(id: string, options: DecisionOptions & { reason: string }): Promise<ReleaseResult>;
  /** Asks it to stop. A finished release stays as it is. */
  cancelRelease(id: string, options?: CancelOptions): Promise<ReleaseResult>;
}

/** What the worker gives the API. */
export interface ApiServices {
  rollouts: Rollouts;
  releases: Releases;
  /** As the configuration file has it now, with the qualified ids of this service's apps. */
  pipelineFor(service: string): Pipeline | undefined;
  /** Whether a stage with `production` releases this app. */
  isProduction(app: string): boolean;
  /** Makes the releases that wait look at the locks and blocks again. */
  wakeReleases?(): void;
  ledger: Ledger;
  argo: ArgoConnections;
  argoNamespaces: ArgoNamespaces;
  registryProxy?: string;
  /** What runs where. Empty if there is no such `app`. */
  appRows(app?: string): Promise<AppRow[]>;
  /** The locks in force now, an open freeze window among them. */
  locks(): Promise<Lock[]>;
  outages(): Promise<ServiceOutage[]>;
  /** Absent when the scheduler is off. */
  scheduler?: { overview(): Promise<CompositionsOverview>; wake(): void };
  metrics: Pick<Metrics, 'scrape'>;
  /** Why the worker cannot take work, if it cannot. */
  whyNotReady(): Promise<string | undefined>;
  /** Why the ledger or the data directory takes no write, if it does not. It neither throws nor waits long. */
  whyStateUnavailable(): Promise<string | undefined>;
  /** The worker's settings in argo-watcher's form, without any secret. */
  publicSettings(): object;
  /** For a rollout that names no timeout. */
  defaultTimeoutMs: number;
  log: Log;
}

/** Everything that a handler can reach. */
export interface CallContext extends ApiServices {
  caller: Caller;
  /** Fires when the caller has hung up, or the server is closing. */
  signal?: AbortSignal;
  /** How many long polls this worker holds. */
  openLongPolls: { authenticated: number; anonymous: number };
  /** Throws `TooManyRequests` if `app` cannot take another task without a credential. */
  limitAnonymousTasks(app: string): Promise<void>;
}
