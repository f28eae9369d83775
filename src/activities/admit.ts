import { withUndoneBy } from '../api/undone-by.js';
import { appNotFound, findApp } from '../argo/find-app.js';
import type { Checks } from '../checks/checks.js';
import { type Baseline, takeBaseline } from '../domain/judge/baseline.js';
import { checkApproval } from '../domain/release/admission.js';
import type { PipelineSettings } from '../domain/release/pipeline.js';
import { type RolloutOptions, rolloutOptionsOf, type WorkerDefaults } from '../domain/rollout/admission.js';
import { checkBlocks } from '../domain/rollout/blocks.js';
import { hasFreedId } from '../domain/rollout/freed-id.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { resultForAttach } from '../domain/rollout/undone.js';
import type { Ledger } from '../ledger/types.js';
import type { Registries } from '../registry/registries.js';
import { ImagePlanner, type PlannerDependencies } from '../writeback/image-planner.js';

interface Dependencies extends PlannerDependencies {
  config: { current(): PipelineSettings };
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  defaults: WorkerDefaults;
  registries: Registries;
  checks: Checks;
}

/** As histories hold it. `earlier` is a rollout of the same id that Temporal has forgotten or terminated. */
export type RecordedAdmission = { terms: RolloutOptions } | { earlier: RolloutResult };

export interface AdmissionActivities {
  admit(request: RolloutRequest, result: RolloutResult): Promise<RecordedAdmission>;
  /** The app's state before the change, so that old faults are not blamed on the change. */
  recordBaseline(app: string): Promise<Baseline>;
}

export function createAdmissionActivities(dependencies: Dependencies): AdmissionActivities {
  const { config, argo, ledger, locks, defaults, registryProxy, registries, checks } = dependencies;
  return {
    async admit(request, { id, app, startedAt, release }) {
      const row = await ledger.get(id);
      const isAnotherRun = row !== undefined && row.startedAt !== startedAt;
      if (isAnotherRun && !hasFreedId(row)) return { earlier: resultForAttach(await withUndoneBy(dependencies, row)) };
      const [application, inForce, blocks] = await Promise.all([findApp(argo.for(app), app), locks(), ledger.blocks()]);
      const options = rolloutOptionsOf(request, application, inForce, defaults);
      checks.demandMeasurable(options, { app, application, release });
      const blockWarnings = checkBlocks(request.images ?? [], blocks, request, registryProxy);
      // A release has had its approvals.
      const approvalWarnings = release ? [] : checkApproval(config.current(), app, options.kind, request);
      const { images } = request;
      const { writes, isDryRun } = KIND_TRAITS[options.kind];
      if (images?.length && writes !== 'nothing' && !isDryRun) {
        // The renders run while the baseline is recorded. The git step reports whatever is wrong.
        ImagePlanner.of(dependencies, app, release?.apps)
          .then((planner) => planner.renderAhead(images))
          .catch(() => undefined);
      }
      const asksRegistry = registries.isNeededFor(request, options) || undefined;
      const warnings = [...options.warnings, ...blockWarnings, ...approvalWarnings];
      return { terms: { ...options, asksRegistry, warnings } };
    },

    async recordBaseline(app) {
      const view = await argo.for(app).view(app);
      if (!view) throw appNotFound(app);
      return takeBaseline(view, Date.now());
    },
  };
}
