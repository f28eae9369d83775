// How far one workload has rolled, worked out from the object as Argo CD would.
import type { HealthStatus, ResourceRef } from '../common/application.js';
import type { Condition, Workload, WorkloadObject } from '../common/cluster.js';
import { sameRepository, satisfies } from '../common/image.js';
import { isReady, replicasOf, specOf, statusesOf } from '../observer/instance.js';

export interface Progress {
  health: HealthStatus;
  /** Absent once it has finished rolling. A workload that is held on old pods has one, and is Healthy all the same. */
  missing?: string;
}

const BEST_TO_WORST: HealthStatus[] = ['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown'];
const DONE: Progress = { health: 'Healthy' };

export const isWorse = (one: HealthStatus, other: HealthStatus): boolean =>
  BEST_TO_WORST.indexOf(one) > BEST_TO_WORST.indexOf(other);
export const worstOf = (healths: HealthStatus[]): HealthStatus =>
  healths.reduce((worst, health) => (isWorse(health, worst) ? health : worst), 'Healthy');

export const refOf = ({ kind, object: { metadata } }: Workload): ResourceRef => ({
  kind,
  namespace: metadata.namespace,
  name: metadata.name,
});
export const keyOf = ({ kind, namespace = '', name }: ResourceRef): string => `${kind}/${namespace}/${name}`;
export const nameOf = ({ kind, name }: ResourceRef): string => `${kind}/${name}`;
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const conditionOf = ({ status }: WorkloadObject, type: string): Condition | undefined =>
  status?.conditions?.find((condition) => condition.type === type);

/** Until the controller has seen the newest spec, the status describes an older one. */
export const isObserved = ({ metadata, status }: WorkloadObject): boolean =>
  Number(status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

/** How many of its pods there are, are of the newest template, and are ready. */
export function podCounts({ kind, object: { status = {} } }: Workload): Record<'all' | 'updated' | 'ready', number> {
  if (kind === 'DaemonSet') {
    const { desiredNumberScheduled = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = status;
    return { all: desiredNumberScheduled, updated: updatedNumberScheduled, ready: numberAvailable };
  }
  const { replicas = 0, updatedReplicas = 0, availableReplicas, readyReplicas = 0 } = status;
  // Kubernetes leaves out a count of zero, and old StatefulSets have no `availableReplicas` at all.
  const ready = availableReplicas ?? (kind === 'StatefulSet' ? readyReplicas : 0);
  return { all: replicas, updated: kind === 'ReplicaSet' ? replicas : updatedReplicas, ready };
}

const progressing = (missing: string): Progress => ({ health: 'Progressing', missing });

/** Why Kubernetes will not replace the remaining old pods by itself. */
function holdOf({ object: { spec } }: Workload): string | undefined {
  if (spec?.updateStrategy?.type === 'OnDelete') return 'its update strategy is OnDelete';
  const partition = spec?.updateStrategy?.rollingUpdate?.partition;
  return partition ? `its partition is ${partition}` : undefined;
}

function replicated(workload: Workload): Progress {
  const { object } = workload;
  if (object.spec?.paused) return { health: 'Suspended', missing: 'it is paused' };
  if (!isObserved(object)) return progressing('its controller has not seen the change');
  const stuck = conditionOf(object, 'Progressing');
  if (stuck?.reason === 'ProgressDeadlineExceeded')
    return { health: 'Degraded', missing: stuck.message ?? 'it has exceeded its progress deadline' };

  const wanted = replicasOf(workload);
  const { all, updated, ready } = podCounts(workload);
  const hold = holdOf(workload);
  if (hold && updated < wanted && ready >= wanted)
    return { health: 'Healthy', missing: `${updated} of ${wanted} pods updated, since ${hold}` };
  if (updated < wanted || ready < updated) return progressing(`${Math.min(ready, wanted)} of ${wanted} pods ready`);
  return all > updated ? progressing(`${counted(all - updated, 'old pod')} still to stop`) : DONE;
}

function argoRollout({ object }: Workload, template: WorkloadObject): Progress {
  const { phase, message, workloadObservedGeneration } = object.status ?? {};
  const sawTemplate = template === object || Number(workloadObservedGeneration) >= (template.metadata.generation ?? 0);
  if (!isObserved(object) || !sawTemplate) return progressing('its controller has not seen the change');
  if (phase === 'Degraded') return { health: 'Degraded', missing: message ?? 'it was aborted' };
  if (phase === 'Paused' || object.spec?.paused) return { health: 'Suspended', missing: 'it is paused' };
  return phase === 'Healthy' ? DONE : progressing(message ?? 'it is progressing');
}

function job({ object }: Workload): Progress {
  const failed = conditionOf(object, 'Failed');
  if (failed?.status === 'True') return { health: 'Degraded', missing: failed.message ?? 'it has failed' };
  if (conditionOf(object, 'Complete')?.status === 'True') return DONE;
  return object.spec?.suspend ? { health: 'Suspended', missing: 'it is suspended' } : progressing('not yet complete');
}

function barePod({ object, pods: [pod] }: Workload): Progress {
  const { phase, message } = object.status ?? {};
  if (phase === 'Failed') return { health: 'Degraded', missing: message ?? 'it has failed' };
  if (phase === 'Succeeded') return DONE;
  // A pod's image is changed in place, and the old container stays ready until the kubelet gets to it.
  const runsOld = (name: string, running = ''): boolean => {
    const image = (pod && specOf(pod, name)?.image) ?? '';
    return !(image + running).includes('@') && sameRepository(running, image) && !satisfies(running, image);
  };
  const isUp = pod && isReady(pod) && !statusesOf(pod).some(({ name, image }) => runsOld(name, image));
  return isUp ? DONE : progressing('not yet ready');
}

/** The object whose template the pods follow: an Argo Rollout may borrow a Deployment's. */
export function templateOwner({ object }: Workload, all: Workload[]): WorkloadObject {
  const ref = object.spec?.workloadRef;
  const key = ref && keyOf({ ...ref, namespace: object.metadata.namespace });
  return (key && all.find((other) => keyOf(refOf(other)) === key)?.object) || object;
}

export function progressOf(workload: Workload, all: Workload[]): Progress {
  switch (workload.kind) {
    case 'CronJob':
      return DONE;
    case 'Job':
      return job(workload);
    case 'Pod':
      return barePod(workload);
    case 'Rollout':
      return argoRollout(workload, templateOwner(workload, all));
    default:
      return replicated(workload);
  }
}
