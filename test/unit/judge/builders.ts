// Small clusters for the judge's tables. Everything is healthy unless a row says otherwise.
import type {
  Application,
  HealthStatus,
  OperationState,
  ResourceStatus,
  SyncedResource,
  SyncStatus,
} from '../../../src/domain/common/application.js';
import type {
  AppView,
  ContainerStatus,
  Pod,
  PodEvent,
  Workload,
  WorkloadKind,
} from '../../../src/domain/common/cluster.js';
import { isActive } from '../../../src/domain/observer/instance.js';

const REVISION = 'deployment.kubernetes.io/revision';

export const START = Date.parse('2026-03-01T12:00:00Z');
export const time = (seconds: number): string => new Date(START + seconds * 1000).toISOString().replace('.000', '');

export const REPO = 'https://git.example.com/shop/deploy.git';
export const [OLD, OURS, LATER] = ['a', 'b', 'c'].map((digit) => digit.repeat(40)) as [string, string, string];
export const [V1, V2, V3] = [1, 2, 3].map((n) => `ghcr.io/acme/web:v${n}`) as [string, string, string];

type Status = Partial<ContainerStatus>;
export const READY: Status = { ready: true, state: { running: {} } };
export const runningSince = (seconds: number): Status => ({
  ready: true,
  state: { running: { startedAt: time(seconds) } },
});
export const STARTING: Status = { ready: false, state: { running: {} } };
export const stuck = (reason: string, message?: string): Status => ({ state: { waiting: { reason, message } } });
export const crashing = (restartCount: number, exitCode = 1, reason = 'Error'): Status => ({
  ...stuck('CrashLoopBackOff'),
  restartCount,
  lastState: { terminated: { exitCode, reason, startedAt: time(-2), finishedAt: time(-1) } },
});

/** Marks a pod as every kind of controller would. A template is named after its images, unless a row needs two alike. */
export function ofTemplate(template: string, given: Pod): Pod {
  const labels = {
    'controller-revision-hash': template,
    'rollouts-pod-template-hash': template,
    'pod-template-generation': template,
  };
  return {
    ...given,
    metadata: { ...given.metadata, labels, ownerReferences: [{ kind: 'ReplicaSet', name: template, uid: template }] },
  };
}

const templateOf = ({ metadata }: Pod): string => metadata.labels['controller-revision-hash'];

/** The pod after admission has given its containers these images. */
export function admitted(given: Pod, ...images: string[]): Pod {
  const containers = given.spec.containers.map((container, i) => ({
    ...container,
    image: images[i] ?? container.image,
  }));
  return { ...given, spec: { containers } };
}

export function unprobed(given: Pod): Pod {
  return { ...given, spec: { containers: given.spec.containers.map(({ name, image }) => ({ name, image })) } };
}

/** As if the events of the pod `web-2` had just been read. */
export const eventsRead = (...items: PodEvent[]) => ({ 'web-2': { at: START, items } });

/** `containers` maps each image to its status; the first is named `app`. A pod of V1 is an hour old, any other new. */
export function pod(name: string, containers: Record<string, Status>, born?: number): Pod {
  const entries = Object.entries(containers).map(([image, status], i) => ({
    name: i ? `side${i}` : 'app',
    image,
    status,
  }));
  const ready = entries.every(({ status }) => status.ready);
  return ofTemplate(Object.keys(containers).join(), {
    metadata: { name, uid: name, creationTimestamp: time(born ?? (V1 in containers ? -3600 : 1)) },
    spec: { containers: entries.map(({ name, image }) => ({ name, image, readinessProbe: {} })) },
    status: {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: entries.map(({ name, image, status }) => ({ name, image, ...status })),
    },
  });
}

export const ended = (given: Pod, phase: string): Pod => ({ ...given, status: { ...given.status, phase } });

interface WorkloadOptions {
  kind?: WorkloadKind;
  name?: string;
  generation?: number;
  hook?: boolean;
  /** See `ofTemplate`. */
  template?: string;
  spec?: Workload['object']['spec'];
  status?: Workload['object']['status'];
}

/** One replica, with the status that its controller would give it for these pods. */
export function workload(image: string | string[], pods?: Pod[], options: WorkloadOptions = {}): Workload {
  const images = [image].flat();
  const { kind = 'Deployment', name = 'web', generation = images.includes(V2) ? 2 : 1, hook = false } = options;
  pods ??= [pod(`${name}-${generation}`, Object.fromEntries(images.map((one) => [one, READY])))];
  const template = {
    spec: { containers: images.map((one, i) => ({ name: i ? `side${i}` : 'app', image: one, readinessProbe: {} })) },
  };
  const hash = options.template ?? images.join();
  const updated = pods.filter((one) => templateOf(one) === hash && isActive(one)).length;
  const ready = pods.filter(({ status }) => status?.conditions?.[0]?.status === 'True').length;
  const counts =
    kind === 'DaemonSet'
      ? { desiredNumberScheduled: pods.length, updatedNumberScheduled: updated, numberAvailable: ready }
      : { replicas: pods.filter(isActive).length, updatedReplicas: updated, availableReplicas: ready };
  const spec = kind === 'CronJob' ? { jobTemplate: { spec: { template } } } : { replicas: 1, template };
  const object = {
    metadata: {
      name,
      namespace: 'shop',
      generation,
      annotations: { [REVISION]: hash, 'deprecated.daemonset.template.generation': hash },
    },
    templateHash: hash,
    spec: { ...spec, ...options.spec },
    status: {
      observedGeneration: generation,
      updateRevision: hash,
      currentPodHash: hash,
      ...counts,
      ...options.status,
    },
  };
  const owners = [...new Set(pods.map(templateOf))].map((uid) => ({
    metadata: { name: uid, uid, annotations: { [REVISION]: uid } },
    spec: { template: { spec: { containers: uid.split(',').map((one) => ({ name: 'app', image: one })) } } },
  }));
  return { kind, hook, object, pods, owners };
}

export const applied = (images: string[], more: Partial<SyncedResource> = {}): SyncedResource => ({
  kind: 'Deployment',
  namespace: 'shop',
  name: 'web',
  images,
  ...more,
});
export const hook = (image: string, hookPhase: SyncedResource['hookPhase'], message?: string): SyncedResource =>
  applied([image], { kind: 'Job', name: 'migrate', hookType: 'PreSync', hookPhase, message });

/** A sync of OLD began an hour ago, any other just now. */
export function sync(
  revision: string,
  phase: OperationState['phase'],
  resources: SyncedResource[] = [],
  more: Partial<OperationState> = {},
): OperationState {
  return { phase, startedAt: time(revision === OLD ? -3600 : 1), syncResult: { revision, resources }, ...more };
}

export interface ViewOptions {
  /** Null for another cluster. */
  workloads?: Workload[] | null;
  revision?: string;
  /** The names of the workloads that are out of sync. */
  outOfSync?: string[];
  sync?: SyncStatus;
  health?: HealthStatus;
  operation?: OperationState;
  /** Beside the workloads. */
  resources?: ResourceStatus[];
  error?: string;
  inPods?: string[];
  spec?: Application['spec'];
  metadata?: Partial<Application['metadata']>;
  status?: Application['status'];
}

/** V2 is live at the rollout's commit. */
export function view(options: ViewOptions = {}): AppView {
  const { workloads = [workload(V2)], revision = OURS, outOfSync = [], health = 'Healthy', error } = options;
  const resources = (workloads ?? [workload(V1)])
    .filter((one) => !one.hook)
    .map(({ kind, object: { metadata } }): ResourceStatus => {
      const { name, namespace } = metadata;
      return { kind, name, namespace, status: outOfSync.includes(name) ? 'OutOfSync' : 'Synced' };
    })
    .concat(options.resources ?? []);
  const compared = resources.some(({ status }) => status === 'OutOfSync') ? 'OutOfSync' : 'Synced';
  const app: Application = {
    metadata: { name: 'web', namespace: 'argocd', uid: 'app-1', ...options.metadata },
    spec: { source: { repoURL: REPO, targetRevision: 'main' }, syncPolicy: { automated: {} }, ...options.spec },
    status: {
      sync: error ? { status: 'Unknown', revision: 'main' } : { status: options.sync ?? compared, revision },
      health: { status: health },
      resources,
      conditions: error ? [{ type: 'ComparisonError', message: error }] : [],
      operationState: options.operation ?? sync(OURS, 'Succeeded', [applied([V2])]),
      summary: { images: options.inPods },
      ...options.status,
    },
  };
  return { app, workloads: workloads ?? undefined };
}

/** V1 is live, and Argo CD knows nothing of the rollout unless `revision` says so. */
export function oldView(options: ViewOptions = {}): AppView {
  return view({
    workloads: [workload(V1)],
    revision: OLD,
    operation: sync(OLD, 'Succeeded', [applied([V1])]),
    ...options,
  });
}

/** Argo CD has yet to serve a refresh of this type. */
export function refreshing(type: string): AppView {
  return oldView({ metadata: { annotations: { 'argocd.argoproj.io/refresh': type } } });
}

/** V2 has been applied, and its pod is in this state beside the old one. */
export function rolling(status: Status, options: ViewOptions = {}): AppView {
  const pods = [pod('web-1', { [V1]: READY }), pod('web-2', { [V2]: status })];
  return view({ workloads: [workload(V2, pods)], health: 'Progressing', ...options });
}
