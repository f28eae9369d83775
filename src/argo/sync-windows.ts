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
  const activeDenyWindows = windows.filter((window) => window.kind === 'deny' && isActive(window));
  if (activeDenyWindows.length > 0) {
    const blocking = activeDenyWindows.find(blocks);
    return blocking && `the deny window ${describe(blocking)} is active`;
  }
  const allowWindows = windows.filter((window) => window.kind === 'allow');
  if (allowWindows.some(isActive) || !allowWindows.some(blocks)) return undefined;
  return `syncs are allowed only in the window ${allowWindows.map(describe).join(' or ')}`;
}

/** Like `describeClosed`, from all of an AppProject's windows. */
export function closedAt(now: number, windows: SyncWindow[], app: Application, kind: SyncKind): string | undefined {
  const assigned = windows.filter((window) => appliesTo(app, window));
  const invalid = assigned.find((window) => isActiveAt(now, window) === undefined);
  if (invalid) return `the window ${describe(invalid)} is not valid, which blocks every sync`;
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
  const results = criteria
    .filter(([patterns]) => patterns?.length)
    .map(([patterns = [], values]) => patterns.some((pattern) => values.some((value) => matches(pattern, value))));
  if (results.length === 0) return false;
  return window.andOperator ? results.every(Boolean) : results.some(Boolean);
}

/** In Argo CD's globs a slash is a character like any other. */
function matches(pattern: string, value: string | undefined): boolean {
  if (value === undefined || pattern === '') return value === pattern;
  const hideSlashes = (text: string): string => text.replaceAll('/', '\u2215');
  const options = { dot: true, nonegate: true, noextglob: true, posix: true };
  return pattern === '*' || picomatch.isMatch(hideSlashes(value), hideSlashes(pattern), options);
}

/** Undefined if the schedule or the duration cannot be read. */
function isActiveAt(now: number, { schedule, duration, timeZone }: SyncWindow): boolean | undefined {
  const length = parseGoDuration(duration);
  if (length === undefined) return undefined;
  try {
    const options = { timezone: zoneOrUtc(timeZone), mode: '5-part', sloppyRanges: true } as const;
    const opening = new Cron(schedule.replaceAll('?', '*'), options).nextRun(new Date(now - length));
    return opening !== null && opening.getTime() <= now;
  } catch {
    return undefined;
  }
}

/** Argo CD takes UTC for a zone that it does not know. */
function zoneOrUtc(timeZone: string | undefined): string {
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
