// Ways to look things up in the Application and its workloads.
import type { ResourceRef, SyncedResource } from '../../common/application.js';
import type { Pod } from '../../common/cluster.js';
import { SECOND } from '../../common/duration.js';
import { isActive, isReady } from '../../observer/instance.js';
import { type Baseline, createdAt, podId, type WorkloadBefore } from '../baseline.js';
import { imagesOf, operationKey, resourcesOf } from '../operation.js';
import { keyOf } from '../resources.js';
import type { ApplicationFacts, WorkloadFacts, WorkloadView } from './types.js';

/** A pod's time has whole seconds. */
export const isCreatedBefore = (pod: Pod, time: number): boolean => Date.parse(createdAt(pod)) + SECOND <= time;

export function predatesRollout(baseline: Baseline, before: WorkloadBefore | undefined, pod: Pod): boolean {
  const isInBaseline = before?.troubles?.some((container) => container.pod === podId(pod)) ?? false;
  return isInBaseline || isCreatedBefore(pod, baseline.at);
}

export function workloadAt({ workloadsByKey }: WorkloadFacts, ref: ResourceRef): WorkloadView | undefined {
  return workloadsByKey.get(keyOf(ref));
}

export function syncResultAt({ syncResultsByKey }: ApplicationFacts, ref: ResourceRef): SyncedResource | undefined {
  return syncResultsByKey.get(keyOf(ref));
}

export const isOutOfSync = ({ outOfSyncKeys }: ApplicationFacts, ref: ResourceRef): boolean =>
  outOfSyncKeys.has(keyOf(ref));

/** The images of a resource, as far as they are known. */
export function imagesAt(facts: WorkloadFacts, ref: ResourceRef): string[] {
  return workloadAt(facts, ref)?.images ?? syncResultAt(facts, ref)?.images ?? [];
}

export function imagesInTemplates({ workloads }: WorkloadFacts, of: 'hooks' | 'workloads'): string[] {
  return workloads.filter(({ hook }) => hook === (of === 'hooks')).flatMap(({ images }) => images);
}

/** As the app's operation applied them. */
export function imagesInSync({ operation }: WorkloadFacts, of: 'hooks' | 'workloads'): string[] {
  return imagesOf(resourcesOf(operation).filter(({ hookType }) => Boolean(hookType) === (of === 'hooks')));
}

/** As Argo CD reports them, old and finished pods included. */
export const imagesInPods = ({ app }: WorkloadFacts): string[] => app.status?.summary?.images ?? [];

/** Whether the app's operation is the one that had already ended when the rollout began. */
export function isOperationFromBefore({ operation, baseline }: ApplicationFacts): boolean {
  return operationKey(operation) === baseline.finishedOperation;
}

/** Whether the app's operation says that it changed the resource. */
export function isChangedInSync(facts: ApplicationFacts, ref: ResourceRef): boolean {
  return /(created|configured|replaced)$/.test(syncResultAt(facts, ref)?.message ?? '');
}

/** The same, for an operation since the baseline. */
export function wasChangedBySync(facts: ApplicationFacts, ref: ResourceRef): boolean {
  return !isOperationFromBefore(facts) && isChangedInSync(facts, ref);
}

/** Whether the workload has a new spec that a sync may have given it. */
export function mayBeChangedBySync(
  facts: ApplicationFacts,
  { hasNewSpec, ref }: Pick<WorkloadView, 'hasNewSpec' | 'ref'>,
): boolean {
  return hasNewSpec && !syncResultAt(facts, ref)?.message?.endsWith(' unchanged');
}

export const unreadyPods = (pods: Pod[]): Pod[] => pods.filter((pod) => isActive(pod) && !isReady(pod));
