import { createHash } from 'node:crypto';
import type { StageMark } from '../domain/release/board.js';
import type { ReleaseStatus } from '../domain/release/result.js';
import type { ReasonCode, RolloutKind, Status } from '../domain/rollout/result.js';

/** Binding a boolean aborts the process in libsql. */
type Bit = 0 | 1;

/** A result, beside copies of the fields that are searched or compared. */
export interface RolloutRow {
  id: string;
  app: string;
  kind: RolloutKind;
  status: Status;
  code: ReasonCode | '';
  /** Epoch milliseconds. */
  started_at: number;
  /** As `stepsOf` counts them. */
  steps: number;
  /** Set by `markStopping`. */
  stopping: Bit;
  result: string;
}

export interface ReleaseRow {
  id: string;
  service: string;
  status: ReleaseStatus;
  /** Empty without a reason. */
  code: string;
  /** Epoch milliseconds. */
  started_at: number;
  version: number;
  result: string;
}

export interface Tables {
  slipway_format: { version: number };
  slipway_additions: { version: number };
  slipway_rollouts: RolloutRow;
  slipway_locks: { app: string; lock: string };
  slipway_blocks: { image: string; block: string };
  /** `at` is epoch milliseconds. */
  slipway_events: { id: string; at: number; action: string; app: string; event: string };
  /** The events that are still to be announced. */
  slipway_outbox: { id: string; at: number; event: string };
  /** Empty but for the moment in which `ping` tries a write. */
  slipway_probe: { filler: string };
  slipway_releases: ReleaseRow;
  /** For each stage and mark, the newest release that has earned it, and when that release started. */
  slipway_stages: { service: string; stage: string; mark: StageMark; release_id: string; started_at: number };
}

/** JSON in plain ASCII, so that a NUL, half a surrogate pair or an emoji survives a database of any encoding. */
export function toAsciiJson(value: unknown): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[^ -~]/g, escape);
}

/** An id or app as an index holds it. A refused request may carry any text there, of any length. */
export function indexKey(name: string): string {
  return /^[\w./-]{1,400}$/.test(name) ? name : `#${createHash('sha256').update(toAsciiJson(name)).digest('hex')}`;
}

/** The key of a lock's or an event's app, which is absent for what concerns every app. */
export const appKey = (app: string | undefined): string => (app === undefined ? '*' : indexKey(app));
