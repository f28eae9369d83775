// What a kubelet reports of a pod. Both nodes play these, which keeps the stand-in true to the real one.
import assert from 'node:assert/strict';
import {
  concurrently,
  imageOf,
  type Json,
  type Rig,
  type RigNode,
  sharedRig,
  uniqueName,
  until,
} from '../../support/index.js';
import { probe } from '../../support/workloads.js';

const NAMESPACE = '/api/v1/namespaces/default';
const READINESS = { readinessProbe: probe('/readyz') };

const containerOf = (status: Json): Json => status.containerStatuses?.[0] ?? {};
const conditionOf = (status: Json, type: string): Json => status.conditions.find((one: Json) => one.type === type);

/** A bare Pod with one container. */
class TrialPod {
  readonly name = uniqueName('pod');
  readonly repository = imageOf(this.name);
  private readonly path = `${NAMESPACE}/pods/${this.name}`;

  constructor(readonly rig: Rig) {}

  async create(tag: string, container: object = {}, pod: object = {}): Promise<void> {
    const containers = [{ name: 'app', image: `${this.repository}:${tag}`, ...container }];
    await this.rig.kube.create(`${NAMESPACE}/pods`, { metadata: { name: this.name }, spec: { containers, ...pod } });
  }

  async setTag(tag: string): Promise<void> {
    const { spec } = await this.rig.kube.get(this.path);
    const containers = [{ ...spec.containers[0], image: `${this.repository}:${tag}` }];
    await this.rig.kube.patch(this.path, { spec: { containers } });
  }

  /** Returns the first status for which `holds` is true. */
  status(what: string, holds: (container: Json, status: Json) => unknown): Promise<Json> {
    return until(
      what,
      async () => {
        const { status } = await this.rig.kube.get(this.path);
        assert.ok(holds(containerOf(status), status), JSON.stringify(status));
        return status;
      },
      90,
    );
  }

  event(reason: string, count = 1): Promise<Json> {
    return until(`the event ${reason}`, async () => {
      const selector = `involvedObject.name=${this.name},reason=${reason}`;
      const { items } = await this.rig.kube.get(`${NAMESPACE}/events?fieldSelector=${selector}`);
      return items.find((event: Json) => event.count >= count);
    });
  }

  remove(): Promise<unknown> {
    return this.rig.kube.remove(this.path);
  }
}

/** Returns the pod's phase, its reason and the container's exit code. */
async function evicted(pod: TrialPod, tag: string): Promise<unknown[]> {
  await pod.create(tag, { resources: { limits: { 'ephemeral-storage': '4Mi' } } });
  const { message } = await pod.event('Evicted');
  assert.match(message, /ephemeral local storage usage exceeds the total limit of containers 4Mi/);
  const status = await pod.status('the end', (_, { phase }) => phase !== 'Running');
  return [status.phase, status.reason, containerOf(status).state.terminated.exitCode];
}

const cases: Record<string, (pod: TrialPod) => Promise<void>> = {
  async 'fails an evicted pod that has to be killed'(pod) {
    assert.deepEqual(await evicted(pod, 'v1-hog1'), ['Failed', 'Evicted', 137]);
  },

  async 'calls an evicted pod Succeeded if it exits 0'(pod) {
    assert.deepEqual(await evicted(pod, 'v1-fill1'), ['Succeeded', undefined, 0]);
  },

  async 'shows a retried pull only in an event'(pod) {
    await pod.create('v1-slowpull3');
    await pod.event('Pulling', 2);
    const status = await pod.status('a status', () => true);
    assert.deepEqual([status.phase, containerOf(status).state.waiting.reason], ['Pending', 'ImagePullBackOff']);
    await pod.status('the start', ({ ready }) => ready);
  },

  async 'calls a container with no probe ready whenever it runs'(pod) {
    await pod.create('v1-exit2');
    for (const restarts of [0, 1]) {
      const status = await pod.status('a run', ({ state, restartCount }) => state?.running && restartCount >= restarts);
      assert.equal(containerOf(status).ready, true);
    }
    const status = await pod.status('the back-off', ({ state }) => state.waiting?.reason === 'CrashLoopBackOff');
    const { ready, lastState } = containerOf(status);
    assert.deepEqual([status.phase, ready, lastState.terminated.exitCode], ['Running', false, 1]);
  },

  async 'changes only the times of what has changed'(pod) {
    await pod.create('v1-slow4', READINESS);
    const before = await pod.status('the start', ({ state }) => state?.running);
    const after = await pod.status('readiness', (_, status) => conditionOf(status, 'Ready').status === 'True');
    assert.equal(containerOf(before).ready, false);
    assert.deepEqual(containerOf(after).state, containerOf(before).state);
    assert.deepEqual(conditionOf(after, 'Initialized'), conditionOf(before, 'Initialized'));
    assert.ok(conditionOf(after, 'Ready').lastTransitionTime > conditionOf(before, 'Ready').lastTransitionTime);
  },

  async "gives the runtime's name for an image"(pod) {
    await pod.create('v1', { image: pod.name });
    const { image, imageID } = containerOf(await pod.status('the start', ({ ready }) => ready));
    assert.equal(image, `docker.io/library/${pod.name}:latest`);
    assert.match(imageID, new RegExp(`^docker.io/library/${pod.name}@sha256:[0-9a-f]{64}$`));
  },

  async 'restarts a container whose tag changes, under the first name of its content'(pod) {
    await pod.create('v1');
    const before = containerOf(await pod.status('the start', ({ ready }) => ready));
    await pod.setTag('v2-retag');
    const status = await pod.status('the restart', ({ ready, restartCount }) => ready && restartCount);
    const after = containerOf(status);
    assert.deepEqual([after.image, after.imageID], [`${pod.repository}:v1`, before.imageID]);
    assert.deepEqual([after.restartCount, after.lastState.terminated.exitCode], [1, 0]);
  },

  async "reports exit code 0 for a program that obeys a probe's SIGTERM"(pod) {
    await pod.create('v1-hang', { livenessProbe: probe('/healthz', { failureThreshold: 2 }) });
    const { lastState } = containerOf(await pod.status('the restart', ({ restartCount }) => restartCount));
    assert.deepEqual([lastState.terminated.exitCode, lastState.terminated.reason], [0, 'Completed']);
    assert.equal((await pod.event('Killing')).message, 'Container app failed liveness probe, will be restarted');
  },

  async 'waits for a missing volume, and says why only in an event'(pod) {
    await pod.create(
      'v1',
      { volumeMounts: [{ name: 'keys', mountPath: '/keys' }] },
      { volumes: [{ name: 'keys', secret: { secretName: pod.name } }] },
    );
    const { message } = await pod.event('FailedMount');
    assert.equal(message, `MountVolume.SetUp failed for volume "keys" : secret "${pod.name}" not found`);
    const status = await pod.status('a status', ({ state }) => state);
    assert.deepEqual(containerOf(status).state, { waiting: { reason: 'ContainerCreating' } });
    assert.equal(conditionOf(status, 'PodReadyToStartContainers').status, 'False');

    await pod.rig.kube.create(`${NAMESPACE}/secrets`, { metadata: { name: pod.name } });
    await pod.status('the start', ({ ready }) => ready);
  },

  async 'fails a pod whose container may not restart'(pod) {
    await pod.create('v1-crash', { args: ['--job'] }, { restartPolicy: 'Never' });
    const { state, restartCount } = containerOf(await pod.status('the end', (_, { phase }) => phase === 'Failed'));
    assert.deepEqual([state.terminated.exitCode, restartCount], [1, 0]);
  },
};

export function describeKubelet(node: RigNode): void {
  describe(`the kubelet of the ${node.kind} node`, () => {
    let rig: Rig;
    before(async function () {
      this.timeout(300_000);
      rig = await sharedRig(node);
    });
    const tests = Object.entries(cases).map(([title, play]) => [
      title,
      async () => {
        const pod = new TrialPod(rig);
        await play(pod).finally(() => pod.remove());
      },
    ]);
    concurrently(Object.fromEntries(tests));
  });
}
