// Describing pods and containers in a verdict.
import type { ContainerStatus, Pod, PodEvent } from '../../common/cluster.js';
import { isActive, isReady, lastExit, statusesOf } from '../../observer/instance.js';
import type { Evidence } from '../../rollout/result.js';
import type { JudgeInput, WorkloadView } from '../facts/types.js';
import { conditionOf } from '../kinds/status.js';
import { cleanMessage } from '../messages.js';
import { nameOf } from '../resources.js';

export const MAX_EVIDENCE = 5;

export const unreadyPods = (pods: Pod[]): Pod[] => pods.filter((pod) => isActive(pod) && !isReady(pod));

/** Those that have been read, oldest first. With `container`, the pod's own and that container's. */
export function eventsOf({ observation }: JudgeInput, pod: Pod, container?: string): PodEvent[] {
  const events = observation.events?.[pod.metadata.name]?.items ?? [];
  return events.filter((event) => !container || !event.container || event.container === container);
}

/** Why the scheduler finds no node for the pod. */
export function schedulingProblemOf({ status }: Pod): string | undefined {
  return status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False')?.message;
}

export function containerEvidence(
  { workload, pod, status }: { workload: WorkloadView; pod: Pod; status: ContainerStatus },
  message?: string,
  killedByProbe = false,
): Evidence {
  const exit = lastExit(pod, status, { killedByProbe });
  const text = cleanMessage(message ?? exit?.reason);
  return {
    resource: nameOf(workload.ref),
    pod: pod.metadata.name,
    container: status.name,
    restarts: status.restartCount ?? 0,
    ...(exit && { exitCode: exit.exitCode, stage: exit.stage }),
    ...(text && { message: text }),
  };
}

/** Why a pod is not ready, or how it ended. */
export function podEvidence(input: JudgeInput, workload: WorkloadView, pod: Pod): Evidence {
  const status = statusesOf(pod).find(({ ready, state }) => !ready && state?.terminated?.exitCode !== 0);
  const event = eventsOf(input, pod, status?.name).findLast(({ reason }) => /Unhealthy|Failed/.test(reason));
  const { waiting, running } = status?.state ?? {};
  const message =
    schedulingProblemOf(pod) ??
    pod.status?.message ??
    waiting?.message ??
    event?.message ??
    waiting?.reason ??
    (running && 'running, but not ready');
  if (status) return containerEvidence({ workload, pod, status }, message);
  const text = cleanMessage(message ?? pod.status?.phase);
  return { resource: nameOf(workload.ref), pod: pod.metadata.name, ...(text && { message: text }) };
}

/** Why the workload cannot create pods, and what is wrong with its new ones. */
export function workloadEvidence(input: JudgeInput, workload: WorkloadView): Evidence[] {
  const { newPods, object, ref } = workload;
  const failed = newPods.filter(({ status }) => status?.phase === 'Failed');
  const pods = [...unreadyPods(newPods), ...failed].slice(0, MAX_EVIDENCE);
  const refusal = conditionOf(object, 'ReplicaFailure');
  return [
    ...(refusal?.status === 'True' ? [{ resource: nameOf(ref), message: cleanMessage(refusal.message) }] : []),
    ...pods.map((pod) => podEvidence(input, workload, pod)),
  ];
}
