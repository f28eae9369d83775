// Gathers what the overview and its lists show. Every read is bounded, and none counts the ledger's history.
import type { AppRow } from '../../domain/observer/rows.js';
import type { ServiceBoard } from '../../domain/release/board.js';
import type { ReleaseResult } from '../../domain/release/result.js';
import { appliesTo, type Lock } from '../../domain/rollout/locks.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import type { CompositionsOverview } from '../../domain/synthesis/overview.js';
import { type Attention, attentionOf } from './attention.js';
import { rowsByApp } from './parts/service-board.js';
import { read, type Reading, valueOr } from './read.js';
import type { Visit } from './types.js';

/** Of those in flight, the newest are searched for pull requests that wait. */
const MAX_RUNNING = 200;
const MAX_FAILED_RELEASES = 50;

export interface Fleet {
  apps: Reading<AppRow[]>;
  services: Reading<ServiceBoard[]>;
  running: Reading<RolloutResult[]>;
  failures: Reading<RolloutResult[]>;
  failedReleases: Reading<ReleaseResult[]>;
  locks: Reading<Lock[]>;
  /** Its value is null when the scheduler is off. */
  scheduler: Reading<CompositionsOverview | null>;
}

export const hasApp = ({ stages }: ServiceBoard, matches: (app: string) => boolean): boolean =>
  stages.some(({ apps }) => apps.some(matches));

/** All that the caller may read, or what concerns the one qualified `app`. */
export async function loadFleet(visit: Visit, apps: Promise<Reading<AppRow[]>>, app?: string): Promise<Fleet> {
  const { api, caller } = visit;
  const isWanted = (other: string): boolean => app === undefined || other === app;
  function readWhere<T>(listing: Promise<T[]>, matches: (item: T) => boolean): Promise<Reading<T[]>> {
    return read(
      visit,
      listing.then((all) => all.filter(matches)),
    );
  }
  const releases = (['failed', 'aborted'] as const).map((status) =>
    api.call(caller, 'releases', { status, limit: MAX_FAILED_RELEASES }),
  );
  const [services, running, failures, failedReleases, locks, scheduler] = await Promise.all([
    readWhere(api.call(caller, 'board'), (service) => hasApp(service, isWanted)),
    read(visit, api.call(caller, 'search', { app, statuses: ['running'], limit: MAX_RUNNING })),
    readWhere(api.call(caller, 'lastFailures'), (failure) => isWanted(failure.app)),
    read(
      visit,
      Promise.all(releases).then((lists) => lists.flat()),
    ),
    readWhere(api.call(caller, 'locks'), (lock) => app === undefined || appliesTo(lock, app)),
    read(visit, api.call(caller, 'readableCompositions', { app })),
  ]);
  return { apps: await apps, services, running, failures, failedReleases, locks, scheduler };
}

export function attentionIn(fleet: Fleet): Attention[][] {
  const facts = {
    services: valueOr(fleet.services, []),
    running: valueOr(fleet.running, []),
    failures: valueOr(fleet.failures, []),
    failedReleases: valueOr(fleet.failedReleases, []),
    apps: rowsByApp(valueOr(fleet.apps, [])),
    halted: valueOr(fleet.scheduler, null)?.halted ?? [],
    locks: valueOr(fleet.locks, []),
  };
  return attentionOf(facts, Date.now());
}

/** Why the list of what needs a person may lack something. */
export function gapsIn({ apps, ...sources }: Fleet): string[] {
  return [...new Set(Object.values(sources).flatMap((source) => (source.kind === 'failed' ? source.error : [])))];
}
