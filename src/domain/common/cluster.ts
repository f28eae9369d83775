// The parts of Kubernetes objects that slipway reads, in Kubernetes' own shape.
import type { Application } from './application.js';

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string; uid?: string }[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface Probe {
  initialDelaySeconds?: number;
  periodSeconds?: number;
  timeoutSeconds?: number;
  failureThreshold?: number;
}

export interface Container {
  name: string;
  image?: string;
  /** `Always` on an init container makes it a sidecar. */
  restartPolicy?: string;
  startupProbe?: Probe;
  livenessProbe?: Probe;
  readinessProbe?: Probe;
}

export interface PodSpec {
  containers?: Container[];
  initContainers?: Container[];
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: string };
  terminated?: { exitCode: number; reason?: string; message?: string; startedAt?: string; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  image?: string;
  ready?: boolean;
  restartCount?: number;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface Pod {
  metadata: ObjectMeta;
  /** Added by slipway: the ConfigMaps and Secrets that its pod spec names, as `Kind/name`. Absent if that spec was not seen. */
  usesSettings?: string[];
  spec?: PodSpec;
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    podIP?: string;
    startTime?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export type WorkloadKind =
  | 'Deployment'
  | 'StatefulSet'
  | 'DaemonSet'
  | 'ReplicaSet'
  | 'CronJob'
  | 'Job'
  | 'Rollout'
  | 'Pod'
  | 'Service'
  | 'ScaledJob';

/** The API group of each. `Service` is Knative's, and another group's kind of the same name is no workload. */
export const WORKLOAD_GROUPS: Record<WorkloadKind, string> = {
  Pod: '',
  Deployment: 'apps',
  StatefulSet: 'apps',
  DaemonSet: 'apps',
  ReplicaSet: 'apps',
  Job: 'batch',
  CronJob: 'batch',
  Rollout: 'argoproj.io',
  Service: 'serving.knative.dev',
  ScaledJob: 'keda.sh',
};

/** The fields of every workload kind in one type; each kind has only its own. */
export interface WorkloadObject {
  metadata: ObjectMeta;
  /** Added by slipway: a hash of the whole pod template, most of which is not kept. */
  templateHash?: string;
  /** Added by slipway: when Argo CD last changed it, from `managedFields`. */
  appliedAt?: string;
  /** Added by slipway: the ConfigMaps and Secrets that its pod spec names, as `Kind/name`. Absent if that spec was not seen. */
  usesSettings?: string[];
  /** A bare Pod has its containers right here. */
  spec?: PodSpec & {
    replicas?: number;
    paused?: boolean;
    suspend?: boolean;
    ttlSecondsAfterFinished?: number;
    template?: { spec?: PodSpec };
    jobTemplate?: { spec?: { template?: { spec?: PodSpec } } };
    jobTargetRef?: { template?: { spec?: PodSpec } };
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
    workloadRef?: { kind: string; name: string };
    /** Of a Flagger Canary. */
    targetRef?: { kind?: string; name: string };
    analysis?: { interval?: string };
  };
  status?: {
    /** A string in an Argo Rollout. */
    observedGeneration?: number | string;
    workloadObservedGeneration?: string;
    conditions?: Condition[];
    replicas?: number;
    updatedReplicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    updateRevision?: string;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
    succeeded?: number;
    failed?: number;
    phase?: string;
    message?: string;
    abort?: boolean;
    currentPodHash?: string;
    pauseConditions?: { reason?: string }[];
    lastAppliedSpec?: string;
    lastPromotedSpec?: string;
    latestCreatedRevisionName?: string;
    latestReadyRevisionName?: string;
    traffic?: { revisionName?: string; percent?: number }[];
  };
}

export interface Workload {
  kind: WorkloadKind;
  /** Whether Argo CD runs it as a hook. */
  hook: boolean;
  object: WorkloadObject;
  /** Found through owner references; a bare Pod is its own. Old, finished and terminating ones included. */
  pods: Pod[];
  /** The ReplicaSets or Jobs through which it owns those pods. */
  owners?: WorkloadObject[];
  /** The Deployment whose template an Argo Rollout borrows. */
  lender?: WorkloadObject;
  /** The Flagger Canary that rolls it. */
  canary?: WorkloadObject;
}

export interface PodEvent {
  reason: string;
  message: string;
  container?: string;
  /** ISO 8601. Kubernetes counts the repeats of an event in one object. */
  lastSeenAt?: string;
}

/** One Application and what runs for it, as last seen. */
export interface AppView {
  app: Application;
  /** Those that exist. Undefined when the destination cluster cannot be seen. */
  workloads?: Workload[];
}

export function containersOf(spec: PodSpec | undefined): Container[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
}

/** The spec that a workload's new pods get. */
export function podSpecOf({ spec }: WorkloadObject): PodSpec | undefined {
  return spec?.template?.spec ?? spec?.jobTemplate?.spec?.template?.spec ?? spec?.jobTargetRef?.template?.spec ?? spec;
}

export function templateImages(object: WorkloadObject): string[] {
  return containersOf(podSpecOf(object)).flatMap(({ image }) => image ?? []);
}
