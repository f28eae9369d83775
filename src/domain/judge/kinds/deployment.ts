import type { WorkloadObject } from '../../common/cluster.js';
import { conditionOf, isObserved, podsOwnedBy, replicaProgress } from './status.js';
import type { KindRules } from './types.js';

/** The controller gives a Deployment and the ReplicaSet of its newest template the same number. */
const revisionOf = ({ metadata }: WorkloadObject): string | undefined =>
  metadata.annotations?.['deployment.kubernetes.io/revision'];

export const deployment: KindRules = {
  pods: 'replicas',

  progress(workload) {
    const { object } = workload;
    if (object.spec?.paused) return { health: 'Suspended', missing: 'it is paused' };
    const progress = conditionOf(object, 'Progressing');
    if (isObserved(object) && progress?.reason === 'ProgressDeadlineExceeded')
      return { health: 'Degraded', missing: progress.message ?? 'it has exceeded its progress deadline' };
    const { replicas, updatedReplicas, availableReplicas } = object.status ?? {};
    return replicaProgress(workload, { all: replicas, updated: updatedReplicas, available: availableReplicas });
  },

  currentPods({ object, owners = [], pods }) {
    // While paused, or stopping old pods for `Recreate`, it has no new ReplicaSet and keeps the old number.
    if (!isObserved(object) || !object.status?.updatedReplicas) return [];
    const newest = owners.filter((replicaSet) => revisionOf(replicaSet) === revisionOf(object));
    return podsOwnedBy(pods, newest);
  },
};
