// The query of argo-watcher's task list. As there, a malformed number means its default.
import { type ArgoNamespaces, qualify } from '../../domain/common/app-id.js';
import { SECOND } from '../../domain/common/duration.js';
import { UsageError } from '../../domain/common/errors.js';
import { kindsWhere } from '../../domain/rollout/kinds.js';
import { MAX_LIST_LIMIT, MAX_OFFSET } from '../../domain/rollout/list-filter.js';
import { STATUSES } from '../../domain/rollout/result.js';
import { TASK_STATUS } from '../../domain/rollout/task-status.js';
import type { LedgerFilter } from '../../ledger/types.js';

/** Valid as filters, though no task ever has them. */
const UNUSED_STATUSES = [
  'accepted',
  'argocd is unavailable',
  'cannot connect to database',
  'failed to login to argocd',
];
const TASK_KINDS = kindsWhere(({ content, isDryRun }) => content === 'images' && !isDryRun);
const MAX_TIMESTAMP = Date.UTC(9999, 0) / SECOND;

function statusFilter(status: string): LedgerFilter {
  if (status === '') return {};
  if (status === 'app not found') return { statuses: ['refused'], code: 'app-not-found' };
  const statuses = STATUSES.filter((candidate) => TASK_STATUS[candidate] === status);
  if (statuses.length === 0 && !UNUSED_STATUSES.includes(status)) throw new UsageError('unsupported status filter');
  return status === 'failed' ? { statuses, exceptCode: 'app-not-found' } : { statuses };
}

/** A task's `created` is in whole seconds, so a bound falls at the end of its second. */
function endOfSecond(seconds: number): string | undefined {
  return seconds > 0
    ? new Date((Math.floor(Math.min(seconds, MAX_TIMESTAMP)) + 1) * SECOND - 1).toISOString()
    : undefined;
}

export function parseTaskQuery(
  query: URLSearchParams,
  argoNamespaces: ArgoNamespaces,
): { filter: LedgerFilter; limit: number; offset: number } {
  const [app, limit, offset] = [query.get('app'), Number(query.get('limit')), Number(query.get('offset'))];
  if (offset > MAX_OFFSET) {
    throw new UsageError(
      `"offset" can be at most ${MAX_OFFSET}: to go further back, set "to_timestamp" to the oldest "created" so far.`,
    );
  }
  return {
    filter: {
      ...statusFilter(query.get('status') ?? ''),
      app: app ? qualify(app, argoNamespaces) : undefined,
      kinds: TASK_KINDS,
      startedAfter: endOfSecond(Number(query.get('from_timestamp'))),
      startedUntil: endOfSecond(Number(query.get('to_timestamp'))),
    },
    limit: Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIST_LIMIT ? limit : MAX_LIST_LIMIT,
    offset: Number.isSafeInteger(offset) && offset > 0 ? offset : 0,
  };
}
