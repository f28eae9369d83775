import { MINUTE } from '../common/duration.js';
import { quoted, UsageError } from '../common/errors.js';
import type { Lock } from './locks.js';

/** The `by` of a freeze window's lock. */
export const FREEZE_AUTHOR = 'SLIPWAY_FREEZE';

/** A weekly window, in minutes from Sunday 00:00. The start is inside it and the end is not. */
export interface FreezeWindow {
  text: string;
  start: number;
  end: number;
}

const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const MINUTES_PER_DAY = 24 * 60;
const MINUTES_PER_WEEK = 7 * MINUTES_PER_DAY;

function minuteOfWeek(text: string): number | undefined {
  const [, day = '', hour, minute] =
    /^([a-z]{3}),?\s+([01]?\d|2[0-3]):([0-5]\d)$/.exec(text.trim().toLowerCase()) ?? [];
  return DAYS.includes(day) ? (DAYS.indexOf(day) * 24 + Number(hour)) * 60 + Number(minute) : undefined;
}

/** Parses `Fri 16:00 - Mon 08:00, Wed 12:00 - Wed 13:00`. */
export function parseFreeze(schedule: string): FreezeWindow[] {
  const texts = schedule.split(',').map((text) => text.trim());
  return texts.filter(Boolean).map((text) => {
    const [start, end, ...more] = text.split('-').map(minuteOfWeek);
    if (start === undefined || end === undefined || more.length > 0) {
      throw new UsageError(`${quoted(text)} is not a weekly window: write it like "Fri 16:00 - Mon 08:00".`);
    }
    // argo-watcher never matches such a window, and wrapping it would freeze almost the whole week.
    if (end <= start && Math.floor(end / MINUTES_PER_DAY) === Math.floor(start / MINUTES_PER_DAY)) {
      throw new UsageError(`The window ${quoted(text)} ends before it starts: name the day on which it ends.`);
    }
    return { text, start, end };
  });
}

/** Counts forward from one minute of the week to another, past the week's end if need be. */
const minutesBetween = (from: number, to: number): number => (to - from + MINUTES_PER_WEEK) % MINUTES_PER_WEEK;

/** The open window as a lock, which ends once no window is open. */
export function freezeLock(windows: FreezeWindow[], timeZone: string, now: number): Lock | undefined {
  if (windows.length === 0) return undefined;
  const clock = new Intl.DateTimeFormat('en-US', {
    timeZone,
    weekday: 'short',
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
  });
  const localMinute = (time: number): number => minuteOfWeek(clock.format(time)) ?? 0;
  const openAt = (time: number): FreezeWindow | undefined =>
    windows.find(({ start, end }) => minutesBetween(start, localMinute(time)) < minutesBetween(start, end));
  const thisMinute = now - (now % MINUTE);
  const open = openAt(thisMinute);
  if (!open) return undefined;

  // `until` advances by at most an hour, so that a change to or from summer time cannot carry it past the window's end.
  let until = thisMinute;
  for (
    let window: FreezeWindow | undefined = open;
    window && until < now + MINUTES_PER_WEEK * MINUTE;
    window = openAt(until)
  ) {
    until += Math.min(minutesBetween(localMinute(until), window.end), 60 - (localMinute(until) % 60)) * MINUTE;
  }
  return {
    reason: `the weekly freeze ${open.text} (${timeZone})`,
    by: FREEZE_AUTHOR,
    since: new Date(thisMinute - minutesBetween(open.start, localMinute(thisMinute)) * MINUTE).toISOString(),
    until: new Date(until).toISOString(),
  };
}
