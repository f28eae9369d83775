import type { WorkloadObject } from '../../common/cluster.js';
import { conditionOf, NOT_OBSERVED, podsLabelled } from './status.js';
import { type KindRules, progressing, ROLLED } from './types.js';

/** Knative sets `observedGeneration` with its first status. */
function isObserved({ metadata, status }: WorkloadObject): boolean {
  return status !== undefined && Number(status.observedGeneration ?? Infinity) >= (metadata.generation ?? 0);
}

/** Undefined if the status does not say. */
function trafficToNewest({ status }: WorkloadObject): number | undefined {
  const newest = status?.traffic?.filter(({ revisionName }) => revisionName === status.latestCreatedRevisionName);
  return newest?.reduce((sum, { percent = 0 }) => sum + percent, 0);
}

/** Its pods carry a digest in place of the tag, and there may be none, so Knative's word on the newest revision decides. */
export const knativeService: KindRules = {
  pods: 'on-demand',

  progress({ object }) {
    if (!isObserved(object)) return NOT_OBSERVED;
    const ready = conditionOf(object, 'Ready');
    const why = ready?.message ?? ready?.reason;
    if (ready?.status === 'False') return { health: 'Degraded', missing: why ?? 'it is not ready' };
    const { latestCreatedRevisionName, latestReadyRevisionName } = object.status ?? {};
    if (ready?.status !== 'True' || latestCreatedRevisionName !== latestReadyRevisionName)
      return progressing(why ?? 'its newest revision is not ready');
    const percent = trafficToNewest(object) ?? 100;
    return percent < 100
      ? { health: 'Suspended', missing: `its newest revision gets ${percent}% of the traffic` }
      : ROLLED;
  },

  currentPods({ object, pods }) {
    const revision = isObserved(object) ? object.status?.latestCreatedRevisionName : undefined;
    return podsLabelled(pods, 'serving.knative.dev/revision', revision);
  },
};
