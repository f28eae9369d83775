// The audit trail's entries, and their order.
import { DAY } from '../common/duration.js';
import { quoted } from '../common/errors.js';
import { demand } from '../common/validation.js';
import { type AuditEvent, eventsOf } from '../rollout/events.js';
import type { RolloutResult } from '../rollout/result.js';

export const DEFAULT_AUDIT_LIMIT = 100;

/** In characters of JSON. At three bytes each, and then in base64, a page still fits into Temporal's 2 MB. */
const MAX_PAGE_SIZE = 440_000;

export interface AuditEntry extends AuditEvent {
  /** As `before`, it gives the entries that are older than this one. */
  cursor: string;
}

/** A place in the trail: epoch milliseconds, and a key that orders the entries of one millisecond. */
export interface Position {
  time: number;
  key: string;
}

export const isBefore = (one: Position, other: Position): boolean =>
  one.time === other.time ? one.key < other.key : one.time < other.time;

export const formatCursor = ({ time, key }: Position): string => `${time}_${key.replace('#', '~')}`;

export function parseCursor(cursor: string): Position {
  const [, time, key] = /^(\d{1,15})_(~?[\w./-]{1,400})$/.exec(cursor) ?? [];
  demand(key !== undefined, () => `"before" cannot be ${quoted(cursor)}: give the "cursor" of an entry.`);
  return { time: Number(time), key: key.replace('~', '#') };
}

/** Rollouts are indexed by their start alone, so this is how far back a page looks for one with a later event. */
export const MAX_DERIVED_DELAY = DAY;

/** The events of a rollout that has none stored, each with the time under which it is listed. */
export function derivedEvents(rollout: RolloutResult): { event: AuditEvent; time: number }[] {
  const latest = rollout.status === 'running' ? Infinity : Date.parse(rollout.startedAt) + MAX_DERIVED_DELAY;
  return eventsOf(rollout).map((event) => ({ event, time: Math.min(Date.parse(event.at), latest) }));
}

/** The first of `entries` that fit into `MAX_PAGE_SIZE`, and at least one. */
export function cutToPageSize(entries: AuditEntry[]): AuditEntry[] {
  let size = 0;
  return entries.filter((entry, index) => {
    size += JSON.stringify(entry).length + 1;
    return index === 0 || size <= MAX_PAGE_SIZE;
  });
}
