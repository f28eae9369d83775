// The rest of the app: what must be Healthy, and what is excused because it was broken before.
import type { HealthStatus } from '../../common/application.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import type { Evidence } from '../../rollout/result.js';
import { deletedJobAt } from '../facts/jobs.js';
import { isOutOfSync, workloadAt } from '../facts/lookup.js';
import type { RolloutView } from '../facts/types.js';
import {
  appHealthOf,
  isChangedResource,
  mayBeChangedInSync,
  unexplainedHealth,
  type UnhealthyResource,
  unhealthyResources,
} from '../facts/unhealthy.js';
import { end, type Finding, pass, waitFor } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { timer } from '../needs.js';
import { isWorse, keyOf, nameOf, namesOf } from '../resources.js';
import { blamedWorkloads } from './blame.js';
import { outageOfPods, workloadEvidence } from './evidence.js';

/** The app's health follows its workloads' a moment later, and until then still tells of the version before. */
const APP_HEALTH_LAG = 1.5 * SECOND;

function evidenceOf(view: RolloutView, { ref, health, message, workload }: UnhealthyResource): Evidence[] {
  const own = { resource: nameOf(ref), message: cleanMessage(message ?? health) };
  return [own, ...(workload ? workloadEvidence(view, workload) : [])];
}

/** An aborted canary, or a Job that failed and has been deleted since, will not recover within any grace. */
export function noControllerGaveUp(view: RolloutView): Finding {
  const aborted = blamedWorkloads(view).find(({ progress, ref }) => progress.isFinal && !isOutOfSync(view, ref));
  if (aborted) {
    const evidence = { resource: nameOf(aborted.ref), message: cleanMessage(aborted.progress.missing) };
    return end('degraded', sentence(`${evidence.resource}: ${evidence.message}`), [
      evidence,
      ...workloadEvidence(view, aborted),
    ]);
  }
  for (const resource of view.resources) {
    const job = deletedJobAt(view, resource);
    if (job?.state !== 'failed' || !job.images.some((image) => view.requested.has(image))) continue;
    const evidence = { resource: nameOf(resource), message: cleanMessage(job.message) };
    return end('degraded', sentence(`${evidence.resource} failed, and has been deleted since: ${evidence.message}`), [
      evidence,
    ]);
  }
  return pass();
}

export function noResourceDegraded(view: RolloutView): Finding {
  const { grace } = view.expectation.settings;
  const degraded = unhealthyResources(view)
    .filter(({ ref, health, isChanged }) => health === 'Degraded' && isChanged && !isOutOfSync(view, ref))
    .filter(({ workload }) => !outageOfPods(view, workload))
    .map((resource) => ({ resource, grace: timer(view, `degraded ${keyOf(resource.ref)}`, grace) }));
  const overdue = degraded.find((one) => one.grace.elapsed)?.resource;
  if (!overdue) return pass({ needs: degraded.map((one) => one.grace) });

  const why = overdue.message ? `: ${cleanMessage(overdue.message)}` : '';
  const message = sentence(`${nameOf(overdue.ref)} has been Degraded for ${formatDuration(grace)}${why}`);
  return end('degraded', message, evidenceOf(view, overdue));
}

/** Through Kubernetes only workloads have a health of their own, so the app's stands in for the other kinds. */
export function appNotDegraded(view: RolloutView): Finding {
  const { baseline, expectation, resources, app } = view;
  if (baseline.health === 'Degraded' || unexplainedHealth(view) !== 'Degraded') return pass();
  const others = resources.filter((resource) => !workloadAt(view, resource) && isChangedResource(view, resource));
  // The failure of a Canary that slipway may not read shows only here.
  const canaries = view.targetWorkloads.filter(({ isRolledByFlagger, canary }) => isRolledByFlagger && !canary);
  const changed = [
    ...others.filter((resource) => mayBeChangedInSync(view, resource)),
    ...canaries.map(({ ref }) => ref),
  ];
  if (changed.length === 0) return pass();

  const { grace } = expectation.settings;
  const degraded = timer(view, 'degraded app', grace);
  if (!degraded.elapsed) return pass({ needs: [degraded] });
  const message = `The app has been Degraded for ${formatDuration(grace)}, since the sync that changed ${namesOf(changed)}.`;
  return end('degraded', message, [{ resource: `Application/${app.metadata.name}` }]);
}

export function appIsHealthy(view: RolloutView): Finding {
  const { app, baseline } = view;
  if ((app.status?.sync?.status ?? 'Unknown') === 'Unknown') return waitFor('Argo CD to compare the app');
  if (appHealthOf(view) === 'Healthy') return pass();

  const unhealthy = unhealthyResources(view);
  const blocking = unhealthy.find(({ excuse }) => !excuse);
  if (blocking)
    return waitFor(`${nameOf(blocking.ref)} to be Healthy; it is ${blocking.health}`, {
      evidence: evidenceOf(view, blocking),
    });
  const warnings = unhealthy.flatMap(({ excuse }) => excuse ?? []);
  const unexplained = unexplainedHealth(view);
  if (!unexplained) return pass({ warnings });

  const text = `the app to be Healthy; it is ${unexplained}`;
  if (!isExcusedByBaseline(view, unexplained)) return waitFor(text);
  const lag = timer(view, 'unexplained', APP_HEALTH_LAG);
  if (!lag.elapsed) return waitFor(text, { needs: [lag] });
  warnings.push(
    `The app was ${baseline.health} before this rollout, and is ${unexplained} for a reason other than its workloads.`,
  );
  return pass({ warnings, needs: [lag] });
}

/** The app's earlier health can stand in only for resources that have none of their own and do not run the images. */
function isExcusedByBaseline(
  { baseline, seesWorkloads, images, resources }: RolloutView,
  health: HealthStatus,
): boolean {
  const seesEveryImage = seesWorkloads && images.onlyReported.length === 0;
  const hasResourceHealth = resources.some((resource) => resource.health?.status);
  return seesEveryImage && !hasResourceHealth && !isWorse(health, baseline.health);
}
