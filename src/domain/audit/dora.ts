// The DORA figures. docs/audit.md defines them.
import { DAY, SECOND } from '../common/duration.js';
import { groupBy } from '../common/group-by.js';
import type { Deployment } from './deployments.js';

export const INTERVALS = ['day', 'week'] as const;
export type Interval = (typeof INTERVALS)[number];

export const MAX_POINTS = 1000;
const MAX_DAYS_BY_DAY = 92;
const INTERVAL_MS: Record<Interval, number> = { day: DAY, week: 7 * DAY };
const A_MONDAY = Date.UTC(1970, 0, 5);

/** Null where there is no sample. The times are medians. */
export interface DoraFigures {
  deployments: number;
  failedDeployments: number;
  /** From 0 to 1. */
  changeFailRate: number | null;
  leadTimeSeconds: number | null;
  recoverySeconds: number | null;
}

export interface DoraPoint extends DoraFigures {
  /** The day or week's first moment, in UTC. A week begins on Monday. */
  start: string;
}

export interface Dora extends DoraFigures {
  deploymentsPerDay: number;
  since: string;
  until: string;
  /** The apps that were counted. */
  apps: string[];
  by: Interval;
  /** Oldest first and without gaps; of a very long period, the latest `MAX_POINTS`. */
  series: DoraPoint[];
}

function medianSeconds(milliseconds: (number | undefined)[]): number | null {
  const sorted = Float64Array.from(milliseconds.filter((sample) => sample !== undefined)).sort();
  const [lower, upper] = [sorted[Math.ceil(sorted.length / 2) - 1], sorted[Math.floor(sorted.length / 2)]];
  return lower === undefined || upper === undefined ? null : (lower + upper) / 2 / SECOND;
}

function figuresOf(deployments: Deployment[]): DoraFigures {
  const failed = deployments.filter(({ hasFailed }) => hasFailed);
  return {
    deployments: deployments.length,
    failedDeployments: failed.length,
    changeFailRate: deployments.length > 0 ? failed.length / deployments.length : null,
    leadTimeSeconds: medianSeconds(deployments.map(({ leadTimeMs }) => leadTimeMs)),
    recoverySeconds: medianSeconds(failed.map(({ recoveryMs }) => recoveryMs)),
  };
}

function seriesOf(deployments: Deployment[], since: number, until: number, by: Interval): DoraPoint[] {
  const indexOf = (time: number): number => Math.floor((time - A_MONDAY) / INTERVAL_MS[by]);
  const byIndex = groupBy(deployments, ({ startedAt }) => String(indexOf(startedAt)));
  const last = indexOf(until);
  const first = Math.max(indexOf(since), last - MAX_POINTS + 1);
  return Array.from({ length: last - first + 1 }, (_, offset) => ({
    start: new Date(A_MONDAY + (first + offset) * INTERVAL_MS[by]).toISOString(),
    ...figuresOf(byIndex.get(String(first + offset)) ?? []),
  }));
}

export interface DoraScope {
  apps: string[];
  /** Epoch milliseconds, both inclusive. */
  since: number;
  until: number;
  by?: Interval;
}

export function doraOf(all: Deployment[], { apps, since, until, ...scope }: DoraScope): Dora {
  const deployments = all.filter(({ startedAt }) => startedAt >= since && startedAt <= until);
  const days = (until - since) / DAY;
  const by = scope.by ?? (days <= MAX_DAYS_BY_DAY ? 'day' : 'week');
  return {
    ...figuresOf(deployments),
    deploymentsPerDay: deployments.length / days,
    since: new Date(since).toISOString(),
    until: new Date(until).toISOString(),
    apps,
    by,
    series: seriesOf(deployments, since, until, by),
  };
}
