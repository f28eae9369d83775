import { isActive, isReady } from '../../observer/instance.js';
import { isObserved, podsLabelled, replicaProgress } from './status.js';
import type { KindRules } from './types.js';

export const statefulSet: KindRules = {
  pods: 'replicas',
  reportsRefusalsInEvents: true,

  progress(workload) {
    const { replicas, updatedReplicas, availableReplicas, readyReplicas } = workload.object.status ?? {};
    // Old versions of Kubernetes have no `availableReplicas` for this kind.
    const available = availableReplicas ?? readyReplicas;
    return replicaProgress(workload, { all: replicas, updated: updatedReplicas, available });
  },

  currentPods({ object, pods }) {
    return isObserved(object) ? podsLabelled(pods, 'controller-revision-hash', object.status?.updateRevision) : [];
  },

  /** A StatefulSet waits for a pod to be ready before it replaces any, that one included. */
  blocker({ object, pods }, currentPods) {
    const unready = pods.filter((pod) => isActive(pod) && !isReady(pod));
    const [first] = unready;
    if (!first || !isObserved(object) || unready.some((pod) => currentPods.includes(pod))) return undefined;
    return `pod ${first.metadata.name} of an older version is not ready, and may have to be deleted`;
  },
};
