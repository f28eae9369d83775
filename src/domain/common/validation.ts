// Checks of single values that users give. Each throws a `UsageError` that says what a good value is.
import { isApp } from './app-id.js';
import { formatDuration, HOUR, parseDuration, SECOND } from './duration.js';
import { quoted, UsageError } from './errors.js';

export const MAX_TEXT = 500;
const MAX_DURATION = 30 * 24 * HOUR;

const ID = /^[A-Za-z0-9._-]{1,128}$/;
const RESERVED_ID = /^(slipway-|synthesis-|\.\.?$)/;
const CONTROL_CHARACTER = /[\p{Cc}\p{Zl}\p{Zp}]/u;

/** Throws a `UsageError` unless `condition` holds. */
export function demand(condition: boolean, message: () => string): asserts condition {
  if (!condition) throw new UsageError(message());
}

export function checkApp(app: unknown): string {
  demand(
    isApp(app),
    () =>
      `${quoted(app)} is not an app: give an Argo CD Application's name, or namespace/name. Put the name of another Argo CD in front, as in eu:name.`,
  );
  return app;
}

/** For a new rollout. The reserved prefixes belong to slipway's own workflows. */
export function checkId(id: unknown): string {
  demand(
    typeof id === 'string' && ID.test(id) && !RESERVED_ID.test(id),
    () =>
      `${quoted(id)} cannot be an id: use 1 to 128 letters, digits, ".", "_" or "-", not starting with "slipway-" or "synthesis-".`,
  );
  return id;
}

/** For looking a rollout up, which may also be a synthesis. */
export function checkKnownId(id: unknown): string {
  return typeof id === 'string' && id.startsWith('synthesis-') && ID.test(id) ? id : checkId(id);
}

export function isText(text: unknown): text is string {
  return typeof text === 'string' && text.trim() !== '' && text.length <= MAX_TEXT && !CONTROL_CHARACTER.test(text);
}

export function checkText(field: string, text: unknown): string {
  demand(
    isText(text),
    () => `The ${field} ${quoted(text)} must be one line of 1 to ${MAX_TEXT} characters, with no control characters.`,
  );
  return text;
}

/** Returns milliseconds. */
export function checkDuration(field: string, text: unknown, minimum = SECOND): number {
  const duration = typeof text === 'string' ? parseDuration(text) : undefined;
  demand(
    duration !== undefined && duration >= minimum && duration <= MAX_DURATION,
    () =>
      `The ${field} ${quoted(text)} must be a duration such as 90s, 15m or 1h30m, from ${formatDuration(minimum)} to ${formatDuration(MAX_DURATION)}.`,
  );
  return duration;
}
