import { z } from 'zod';
import { appNotFound, demandKnownArgo } from '../../argo/find-app.js';
import type { ArgoCd } from '../../argo/types.js';
import { may, mayForAllApps } from '../../auth/caller.js';
import {
  type ArgoNamespaces,
  isAppPattern,
  matchesLockPattern,
  parseAppId,
  qualify,
} from '../../domain/common/app-id.js';
import { checkDuration, checkText } from '../../domain/common/validation.js';
import { appliesTo, type Lock, lockOn, type LockRequest } from '../../domain/rollout/locks.js';
import { actionEvent, isRepeatOf } from '../action-event.js';
import { optionalAppId } from '../input.js';
import { defineInternalOperation, defineOperation, namedAppOrAll } from '../operation.js';
import { knownApps } from '../readable.js';
import { callerName } from '../record-action.js';
import * as schemas from '../schemas.js';
import type { CallContext } from '../types.js';

const appOrPattern = z
  .string()
  .describe('`[argo:][namespace/]name`, or a pattern such as `*-prod`, which holds in every Argo CD.');

function lockTarget(app: string | undefined, argoNamespaces: ArgoNamespaces): string | undefined {
  return isAppPattern(app) ? app : optionalAppId(app, argoNamespaces);
}

/** Whether `lock` holds for any app that `target` names, as far as their names show. */
function overlaps(lock: Lock, target: string | undefined): boolean {
  if (!target || appliesTo(lock, target)) return true;
  return target.includes('*') && matchesLockPattern(target, lock.app ?? '');
}

function newLock(request: LockRequest, context: CallContext): Lock {
  const app = lockTarget(request.app, context.argoNamespaces);
  const reason = checkText('reason', request.reason);
  const by = callerName(context, request.author);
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

/** The locks in force that hold for an app that the caller may read. */
async function readableLocks(context: CallContext): Promise<Lock[]> {
  const { caller } = context;
  const locks = await context.locks();
  if (mayForAllApps(caller, 'read')) return locks;
  const { apps = [] } = locks.some(({ app }) => isAppPattern(app)) ? await knownApps(context) : {};
  return locks.filter((lock) => !lock.app || may(caller, 'read', lock.app) || apps.some((app) => appliesTo(lock, app)));
}

export const lockOperations = {
  locks: defineOperation({
    summary: 'The locks in force, an open freeze window among them',
    route: { method: 'GET', path: '/api/v1/locks', operationId: 'listLocks' },
    input: schemas.noInput,
    output: z.array(schemas.lock),
    permission: 'read',
    apps: () => 'filtered',
    handle: (_input, context) => readableLocks(context),
  }),

  lockOn: defineInternalOperation({
    summary: 'The lock that would refuse a rollout of this app, or null',
    input: z.strictObject({ app: schemas.app }),
    output: schemas.lock.nullable(),
    permission: 'read',
    orPermission: 'deploy',
    apps: ({ app }) => [app],
    handle: async ({ app }, { locks, argoNamespaces }) => lockOn(qualify(app, argoNamespaces), await locks()) ?? null,
  }),

  lock: defineOperation({
    summary: 'Refuse new rollouts of one app, of those that match a pattern, or of all',
    route: { method: 'POST', path: '/api/v1/locks' },
    input: z.strictObject({
      app: appOrPattern.optional().describe('An app, or a pattern such as `*-prod`. Without it, every app.'),
      reason: z.string(),
      for: z.string().describe('Like `2h`. Without it, until it is unlocked.').optional(),
      author: z.string().optional(),
    }),
    output: schemas.lock,
    permission: 'lock',
    apps: namedAppOrAll,
    async handle(request, context) {
      const { ledger, argo, scheduler } = context;
      const lock = newLock(request, context);
      const { app, by, reason, until } = lock;
      // A lock on a mistyped name would leave the real app open.
      const argoName = app && parseAppId(app).argo;
      if (argoName && !argoName.includes('*')) demandKnownArgo(argo, argoName);
      if (app && !app.includes('*') && (await isKnownToBeMissing(argo.for(app), app))) throw appNotFound(app);
      const repeated = (await ledger.locks()).find((existing) => existing.app === app && isRepeatOf(existing, lock));
      if (repeated) return repeated;
      await ledger.setLock(lock, actionEvent(context, { action: 'lock', app, by, reason, until }));
      context.log.info({ app, by, reason, until }, 'locked');
      // The scheduler and releases may be waiting for the end of a longer lock, which this one has replaced.
      scheduler?.wake();
      context.wakeReleases?.();
      return lock;
    },
  }),

  unlock: defineOperation({
    summary: 'Lift the lock of one app or pattern; without `app`, the lock on all',
    route: { method: 'DELETE', path: '/api/v1/locks' },
    input: z.strictObject({
      app: appOrPattern.optional(),
      reason: z.string().optional(),
      author: z.string().optional(),
    }),
    positional: 'app',
    output: z.object({
      removed: z.boolean().describe('Whether there was such a lock.'),
      remaining: z.array(schemas.lock).describe('The locks that still hold for the same apps.'),
    }),
    permission: 'lock',
    apps: namedAppOrAll,
    async handle(input, context) {
      const { ledger, argoNamespaces, scheduler, log } = context;
      const app = lockTarget(input.app, argoNamespaces);
      const by = callerName(context, input.author);
      const { reason } = input;
      const removed = await ledger.removeLock(app, actionEvent(context, { action: 'unlock', app, by, reason }));
      if (removed) log.info({ app, by, reason }, 'unlocked');
      scheduler?.wake();
      context.wakeReleases?.();
      // Whoever may unlock an app must hear of every lock that still holds for it, even without `read`.
      const inForce = app && !isAppPattern(app) ? await context.locks() : await readableLocks(context);
      return { removed, remaining: inForce.filter((lock) => overlaps(lock, app)) };
    },
  }),
};
