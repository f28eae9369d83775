import type { AppRow } from '../observer/rows.js';
import type { ListFilter } from '../rollout/list-filter.js';
import type { Lock, LockRequest } from '../rollout/locks.js';
import type { RolloutResult } from '../rollout/result.js';
import type { CompositionsOverview } from '../synthesis/overview.js';

/** What only a worker can answer. The CLI asks through the `request` workflow or HTTP. Bad input is a `UsageError`. */
export interface Api {
  recorded(id: string): Promise<RolloutResult | null>;
  list(filter: ListFilter): Promise<RolloutResult[]>;
  apps(app?: string): Promise<AppRow[]>;
  /** Those in force now, an open freeze window among them. */
  locks(): Promise<Lock[]>;
  lock(request: LockRequest): Promise<Lock>;
  /** Whether there was a lock, and those that still hold for the same apps. */
  unlock(app?: string): Promise<{ removed: boolean; remaining: Lock[] }>;
  compositions(): Promise<CompositionsOverview>;
}

export const QUESTIONS = [
  'recorded',
  'list',
  'apps',
  'locks',
  'lock',
  'unlock',
  'compositions',
] as const satisfies (keyof Api)[];

/** The input of the `request` workflow: a method of the desk, and its argument. */
export interface ApiCall {
  ask: keyof Api;
  about?: unknown;
}

/** A long answer is JSON, gzipped and in base64, to stay within Temporal's limit on a payload. */
export type Answer = { value: unknown } | { gzipped: string };
