import type { ArgoConnections } from '../argo/types.js';
import type { Caller } from '../auth/caller.js';
import type { ArgoNamespaces } from '../domain/common/app-id.js';
import type { Log } from '../domain/common/log.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Actor } from '../domain/rollout/actor.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { CompositionsOverview } from '../domain/synthesis/overview.js';
import type { Ledger } from '../ledger/types.js';
import type { Metrics } from '../metrics/metrics.js';

export interface StartRequest extends RolloutRequest {
  /** The same id again attaches to that rollout. Without one, a UUID. */
  id?: string;
}

export interface FollowOptions {
  /** Called when the phase or what the rollout waits for has changed. */
  onProgress?: (result: RolloutResult) => void;
  /** Stops following, and resolves with the result so far. The rollout goes on. */
  signal?: AbortSignal;
}

export interface CancelOptions extends Actor {
  /** Also roll back to the previous images, if git was changed. */
  rollback?: boolean;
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

/** What the worker gives the API. */
export interface ApiServices {
  rollouts: Rollouts;
  ledger: Ledger;
  argo: ArgoConnections;
  argoNamespaces: ArgoNamespaces;
  registryProxy?: string;
  /** What runs where. Empty if there is no such `app`. */
  appRows(app?: string): Promise<AppRow[]>;
  /** The locks in force now, an open freeze window among them. */
  locks(): Promise<Lock[]>;
  /** Absent when the scheduler is off. */
  scheduler?: { overview(): Promise<CompositionsOverview>; wake(): void };
  metrics: Pick<Metrics, 'scrape'>;
  /** Why the worker cannot take work, if it cannot. */
  whyNotReady(): Promise<string | undefined>;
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
