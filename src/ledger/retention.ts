// Removing what is old, and that nothing needs. docs/audit.md says what stays.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { HOUR } from '../domain/common/duration.js';
import { isUnadmittedAnonymousTask } from '../domain/rollout/notices.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { runningReleases } from './gate-facts.js';
import { rollbackHistory } from './history.js';
import type { Ledger, LedgerFilter } from './types.js';

/** Long enough for its client to read how it ended. */
const UNKNOWN_APP_TASK_LIFETIME = HOUR;
/** SQLite holds up the whole process while it works. */
const BATCH_SIZE = 500;
const MAX_RUNNING_ROLLOUTS = 100_000;

export type Removed = Record<'rollouts' | 'releases' | 'events', number>;

const isoOf = (time: number): string => new Date(time).toISOString();

/** Removes, batch by batch from the newest on, the rows that `read` gives and `isUnneeded` accepts. Returns how many. */
async function sweep<Row extends { id: string; startedAt: string }>(
  read: (before: Row | undefined) => Promise<Row[]>,
  isUnneeded: (row: Row) => boolean,
  remove: (ids: string[]) => Promise<void>,
  signal: AbortSignal,
): Promise<number> {
  let removed = 0;
  let last: Row | undefined;
  while (!signal.aborted) {
    const rows = await read(last);
    const ids = rows.filter(isUnneeded).map(({ id }) => id);
    if (ids.length > 0) await remove(ids);
    removed += ids.length;
    await nextTurn();
    if (rows.length < BATCH_SIZE) break;
    last = rows.at(-1);
  }
  return removed;
}

function sweepRollouts(
  ledger: Ledger,
  filter: LedgerFilter,
  isUnneeded: (rollout: RolloutResult) => boolean,
  signal: AbortSignal,
): Promise<number> {
  const read = (before?: RolloutResult): Promise<RolloutResult[]> => ledger.list({ ...filter, before }, BATCH_SIZE);
  return sweep(read, isUnneeded, (ids) => ledger.removeRollouts(ids), signal);
}

/** Anyone who reaches the port can add these rows. */
export function removeUnknownAppTasks(ledger: Ledger, now: number, signal: AbortSignal): Promise<number> {
  const startedUntil = isoOf(now - UNKNOWN_APP_TASK_LIFETIME);
  const filter: LedgerFilter = { kinds: ['watch'], code: 'app-not-found', startedUntil };
  return sweepRollouts(ledger, filter, isUnadmittedAnonymousTask, signal);
}

/** What runs reads the rollouts that have started since it did, to learn whether it is superseded or withdrawn. */
async function oldestRunningStart(ledger: Ledger): Promise<number> {
  const lists = await Promise.all([
    ledger.list({ statuses: ['running'] }, MAX_RUNNING_ROLLOUTS),
    runningReleases(ledger),
  ]);
  return Math.min(...lists.flatMap((newestFirst) => newestFirst.at(-1)?.startedAt ?? []).map(Date.parse));
}

/** Removes the rollouts, releases and events from before `time` that nothing needs. */
export async function removeOlderThan(ledger: Ledger, time: number, signal: AbortSignal): Promise<Removed> {
  const cutoff = Math.min(time, await oldestRunningStart(ledger));
  const startedUntil = isoOf(cutoff - 1);
  const onBoard = await ledger.releasesOnBoard();
  const namedByBoard = onBoard
    .flatMap(({ stages }) => stages)
    .flatMap((stage) => [...stage.rollouts, ...(stage.rollbacks ?? [])]);
  const keptReleases = new Set(onBoard.map(({ id }) => id));
  const keptRollouts = new Set(namedByBoard);

  const releases = await sweep<{ id: string; startedAt: string }>(
    (before) => ledger.listReleases({ startedUntil, before }, BATCH_SIZE),
    ({ id }) => !keptReleases.has(id),
    (ids) => ledger.removeReleases(ids),
    signal,
  );

  let rollouts = 0;
  for (const app of await ledger.apps()) {
    await nextTurn();
    if (signal.aborted) break;
    if ((await ledger.count({ app, startedUntil }, 1)) === 0) continue;
    const forRollback = new Set((await rollbackHistory(ledger, app)).map(({ id }) => id));
    const isUnneeded = ({ id }: RolloutResult): boolean => !forRollback.has(id) && !keptRollouts.has(id);
    rollouts += await sweepRollouts(ledger, { app, startedUntil }, isUnneeded, signal);
  }

  let events = 0;
  for (let batch = BATCH_SIZE; batch === BATCH_SIZE && !signal.aborted; await nextTurn()) {
    batch = await ledger.removeEvents(cutoff, BATCH_SIZE);
    events += batch;
  }
  return { rollouts, releases, events };
}
