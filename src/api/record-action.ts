import { randomUUID } from 'node:crypto';
import { checkText } from '../domain/common/validation.js';
import { nameOfActor } from '../domain/rollout/actor.js';
import type { AuditEvent } from '../domain/rollout/events.js';
import type { CallContext } from './types.js';

/** Who is calling, as a lock, a block or an event names them. */
export function callerName({ caller: { subject } }: CallContext, author: string | undefined): string {
  return checkText('author', nameOfActor({ author, subject }));
}

/** Notes in the ledger and the log what the caller has just done. */
export async function recordAction(
  { caller, ledger, log }: CallContext,
  action: Omit<AuditEvent, 'id' | 'at' | 'subject'>,
): Promise<void> {
  await ledger.addEvents([{ id: randomUUID(), at: new Date().toISOString(), subject: caller.subject, ...action }]);
  log.info(action, `${action.action}ed`);
}
