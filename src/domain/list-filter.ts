import { quoted, UsageError } from './errors.js';
import { DEFAULT_LIST_LIMIT, type ListFilter, MAX_LIST_LIMIT } from './overview.js';
import { checkApp } from './checks.js';
import { STATUSES } from './result.js';

export function checkListFilter({ app, status, limit = DEFAULT_LIST_LIMIT }: ListFilter = {}): ListFilter & {
  limit: number;
} {
  if (app !== undefined) checkApp(app);
  if (status !== undefined && !STATUSES.includes(status))
    throw new UsageError(`${quoted(status)} is not a status: use one of ${STATUSES.join(', ')}.`);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIST_LIMIT)
    throw new UsageError(`The limit must be a whole number from 1 to ${MAX_LIST_LIMIT}.`);
  return { app, status, limit };
}
