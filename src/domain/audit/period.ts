// The `since` and `until` of a list.
import { DAY, parseDuration } from '../common/duration.js';
import { quoted } from '../common/errors.js';
import { demand } from '../common/validation.js';

export const DEFAULT_PERIOD = '30d';

/** Epoch milliseconds. `since` is inclusive and `until` exclusive, so that adjacent periods share nothing. */
export interface Period {
  since?: number;
  until?: number;
}

export interface PeriodRequest {
  since?: string;
  until?: string;
}

const DATE_OR_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d))?$/;

function parseDateOrTime(text: string): number | undefined {
  const date = DATE_OR_TIME.exec(text)?.[1];
  const time = Date.parse(text);
  if (!date || Number.isNaN(time)) return undefined;
  // JavaScript takes 30 February for a day in March.
  return new Date(date).toISOString().startsWith(date) ? time : undefined;
}

/** A duration before `now`, a date in UTC, or a time with its zone. Throws a `UsageError`. */
function checkTime(field: string, text: string, now: number): number {
  const ago = parseDuration(text);
  const time = ago === undefined ? parseDateOrTime(text) : now - ago;
  demand(
    time !== undefined,
    () =>
      `"${field}" cannot be ${quoted(text)}: give a duration such as 30d, a date such as 2030-01-31, or a time such as 2030-01-31T12:00:00Z.`,
  );
  return time;
}

export function checkPeriod(request: PeriodRequest, now: number): Period {
  const since = request.since === undefined ? undefined : checkTime('since', request.since, now);
  const until = request.until === undefined ? undefined : checkTime('until', request.until, now);
  demand(
    since === undefined || until === undefined || since < until,
    () => `"since" (${request.since}) must be earlier than "until" (${request.until}).`,
  );
  return { since, until };
}

/** Like `checkPeriod`. Without `since`, it is the `DEFAULT_PERIOD` before its end. */
export function checkPeriodWithStart(request: PeriodRequest, now: number): Period & { since: number } {
  const { since, until } = checkPeriod(request, now);
  return { since: since ?? checkTime('since', DEFAULT_PERIOD, until ?? now), until };
}

/** Returns milliseconds. The minimum also catches `12m`, meant as months. */
export function checkRetention(text: string): number {
  const retention = parseDuration(text) ?? 0;
  demand(retention >= DAY, () => `${quoted(text)} must be a duration of at least one day, such as 400d.`);
  return retention;
}
