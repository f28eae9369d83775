import { type HealthStatus, revisionsOf } from '../common/application.js';
import { type AppView, type Pod, templateImages, type Workload } from '../common/cluster.js';
import { MINUTE } from '../common/duration.js';
import { isActive, lastExit, startError, statusesOf } from '../observer/instance.js';
import { progressOf, templateOwnerOf } from './kinds/index.js';
import { hasHooks, isRunning, operationKey, operationOf } from './operation.js';
import { keyOf, refOf } from './resources.js';

/** A container that had restarted or could not start. */
export interface ContainerBefore {
  /** The pod's uid: a StatefulSet uses names again. */
  pod: string;
  container: string;
  restarts: number;
  /** Whether it was down then, or had crashed shortly before. */
  ailing: boolean;
}

export interface WorkloadBefore {
  generation?: number;
  templateHash?: string;
  /** When its newest pod was created, by the API server's clock. */
  newestPodAt?: string;
  images: string[];
  health: HealthStatus;
  troubles?: ContainerBefore[];
}

/** An app before the push, so that what was already wrong is not held against the new version. Stored in histories. */
export interface Baseline {
  at: number;
  uid?: string;
  revisions: string[];
  reconciledAt?: string;
  health: HealthStatus;
  /** The key of the last operation, if it had ended. */
  finishedOperation?: string;
  /** Absent if no full sync shows whether it has any. */
  hasHooks?: boolean;
  /** Resources, as `Kind/namespace/name`. */
  outOfSync: string[];
  unhealthy: string[];
  workloads: Record<string, WorkloadBefore>;
}

/** These bound a baseline's size. What lies beyond them is not excused. */
const MAX_RESOURCES = 1000;
const MAX_CONTAINERS = 1000;
/** A container in a crash loop is ready for moments; Kubernetes too forgets a crash after this long. */
const RECENT_CRASH = 10 * MINUTE;

export const podId = ({ metadata }: Pod): string => metadata.uid ?? metadata.name;
export const createdAt = ({ metadata }: Pick<Pod, 'metadata'>): string => metadata.creationTimestamp ?? '';

function troubledContainers({ pods }: Workload, now: number): ContainerBefore[] {
  return pods.filter(isActive).flatMap((pod) =>
    statusesOf(pod).flatMap((status) => {
      const { name: container, restartCount: restarts = 0, ready } = status;
      if (restarts === 0 && !startError(status)) return [];
      const isLooping = restarts > 1 && now - Date.parse(lastExit(pod, status)?.at ?? '') < RECENT_CRASH;
      return { pod: podId(pod), container, restarts, ailing: !ready || isLooping };
    }),
  );
}

export function takeBaseline({ app, workloads = [] }: AppView, now: number): Baseline {
  const resources = app.status?.resources ?? [];
  const unhealthy = new Set(resources.filter(({ health }) => (health?.status ?? 'Healthy') !== 'Healthy').map(keyOf));
  const before: Record<string, WorkloadBefore> = {};
  let remaining = MAX_CONTAINERS;
  for (const workload of workloads.slice(0, MAX_RESOURCES)) {
    const key = keyOf(refOf(workload));
    const template = templateOwnerOf(workload, workloads);
    const { health } = progressOf(workload, template);
    const troubles = troubledContainers(workload, now).slice(0, remaining);
    remaining -= troubles.length;
    if (health !== 'Healthy' || troubles.some(({ ailing }) => ailing)) unhealthy.add(key);
    before[key] = {
      generation: template.metadata.generation,
      templateHash: template.templateHash,
      newestPodAt: workload.pods.map(createdAt).sort().at(-1),
      images: templateImages(template),
      health,
      ...(troubles.length > 0 && { troubles }),
    };
  }
  const operation = operationOf(app);
  return {
    at: now,
    uid: app.metadata.uid,
    revisions: revisionsOf(app.status?.sync),
    reconciledAt: app.status?.reconciledAt,
    health: app.status?.health?.status ?? 'Unknown',
    ...(operation && !isRunning(operation) && { finishedOperation: operationKey(operation) }),
    hasHooks: hasHooks(app),
    outOfSync: resources
      .filter(({ status }) => status === 'OutOfSync')
      .slice(0, MAX_RESOURCES)
      .map(keyOf),
    unhealthy: [...unhealthy].slice(0, MAX_RESOURCES),
    workloads: before,
  };
}
