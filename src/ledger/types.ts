import type { RolloutFacts } from '../domain/audit/deployments.js';
import type { AuditEntry, Position } from '../domain/audit/entries.js';
import type { ServiceBoard } from '../domain/release/board.js';
import type { ReleaseResult, ReleaseStatus } from '../domain/release/result.js';
import type { Reached } from '../domain/release/turns.js';
import type { Block } from '../domain/rollout/blocks.js';
import type { AnnouncedEvent, AuditEvent } from '../domain/rollout/events.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { ReasonCode, RolloutKind, RolloutResult, Status } from '../domain/rollout/result.js';

/** By when a rollout or release started. */
export interface StartFilter {
  /** ISO 8601, exclusive. */
  startedAfter?: string;
  /** ISO 8601, inclusive. */
  startedUntil?: string;
  /** Those that a list has after this one. */
  before?: { id: string; startedAt: string };
}

export interface LedgerFilter extends StartFilter {
  /** `namespace/name`. */
  app?: string;
  /** In place of `app`: any of these. */
  apps?: string[];
  statuses?: Status[];
  kinds?: RolloutKind[];
  code?: ReasonCode;
  /** Those with another code, or none. */
  exceptCode?: ReasonCode;
}

export interface ReleaseFilter extends StartFilter {
  service?: string;
  /** In place of `service`: any of these. */
  services?: string[];
  statuses?: ReleaseStatus[];
}

export interface TrailFilter {
  /** Only the entries of these apps, those of `patterns`, and those that name no app. */
  apps?: string[];
  patterns?: string[];
  /** Epoch milliseconds, inclusive. */
  since: number;
  before?: Position;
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
  /** The newest release of each service. */
  latestReleases(): Promise<ReleaseResult[]>;
  /** The running releases, and those that last entered or passed a stage. */
  releasesOnBoard(): Promise<ReleaseResult[]>;
  /** Leaves a running one alone, and every stage's marks. */
  removeReleases(ids: string[]): Promise<void>;
  /** Which release is in each stage, and which wait. Its cost grows with the services, and not with their past. */
  board(service?: string): Promise<ServiceBoard[]>;
  /** For each stage, the newest release that has entered or skipped it. */
  reachedStages(service?: string): Promise<Reached[]>;
}

export interface EventLedger {
  /** Events are never changed. Those that `announcementsOf` picks also go into the outbox. */
  addEvents(events: AuditEvent[]): Promise<void>;
  /** The stored events and those of rollouts that have none, newest first. */
  auditTrail(filter: TrailFilter, limit: number): Promise<AuditEntry[]>;
  /** Each app and lock pattern that a stored event names. */
  appsOfEvents(): Promise<string[]>;
  /** Removes up to `limit` from before `time`, and says how many. */
  removeEvents(time: number, limit: number): Promise<number>;
  /** The events that are still to be announced, oldest first. */
  outbox(limit: number): Promise<AnnouncedEvent[]>;
  removeFromOutbox(id: string): Promise<void>;
}

export interface LockLedger {
  /** Replaces the lock of the same app. Here and below, `event` is stored if and only if the change is made. */
  setLock(lock: Lock, event?: AuditEvent): Promise<void>;
  removeLock(app?: string, event?: AuditEvent): Promise<boolean>;
  /** Expired ones included. */
  locks(): Promise<Lock[]>;

  /** Replaces the block of the same image, however its repository is spelled. */
  setBlock(block: Block, event?: AuditEvent): Promise<void>;
  removeBlock(image: string, event?: AuditEvent): Promise<boolean>;
  blocks(): Promise<Block[]>;
}

/** Rollouts, releases, locks, blocks and events, in SQL. A call that the database does not answer throws an `Outage` ('ledger-unreachable'). */
export interface Ledger extends ReleaseLedger, EventLedger, LockLedger {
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
  /** Each app that has a rollout. Like `lastFailures`, its cost grows with the apps, and not with their past. */
  apps(): Promise<string[]>;
  /** Of each app, the newest failed or aborted rollout of these kinds, unless a later one of them is deployed. */
  lastFailures(kinds: RolloutKind[]): Promise<RolloutResult[]>;
  /** Of these apps' rollouts from `since` on, and perhaps a few before. Throws a `UsageError` if they are too many. */
  rolloutFacts(apps: string[], since: number): Promise<RolloutFacts[]>;
  /** Leaves a running one alone. */
  removeRollouts(ids: string[]): Promise<void>;
  /**
   * Sets the rollout's `stopping` flag, which forbids it to push or sync until its timeline next grows.
   * Its activities read the flag sooner than a heartbeat tells them of a cancel.
   * It does nothing once the rollout is past `steps`, so that a late call cannot stop the rollback.
   */
  markStopping(id: string, steps: number): Promise<void>;
  /** Whether the rollout is running and its `stopping` flag is clear. */
  isWanted(id: string): Promise<boolean>;

  /** Connects and migrates if that has not succeeded yet. After any failure it also tries a write, as a full disk still reads. */
  ping(): Promise<void>;
  close(): Promise<void>;
}
