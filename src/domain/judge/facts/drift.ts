// The resources that are out of sync.
import type { ResourceRef, ResourceStatus } from '../../common/application.js';
import { WORKLOAD_GROUPS, type WorkloadKind } from '../../common/cluster.js';
import { judgesManifests } from '../expectation.js';
import { isOfComparedRevision } from '../operation.js';
import { keyOf, nameOf } from '../resources.js';
import { deletedJobAt, isExpiredJob } from './jobs.js';
import { imagesAt, syncResultAt, workloadAt } from './lookup.js';
import type { ImageFacts } from './types.js';
import { isListedAsChanged } from './verified-commit.js';

export interface Drift {
  /** A sync has yet to put these right. */
  pending: ResourceStatus[];
  /** Why each of the others says nothing about the version, worded as warnings. */
  excuses: string[];
}

function isWorkloadKind({ kind, group = '' }: ResourceRef): boolean {
  // Only `Service` is a common kind in two groups.
  return (
    Object.hasOwn(WORKLOAD_GROUPS, kind) && (kind !== 'Service' || group === WORKLOAD_GROUPS[kind as WorkloadKind])
  );
}

/** Whether the resource has, or may be about to get, a requested image. */
export function mayUseImage(facts: ImageFacts, resource: ResourceStatus): boolean {
  const { requested } = facts;
  const images = imagesAt(facts, resource);
  if (resource.requiresPruning) return images.some((image) => requested.has(image));
  if (images.length === 0) return isWorkloadKind(resource) && requested.all.length > 0;
  return requested.all.some((wanted) => requested.versionsOf(wanted, images).length > 0);
}

/** Until a sync has applied the change, there is no telling its differences from the old ones. */
function isChangeApplied({ state, images, expectation }: ImageFacts): boolean {
  return state.reached.synced ?? (images.missing.length === 0 && !judgesManifests(expectation));
}

function wasOutOfSyncBefore(facts: ImageFacts, resource: ResourceStatus): boolean {
  const { baseline, expectation } = facts;
  if (!baseline.outOfSync.includes(keyOf(resource)) || mayUseImage(facts, resource)) return false;
  // The baseline of `slipway verify` may already show the commit's own differences.
  if (expectation.verifies) return isListedAsChanged(expectation.verifies, resource) === false;
  return resource.requiresPruning === true || isChangeApplied(facts);
}

/** Git no longer has it, and Argo CD ignores that, or the change's sync has left it in place. */
function isLeftover({ app, state }: ImageFacts, { requiresPruning }: ResourceStatus): boolean {
  return requiresPruning === true && (app.status?.sync?.status === 'Synced' || state.reached.synced === true);
}

/** A sync of this very revision applied it, so a value that is random at each render, or a controller, makes it differ. */
function differsAfterSync(facts: ImageFacts, resource: ResourceStatus): boolean {
  const { app, operation, state, seesWorkloads } = facts;
  if (!state.reached.synced || !operation || !isOfComparedRevision(app, operation)) return false;
  const isDeleted = isWorkloadKind(resource) && seesWorkloads && !workloadAt(facts, resource);
  return syncResultAt(facts, resource)?.status === 'Synced' && !isDeleted && resource.health?.status !== 'Missing';
}

function excuseFor(facts: ImageFacts, resource: ResourceStatus): string | undefined {
  const name = nameOf(resource);
  if (wasOutOfSyncBefore(facts, resource)) return `${name} was out of sync before this rollout, and still is.`;
  if (isLeftover(facts, resource)) return `${name} is no longer in git, and has not been pruned.`;
  if (isExpiredJob(facts, resource)) {
    const isSeenComplete = deletedJobAt(facts, resource)?.state === 'complete';
    return isSeenComplete
      ? `${name} has run and expired, so Argo CD calls it out of sync.`
      : `${name} expired before slipway saw how it ended.`;
  }
  if (differsAfterSync(facts, resource))
    return `${name} is out of sync right after its sync, as when a chart renders a random value.`;
  return undefined;
}

export function driftOf(facts: ImageFacts): Drift {
  const outOfSync = facts.resources.filter(({ status }) => status === 'OutOfSync');
  const excuses = outOfSync.map((resource) => excuseFor(facts, resource));
  return {
    pending: outOfSync.filter((_resource, index) => !excuses[index]),
    excuses: excuses.filter((excuse) => excuse !== undefined),
  };
}
