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

export function checkStatus(text: unknown): Status {
  const status = STATUSES.find((known) => known === text);
  if (!status) throw new UsageError(`${quoted(text)} is not a status: use one of ${STATUSES.join(', ')}.`);
  return status;
}

/** Lets the CLI report a mistyped filter without asking a worker. */
export function checkListFilter({ app, status, limit = DEFAULT_LIST_LIMIT }: ListFilter): ListFilter {
  if (app !== undefined) checkApp(app);
  if (status !== undefined) checkStatus(status);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIST_LIMIT)
    throw new UsageError(`The limit must be a whole number from 1 to ${MAX_LIST_LIMIT}.`);
  return { app, status, limit };
}
