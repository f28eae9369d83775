// The rollouts in flight, and the past ones.
import type { Caller } from '../../../auth/caller.js';
import { NON_DRY_RUN_KINDS } from '../../../domain/rollout/kinds.js';
import { type RolloutResult, type Status, STATUSES } from '../../../domain/rollout/result.js';
import type { Filter } from '../address.js';
import { link, remark, section } from '../components.js';
import type { Content } from '../html.js';
import { read, type Reading } from '../read.js';
import type { Visit } from '../types.js';
import { contentOf } from './reading.js';
import { rolloutTable } from './rollout-table.js';

export const PAGE_SIZE = 25;

/** Each has one row more than a page if there are more, and is absent if the filter rules it out. */
export type RolloutLists = Partial<Record<'running' | 'past', Reading<RolloutResult[]>>>;

/** Dry runs show only under a status, so that they do not push the real rollouts off the page. */
export async function loadRollouts(
  visit: Visit,
  { status, until, before }: Filter,
  app?: string,
): Promise<RolloutLists> {
  const { api, caller, withWaitingFor } = visit;
  const position = until && before ? { before: { startedAt: until, id: before } } : { startedUntil: until };
  function load(statuses: Status[]): Promise<Reading<RolloutResult[]>> | undefined {
    if (statuses.length === 0) return undefined;
    const query = { app, statuses, kinds: status ? undefined : NON_DRY_RUN_KINDS, ...position, limit: PAGE_SIZE + 1 };
    return read(visit, api.call(caller, 'search', query).then(withWaitingFor));
  }
  // An older page of past rollouts does not repeat those in flight.
  const showsRunning = status ? status === 'running' : !until;
  const [running, past] = await Promise.all([
    load(showsRunning ? ['running'] : []),
    load((status ? [status] : STATUSES).filter((each) => each !== 'running')),
  ]);
  return { running, past };
}

export function rolloutSections({ running, past }: RolloutLists, { app, status }: Filter, caller: Caller): Content {
  function list(results: RolloutResult[], emptyText: string, olderStatus: Status | undefined): Content {
    const shown = results.slice(0, PAGE_SIZE);
    const last = shown.at(-1);
    if (!last) return remark(emptyText);
    const older = link({ app, status: olderStatus, until: last.startedAt, before: last.id }, 'Older');
    return [rolloutTable(shown, caller), results.length > PAGE_SIZE && remark(older)];
  }
  return [
    section(
      'running',
      'In flight',
      contentOf(running, (rows) => list(rows, 'Nothing is rolling out.', 'running')),
    ),
    section(
      'past',
      'Past rollouts',
      contentOf(past, (rows) => list(rows, status ? `None is ${status}.` : 'None so far.', status)),
    ),
  ];
}
