export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const DURATION = /^(?=.)(?:(\d{1,5})d)?(?:(\d{1,6})h)?(?:(\d{1,7})m)?(?:(\d{1,9})s)?$/;

/** Milliseconds in `90s`, `15m`, `1h30m` or `3d`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const match = DURATION.exec(text);
  if (!match) return undefined;
  const [, days = 0, hours = 0, minutes = 0, seconds = 0] = match;
  return Number(days) * DAY + Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
}

/** The inverse of `parseDuration`, rounded to seconds. It writes no days, which release 0.1.0 cannot read. */
export function formatDuration(milliseconds: number): string {
  const total = Math.max(0, Math.round(milliseconds / SECOND));
  const parts = { h: Math.floor(total / 3600), m: Math.floor(total / 60) % 60, s: total % 60 };
  const text = Object.entries(parts).map(([unit, count]) => (count ? `${count}${unit}` : ''));
  return text.join('') || '0s';
}

/** The pause before try number `failures + 1`: doubling from `first` to `cap`, and spread by `random` (0 to 1). */
export function backoff(failures: number, first: number, cap: number, random = 1): number {
  return Math.min(cap, first * 2 ** Math.max(0, failures - 1)) * (0.5 + random / 2);
}
