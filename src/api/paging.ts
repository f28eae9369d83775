// The fields by which a list is narrowed to a period, and read page by page.
import { z } from 'zod';
import { checkPeriod, type PeriodRequest } from '../domain/audit/period.js';
import { quoted } from '../domain/common/errors.js';
import { checkKnownId, demand } from '../domain/common/validation.js';
import { MAX_LIST_LIMIT } from '../domain/rollout/list-filter.js';
import type { StartFilter } from '../ledger/types.js';

const TIME = 'A duration ago such as `30d`, a date in UTC, or a time in ISO 8601.';

export const since = z.string().describe(`${TIME} Inclusive.`).optional();
export const until = z.string().describe(`${TIME} Exclusive.`).optional();
export const limit = z.coerce.number<number>().int().min(1).max(MAX_LIST_LIMIT);
export const beforeId = z.string().describe('For the next page: the last `id` of this one.').optional();

const justBefore = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : new Date(time - 1).toISOString();

/** `findReadable` gives the row of an id, if there is one that the caller may read. */
export async function startFilterOf(
  { before: id, ...request }: PeriodRequest & { before?: string },
  findReadable: (id: string) => Promise<StartFilter['before']>,
): Promise<StartFilter> {
  const period = checkPeriod(request, Date.now());
  const before = id === undefined ? undefined : await findReadable(checkKnownId(id));
  demand(id === undefined || before !== undefined, () => `"before" cannot be ${quoted(id)}: give an id of this list.`);
  return { startedAfter: justBefore(period.since), startedUntil: justBefore(period.until), before };
}
