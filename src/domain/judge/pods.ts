// Which pods are of the new version, and how to describe one.
import { containersOf, type ContainerStatus, type Pod, type PodEvent } from '../common/cluster.js';
import { SECOND } from '../common/duration.js';
import { splitImage } from '../common/image.js';
import { isActive, isReady, lastExit, statusesOf } from '../observer/instance.js';
import type { Evidence } from '../rollout/result.js';
import { podId } from './baseline.js';
import type { Scene, SeenWorkload } from './scene.js';
import { tidy } from './words.js';
import { isObserved, nameOf, podCounts } from './workload.js';

export const MAX_EVIDENCE = 5;

/** A pod's time has whole seconds. */
export const createdBefore = ({ metadata }: Pod, time: number): boolean =>
  Date.parse(metadata.creationTimestamp ?? '') + SECOND <= time;

export function predates({ baseline }: Scene, { before }: SeenWorkload, pod: Pod): boolean {
  return createdBefore(pod, baseline.at) || Boolean(before?.troubles?.some((trouble) => trouble.pod === podId(pod)));
}

/** By version alone, since an admission webhook may point a pod at a mirror, or resolve its tag to a digest. */
function hasTemplateImages(workload: SeenWorkload, pod: Pod, isNew: boolean): boolean {
  const inPod = containersOf(pod.spec).map(({ image = '' }) => splitImage(image));
  const lastPart = (name: string): string => name.slice(name.lastIndexOf('/') + 1);
  return workload.images.map(splitImage).every((wanted) =>
    inPod.some(({ name, tag, digest }) => {
      if (lastPart(name) !== lastPart(wanted.name)) return false;
      if (wanted.digest) return digest === wanted.digest;
      return tag === undefined && digest !== undefined ? isNew : (tag ?? 'latest') === (wanted.tag ?? 'latest');
    }),
  );
}

/** Whether the pods from before are on their way out although they have the template's images: only settings changed. */
function replacesLookalikes(scene: Scene, workload: SeenWorkload): boolean {
  const { before, images, touched, object, ref } = workload;
  if (scene.isOutOfSync(ref)) return true;
  if (!touched || before?.images.join() !== images.join()) return false;
  const { all, updated } = podCounts(workload);
  return !isObserved(object) || updated < all;
}

/** The workload's pods that are of the version under judgement, ended ones included. */
export function newPods(scene: Scene, workload: SeenWorkload): Pod[] {
  const skipsOld = replacesLookalikes(scene, workload);
  // An image that only lost its digest still has its tag.
  const dropped = workload.before?.images.filter((image) => !workload.images.includes(image)) ?? [];
  const hasDropped = ({ spec }: Pod): boolean => containersOf(spec).some(({ image = '' }) => dropped.includes(image));
  return workload.pods.filter((pod) => {
    const isOld = predates(scene, workload, pod);
    return !(isOld && (skipsOld || hasDropped(pod))) && hasTemplateImages(workload, pod, !isOld);
  });
}

export function eventsOf({ observation }: Scene, pod: Pod, container?: string): PodEvent[] {
  const events = observation.events?.[pod.metadata.name] ?? [];
  return events.filter((event) => !container || !event.container || event.container === container);
}

export function containerEvidence(
  workload: SeenWorkload,
  pod: Pod,
  status: ContainerStatus,
  message?: string,
): Evidence {
  const exit = lastExit(pod, status);
  const text = tidy(message ?? (status.state?.terminated ?? status.lastState?.terminated)?.reason);
  return {
    resource: nameOf(workload.ref),
    pod: pod.metadata.name,
    container: status.name,
    restarts: status.restartCount ?? 0,
    ...(exit && { exitCode: exit.exitCode, stage: exit.stage }),
    ...(text && { message: text }),
  };
}

/** Why a pod is not ready, or how it failed. */
export function podEvidence(scene: Scene, workload: SeenWorkload, pod: Pod): Evidence {
  const status = statusesOf(pod).find(({ ready, state }) => !ready && state?.terminated?.exitCode !== 0);
  const event = eventsOf(scene, pod, status?.name).findLast(({ reason }) => /Unhealthy|Failed/.test(reason));
  const scheduling = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const { waiting, running } = status?.state ?? {};
  const message =
    scheduling?.message ??
    waiting?.message ??
    event?.message ??
    waiting?.reason ??
    (running && 'running, but not ready');
  if (status) return containerEvidence(workload, pod, status, message);
  const text = tidy(message ?? pod.status?.message ?? pod.status?.phase);
  return { resource: nameOf(workload.ref), pod: pod.metadata.name, ...(text && { message: text }) };
}

export const unreadyPods = (pods: Pod[]): Pod[] => pods.filter((pod) => isActive(pod) && !isReady(pod));
