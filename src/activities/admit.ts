import { appNotFound, findApp } from '../argo/find-app.js';
import type { ArgoConnections } from '../argo/types.js';
import { type Baseline, takeBaseline } from '../domain/judge/baseline.js';
import { type RolloutOptions, rolloutOptionsOf, type WorkerDefaults } from '../domain/rollout/admission.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Ledger } from '../ledger/types.js';

interface Dependencies {
  argo: ArgoConnections;
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  defaults: WorkerDefaults;
}

/** As histories hold it. `earlier` is a rollout of the same id that Temporal has forgotten or terminated. */
export type RecordedAdmission = { terms: RolloutOptions } | { earlier: RolloutResult };

export interface AdmissionActivities {
  admit(request: RolloutRequest, result: RolloutResult): Promise<RecordedAdmission>;
  /** The app's state before the change, so that old faults are not blamed on the change. */
  recordBaseline(app: string): Promise<Baseline>;
}

export function createAdmissionActivities({ argo, ledger, locks, defaults }: Dependencies): AdmissionActivities {
  return {
    async admit(request, { id, app, startedAt }) {
      const row = await ledger.get(id);
      const isAnotherRun = row !== undefined && row.startedAt !== startedAt;
      // A rollout that ended as `no-worker` frees its id.
      if (isAnotherRun && row.reason?.code !== 'no-worker') return { earlier: row };
      const [application, inForce] = await Promise.all([findApp(argo.for(app), app), locks()]);
      return { terms: rolloutOptionsOf(request, application, inForce, defaults) };
    },

    async recordBaseline(app) {
      const view = await argo.for(app).view(app);
      if (!view) throw appNotFound(app);
      return takeBaseline(view, Date.now());
    },
  };
}
