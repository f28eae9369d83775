// Which fields of an object are kept. The rest, managedFields and environments above all, is most of its size.
import { createHash } from 'node:crypto';
import type { Application } from '../domain/common/application.js';
import {
  type Condition,
  type Container,
  type ContainerStatus,
  type ObjectMeta,
  type Pod,
  podSpecOf,
  type Probe,
  type WorkloadObject,
} from '../domain/common/cluster.js';
import { settingsNamedIn } from '../domain/common/pod-settings.js';

/** `true` keeps a value whole, a pattern keeps the keys that match. Every field of `T` must be named. */
type Fields<T> =
  true | RegExp | (T extends (infer Item)[] ? Fields<Item> : { [K in keyof T]-?: Fields<NonNullable<T[K]>> });
type AnyFields = true | RegExp | { [field: string]: AnyFields };

function pick(value: unknown, fields: AnyFields): unknown {
  if (fields === true || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, fields));
  const kept: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(value)) {
    const wanted = fields instanceof RegExp ? fields.test(name) : Object.hasOwn(fields, name) && fields[name];
    if (wanted && inner !== null) kept[name] = pick(inner, wanted);
  }
  return kept;
}

const identity = {
  name: true,
  namespace: true,
  uid: true,
  resourceVersion: true,
  deletionTimestamp: true,
  ownerReferences: /^(kind|name|uid)$/,
} as const;

const metadata = {
  ...identity,
  generation: true,
  creationTimestamp: true,
  labels:
    /(pod-template|controller-revision)-hash$|^pod-template-generation$|^serving\.knative\.dev\/(service|revision)$/,
  annotations:
    /^(argocd\.argoproj\.io\/(?!tracking-id)|rollout\.argoproj\.io\/|deployment\.kubernetes\.io\/|deprecated\.daemonset\.|slipway\/)/,
} satisfies Fields<ObjectMeta>;

const conditions = {
  type: true,
  status: true,
  reason: true,
  message: true,
  lastTransitionTime: true,
} satisfies Fields<Condition>;

const probe = {
  initialDelaySeconds: true,
  periodSeconds: true,
  timeoutSeconds: true,
  failureThreshold: true,
} satisfies Fields<Probe>;

const container = {
  name: true,
  image: true,
  restartPolicy: true,
  startupProbe: probe,
  livenessProbe: probe,
  readinessProbe: probe,
} satisfies Fields<Container>;

const podSpec = { containers: container, initContainers: container };

const state = { waiting: true, running: true, terminated: /^(?!containerID)/ } as const;

const containerStatus = {
  name: true,
  image: true,
  ready: true,
  restartCount: true,
  state,
  lastState: state,
} satisfies Fields<ContainerStatus>;

const POD = {
  metadata,
  spec: podSpec,
  status: {
    phase: true,
    reason: true,
    message: true,
    podIP: true,
    startTime: true,
    conditions,
    containerStatuses: containerStatus,
    initContainerStatuses: containerStatus,
  },
} satisfies Fields<Omit<Pod, 'usesSettings'>>;

const WORKLOAD = {
  metadata,
  spec: {
    ...podSpec,
    replicas: true,
    paused: true,
    suspend: true,
    ttlSecondsAfterFinished: true,
    template: { spec: podSpec },
    jobTemplate: { spec: { template: { spec: podSpec } } },
    jobTargetRef: { template: { spec: podSpec } },
    targetRef: true,
    analysis: { interval: true },
    updateStrategy: true,
    workloadRef: true,
  },
  status: true,
} satisfies Fields<Omit<WorkloadObject, 'templateHash' | 'appliedAt' | 'usesSettings'>>;

const APPLICATION = {
  metadata: { ...identity, labels: true, annotations: /^(?!kubectl\.kubernetes\.io\/last-applied-configuration$)/ },
  spec: { project: true, source: true, sources: true, sourceHydrator: true, destination: true, syncPolicy: true },
  operation: true,
  status: {
    reconciledAt: true,
    controllerNamespace: true,
    sync: true,
    health: true,
    resources: true,
    conditions: true,
    operationState: true,
    history: { revision: true, revisions: true, deployStartedAt: true, deployedAt: true },
    sourceType: true,
    sourceTypes: true,
    summary: { images: true },
    sourceHydrator: {
      currentOperation: { phase: true, message: true, drySHA: true },
      lastSuccessfulOperation: { drySHA: true, hydratedSHA: true },
    },
  },
} satisfies Fields<Omit<Application, 'argo'>>;

/** `argo` names the connection that read it. A field of that name in the server's answer is dropped, like any unknown one. */
export function trimApplication(app: Application, argo?: string): Application {
  return { spec: {}, ...(pick(app, APPLICATION) as Pick<Application, 'metadata'>), ...(argo && { argo }) };
}

export function trimWorkload(kind: string, object: WorkloadObject): WorkloadObject {
  const appliedAt = lastAppliedByArgo(object);
  const usesSettings = settingsNamedIn(podSpecOf(object));
  if (kind === 'Pod')
    return { ...(pick(object, POD) as WorkloadObject), usesSettings, ...(appliedAt && { appliedAt }) };
  // A Deployment keeps many ReplicaSets, whose templates nothing compares.
  const isOwnedReplicaSet = kind === 'ReplicaSet' && Boolean(object.metadata.ownerReferences?.length);
  const { spec } = object;
  const template = isOwnedReplicaSet ? undefined : (spec?.template ?? spec?.jobTemplate ?? spec?.jobTargetRef);
  return {
    ...(pick(object, WORKLOAD) as WorkloadObject),
    ...(template && { templateHash: hashOf(template), usesSettings }),
    ...(appliedAt && { appliedAt }),
  };
}

/** The API server moves a manager's time only when its write changes something. */
function lastAppliedByArgo({ metadata }: WorkloadObject): string | undefined {
  const { managedFields = [] } = metadata as { managedFields?: { manager?: string; time?: string }[] };
  const times = managedFields.flatMap(({ manager, time }) => (manager?.startsWith('argocd') && time ? time : []));
  return times.sort().at(-1);
}

/** The two transports order keys differently, and may keep or drop a null. */
function hashOf(template: object): string {
  const normalize = (_key: string, value: unknown): unknown => {
    if (typeof value !== 'object' || Array.isArray(value)) return value;
    return value === null
      ? undefined
      : Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
  };
  return createHash('sha256').update(JSON.stringify(template, normalize)).digest('base64url').slice(0, 12);
}
