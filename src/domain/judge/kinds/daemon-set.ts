import { isActive } from '../../observer/instance.js';
import { isObserved, podsLabelled, replicaProgress } from './status.js';
import type { KindRules } from './types.js';

const HASH_LABEL = 'controller-revision-hash';

export const daemonSet: KindRules = {
  pods: 'replicas',
  reportsRefusalsInEvents: true,

  progress(workload) {
    const { desiredNumberScheduled, updatedNumberScheduled, numberAvailable } = workload.object.status ?? {};
    const counts = { all: desiredNumberScheduled, updated: updatedNumberScheduled, available: numberAvailable };
    return replicaProgress(workload, counts);
  },

  /** The status names no hash, so the template's generation finds a pod that has it. */
  currentPods({ object, pods }) {
    const generation = object.metadata.annotations?.['deprecated.daemonset.template.generation'];
    const ofGeneration = podsLabelled(pods, 'pod-template-generation', generation);
    const hash = ofGeneration[0]?.metadata.labels?.[HASH_LABEL];
    if (ofGeneration.length > 0) return hash ? podsLabelled(pods, HASH_LABEL, hash) : ofGeneration;

    // After a return to an earlier template, pods of that earlier generation are up to date.
    const active = pods.filter(isActive);
    const hashes = new Set(active.map(({ metadata }) => metadata.labels?.[HASH_LABEL]));
    const isAllUpdated = isObserved(object) && (object.status?.updatedNumberScheduled ?? 0) >= active.length;
    return isAllUpdated && hashes.size === 1 ? active : [];
  },
};
