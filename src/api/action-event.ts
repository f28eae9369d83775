import { randomUUID } from 'node:crypto';
import { MINUTE } from '../domain/common/duration.js';
import { checkText } from '../domain/common/validation.js';
import type { AuditEvent } from '../domain/rollout/events.js';
import type { CallContext } from './types.js';

/** Both transports have stopped retrying by then. */
const RETRY_WINDOW = MINUTE;

/** The event of what the caller is doing now. */
export function actionEvent({ caller }: CallContext, action: Omit<AuditEvent, 'id' | 'at' | 'subject'>): AuditEvent {
  if (action.reason !== undefined) checkText('reason', action.reason);
  return { id: randomUUID(), at: new Date().toISOString(), subject: caller.subject, ...action };
}

interface Hold {
  reason: string;
  by: string;
  since: string;
  until?: string;
}

const lengthOf = ({ since, until }: Hold): number => (until ? Date.parse(until) - Date.parse(since) : Infinity);

/** Whether setting `next` only repeats the call that set `existing`, a lock or block of the same thing that still holds. */
export function isRepeatOf(existing: Hold, next: Hold): boolean {
  const age = Date.parse(next.since) - Date.parse(existing.since);
  const isSame = existing.reason === next.reason && existing.by === next.by && lengthOf(existing) === lengthOf(next);
  // A lock for seconds is set again to extend it.
  return isSame && age < RETRY_WINDOW && lengthOf(next) > RETRY_WINDOW;
}
