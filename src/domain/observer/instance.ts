// A pod as an instance: its state, and how its containers exited.
import {
  type Container,
  containersOf,
  type ContainerStatus,
  type Pod,
  type Probe,
  type Workload,
  type WorkloadKind,
} from '../common/cluster.js';
import { SECOND } from '../common/duration.js';
import type { ExitStage } from '../rollout/result.js';
import type { Exit, Instance, InstanceState, WorkloadRow } from './rows.js';

/** What a probe with Kubernetes' defaults allows. */
const MIN_HEALTH_CHECK_DEADLINE = 30 * SECOND;
const EARLIEST_PROBE_KILL = -20 * SECOND;
const LATEST_PROBE_KILL = 40 * SECOND;
/** What a program takes to exit on SIGTERM, and the rounding of Kubernetes' times. */
const SHUTDOWN_TIME = 2 * SECOND;
/** 128 plus SIGKILL or SIGTERM. */
const KILLED_EXIT_CODES = [137, 143];
const PULL_ERROR = /ImagePull|ImageNeverPull|InvalidImageName|ImageInspect|RegistryUnavailable|SignatureValidation/;
const CONFIG_ERROR = /^(CreateContainerConfig|CreateContainer|RunContainer)Error$/;

export function statusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

export function specOf(pod: Pod, container: string): Container | undefined {
  return containersOf(pod.spec).find(({ name }) => name === container);
}

export const isReady = ({ status }: Pod): boolean =>
  status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

/** Neither ended nor being deleted. */
export const isActive = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status?.phase !== 'Succeeded' && status?.phase !== 'Failed';

/** Why the kubelet cannot start a container, if it cannot. */
export function startError({ state }: ContainerStatus): 'image-pull' | 'config-error' | undefined {
  const reason = state?.waiting?.reason ?? '';
  if (PULL_ERROR.test(reason)) return 'image-pull';
  return CONFIG_ERROR.test(reason) ? 'config-error' : undefined;
}

/** How long after a container's start a probe gives up on it, in milliseconds. */
function probeDeadline({ initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 }: Probe): number {
  return (initialDelaySeconds + periodSeconds * failureThreshold) * SECOND;
}

/** How long after its start the container's probes give up on it, in milliseconds. */
export function healthCheckDeadline(container: Container | undefined): number {
  // Until the startup probe passes, the others do not run.
  const probe = container?.startupProbe ?? container?.livenessProbe ?? container?.readinessProbe;
  return Math.max(MIN_HEALTH_CHECK_DEADLINE, probe ? probeDeadline(probe) : 0);
}

const wasKilled = ({ exitCode, reason }: { exitCode: number; reason?: string }): boolean =>
  KILLED_EXIT_CODES.includes(exitCode) || reason === 'OOMKilled';

/** A program that handles SIGTERM exits with 0, so without the pod's events only its timing shows a probe's kill. */
function endedAtProbeDeadline(container: Container | undefined, lifetime: number): boolean {
  const probe = container?.startupProbe ?? container?.livenessProbe;
  if (!probe) return false;
  const margin = (probe.periodSeconds ?? 10) * SECOND + SHUTDOWN_TIME;
  return Math.abs(lifetime - probeDeadline(probe)) <= margin;
}

export interface ExitContext {
  /** Whether that run had been seen healthy. */
  wasHealthy?: boolean;
  /** Whether an event says that a probe had it killed. */
  killedByProbe?: boolean;
}

/** The container's latest exit. */
export function lastExit(pod: Pod, status: ContainerStatus, context: ExitContext = {}): Exit | undefined {
  const exit = status.state?.terminated ?? status.lastState?.terminated;
  if (!exit) return undefined;
  const container = specOf(pod, status.name);
  const lifetime = Date.parse(exit.finishedAt ?? '') - Date.parse(exit.startedAt ?? '') || 0;
  const hasCompleted = pod.status?.phase === 'Succeeded';
  const isCleanKill = exit.exitCode === 0 && !hasCompleted && endedAtProbeDeadline(container, lifetime);
  const isKill = wasKilled(exit) || context.killedByProbe || isCleanKill;

  const pastDeadline = lifetime - healthCheckDeadline(container);
  let stage: ExitStage = 'after-health-check-timeout';
  if (!isKill || pastDeadline < EARLIEST_PROBE_KILL) stage = 'before-health-check-timeout';
  else if (pastDeadline <= LATEST_PROBE_KILL && !context.wasHealthy) stage = 'health-check-timeout';
  return { container: status.name, exitCode: exit.exitCode, reason: exit.reason, stage, at: exit.finishedAt };
}

function stateOf(pod: Pod, wasUp: boolean): InstanceState {
  if (pod.status?.phase === 'Succeeded') return 'finished';
  if (pod.metadata.deletionTimestamp) return 'killed';
  if (isActive(pod) && isReady(pod)) return 'healthy';
  const statuses = statusesOf(pod);
  const down = statuses.flatMap(({ state, lastState }) => {
    const exit = state?.terminated ?? (state?.waiting && lastState?.terminated);
    // An init container, or one of a Job's, has merely done its work.
    return exit && (exit.exitCode !== 0 || state?.waiting) ? [exit] : [];
  });
  if (down.some(wasKilled) || pod.status?.reason === 'Evicted') return 'killed';
  if (down.length > 0 || pod.status?.phase === 'Failed') return 'failed';
  return wasUp || statuses.some(startError) ? 'unhealthy' : 'starting';
}

function latestExit(pod: Pod, previous: Instance | undefined): Exit | undefined {
  const isInitCompletion = (exit: Exit): boolean =>
    exit.exitCode === 0 && (pod.spec?.initContainers ?? []).some(({ name }) => name === exit.container);
  const wasHealthy = previous?.state === 'healthy' || previous?.state === 'unhealthy';
  const [exit] = statusesOf(pod)
    .flatMap((status) => lastExit(pod, status, { wasHealthy }) ?? [])
    .filter((candidate) => !isInitCompletion(candidate))
    .sort((one, other) => (other.at ?? '').localeCompare(one.at ?? ''));
  // An exit keeps the stage that it got when it was new.
  const known = previous?.lastExit;
  return exit && known?.container === exit.container && known.at === exit.at ? known : exit;
}

/** `previous` is the same pod as last seen: it alone can tell a pod that has lost its health from one that is starting. */
export function instanceOf(pod: Pod, previous?: Instance): Instance {
  const restarts = statusesOf(pod).reduce((sum, { restartCount = 0 }) => sum + restartCount, 0);
  const wasUp = previous?.restarts === restarts && (previous.state === 'healthy' || previous.state === 'unhealthy');
  const exit = latestExit(pod, previous);
  return {
    name: pod.metadata.name,
    state: stateOf(pod, wasUp),
    ...(pod.status?.podIP && { ip: pod.status.podIP }),
    images: [...new Set(containersOf(pod.spec).flatMap(({ image }) => image ?? []))],
    restarts,
    ...(exit && { lastExit: exit }),
  };
}

const hasReplicas = (kind: WorkloadKind): boolean =>
  ['Deployment', 'StatefulSet', 'ReplicaSet', 'Rollout'].includes(kind);

/** How many pods should be running now. What runs to completion or on demand wants no more than it has. */
export function replicasOf({ kind, object, pods }: Workload): number {
  if (kind === 'DaemonSet') return object.status?.desiredNumberScheduled ?? 0;
  if (!hasReplicas(kind)) return pods.filter(isActive).length;
  return object.spec?.replicas ?? 1;
}

export function workloadRow(workload: Workload, previous?: WorkloadRow): WorkloadRow {
  const { kind, object, pods } = workload;
  const before = new Map(previous?.instances.map((instance) => [instance.name, instance]));
  const instances = pods
    .map((pod) => instanceOf(pod, before.get(pod.metadata.name)))
    .sort((one, other) => one.name.localeCompare(other.name));
  const replicas = replicasOf(workload);
  const healthy = instances.filter(({ state }) => state === 'healthy').length;
  const hasFailed =
    object.status?.phase === 'Failed' ||
    object.status?.conditions?.some(({ type, status }) => type === 'Failed' && status === 'True');
  const isHealthy = !hasFailed && healthy === replicas && pods.filter(isActive).length === replicas;
  return { kind, name: object.metadata.name, status: isHealthy ? 'healthy' : 'unhealthy', replicas, instances };
}
