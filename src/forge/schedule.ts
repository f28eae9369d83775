// When the poll of a repository next reads each of its watched pull requests.
import { SECOND } from '../domain/common/duration.js';

export interface Pace {
  minIntervalMs: number;
  maxIntervalMs: number;
}

export const DEFAULT_PACE: Pace = { minIntervalMs: 3 * SECOND, maxIntervalMs: 45 * SECOND };

/** The interval is this share of the time for which nothing has changed: 10 s after a minute. */
const SHARE_OF_QUIET_TIME = 1 / 6;
/** So many, those that changed last, are read at the full pace. With more, one list shows most changes to the rest. */
export const FULL_PACE_COUNT = 3;
/**
 * The rest are read in turn, and together cost at most what this many would at the full pace. The approved ones take
 * turns apart from the others: they wait for a check or meet a conflict, and no list shows those.
 */
const SHARED_PACE_COUNT = 10;

/** Times are milliseconds on one clock. */
export interface Timing {
  /** When a change was last seen, or a watcher came. */
  changedAt: number;
  /** When the last read began. `-Infinity` asks for one at once. */
  readAt: number;
  /** Set while a listener is owed a reading, which then does not wait its turn. */
  isOwed: boolean;
  isApproved?: boolean;
}

export function intervalAfter(quietMs: number, { minIntervalMs, maxIntervalMs }: Pace): number {
  return Math.min(maxIntervalMs, Math.max(minIntervalMs, quietMs * SHARE_OF_QUIET_TIME));
}

/** Each one with the time of its next read. */
export function nextReads<T extends Timing>(timings: T[], pace: Pace): [T, number][] {
  const latestFirst = [...timings].sort((one, other) => other.changedAt - one.changedAt);
  const rest = latestFirst.slice(FULL_PACE_COUNT);
  const approvedCount = rest.filter(({ isApproved }) => isApproved).length;
  return latestFirst.map((timing, rank) => {
    const interval = intervalAfter(timing.readAt - timing.changedAt, pace);
    const isAtFullPace = rank < FULL_PACE_COUNT || timing.isOwed;
    const takingTurns = timing.isApproved ? approvedCount : rest.length - approvedCount;
    const slowdown = isAtFullPace ? 1 : Math.max(1, takingTurns / SHARED_PACE_COUNT);
    return [timing, timing.readAt + interval * slowdown];
  });
}
