// The rest of the app: what must be Healthy, and what is excused because it was broken before.
import type { HealthStatus } from '../../common/application.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import type { Evidence } from '../../rollout/result.js';
import { isOutOfSync, wasChangedBySync, workloadAt } from '../facts/app.js';
import type { RolloutView } from '../facts/types.js';
import { appHealthOf, unexplainedHealth, type UnhealthyResource, unhealthyResources } from '../facts/unhealthy.js';
import { end, type Finding, pass, waitFor } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { timer } from '../needs.js';
import { isWorse, keyOf, nameOf, namesOf } from '../resources.js';
import { workloadEvidence } from './evidence.js';

/** The app's health follows its workloads' a moment later, and until then still tells of the version before. */
const APP_HEALTH_LAG = 1.5 * SECOND;

function evidenceOf(view: RolloutView, { ref, health, message, workload }: UnhealthyResource): Evidence[] {
  const own = { resource: nameOf(ref), message: cleanMessage(message ?? health) };
  return [own, ...(workload ? workloadEvidence(view, workload) : [])];
}

export function noResourceDegraded(view: RolloutView): Finding {
  const { grace } = view.expectation.settings;
  const degraded = unhealthyResources(view)
    .filter(({ ref, health, isChanged }) => health === 'Degraded' && isChanged && !isOutOfSync(view, ref))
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
  const changed = resources.filter((resource) => !workloadAt(view, resource) && wasChangedBySync(view, resource));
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
