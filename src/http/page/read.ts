// Reads that cannot keep the page from showing: each is bounded, and one that fails says why in its own section.
import { LRUCache } from 'lru-cache';
import type { Api } from '../../api/api.js';
import { orElse, within } from '../../async.js';
import type { Caller } from '../../auth/caller.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { problemOf } from '../problems.js';
import type { Visit } from './types.js';

const READ_TIMEOUT_MS = 3 * SECOND;
const WAITING_FOR_TIMEOUT_MS = SECOND;
const WAITING_FOR_TTL_MS = 2 * SECOND;

export type Reading<T> = { kind: 'loaded'; value: T } | { kind: 'failed'; error: string };

export function read<T>({ log }: Visit, work: Promise<T>): Promise<Reading<T>> {
  const settled = work.then(
    (value): Reading<T> => ({ kind: 'loaded', value }),
    (error: unknown): Reading<T> => ({ kind: 'failed', error: problemOf(error, log).error }),
  );
  return within(READ_TIMEOUT_MS, settled).catch((error: unknown) => ({ kind: 'failed', error: messageOf(error) }));
}

export function valueOr<T>(reading: Reading<T> | undefined, fallback: T): T {
  return reading?.kind === 'loaded' ? reading.value : fallback;
}

/** What `live` gives, unless Temporal is too slow for it and the ledger has a copy. */
export async function liveOrRecorded<T>(live: Promise<T>, recorded: () => Promise<T | null | undefined>): Promise<T> {
  return (await within(READ_TIMEOUT_MS, live).catch(() => recorded().catch(() => undefined))) ?? live;
}

/**
 * Only Temporal knows what a rollout waits for, and all readers share its answer for a moment. That is safe because
 * `results` have passed the caller's own permission check.
 */
export function waitingForReader(api: Api): (caller: Caller, results: RolloutResult[]) => Promise<RolloutResult[]> {
  const answers = new LRUCache<string, Promise<string | undefined>>({ max: 1000, ttl: WAITING_FOR_TTL_MS });

  async function withWaitingFor(caller: Caller, result: RolloutResult): Promise<RolloutResult> {
    if (result.status !== 'running') return result;
    const key = `${result.id} ${result.phase}`;
    if (!answers.has(key)) {
      const asking = api.call(caller, 'status', { id: result.id }).then(({ waitingFor }) => waitingFor);
      answers.set(key, orElse(asking, WAITING_FOR_TIMEOUT_MS, undefined));
    }
    return { ...result, waitingFor: (await answers.get(key)) ?? result.waitingFor };
  }

  return (caller, results) => Promise.all(results.map((result) => withWaitingFor(caller, result)));
}
