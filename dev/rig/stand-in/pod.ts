// One pod under the stand-in kubelet: its volumes, the order of its containers, and its status.
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Container, V1Pod, V1PodCondition, V1PodStatus, V1Volume } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import type { Kube } from '../kube.js';
import { endingOf } from '../programs.js';
import { type ContainerHost, type Role, StandInContainer } from './container.js';
import { eventRecorder, type PodEvent, warning } from './events.js';

const UNSCHEDULABLE = { reason: 'Unschedulable', message: '0/1 nodes are available: 1 Insufficient cpu.' };
const MAX_MOUNT_PAUSE_MS = 120_000;

const initRole = ({ restartPolicy }: V1Container): Role => (restartPolicy === 'Always' ? 'sidecar' : 'init');

/** As for a real kubelet, a lost connection or a busy API server must not end the pod. */
function isWorthRetrying({ error }: { error: Error & { status?: number } }): boolean {
  const isTransient = error.status === undefined || error.status === 429 || error.status >= 500;
  if (isTransient) console.error(`pod status: ${error}`);
  return isTransient;
}

function requiredSource({ secret, configMap }: V1Volume): { kind: string; name?: string } | undefined {
  if (secret && !secret.optional) return { kind: 'secret', name: secret.secretName };
  if (configMap && !configMap.optional) return { kind: 'configmap', name: configMap.name };
  return undefined;
}

export class StandInPod implements ContainerHost {
  readonly restartPolicy: string;
  readonly record: (event: PodEvent) => Promise<void>;
  private readonly stopping = new AbortController();
  readonly stopped = this.stopping.signal;
  private readonly inits: StandInContainer[];
  private readonly mains: StandInContainer[];
  private readonly conditions = new Map<string, V1PodCondition>();
  /** Otherwise an older status of a pod with two containers could arrive last. */
  private readonly oneAtATime = pLimit(1);
  private isMounted = false;

  constructor(
    private readonly kube: Kube,
    private pod: V1Pod,
    private readonly ip: string,
  ) {
    const { containers = [], initContainers = [], restartPolicy = 'Always' } = pod.spec ?? {};
    const waitingReason = initContainers.length > 0 ? 'PodInitializing' : 'ContainerCreating';
    this.restartPolicy = restartPolicy;
    this.record = eventRecorder(kube, pod);
    this.inits = initContainers.map((spec) => new StandInContainer(spec, initRole(spec), this, waitingReason));
    this.mains = containers.map((spec) => new StandInContainer(spec, 'main', this, waitingReason));
  }

  async run(): Promise<void> {
    const { containers = [], volumes = [] } = this.pod.spec ?? {};
    if (containers.some(({ image = '' }) => endingOf(image).word === 'unschedulable')) {
      return this.publish({ conditions: [{ ...this.condition('PodScheduled', false), ...UNSCHEDULABLE }] });
    }
    for (const volume of volumes) await this.mount(volume);
    this.isMounted = true;

    for (const init of this.inits) {
      // A sidecar runs on, and holds back the next container only until it has started.
      if (init.role === 'sidecar') await new Promise<void>((resolve, reject) => void init.run(resolve).catch(reject));
      else await init.run();
      if (init.role === 'init' && !init.status.ready) return;
    }
    await Promise.all(this.mains.map((main) => main.run()));
  }

  update(pod: V1Pod): void {
    this.pod = pod;
    pod.spec?.containers.forEach((container, index) => this.mains[index]?.update(container));
  }

  stop(): void {
    this.stopping.abort();
  }

  async report(): Promise<void> {
    this.stopped.throwIfAborted();
    await this.publish(this.status());
  }

  /** The ended pod stays, and its controller makes another. */
  async evict(message: string): Promise<void> {
    await this.record(warning('Evicted', message));
    this.stop();
    await Promise.all([...this.inits, ...this.mains].map((container) => container.stop()));
    // When every container exits 0, a real kubelet says Succeeded, and only the event tells of the eviction.
    const isClean = this.mains.every(({ status }) => status.state?.terminated?.exitCode === 0);
    const ending = isClean ? { phase: 'Succeeded' } : { phase: 'Failed', reason: 'Evicted', message };
    await this.publish({ ...this.status(), ...ending });
    this.stopped.throwIfAborted();
  }

  private async mount(volume: V1Volume): Promise<void> {
    const source = requiredSource(volume);
    if (!source) return;
    const path = `/api/v1/namespaces/${this.pod.metadata?.namespace}/${source.kind}s/${source.name}`;
    const message = `MountVolume.SetUp failed for volume "${volume.name}" : ${source.kind} "${source.name}" not found`;
    for (let pauseMs = 500; !(await this.kube.get(path).catch(() => false)); pauseMs *= 2) {
      await this.report();
      await this.record(warning('FailedMount', message));
      await sleep(Math.min(pauseMs, MAX_MOUNT_PAUSE_MS), undefined, { signal: this.stopped });
    }
  }

  private phase(): string {
    const exits = this.mains.map(({ status }) => status.state?.terminated?.exitCode);
    const mayRestart = this.restartPolicy !== 'Never';
    if (!mayRestart && this.inits.some(({ status }) => status.state?.terminated?.exitCode)) return 'Failed';
    if (this.mains.some(({ status }) => status.state?.waiting && !status.lastState)) return 'Pending';
    if (this.restartPolicy === 'Always' || exits.includes(undefined)) return 'Running';
    if (exits.every((exitCode) => exitCode === 0)) return 'Succeeded';
    return mayRestart ? 'Running' : 'Failed';
  }

  private status(): V1PodStatus {
    const hasRun = this.mains.some(({ status }) => status.imageID);
    const isInitialized = hasRun || this.inits.every(({ status }) => status.ready);
    const isReady = [...this.inits, ...this.mains].every(({ status }) => status.ready);
    return {
      observedGeneration: this.pod.metadata?.generation,
      phase: this.phase(),
      startTime: this.pod.metadata?.creationTimestamp,
      podIP: this.isMounted ? this.ip : undefined,
      conditions: [
        this.condition('PodReadyToStartContainers', this.isMounted),
        this.condition('Initialized', isInitialized),
        this.condition('Ready', isReady),
        this.condition('ContainersReady', isReady),
        this.condition('PodScheduled', true),
      ],
      initContainerStatuses: this.inits.map(({ status }) => ({ ...status })),
      containerStatuses: this.mains.map(({ status }) => ({ ...status })),
    };
  }

  private condition(type: string, holds: boolean): V1PodCondition {
    const status = holds ? 'True' : 'False';
    const known = this.conditions.get(type);
    if (known?.status === status) return known;
    const changed = { type, status, lastTransitionTime: new Date() };
    this.conditions.set(type, changed);
    return changed;
  }

  private publish(status: V1PodStatus): Promise<void> {
    const { name, namespace, uid } = this.pod.metadata ?? {};
    // The uid makes the API server refuse it for a StatefulSet's next pod of the same name.
    const patch = { metadata: { uid }, status };
    const send = (): Promise<void> => this.kube.patch(`/api/v1/namespaces/${namespace}/pods/${name}/status`, patch);
    return this.oneAtATime(() => pRetry(send, { retries: 5, minTimeout: 200, shouldRetry: isWorthRetrying }));
  }
}
