import { podsWithTemplateImages } from './by-images.js';
import { replicaProgress } from './status.js';
import type { KindRules } from './types.js';

/** One that no Deployment owns. It never replaces a pod for having an older template. */
export const replicaSet: KindRules = {
  pods: 'replicas',

  progress(workload) {
    const { replicas, availableReplicas } = workload.object.status ?? {};
    return replicaProgress(workload, { all: replicas, updated: replicas, available: availableReplicas });
  },

  currentPods: ({ pods }, template) => podsWithTemplateImages(pods, template),
};
