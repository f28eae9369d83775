// Whether the workloads that carry the change have finished rolling.
import { isActive, isReady, replicasOf } from '../observer/instance.js';
import type { Evidence } from '../rollout/result.js';
import { MAX_EVIDENCE, newPods, podEvidence, unreadyPods } from './pods.js';
import type { Scene, SeenWorkload } from './scene.js';
import type { Wait } from './types.js';
import { tidy } from './words.js';
import { conditionOf, nameOf } from './workload.js';

const REPLICATED = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Rollout'];

export function workloadEvidence(scene: Scene, workload: SeenWorkload): Evidence[] {
  const resource = nameOf(workload.ref);
  const pods = newPods(scene, workload);
  const troubled = [...unreadyPods(pods), ...pods.filter(({ status }) => status?.phase === 'Failed')];
  const refusal = conditionOf(workload.object, 'ReplicaFailure');
  return [
    ...(refusal?.status === 'True' ? [{ resource, message: tidy(refusal.message) }] : []),
    ...troubled.slice(0, MAX_EVIDENCE).map((pod) => podEvidence(scene, workload, pod)),
  ];
}

/** Paused, or held by a partition with some pods updated: a canary that waits for a person. */
function isAcceptedPause(scene: Scene, workload: SeenWorkload): boolean {
  const { health, missing } = workload.progress;
  if (!scene.expectation.settings.acceptSuspended || !missing) return false;
  return health === 'Suspended' || (health === 'Healthy' && newPods(scene, workload).some(isActive));
}

function missingFrom(scene: Scene, workload: SeenWorkload): string | undefined {
  const { kind, progress } = workload;
  if (!REPLICATED.includes(kind)) return progress.missing;
  const pods = newPods(scene, workload).filter(isActive);
  const ready = pods.filter(isReady).length;
  const wanted = replicasOf(workload);
  // An Argo Rollout that borrows its template stays Healthy until it notices that the lender has changed.
  if (kind === 'Rollout' && !progress.missing && pods.length === 0 && wanted > 0)
    return `0 of ${wanted} new pods ready`;
  const isSettled = !progress.missing || isAcceptedPause(scene, workload);
  // The pods' own word is newer than their controller's count.
  if (isSettled) return ready < pods.length ? `${ready} of ${pods.length} new pods ready` : undefined;
  // A StatefulSet waits for a pod to be ready before it replaces any, that one included.
  const stuck = unreadyPods(workload.pods).find((pod) => !pods.includes(pod));
  if (kind === 'StatefulSet' && stuck && ready === pods.length)
    return `pod ${stuck.metadata.name} of an older version is not ready, and may have to be deleted`;
  return progress.health === 'Progressing' && (ready < wanted || kind !== 'Rollout')
    ? `${Math.min(ready, wanted)} of ${wanted} new pods ready`
    : progress.missing;
}

export function rollingWait(scene: Scene): Wait | undefined {
  for (const workload of scene.carriers) {
    const missing = missingFrom(scene, workload);
    if (!missing) continue;
    const evidence = workloadEvidence(scene, workload);
    return { text: `${nameOf(workload.ref)}: ${tidy(missing)}`, evidence, firstHand: true };
  }
  return undefined;
}

export function pauseWarnings(scene: Scene): string[] {
  return scene.carriers
    .filter((workload) => isAcceptedPause(scene, workload))
    .map((workload) => {
      const running = newPods(scene, workload).filter(isActive).length;
      const pods = running > 0 ? `${running} of its ${replicasOf(workload)} pods run` : 'no pod runs';
      return `${nameOf(workload.ref)} is suspended, which is accepted for this app: ${pods} the new version.`;
    });
}
