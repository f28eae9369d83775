import { quoted, UsageError } from '../common/errors.js';
import { type Status, STATUSES } from './result.js';

export interface ListFilter {
  app?: string;
  status?: Status;
  limit?: number;
  /** A duration ago such as `7d`, a date or a time. `since` is inclusive, and `until` exclusive. */
  since?: string;
  until?: string;
  /** The id of the last rollout of the page before. */
  before?: string;
}

export const DEFAULT_LIST_LIMIT = 20;
export const MAX_LIST_LIMIT = 1000;
/** The database reads every row that an offset passes over. */
export const MAX_OFFSET = 10_000;

export function checkStatus(text: unknown): Status {
  const status = STATUSES.find((known) => known === text);
  if (!status) throw new UsageError(`${quoted(text)} is not a status: use one of ${STATUSES.join(', ')}.`);
  return status;
}
