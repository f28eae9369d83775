// The app's resources that are not Healthy, and whether that has to do with the change.
import type { HealthStatus, ResourceRef, ResourceStatus } from '../../common/application.js';
import { createdAt } from '../baseline.js';
import { judgesManifests } from '../expectation.js';
import { isWorse, keyOf, nameOf, worstOf } from '../resources.js';
import { mayUseImage } from './drift.js';
import { isExpiredJob } from './jobs.js';
import {
  imagesAt,
  isChangedInSync,
  isOperationFromBefore,
  mayBeChangedBySync,
  syncResultAt,
  workloadAt,
} from './lookup.js';
import type { ImageFacts, WorkloadView } from './types.js';
import { isListedAsChanged, mayFailOnNewSettings } from './verified-commit.js';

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
  const reported = resource.health?.status ?? impliedHealth(facts, resource);
  if (workload?.rules.makesJobs && !workload.progress.missing) return describeLastRun(workload, reported);

  const health = worstOf([workload?.progress.health ?? 'Healthy', reported]);
  const message = resource.health?.message ?? workload?.progress.missing;
  const excuse = excuseFor(facts, resource, health);
  const isChanged = !excuse && !workloadOfCanary(facts, resource) && isChangedResource(facts, resource);
  return { ref: resource, health, message, workload, isChanged, excuse };
}

/** What Argo CD makes of a resource whose health it does not store in the Application. */
function impliedHealth(facts: ImageFacts, resource: ResourceStatus): HealthStatus {
  // Before 3.4, one missing resource makes the whole app Missing.
  if (appHealthOf(facts) === 'Missing' && isExpiredJob(facts, resource)) return 'Missing';
  return workloadOfCanary(facts, resource)?.canary?.status?.phase === 'Failed' ? 'Degraded' : 'Healthy';
}

/** Under server-side apply a sync does not say what it changed, so whatever was well before may have been. */
export function mayBeChangedInSync(facts: ImageFacts, resource: ResourceStatus): boolean {
  const isServerSide = syncResultAt(facts, resource)?.message?.endsWith('serverside-applied') ?? false;
  return isChangedInSync(facts, resource) || (isServerSide && !facts.baseline.unhealthy.includes(keyOf(resource)));
}

export function isChangedResource(facts: ImageFacts, resource: ResourceStatus): boolean {
  const workload = workloadAt(facts, resource);
  if (workload) return workload.isTarget || (workload.hasNewTemplate && mayBeChangedBySync(facts, workload));
  const { verifies } = facts.expectation;
  if (!verifies)
    return mayUseImage(facts, resource) || (!isOperationFromBefore(facts) && mayBeChangedInSync(facts, resource));
  return (
    isListedAsChanged(verifies, resource) ??
    (facts.state.reached.synced === true && mayBeChangedInSync(facts, resource))
  );
}

/** The progress of a Canary's workload says whether its phase is about this version. */
function workloadOfCanary({ workloads }: ImageFacts, { kind, name }: ResourceStatus): WorkloadView | undefined {
  return kind === 'Canary' ? workloads.find(({ canary }) => canary?.metadata.name === name) : undefined;
}

function excuseFor(facts: ImageFacts, resource: ResourceStatus, health: HealthStatus): string | undefined {
  if (isExpiredJob(facts, resource)) return `${nameOf(resource)} has run and been deleted, so it is ${health}.`;
  const rolledByCanary = workloadOfCanary(facts, resource);
  if (rolledByCanary?.isTarget && !rolledByCanary.progress.missing && health === 'Degraded')
    return `${nameOf(resource)} still shows the failed analysis of another version.`;
  if (!facts.baseline.unhealthy.includes(keyOf(resource))) return undefined;
  const { verifies } = facts.expectation;
  const workload = workloadAt(facts, resource);
  if (verifies && workload && mayFailOnNewSettings(verifies, workload)) return undefined;
  // Where the pods cannot be seen, a resource of unknown kind may be the one that runs the image.
  if (facts.images.onlyReported.length > 0 && imagesAt(facts, resource).length === 0) return undefined;
  if (isChangedResource(facts, resource) && !isOnlyRelabelled(facts, resource, health)) return undefined;
  return `${nameOf(resource)} was unhealthy before this rollout, and is ${health}.`;
}

/** A new tag reaches a resource that has no image only as a version label, and this one is no worse for it. */
function isOnlyRelabelled(facts: ImageFacts, resource: ResourceStatus, health: HealthStatus): boolean {
  if (judgesManifests(facts.expectation) || workloadAt(facts, resource) || mayUseImage(facts, resource)) return false;
  return !isWorse(health, facts.baseline.health);
}

/** The health of what makes Jobs is that of its last run, whichever version that was. */
function describeLastRun(workload: WorkloadView, reported: HealthStatus): UnhealthyResource {
  const { ref, pods, newPods, isTarget } = workload;
  const lastRun = pods.toSorted((one, other) => createdAt(one).localeCompare(createdAt(other))).at(-1);
  const hasFailed = lastRun?.status?.phase === 'Failed';
  const isChanged = isTarget && hasFailed && newPods.includes(lastRun);
  const health = worstOf([reported, hasFailed ? 'Degraded' : 'Healthy']);
  const excuse = isChanged ? undefined : `${nameOf(ref)} is ${health}, but not because of a run of this version.`;
  return { ref, health, workload, isChanged, excuse };
}
