import type { Api } from '../domain/common/api.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';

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

/**
 * slipway, through Temporal or a worker's HTTP API. A bad verdict is a result, not an error.
 * Bad input and an unknown id throw a `UsageError`; a server that does not answer, an `Outage`.
 */
export interface Slipway extends Omit<Api, 'recorded'> {
  /** Starts a rollout, or attaches to it, and resolves with the result so far. */
  start(request: StartRequest): Promise<RolloutResult>;
  /** Resolves with the verdict. */
  follow(id: string, options?: FollowOptions): Promise<RolloutResult>;
  /** `start`, then `follow`. */
  deploy(request: StartRequest, options?: FollowOptions): Promise<RolloutResult>;
  status(id: string): Promise<RolloutResult>;
  /** Asks it to stop, and resolves with the result so far. A finished rollout stays as it is. */
  cancel(id: string, options?: { rollback?: boolean }): Promise<RolloutResult>;
  close(): Promise<void>;
}
