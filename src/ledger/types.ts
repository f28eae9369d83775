import type { ServiceBoard } from '../domain/release/board.js';
import type { ReleaseResult, ReleaseStatus } from '../domain/release/result.js';
import type { Reached } from '../domain/release/turns.js';
import type { Block } from '../domain/rollout/blocks.js';
import type { AuditEvent } from '../domain/rollout/events.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { ReasonCode, RolloutKind, RolloutResult, Status } from '../domain/rollout/result.js';

export interface LedgerFilter {
  /** `namespace/name`. */
  app?: string;
  statuses?: Status[];
  kinds?: RolloutKind[];
  code?: ReasonCode;
  /** Those with another code, or none. */
  exceptCode?: ReasonCode;
  /** ISO 8601, exclusive. */
  startedAfter?: string;
  /** ISO 8601, inclusive. */
  startedUntil?: string;
}

export interface ReleaseFilter {
  service?: string;
  statuses?: ReleaseStatus[];
}

export interface ReleaseLedger {
  /**
   * Inserts or advances a release's row, and says whether that changed it. It never moves back: a finished row stays,
   * as does one with another start time, or with as high a `version` unless `release` is final. Only a row that ended
   * as `no-worker` yields to a later start.
   */
  saveRelease(release: ReleaseResult): Promise<boolean>;
  getRelease(id: string): Promise<ReleaseResult | undefined>;
  /** Newest first. */
  listReleases(filter: ReleaseFilter, limit: number, offset?: number): Promise<ReleaseResult[]>;
  /** Which release is in each stage, and which wait. Its cost grows with the services, and not with their past. */
  board(service?: string): Promise<ServiceBoard[]>;
  /** For each stage, the newest release that has entered or skipped it. */
  reachedStages(service?: string): Promise<Reached[]>;
}

/** Rollouts, releases, locks, blocks and events, in SQL. A call that the database does not answer throws an `Outage` ('ledger-unreachable'). */
export interface Ledger extends ReleaseLedger {
  /**
   * Inserts or advances a rollout's row, and says whether that changed it. It never moves back: a finished row stays,
   * as does one with another start time, or with a longer timeline unless `result` is final. Only a row that ended as
   * `no-worker` yields to a later start.
   */
  save(result: RolloutResult): Promise<boolean>;
  get(id: string): Promise<RolloutResult | undefined>;
  /** Newest first. */
  list(filter: LedgerFilter, limit: number, offset?: number): Promise<RolloutResult[]>;
  /** Its cost grows with its answer, so give `atMost` where that may be large. */
  count(filter: LedgerFilter, atMost?: number): Promise<number>;
  /**
   * Sets the rollout's `stopping` flag, which forbids it to push or sync until its timeline next grows.
   * Its activities read the flag sooner than a heartbeat tells them of a cancel.
   */
  markStopping(id: string): Promise<void>;
  /** Whether the rollout is running and its `stopping` flag is clear. */
  isWanted(id: string): Promise<boolean>;

  /** Replaces the lock of the same app. */
  setLock(lock: Lock): Promise<void>;
  removeLock(app?: string): Promise<boolean>;
  /** Expired ones included. */
  locks(): Promise<Lock[]>;

  /** Replaces the block of the same image, however its repository is spelled. */
  setBlock(block: Block): Promise<void>;
  removeBlock(image: string): Promise<void>;
  blocks(): Promise<Block[]>;

  /** Events are never changed or removed. */
  addEvents(events: AuditEvent[]): Promise<void>;
  /** Newest first. */
  events(filter: { app?: string }, limit: number): Promise<AuditEvent[]>;

  /** Connects and migrates if that has not succeeded yet. */
  ping(): Promise<void>;
  close(): Promise<void>;
}
