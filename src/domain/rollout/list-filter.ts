import { quoted, UsageError } from '../common/errors.js';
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
