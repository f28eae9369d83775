// Stands in for the kubelet: no container runs, and each pod's status follows its image tags.
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { now, type Setting, type Step, story, waiting } from './container-stories.js';
import type { Kube } from './kube.js';

type Status = Step & { name: string };

const condition = (type: string, holds: boolean): object => ({
  type,
  status: holds ? 'True' : 'False',
  lastTransitionTime: now(),
});
const statusOf = ({ name, image }: V1Container, step: Step): Status => ({
  name,
  ...{ image, imageID: '', restartCount: 0 },
  ...step,
});

const UNSCHEDULABLE = { reason: 'Unschedulable', message: '0/1 nodes are available: 1 Insufficient cpu.' };

function podStatus(inits: Status[], containers: Status[]): object {
  const initialized = inits.every((init) => init.ready);
  const ready = containers.every((container) => container.ready);
  const ended = containers.every(({ state }) => state.terminated);
  const failed = containers.some(({ state }) => state.terminated?.exitCode);
  const pending = containers.some(({ state, restartCount }) => state.waiting && !restartCount);
  return {
    phase: ended ? (failed ? 'Failed' : 'Succeeded') : pending ? 'Pending' : 'Running',
    conditions: [
      condition('PodScheduled', true),
      condition('Initialized', initialized),
      condition('ContainersReady', ready),
      condition('Ready', ready),
    ],
    initContainerStatuses: inits,
    containerStatuses: containers,
  };
}

async function runPod(kube: Kube, pod: V1Pod, podIP: string): Promise<unknown> {
  const { name, namespace, uid, ownerReferences, creationTimestamp: startTime } = pod.metadata ?? {};
  const { containers = [], initContainers = [] } = pod.spec ?? {};
  const report = (status: object): Promise<unknown> =>
    kube.patch(`/api/v1/namespaces/${namespace}/pods/${name}/status`, { status });
  if (containers.some(({ image }) => image?.endsWith('-unschedulable'))) {
    return report({ conditions: [{ ...condition('PodScheduled', false), ...UNSCHEDULABLE }] });
  }

  const notStarted = waiting(initContainers.length ? 'PodInitializing' : 'ContainerCreating');
  const inits = initContainers.map((container) => statusOf(container, notStarted));
  const mains = containers.map((container) => statusOf(container, notStarted));
  let reported: Promise<unknown> = Promise.resolve();

  async function play(container: V1Container, role: Setting['role'], statuses: Status[], index: number): Promise<void> {
    const fieldPath = `spec.${statuses === inits ? 'initContainers' : 'containers'}{${container.name}}`;
    const event: Setting['event'] = (reason, message, type = 'Warning') =>
      kube.create(`/api/v1/namespaces/${namespace}/events`, {
        metadata: { generateName: `${name}.` },
        involvedObject: { apiVersion: 'v1', kind: 'Pod', name, namespace, uid, fieldPath },
        source: { component: 'kubelet' },
        ...{ reason, message, type, count: 1, firstTimestamp: now(), lastTimestamp: now() },
      });
    for await (const step of story(container.image ?? '', { role, event })) {
      statuses[index] = statusOf(container, step);
      // One at a time, or an older status of a pod with two containers could land last.
      await (reported = reported.then(() => report({ ...podStatus(inits, mains), startTime, podIP })));
    }
  }

  for (const [index, container] of initContainers.entries()) {
    await play(container, container.restartPolicy === 'Always' ? 'service' : 'init', inits, index);
    if (!inits[index]?.ready) return undefined;
  }
  const role = ownerReferences?.[0]?.kind === 'Job' ? 'job' : 'service';
  return Promise.all(containers.map((container, index) => play(container, role, mains, index)));
}

export async function runKubelet(kube: Kube): Promise<never> {
  const started = new Set<string | undefined>();
  for (;;) {
    try {
      // With no resourceVersion, a watch can fail until the next pod is written: this etcd cannot report progress on request.
      for await (const { type, object: pod } of kube.watch<V1Pod>('/api/v1/pods?resourceVersion=0')) {
        if (type === 'ERROR') throw new Error(JSON.stringify(pod));
        if (type !== 'ADDED' || started.has(pod.metadata?.uid)) continue;
        const { size } = started.add(pod.metadata?.uid);
        runPod(kube, pod, `10.244.${(size >> 8) & 255}.${size & 255}`).catch((error: Error & { status?: number }) => {
          if (error.status !== 404) console.error(error.message);
        });
      }
    } catch (error) {
      console.error(`pod watch: ${error}`);
    }
    await sleep(500);
  }
}
