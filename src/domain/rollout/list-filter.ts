import { quoted, UsageError } from '../common/errors.js';
import { checkApp } from '../common/validation.js';
import { type Status, STATUSES } from './result.js';

export interface ListFilter {
  app?: string;
  status?: Status;
  limit?: number;
}
export const DEFAULT_LIST_LIMIT = 20;
export const MAX_LIST_LIMIT = 1000;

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
