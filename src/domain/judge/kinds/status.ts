// Reading the status fields that several kinds share.
import type { Condition, Pod, Workload, WorkloadObject } from '../../common/cluster.js';
import { plural } from '../../common/text.js';
import { replicasOf } from '../../observer/instance.js';
import { type Progress, progressing, ROLLED } from './types.js';

export const NOT_OBSERVED = progressing('its controller has not seen the change');

export function conditionOf({ status }: WorkloadObject, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** Until the controller has seen the newest spec, the status describes an older one. */
export function isObserved({ metadata, status }: WorkloadObject): boolean {
  return Number(status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

export function podsOwnedBy(pods: Pod[], owners: WorkloadObject[]): Pod[] {
  const uids = new Set(owners.map(({ metadata }) => metadata.uid));
  return pods.filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uids.has(uid)));
}

export function podsLabelled(pods: Pod[], label: string, value: string | undefined): Pod[] {
  return value === undefined ? [] : pods.filter(({ metadata }) => metadata.labels?.[label] === value);
}

/** Kubernetes leaves out a count of zero. */
export interface PodCounts {
  all?: number;
  updated?: number;
  available?: number;
}

/** Why Kubernetes will not replace the remaining old pods by itself. */
function manualUpdateReason({ spec }: WorkloadObject): string | undefined {
  if (spec?.updateStrategy?.type === 'OnDelete') return 'its update strategy is OnDelete';
  const partition = spec?.updateStrategy?.rollingUpdate?.partition;
  return partition ? `its partition is ${partition}` : undefined;
}

export function replicaProgress(workload: Workload, { all = 0, updated = 0, available = 0 }: PodCounts): Progress {
  if (!isObserved(workload.object)) return NOT_OBSERVED;
  const wanted = replicasOf(workload);
  const manual = manualUpdateReason(workload.object);
  if (manual && updated < wanted && available >= wanted)
    return { health: 'Healthy', missing: `${updated} of ${wanted} pods updated, since ${manual}` };
  if (updated < wanted || available < updated)
    return progressing(`${Math.min(available, wanted)} of ${wanted} pods ready`);
  return all > updated ? progressing(`${plural(all - updated, 'old pod')} still to stop`) : ROLLED;
}
