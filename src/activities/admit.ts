import { appNotFound, findApp } from '../argo/find-app.js';
import type { ArgoCd } from '../argo/types.js';
import { type Baseline, takeBaseline } from '../domain/judge/baseline.js';
import { type RolloutOptions, rolloutOptionsOf, type WorkerDefaults } from '../domain/rollout/admission.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Ledger } from '../ledger/types.js';

interface Dependencies {
  argo: ArgoCd;
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  defaults: WorkerDefaults;
}

/** `earlier` is a rollout that had the same id, and that Temporal has since forgotten. */
export type Admission = { terms: RolloutOptions } | { earlier: RolloutResult };

export interface AdmissionActivities {
  admit(request: RolloutRequest, result: RolloutResult): Promise<Admission>;
  /** What is there before the change, so that old faults are not blamed on it. */
  recordBaseline(app: string): Promise<Baseline>;
}

export function createAdmissionActivities({ argo, ledger, locks, defaults }: Dependencies): AdmissionActivities {
  return {
    async admit(request, { id, app, startedAt }) {
      const recorded = await ledger.get(id);
      if (recorded && recorded.startedAt !== startedAt && recorded.reason?.code !== 'no-worker')
        return { earlier: recorded };
      const [application, inForce] = await Promise.all([findApp(argo, app), locks()]);
      return { terms: rolloutOptionsOf(request, application, inForce, defaults) };
    },

    async recordBaseline(app) {
      const view = await argo.view(app);
      if (!view) throw appNotFound(app);
      return takeBaseline(view, Date.now());
    },
  };
}
