// Describing pods and containers in a verdict.
import type { ContainerStatus, Pod, PodEvent } from '../../common/cluster.js';
import { SECOND } from '../../common/duration.js';
import { lastExit, statusesOf } from '../../observer/instance.js';
import type { AbortedCode, Evidence } from '../../rollout/result.js';
import { unreadyPods } from '../facts/lookup.js';
import type { JudgeInput, WorkloadView } from '../facts/types.js';
import { conditionOf } from '../kinds/status.js';
import { cleanMessage } from '../messages.js';
import { isAdmissionOutage } from '../outages.js';
import { nameOf } from '../resources.js';

export const MAX_EVIDENCE = 5;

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

/** Why the workload's controller cannot create pods. Only some kinds have a condition for it; the others have events. */
export function podRefusalOf({ observation, baseline }: JudgeInput, { object, ref }: WorkloadView): string | undefined {
  const condition = conditionOf(object, 'ReplicaFailure');
  if (condition?.status === 'True') return condition.message ?? condition.reason;
  const latest = observation.events?.[nameOf(ref)]?.items.findLast(({ reason }) =>
    /^(Failed|Successful)Create$/.test(reason),
  );
  const isRecent = !(Date.parse(latest?.lastSeenAt ?? '') + SECOND < baseline.at);
  return latest?.reason === 'FailedCreate' && isRecent ? latest.message : undefined;
}

/** Set while an admission webhook that is down keeps the workload from creating pods. */
export function outageOfPods(input: JudgeInput, workload: WorkloadView | undefined): AbortedCode | undefined {
  const refusal = workload && podRefusalOf(input, workload);
  return refusal && isAdmissionOutage(refusal) ? 'argo-unreachable' : undefined;
}

/** Why the workload cannot create pods, and what is wrong with its new ones. */
export function workloadEvidence(input: JudgeInput, workload: WorkloadView): Evidence[] {
  const { newPods, ref } = workload;
  const failed = newPods.filter(({ status }) => status?.phase === 'Failed');
  // An evicted pod says why it ended, where its replacement is only starting.
  const evicted = failed.filter(({ status }) => status?.reason === 'Evicted');
  const pods = [...new Set([...evicted.slice(0, 1), ...unreadyPods(newPods), ...failed])].slice(0, MAX_EVIDENCE);
  const refusal = podRefusalOf(input, workload);
  return [
    ...(refusal ? [{ resource: nameOf(ref), message: cleanMessage(refusal) }] : []),
    ...pods.map((pod) => podEvidence(input, workload, pod)),
  ];
}
