import { z } from 'zod';
import { appNotFound } from '../../argo/find-app.js';
import type { ArgoCd } from '../../argo/types.js';
import { type Caller, may } from '../../auth/caller.js';
import { checkDuration, checkText, MAX_TEXT } from '../../domain/common/validation.js';
import type { Lock, LockRequest } from '../../domain/rollout/locks.js';
import { optionalAppId } from '../input.js';
import { defineOperation, namedAppOrAll } from '../operation.js';
import * as schemas from '../schemas.js';

/** The subject comes first, where a long author cannot push it out. */
function lockedBy({ subject }: Caller, author?: string): string {
  if (subject && author && author !== subject) return `${subject} (${author})`.slice(0, MAX_TEXT);
  return subject ?? author ?? 'an unnamed caller';
}

function newLock(request: LockRequest, caller: Caller, argoNamespace: string): Lock {
  const app = optionalAppId(request.app, argoNamespace);
  const reason = checkText('reason', request.reason);
  const by = checkText('author', lockedBy(caller, request.author));
  const now = Date.now();
  const since = new Date(now).toISOString();
  if (request.for === undefined) return { app, reason, by, since };
  return {
    app,
    reason,
    by,
    since,
    until: new Date(now + checkDuration('length of a lock', request.for)).toISOString(),
  };
}

/** False while Argo CD is unavailable, since that is when people need a lock most. */
async function isKnownToBeMissing(argo: ArgoCd, app: string): Promise<boolean> {
  if (argo.whyUnavailable()) return false;
  return argo.application(app).then(
    (application) => application === undefined,
    () => false,
  );
}

export const lockOperations = {
  locks: defineOperation({
    summary: 'The locks in force, an open freeze window among them',
    route: { method: 'GET', path: '/api/v1/locks', operationId: 'listLocks' },
    input: schemas.noInput,
    output: z.array(schemas.lock),
    permission: 'read',
    apps: () => 'filtered',
    async handle(_input, { caller, locks }) {
      return (await locks()).filter(({ app }) => !app || may(caller, 'read', app));
    },
  }),

  lock: defineOperation({
    summary: 'Refuse new rollouts of one app, or of all',
    route: { method: 'POST', path: '/api/v1/locks' },
    input: z.strictObject({
      app: schemas.app.optional().describe('Without it, every app.'),
      reason: z.string(),
      for: z.string().describe('Like `2h`. Without it, until it is unlocked.').optional(),
      author: z.string().optional(),
    }),
    output: schemas.lock,
    permission: 'lock',
    apps: namedAppOrAll,
    async handle(request, { caller, ledger, argo, argoNamespace, scheduler, log }) {
      const lock = newLock(request, caller, argoNamespace);
      // A lock on a mistyped name would leave the real app open.
      if (lock.app && (await isKnownToBeMissing(argo.for(lock.app), lock.app))) throw appNotFound(lock.app);
      await ledger.setLock(lock);
      log.info({ ...lock }, 'locked');
      // The scheduler may be waiting for the end of a longer lock, which this one has replaced.
      scheduler?.wake();
      return lock;
    },
  }),

  unlock: defineOperation({
    summary: 'Lift the lock of one app; without `app`, the lock on all',
    route: { method: 'DELETE', path: '/api/v1/locks' },
    input: z.strictObject({ app: schemas.app.optional() }),
    positional: 'app',
    output: z.object({
      removed: z.boolean().describe('Whether there was such a lock.'),
      remaining: z.array(schemas.lock).describe('The locks that still hold for the same apps.'),
    }),
    permission: 'lock',
    apps: namedAppOrAll,
    async handle(input, { ledger, locks, argoNamespace, scheduler, log }) {
      const app = optionalAppId(input.app, argoNamespace);
      const removed = await ledger.removeLock(app);
      log.info({ app, removed }, 'unlocked');
      scheduler?.wake();
      return { removed, remaining: (await locks()).filter((lock) => !app || !lock.app || lock.app === app) };
    },
  }),
};
