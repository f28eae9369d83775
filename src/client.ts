// The package's entry: `connect()` for a client to keep, and a function each for a single call.
import { connect } from './client/connect.js';
import type {
  CancelOptions,
  DecisionOptions,
  FollowOptions,
  Slipway,
  StartReleaseRequest,
  StartRequest,
  VerifyRequest,
} from './client/types.js';
import type { ReleaseResult } from './domain/release/result.js';
import type { ListFilter } from './domain/rollout/list-filter.js';
import type { RolloutResult } from './domain/rollout/result.js';

export { connect };
export type {
  CancelOptions,
  DecisionOptions,
  FollowOptions,
  Slipway,
  StartReleaseRequest,
  StartRequest,
  VerifyRequest,
};
export type { Dora, DoraFigures, DoraPoint } from './domain/audit/dora.js';
export type { AuditEntry } from './domain/audit/entries.js';
export type { Block } from './domain/rollout/blocks.js';
export { NotCounted, Outage, Refusal, UnknownRelease, UnknownRollout, UsageError } from './domain/common/errors.js';
export type { AppRow } from './domain/observer/rows.js';
export type { CompositionsOverview } from './domain/synthesis/overview.js';
export type { BoardEntry, BoardStage, ServiceBoard } from './domain/release/board.js';
export { RELEASE_EXIT_CODES } from './domain/release/result.js';
export type { Decision, ReleaseResult, ReleaseStatus, StageResult, StageStatus } from './domain/release/result.js';
export type { ListFilter } from './domain/rollout/list-filter.js';
export type { Lock, LockRequest } from './domain/rollout/locks.js';
export type { RolloutRequest } from './domain/rollout/request.js';
export { EXIT_CODES } from './domain/rollout/result.js';
export type {
  Evidence,
  Phase,
  Reason,
  ReasonCode,
  RolloutResult,
  Source,
  Status,
  UndoneBy,
} from './domain/rollout/result.js';

async function withNewClient<T>(use: (slipway: Slipway) => Promise<T>): Promise<T> {
  const slipway = connect();
  try {
    return await use(slipway);
  } finally {
    await slipway.close();
  }
}

/** Starts a rollout and resolves with its final result. */
export function deploy(request: StartRequest, options?: FollowOptions): Promise<RolloutResult> {
  return withNewClient((slipway) => slipway.deploy(request, options));
}

/** Starts a release and resolves with its final result. */
export function release(request: StartReleaseRequest, options?: FollowOptions<ReleaseResult>): Promise<ReleaseResult> {
  return withNewClient((slipway) => slipway.release(request, options));
}

export function status(id: string): Promise<RolloutResult> {
  return withNewClient((slipway) => slipway.status(id));
}

export function cancel(id: string, options?: CancelOptions): Promise<RolloutResult> {
  return withNewClient((slipway) => slipway.cancel(id, options));
}

/** Newest first. */
export function list(filter: ListFilter = {}): Promise<RolloutResult[]> {
  return withNewClient((slipway) => slipway.list(filter));
}
