// Gathers what the front page shows. Every read is bounded, and none counts the ledger's history.
import { within } from '../../async.js';
import type { Caller } from '../../auth/caller.js';
import { qualify } from '../../domain/common/app-id.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf, Refusal, UsageError } from '../../domain/common/errors.js';
import type { Log } from '../../domain/common/log.js';
import type { AppRow } from '../../domain/observer/rows.js';
import { appliesTo, type Lock } from '../../domain/rollout/locks.js';
import { type RolloutResult, type Status, STATUSES } from '../../domain/rollout/result.js';
import type { CompositionsOverview } from '../../domain/synthesis/overview.js';
import { problemOf } from '../problems.js';
import type { HttpContext } from '../types.js';

export const PAGE_SIZE = 25;
const READ_TIMEOUT_MS = 3 * SECOND;

export interface BoardFilter {
  app?: string;
  status?: Status;
  /** Past rollouts that started up to this time. */
  until?: string;
}

/** A section that could not be read says why, and the others still show. */
export type SectionData<T> = { kind: 'loaded'; value: T } | { kind: 'failed'; error: string };

export interface Board {
  filter: BoardFilter;
  argoOutages: string[];
  locks: SectionData<Lock[]>;
  apps: SectionData<AppRow[]>;
  /** Both have one row more than a page if there are more, and are absent if the filter rules them out. */
  running?: SectionData<RolloutResult[]>;
  past?: SectionData<RolloutResult[]>;
  /** Its value is absent when the scheduler is off. */
  scheduler: SectionData<CompositionsOverview | undefined>;
}

function loadSection<T>(reading: Promise<T>, log: Log): Promise<SectionData<T>> {
  const settled = reading.then(
    (value): SectionData<T> => ({ kind: 'loaded', value }),
    (error: unknown): SectionData<T> => ({ kind: 'failed', error: problemOf(error, log).error }),
  );
  return within(READ_TIMEOUT_MS, settled).catch((error: unknown) => ({ kind: 'failed', error: messageOf(error) }));
}

function emptyIfAppNotFound(error: unknown): AppRow[] {
  if (error instanceof Refusal) return [];
  throw error;
}

function absentIfSchedulerOff(error: unknown): undefined {
  if (!(error instanceof UsageError)) throw error;
}

export async function loadBoard(
  { api, settings, log }: HttpContext,
  caller: Caller,
  filter: BoardFilter,
): Promise<Board> {
  const { status, until } = filter;
  const app = filter.app && qualify(filter.app, settings.argoNamespaces);
  const appliesToApp = (lock: Lock): boolean => !app || appliesTo(lock, app);
  function loadRollouts(statuses: Status[]): Promise<SectionData<RolloutResult[]>> | undefined {
    if (statuses.length === 0) return undefined;
    return loadSection(api.call(caller, 'search', { app, statuses, startedUntil: until, limit: PAGE_SIZE + 1 }), log);
  }
  // An older page of past rollouts does not repeat those in flight.
  const showsRunning = status ? status === 'running' : !until;
  const pastStatuses = (status ? [status] : STATUSES).filter((each) => each !== 'running');

  const [argoOutages, locks, apps, running, past, scheduler] = await Promise.all([
    api.call(caller, 'argoOutages'),
    loadSection(
      api.call(caller, 'locks').then((all) => all.filter(appliesToApp)),
      log,
    ),
    loadSection(api.call(caller, 'apps', { app }).catch(emptyIfAppNotFound), log),
    loadRollouts(showsRunning ? ['running'] : []),
    loadRollouts(pastStatuses),
    loadSection(api.call(caller, 'compositions').catch(absentIfSchedulerOff), log),
  ]);
  return { filter, argoOutages, locks, apps, running, past, scheduler };
}
