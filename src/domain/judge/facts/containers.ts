// The containers of the version being verified.
import { type Container, containersOf, type ContainerStatus, type Pod, podSpecOf } from '../../common/cluster.js';
import { isActive, specOf, startError, statusesOf } from '../../observer/instance.js';
import { type ContainerBefore, podId } from '../baseline.js';
import { judgesManifests } from '../expectation.js';
import { predatesRollout } from './lookup.js';
import type { WorkloadFacts, WorkloadView } from './types.js';

export interface ContainerView {
  workload: WorkloadView;
  pod: Pod;
  status: ContainerStatus;
  /** The pod's, as admission left it. */
  spec?: Container;
  /** As the pod's spec has it. The status has the runtime's name, which may be any tag of the same content. */
  image: string;
  /** Whether its image is requested or new. Where whole manifests are judged, any setting of it may be. */
  isChanged: boolean;
  /** Whether the kubelet has yet to replace it, after its image was changed in place. */
  runsOldImage: boolean;
  /** Those that count against the version. */
  restarts: number;
}

/** Those of the workload's new pods that have neither ended nor been deleted. */
export function containersIn(facts: WorkloadFacts, workload: WorkloadView): ContainerView[] {
  return workload.newPods
    .filter(isActive)
    .flatMap((pod) => statusesOf(pod).map((status) => describeContainer(facts, workload, pod, status)));
}

function describeContainer(
  facts: WorkloadFacts,
  workload: WorkloadView,
  pod: Pod,
  status: ContainerStatus,
): ContainerView {
  const { before, rules, template } = workload;
  const spec = specOf(pod, status.name);
  const inTemplate = containersOf(podSpecOf(template)).find(({ name }) => name === status.name)?.image;
  const isNewImage = inTemplate !== undefined && !before?.images.includes(inTemplate);
  const isRequested = inTemplate !== undefined && facts.requested.has(inTemplate);
  const earlier = before?.troubles?.find((one) => one.pod === podId(pod) && one.container === status.name);
  const restartsSinceBaseline = (status.restartCount ?? 0) - (earlier?.restarts ?? 0);
  // The kubelet counts the replacement of a container, for a new image, as a restart.
  const isChangedInPlace =
    rules.pods === 'itself' && isNewImage && !hasNeverStarted(status) && predatesRollout(facts.baseline, before, pod);
  return {
    workload,
    pod,
    status,
    spec,
    image: spec?.image ?? status.image ?? '',
    isChanged: isNewImage || isRequested || (workload.isTarget && judgesManifests(facts.expectation)),
    runsOldImage: isChangedInPlace && restartsSinceBaseline === 0 && mayBeOldContainer(pod, status, earlier),
    restarts: isChangedInPlace ? Math.max(0, restartsSinceBaseline - 1) : countedRestarts(status, earlier),
  };
}

const hasNeverStarted = ({ state, lastState }: ContainerStatus): boolean =>
  Boolean(state?.waiting && !lastState?.terminated);

/** Whether a container of the old image may still be there. It is gone once the kubelet fails to start the new one. */
function mayBeOldContainer(pod: Pod, status: ContainerStatus, earlier: ContainerBefore | undefined): boolean {
  const oldNeverStarted = earlier?.restarts === 0;
  return !oldNeverStarted && !startError(status) && keepsRunning(pod, status.name);
}

/** Whether the container is an ordinary one or a sidecar, and not an init container that runs once. */
export function keepsRunning({ spec }: Pod, container: string): boolean {
  const init = spec?.initContainers?.find(({ name }) => name === container);
  return !init || init.restartPolicy === 'Always';
}

/** Restarts from before the rollout count only while the container is still not ready. */
function countedRestarts({ restartCount = 0, ready }: ContainerStatus, earlier: ContainerBefore | undefined): number {
  return !ready && earlier?.ailing ? restartCount : restartCount - (earlier?.restarts ?? 0);
}
