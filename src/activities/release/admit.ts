import { asItStands } from '../../api/release-standing.js';
import { findApp } from '../../argo/find-app.js';
import type { Checks } from '../../checks/checks.js';
import { parseDuration } from '../../domain/common/duration.js';
import { Refusal } from '../../domain/common/errors.js';
import { planRelease, type ReleasePlan, stagesToEnter } from '../../domain/release/admission.js';
import type { ReleaseEnd } from '../../domain/release/gate.js';
import type { PipelineSettings, Stage } from '../../domain/release/pipeline.js';
import type { ReleaseRequest } from '../../domain/release/request.js';
import type { ReleaseResult, StageResult } from '../../domain/release/result.js';
import { deployRequest, warningsOf } from '../../domain/release/stage.js';
import { rolloutOptionsOf, type WorkerDefaults } from '../../domain/rollout/admission.js';
import { checkBlocks } from '../../domain/rollout/blocks.js';
import { hasFreedId } from '../../domain/rollout/freed-id.js';
import { describeLock, type Lock, lockOn } from '../../domain/rollout/locks.js';
import type { Forges } from '../../forge/types.js';
import type { Ledger } from '../../ledger/types.js';
import { diffOf } from '../../manifests/index.js';
import { ImagePlanner, type PlannerDependencies } from '../../writeback/image-planner.js';
import { withHeartbeat } from '../heartbeat.js';

export interface ReleaseAdmissionDependencies extends PlannerDependencies {
  config: { current(): PipelineSettings & { registries: unknown[] } };
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  checks: Checks;
  forges: Forges;
  defaults: WorkerDefaults;
}

export type ReleaseAdmission =
  /** `timeoutMs` is for the check of its apps. `skipsLookup` is set if there is no registry to ask. */
  | { kind: 'admitted'; plan: ReleasePlan; timeoutMs: number; skipsLookup?: true }
  /** `earlier` is a release that Temporal has forgotten or terminated. It is absent if the id is a rollout's. */
  | { kind: 'taken-id'; earlier?: ReleaseResult }
  | ReleaseEnd;

export interface CheckedStages {
  stages: Pick<StageResult, 'name' | 'previousImages' | 'diffs'>[];
  warnings: string[];
}

export interface ReleaseAdmissionActivities {
  /** Chooses the pipeline, which the release then keeps. */
  admitRelease(request: ReleaseRequest, queued: ReleaseResult): Promise<ReleaseAdmission>;
  /** Plans the write of `images` to every app of these stages, and refuses if one cannot be made. Writes nothing. */
  checkStages(request: ReleaseRequest, stages: Stage[], images: string[]): Promise<CheckedStages>;
}

interface AppPlan {
  app: string;
  diff: string;
  previousImages: string[];
  warnings: string[];
}

/** Characters of all of a dry run's diffs. They go into the memo, and Temporal refuses a payload of 2 MB. */
const MAX_DIFFS_LENGTH = 300_000;

function truncateDiff(diff: string, maxLength: number): string {
  return diff.length <= maxLength
    ? diff
    : `${diff.slice(0, maxLength)}\n… "slipway deploy --dry-run" shows the rest.\n`;
}

/** Like `Promise.all`, but the first refusal in order comes before any outage, so that the answer is the same each time. */
async function allOrRefusal<T>(promises: Promise<T>[]): Promise<T[]> {
  const settled = await Promise.allSettled(promises);
  const refused = settled.find((one) => one.status === 'rejected' && one.reason instanceof Refusal);
  if (refused?.status === 'rejected') throw refused.reason;
  return Promise.all(promises);
}

export function createReleaseAdmissionActivities(
  dependencies: ReleaseAdmissionDependencies,
): ReleaseAdmissionActivities {
  const { config, ledger, argo, locks, checks, forges, defaults, registryProxy } = dependencies;

  async function planApp(request: ReleaseRequest, stage: Stage, app: string, images: string[]): Promise<AppPlan> {
    const application = await findApp(argo.for(app), app);
    // No lock refuses a release, which waits for it.
    const options = rolloutOptionsOf(deployRequest(request, stage, app, images), application, [], defaults);
    checks.demandMeasurable(options, { app, application, release: { service: request.service, stage: stage.name } });
    const planner = await ImagePlanner.of(dependencies, app, stage.apps);
    const { target, changes, previousImages, warnings } = await planner.dryRun(images);
    // It throws if no pull request could be opened.
    if (changes.length > 0 && options.pullRequest) forges.for(target.repoURL);
    const refusal = changes.length > 0 && !options.pullRequest && (await planner.signatureRefusal(target));
    if (refusal) throw refusal;
    return { app, diff: await diffOf(changes, images), previousImages, warnings };
  }

  function planStage(request: ReleaseRequest, stage: Stage, images: string[]): Promise<AppPlan[]> {
    const named = (app: string, error: unknown): unknown =>
      error instanceof Refusal ? new Refusal(error.code, `${app} in ${stage.name}: ${error.message}`) : error;
    return allOrRefusal(
      stage.apps.map((app) =>
        planApp(request, stage, app, images).catch((error: unknown) => Promise.reject(named(app, error))),
      ),
    );
  }

  async function dryRunWarnings({ breakGlass }: ReleaseRequest, plans: AppPlan[]): Promise<string[]> {
    const inForce = breakGlass ? [] : await locks();
    const met = plans.flatMap(({ app }) => lockOn(app, inForce) ?? []);
    return [...met.map((lock) => `A real release would wait. ${describeLock(lock)}`), ...plans.flatMap(warningsOf)];
  }

  return {
    async admitRelease(request, { id, startedAt }) {
      const [release, rollout] = await Promise.all([ledger.getRelease(id), ledger.get(id)]);
      if (release && release.startedAt !== startedAt && !hasFreedId(release))
        return { kind: 'taken-id', earlier: await asItStands(dependencies, release) };
      if (rollout && !hasFreedId(rollout)) return { kind: 'taken-id' };

      const planned = planRelease(config.current(), request);
      if (planned.kind === 'ended') return planned;
      const { plan } = planned;
      const [first] = stagesToEnter(plan, request);
      const timeoutMs = parseDuration(first?.timeout ?? '') ?? defaults.timeout;
      const needsLookup = plan.pin || config.current().registries.length > 0;
      return { kind: 'admitted', plan, timeoutMs, ...(!needsLookup && { skipsLookup: true }) };
    },

    checkStages: (request, stages, images) =>
      withHeartbeat(async () => {
        const blockWarnings = checkBlocks(images, await ledger.blocks(), request, registryProxy);
        const plansOfStages = await allOrRefusal(stages.map((stage) => planStage(request, stage, images)));
        const maxDiffLength = MAX_DIFFS_LENGTH / plansOfStages.flat().length;
        return {
          stages: stages.map(({ name }, index) => {
            const plans = plansOfStages[index] ?? [];
            const diffs = plans.map(({ app, diff }) => ({ app, diff: truncateDiff(diff, maxDiffLength) }));
            const previousImages = [...new Set(plans.flatMap((plan) => plan.previousImages))];
            return { name, previousImages, ...(request.dryRun && { diffs }) };
          }),
          // A real release takes these warnings from its rollouts.
          warnings: request.dryRun ? [...blockWarnings, ...(await dryRunWarnings(request, plansOfStages.flat()))] : [],
        };
      }),
  };
}
