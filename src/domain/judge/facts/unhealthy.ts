// The app's resources that are not Healthy, and whether that has to do with the change.
import type { HealthStatus, ResourceRef, ResourceStatus } from '../../common/application.js';
import { createdAt } from '../baseline.js';
import { isWorse, keyOf, nameOf, worstOf } from '../resources.js';
import { imagesAt, mayBeChangedBySync, wasChangedBySync, workloadAt } from './app.js';
import { mayUseImage } from './drift.js';
import type { ImageFacts, WorkloadView } from './types.js';

export interface UnhealthyResource {
  ref: ResourceRef;
  health: HealthStatus;
  message?: string;
  workload?: WorkloadView;
  /** Whether the change touched it. */
  isChanged: boolean;
  /** Why it is not held against the version, worded as a warning. */
  excuse?: string;
}

export const appHealthOf = ({ app }: ImageFacts): HealthStatus => app.status?.health?.status ?? 'Unknown';

const toleratedHealth = ({ expectation }: ImageFacts): HealthStatus =>
  expectation.settings.acceptSuspended ? 'Suspended' : 'Healthy';

export function unhealthyResources(facts: ImageFacts): UnhealthyResource[] {
  return facts.resources
    .map((resource) => describeHealth(facts, resource))
    .filter(({ health }) => isWorse(health, toleratedHealth(facts)));
}

/** The app's health, if it is worse than that of its resources explains. */
export function unexplainedHealth(facts: ImageFacts): HealthStatus | undefined {
  const explained = worstOf([toleratedHealth(facts), ...unhealthyResources(facts).map(({ health }) => health)]);
  return isWorse(appHealthOf(facts), explained) ? appHealthOf(facts) : undefined;
}

function describeHealth(facts: ImageFacts, resource: ResourceStatus): UnhealthyResource {
  const workload = workloadAt(facts, resource);
  const reported = resource.health?.status ?? 'Healthy';
  if (workload?.kind === 'CronJob') return describeCronJobHealth(workload, reported);

  const health = worstOf([workload?.progress.health ?? 'Healthy', reported]);
  const message = resource.health?.message ?? workload?.progress.missing;
  const isChanged = workload
    ? workload.isTarget || mayBeChangedBySync(facts, workload)
    : mayUseImage(facts, resource) || wasChangedBySync(facts, resource);
  // Where the pods cannot be seen, a resource of unknown kind may be the one that runs the image.
  const mayRunImage = facts.images.onlyReported.length > 0 && imagesAt(facts, resource).length === 0;
  const isExcused = !isChanged && !mayRunImage && facts.baseline.unhealthy.includes(keyOf(resource));
  const excuse = isExcused ? `${nameOf(resource)} was unhealthy before this rollout, and is ${health}.` : undefined;
  return { ref: resource, health, message, workload, isChanged, excuse };
}

/** A CronJob's health is that of its last run, whichever version that was. */
function describeCronJobHealth(workload: WorkloadView, reported: HealthStatus): UnhealthyResource {
  const { ref, pods, newPods, isTarget } = workload;
  const lastRun = pods.toSorted((one, other) => createdAt(one).localeCompare(createdAt(other))).at(-1);
  const hasFailed = lastRun?.status?.phase === 'Failed';
  const isChanged = isTarget && hasFailed && newPods.includes(lastRun);
  const health = worstOf([reported, hasFailed ? 'Degraded' : 'Healthy']);
  const excuse = isChanged ? undefined : `${nameOf(ref)} is ${health}, but not because of a run of this version.`;
  return { ref, health, workload, isChanged, excuse };
}
