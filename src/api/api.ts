import { appNotFound } from '../argo/find-app.js';
import type { ArgoCd } from '../argo/types.js';
import type { Api } from '../domain/common/api.js';
import { qualify } from '../domain/common/app-id.js';
import { UsageError } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { checkApp, checkDuration, checkKnownId, checkText } from '../domain/common/validation.js';
import { checkListFilter } from '../domain/rollout/list-filter.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { CompositionsOverview } from '../domain/synthesis/overview.js';
import type { Ledger } from '../ledger/types.js';
import { appRows } from '../observer/app-rows.js';
import type { Versions } from '../observer/types.js';

interface Dependencies {
  ledger: Ledger;
  argo: ArgoCd;
  versions: Versions;
  argoNamespace: string;
  locks: () => Promise<Lock[]>;
  /** Absent when the scheduler is off. */
  scheduler?: { overview(): Promise<CompositionsOverview>; wake(): void };
  log: Log;
}

export function createApi({ ledger, argo, versions, argoNamespace, locks, scheduler, log }: Dependencies): Api {
  const named = (app: unknown): string | undefined =>
    app === undefined ? undefined : qualify(checkApp(app), argoNamespace);

  return {
    locks,

    recorded: async (id) => (await ledger.get(checkKnownId(id))) ?? null,

    async list(filter) {
      const { app, status, limit } = checkListFilter(filter);
      return ledger.list({ app: named(app), statuses: status && [status] }, limit);
    },

    async apps(app) {
      const id = named(app);
      const rows = await appRows({ argo, versions }, id);
      if (id && rows.length === 0) throw appNotFound(id);
      return rows;
    },

    async lock(request) {
      const now = Date.now();
      const lock: Lock = {
        app: named(request.app),
        reason: checkText('reason', request.reason),
        by: checkText('author', request.author ?? 'an unnamed caller'),
        since: new Date(now).toISOString(),
        until:
          request.for === undefined
            ? undefined
            : new Date(now + checkDuration('length of a lock', request.for)).toISOString(),
      };
      // A mistyped name would leave the real app open. While Argo CD is away, which is when people lock, it cannot be checked.
      if (lock.app && !argo.whyUnavailable() && !(await argo.application(lock.app).catch(() => true)))
        throw appNotFound(lock.app);
      await ledger.setLock(lock);
      log.info({ ...lock }, 'locked');
      // It may have replaced a lock that would have ended later.
      scheduler?.wake();
      return lock;
    },

    async unlock(app) {
      const id = named(app);
      const removed = await ledger.removeLock(id);
      log.info({ app: id, removed }, 'unlocked');
      scheduler?.wake();
      return { removed, remaining: (await locks()).filter((lock) => !id || !lock.app || lock.app === id) };
    },

    async compositions() {
      if (!scheduler)
        throw new UsageError(
          'The scheduler is off: set SLIPWAY_FUNCTIONS_DIR or SLIPWAY_SYNTHESIS=true on the worker.',
        );
      return scheduler.overview();
    },
  };
}
