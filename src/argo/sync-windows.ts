// Argo CD's rules for sync windows, as pure functions.
import { Cron } from 'croner';
import picomatch from 'picomatch';
import type { Application } from '../domain/common/application.js';
import { HOUR, MINUTE, SECOND } from '../domain/common/duration.js';

export interface SyncWindow {
  kind: string;
  schedule: string;
  duration: string;
  manualSync?: boolean;
  timeZone?: string;
  applications?: string[];
  namespaces?: string[];
  clusters?: string[];
  andOperator?: boolean;
}

export type SyncKind = 'auto' | 'manual';

/** Describes what blocks this kind of sync, given the windows that apply to an app and which of them are active. */
export function describeClosed(
  windows: SyncWindow[],
  isActive: (window: SyncWindow) => boolean,
  kind: SyncKind,
): string | undefined {
  const blocks = ({ manualSync }: SyncWindow): boolean => kind === 'auto' || !manualSync;
  const denials = windows.filter((window) => window.kind === 'deny' && isActive(window));
  const denial = denials.find(blocks);
  if (denials.length) return denial && `the deny window ${describe(denial)} is active`;
  const allowances = windows.filter((window) => window.kind === 'allow');
  if (allowances.some(isActive) || !allowances.some(blocks)) return undefined;
  return `syncs are allowed only in the window ${allowances.map(describe).join(' or ')}`;
}

/** The same from an AppProject's windows. */
export function closedAt(now: number, windows: SyncWindow[], app: Application, kind: SyncKind): string | undefined {
  const assigned = windows.filter((window) => appliesTo(app, window));
  const broken = assigned.find((window) => isActiveAt(now, window) === undefined);
  if (broken) return `the window ${describe(broken)} is not valid, which blocks every sync`;
  return describeClosed(assigned, (window) => isActiveAt(now, window) === true, kind);
}

function describe({ schedule, duration, timeZone }: SyncWindow): string {
  return `"${schedule}" for ${duration}${timeZone ? ` (${timeZone})` : ''}`;
}

function appliesTo({ metadata, spec: { destination = {} } }: Application, window: SyncWindow): boolean {
  const criteria: [string[] | undefined, (string | undefined)[]][] = [
    [window.applications, [metadata.name]],
    [window.clusters, [destination.name, destination.server]],
    [window.namespaces, [destination.namespace ?? '']],
  ];
  const met = criteria.flatMap(([patterns, values]) =>
    patterns?.length ? [patterns.some((pattern) => values.some((value) => matches(pattern, value)))] : [],
  );
  return met.includes(true) && !(window.andOperator && met.includes(false));
}

/** In Argo CD's globs a slash is a character like any other. */
function matches(pattern: string, value: string | undefined): boolean {
  if (value === undefined || pattern === '') return value === pattern;
  const flat = (text: string): string => text.replaceAll('/', '\u2215');
  const options = { dot: true, nonegate: true, noextglob: true, posix: true };
  return pattern === '*' || picomatch.isMatch(flat(value), flat(pattern), options);
}

/** Undefined if the schedule or the duration cannot be read. */
function isActiveAt(now: number, { schedule, duration, timeZone }: SyncWindow): boolean | undefined {
  const length = parseGoDuration(duration);
  if (length === undefined) return undefined;
  try {
    const options = { timezone: knownZone(timeZone), mode: '5-part', sloppyRanges: true } as const;
    const opening = new Cron(schedule.replaceAll('?', '*'), options).nextRun(new Date(now - length));
    return opening !== null && opening.getTime() <= now;
  } catch {
    return undefined;
  }
}

/** Argo CD takes UTC for a zone that it does not know. */
function knownZone(timeZone: string | undefined): string {
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone: timeZone || 'UTC' }).resolvedOptions().timeZone;
  } catch {
    return 'UTC';
  }
}

const GO_UNITS: Record<string, number> = { h: HOUR, m: MINUTE, s: SECOND, ms: 1 };

/** Go's durations take fractions and any order of units, unlike slipway's own. */
function parseGoDuration(text = ''): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ms|h|m|s)/gy)];
  if (!text || parts.map(([part]) => part).join('') !== text) return undefined;
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (GO_UNITS[unit] ?? 0), 0);
}
