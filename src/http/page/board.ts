// Gathers what the front page shows. Every read is bounded, and none counts the ledger's history.
import { within } from '../../async.js';
import { qualify } from '../../domain/common/app-id.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf, Refusal, UsageError } from '../../domain/common/errors.js';
import type { AppRow } from '../../domain/observer/rows.js';
import type { Lock } from '../../domain/rollout/locks.js';
import { type RolloutResult, type Status, STATUSES } from '../../domain/rollout/result.js';
import type { CompositionsOverview } from '../../domain/synthesis/overview.js';
import { problemOf } from '../errors.js';
import type { Services } from '../types.js';

export const PAGE_SIZE = 25;
const PATIENCE = 3 * SECOND;

export interface BoardFilter {
  app?: string;
  status?: Status;
  /** Past rollouts that started up to this time. */
  until?: string;
}

/** A part that could not be read says why, and the others still show. */
export type Part<T> = { value: T } | { trouble: string };

export interface Board {
  filter: BoardFilter;
  argoTrouble?: string;
  locks: Part<Lock[]>;
  apps: Part<AppRow[]>;
  /** Both have one more than a page if there are more, and are absent if the filter rules them out. */
  running?: Part<RolloutResult[]>;
  past?: Part<RolloutResult[]>;
  /** Its value is absent when the scheduler is off. */
  scheduler: Part<CompositionsOverview | undefined>;
}

export async function loadBoard(
  { desk, ledger, health, settings, log }: Services,
  filter: BoardFilter,
): Promise<Board> {
  const { status, until } = filter;
  const app = filter.app && qualify(filter.app, settings.argo.namespace);
  function part<T>(read: Promise<T>): Promise<Part<T>> {
    const settled = read.then(
      (value) => ({ value }),
      (error: unknown) => ({ trouble: problemOf(error, log).error }),
    );
    return within(PATIENCE, settled).catch((error: unknown) => ({ trouble: messageOf(error) }));
  }
  const unless =
    <T>(expected: typeof Refusal | typeof UsageError, instead: T) =>
    (error: unknown): T => {
      if (error instanceof expected) return instead;
      throw error;
    };
  const rollouts = (statuses: Status[]): Promise<Part<RolloutResult[]>> | undefined =>
    statuses.length > 0 ? part(ledger.list({ app, statuses, startedUntil: until }, PAGE_SIZE + 1)) : undefined;
  const wanted = status ? [status] : STATUSES;

  const [locks, apps, running, past, scheduler] = await Promise.all([
    part(desk.locks().then((all) => all.filter((lock) => !app || !lock.app || lock.app === app))),
    part(desk.apps(app).catch(unless(Refusal, []))),
    rollouts(wanted.filter((each) => each === 'running' && (status || !until))),
    rollouts(wanted.filter((each) => each !== 'running')),
    part(desk.compositions().catch(unless(UsageError, undefined))),
  ]);
  return { filter, argoTrouble: health.argoTrouble(), locks, apps, running, past, scheduler };
}
