// What a real kubelet shows, and what it does not.
import assert from 'node:assert/strict';
import type { Pod, Workload } from '../../../src/domain/common/cluster.js';
import {
  admitted,
  applied,
  crashing,
  ended,
  eventsRead,
  hook,
  LATER,
  oldView,
  OURS,
  pod,
  READY,
  rolling,
  runningSince,
  STARTING,
  stuck,
  sync,
  time,
  unprobed,
  V1,
  V2,
  view,
  workload,
} from './builders.js';
import { CHANGE, play, table, TIMEOUT, WATCHING } from './play.js';

const live = (...workloads: Workload[]) => view({ workloads });
const unwell = (...workloads: Workload[]) => view({ workloads, health: 'Progressing' });
const oldPod = pod('web-1', { [V1]: READY });
const bare = (status: object, name = 'web-2', born?: number) => unprobed(pod(name, { [V2]: status }, born));
const withPods = (...pods: Pod[]) => live(workload(V2, pods));
const restarted = (restartCount: number, second: number) => ({
  ...crashing(restartCount),
  ready: true,
  ...runningSince(second),
});
const NO_PROBE = /no readiness or startup probe for app/;

describe('judge: the settle time', () => {
  const PROXY = 'docker.io/envoyproxy/envoy:1.30';
  const longLive = withPods(bare(runningSince(-600), 'web-2', -600));
  const withSpec = (given: Pod, spec: object): Pod => ({ ...given, spec });
  const sidecar = withSpec(bare(runningSince(1)), {
    initContainers: [{ name: 'app', image: V2, restartPolicy: 'Always' }],
  });
  const init = withSpec(bare({ ready: true, state: { terminated: { exitCode: 0 } } }), {
    initContainers: [{ name: 'app', image: V2 }],
  });
  const beside = (image: string) =>
    workload(
      [image, PROXY],
      [
        withSpec(pod(image, { [image]: READY, [PROXY]: READY }), {
          containers: [
            { name: 'app', image, readinessProbe: {} },
            { name: 'side1', image: PROXY },
          ],
        }),
      ],
    );

  table({
    'holds back a container without a probe, and warns': {
      sees: withPods(bare(runningSince(1))),
      ends: 'deployed',
      at: 10,
      warns: NO_PROBE,
    },
    'follows slipway/settle': {
      sees: withPods(bare(READY)),
      settings: { settle: 30_000 },
      ends: 'deployed',
      at: 30,
      warns: /ran for 30s/,
    },
    'can be turned off': { sees: withPods(bare(READY)), settings: { settle: 0 }, ends: 'deployed', warns: NO_PROBE },
    'starts again at each exit, seen or not': {
      sees: [0, 1, 2, 3].map((restarts) => [restarts * 8, withPods(bare(restarted(restarts, restarts * 8)))]),
      ends: 'crash-loop',
      at: 24,
    },
    'starts again for a pod that replaces another': {
      sees: [
        [0, withPods(bare(runningSince(1)))],
        [8, withPods(bare(runningSince(8), 'web-3', 8))],
      ],
      ends: 'deployed',
      at: 18,
      warns: NO_PROBE,
    },
    'holds back a probed container that has restarted': {
      sees: withPods(pod('web-2', { [V2]: restarted(1, 2) })),
      ends: 'deployed',
      at: 10,
    },
    'takes a startup probe for a probe': {
      sees: withPods(withSpec(bare(READY), { containers: [{ name: 'app', image: V2, startupProbe: {} }] })),
      ends: 'deployed',
    },
    'but not a liveness probe': {
      sees: withPods(withSpec(bare(READY), { containers: [{ name: 'app', image: V2, livenessProbe: {} }] })),
      ends: 'deployed',
      at: 10,
      warns: NO_PROBE,
    },
    'covers a sidecar with the image': { sees: withPods(sidecar), ends: 'deployed', at: 10, warns: NO_PROBE },
    'but not an init container that has done its work': { sees: withPods(init), ends: 'deployed' },
    'nor a container whose image stayed': {
      before: oldView({ workloads: [beside(V1)] }),
      sees: live(beside(V2)),
      ends: 'deployed',
    },
    'counts minReadySeconds': {
      sees: [
        [0, unwell(workload(V2, [bare(runningSince(1))], { status: { availableReplicas: 0 } }))],
        [12, withPods(bare(runningSince(1)))],
      ],
      ends: 'deployed',
      at: 12,
      warns: NO_PROBE,
    },
    'counts a soak': {
      sees: withPods(bare(READY)),
      settings: { soak: 15_000 },
      ends: 'deployed',
      at: 15,
      warns: NO_PROBE,
    },
    'outlasts a shorter soak': {
      sees: withPods(bare(READY)),
      settings: { soak: 2000 },
      ends: 'deployed',
      at: 10,
      warns: NO_PROBE,
    },
    'may end after the timeout': {
      sees: [
        [0, rolling(STARTING)],
        [TIMEOUT - 2, withPods(bare(READY))],
      ],
      ends: 'deployed',
      at: TIMEOUT + 8,
      warns: NO_PROBE,
    },
    'but does not start again after it': {
      settings: { maxRestarts: 999 },
      sees: Array.from({ length: 50 }, (_, restarts) => [
        restarts * 8,
        withPods(bare(restarted(restarts, restarts * 8))),
      ]),
      ends: 'timeout',
      at: TIMEOUT + 4,
      says: /exited with code 1/,
    },
    'is not needed by a version that has long been live': {
      before: longLive,
      sees: longLive,
      expectation: { change: { ...CHANGE, committed: false } },
      ends: 'deployed',
      warns: NO_PROBE,
    },
    'is needed by one that a watcher finds just started': {
      before: withPods(bare(runningSince(-2), 'web-2', -3)),
      sees: withPods(bare(runningSince(-2), 'web-2', -3)),
      expectation: WATCHING,
      ends: 'deployed',
      at: 10,
      warns: NO_PROBE,
    },
    "is not cut short by a node's clock that is behind": {
      sees: withPods(bare(runningSince(-600))),
      ends: 'deployed',
      at: 10,
      warns: NO_PROBE,
    },
    'does not pass on a count whose pod has yet to show': {
      sees: [
        [0, live(workload(V2, [oldPod], { status: { updatedReplicas: 1 } }))],
        [5, withPods(bare(READY))],
      ],
      ends: 'deployed',
      at: 15,
      warns: NO_PROBE,
    },
  });

  it('names the first crash and its exit code at once', () => {
    const exited = { state: { terminated: { exitCode: 7, reason: 'Error' } } };
    const { waits } = play({
      sees: [
        [0, rolling(STARTING)],
        [1, rolling(exited)],
        [45, rolling(crashing(3, 7))],
      ],
    });
    assert.deepEqual(waits, [
      'Deployment/web: 0 of 1 new pods ready',
      'recovery (app exited with code 7), and for Deployment/web: 0 of 1 new pods ready',
    ]);
  });
});

describe('judge: which pods are of the version', () => {
  const injected = (image: string, status: object, name: string) =>
    admitted(pod(name, { [image]: status, auto: READY }), image, 'mesh.example.com/proxy:1.2');
  const meshed = (kind) =>
    unwell(workload([V2, 'auto'], [injected(V1, READY, 'web-1'), injected(V2, crashing(3), 'web-2')], { kind }));
  const disguised = (kind) => unwell(workload(V2, [admitted(pod('web-1', { [V1]: crashing(9) }, 1), V2)], { kind }));
  const hidden = live(workload(V2, [], { status: { replicas: 1, updatedReplicas: 1, availableReplicas: 1 } }));
  const hiddenAndUnready = unwell(workload(V2, [], { status: { replicas: 1, updatedReplicas: 1 } }));
  const hiddenAndUnprobed = structuredClone(hidden);
  delete hiddenAndUnprobed.workloads[0].object.spec.template.spec.containers[0].readinessProbe;
  const recreating = workload(V2, [pod('web-1', { [V1]: crashing(9) })]);
  recreating.object.metadata.annotations['deployment.kubernetes.io/revision'] = V1;
  const returned = workload(V2, [pod('web-2', { [V2]: READY })], { kind: 'DaemonSet' });
  returned.object.metadata.annotations['deprecated.daemonset.template.generation'] = '3';

  for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet', 'Rollout']) {
    table({
      [`finds a ${kind}'s new pod whose images admission rewrote`]: { sees: meshed(kind), ends: 'crash-loop' },
      [`does not take a ${kind}'s old pod for new by its image`]: { sees: disguised(kind), ends: 'timeout' },
    });
  }
  table({
    "finds a bare ReplicaSet's, by the images that admission left": { sees: meshed('ReplicaSet'), ends: 'crash-loop' },
    'takes no pod for new while a Deployment has yet to make its ReplicaSet': {
      sees: unwell(recreating),
      ends: 'timeout',
    },
    "finds a DaemonSet's pods after a return to their template": { sees: live(returned), ends: 'deployed' },
    'says that pods are hidden, and claims nothing of them': {
      sees: hidden,
      ends: 'deployed',
      at: 3,
      warns: /^slipway cannot see the pods of Deployment\/web[^\n]*$/,
    },
    'lets their count settle where nothing probes': {
      sees: hiddenAndUnprobed,
      ends: 'deployed',
      at: 10,
      warns: /cannot see the pods/,
    },
    'starts the soak again when their count drops': {
      settings: { soak: 12_000 },
      sees: [
        [0, hidden],
        [10, hiddenAndUnready],
        [11, hidden],
      ],
      ends: 'deployed',
      at: 26,
      warns: /cannot see the pods/,
    },
    'says that it cannot see pods that never get ready': {
      sees: hiddenAndUnready,
      ends: 'timeout',
      says: /cannot see its pods/,
    },
    'does not call pods hidden that show late': {
      sees: [
        [0, hidden],
        [1, rolling(crashing(3))],
      ],
      ends: 'crash-loop',
      at: 1,
    },
  });
});

describe('judge: a bare Pod', () => {
  const barePod = (image: string, status: object) =>
    workload(image, [pod('web', { [image]: status }, -600)], { kind: 'Pod', status: { phase: 'Running' } });
  const before = oldView({ workloads: [barePod(V1, runningSince(-600))] });
  const replaced = (restartCount: number, image = V2) => live(barePod(V2, { ...runningSince(5), restartCount, image }));

  table({
    'passes once its container is replaced, whatever the runtime calls the image': {
      before,
      sees: [
        [0, live(barePod(V2, { ...runningSince(-600), image: V1 }))],
        [40, replaced(1, V1)],
      ],
      ends: 'deployed',
      at: 50,
    },
    'does not pass on the old container': {
      before,
      sees: live(barePod(V2, { ...READY, image: V1 })),
      ends: 'timeout',
      says: /still runs the old image/,
    },
    'does not count the replacement as a crash': {
      before,
      sees: replaced(1),
      settings: { maxRestarts: 1 },
      ends: 'deployed',
      at: 10,
    },
    'counts the crashes after it': { before, sees: unwell(barePod(V2, crashing(4))), ends: 'crash-loop' },
    "does not count the old image's": {
      before: oldView({ workloads: [barePod(V1, crashing(9))] }),
      sees: [
        [0, unwell(barePod(V2, crashing(9)))],
        [5, replaced(10)],
      ],
      ends: 'deployed',
      at: 15,
    },
    'fails when the new image cannot be pulled': {
      before,
      sees: unwell(barePod(V2, { ...crashing(0, 0), ...stuck('ImagePullBackOff') })),
      ends: 'image-pull',
      at: 60,
    },
  });
});

describe('judge: pods that are evicted or replaced', () => {
  const settings = { soak: 45_000 };
  const generation = (n: number) => pod(`web-${n}`, { [V2]: READY }, n * 20 - 1);
  const evicted = (n: number, message: string): Pod => {
    const { status, ...rest } = ended(pod(`web-${n}`, { [V2]: STARTING }, n * 20), 'Failed');
    return { ...rest, status: { ...status, reason: 'Evicted', message } };
  };
  const evictions = (message: string) =>
    Array.from({ length: 20 }, (_, n) => [
      n * 20,
      withPods(...Array.from({ length: n }, (_, k) => evicted(k, message)), generation(n)),
    ]);
  const replicas = (wanted: number, ...pods: Pod[]) => live(workload(V2, pods, { spec: { replicas: wanted } }));
  const three = [0, 1, 2].map(generation);

  table({
    'fails a version that keeps exceeding its own limit': {
      settings,
      sees: evictions('Pod ephemeral local storage usage exceeds the total limit of containers 4Mi.'),
      ends: 'crash-loop',
      at: 60,
      says: /3 new pods evicted: Pod ephemeral/,
    },
    'never passes the soak of one that a node keeps evicting': {
      settings,
      sees: evictions('The node was low on resource: memory.'),
      ends: 'timeout',
      at: 360,
      says: /stay healthy.*low on resource/,
    },
    'names evicted pods that exited 0': {
      sees: [
        [0, withPods(ended(pod('web-0', { [V2]: STARTING }, 1), 'Succeeded'), pod('web-1', { [V2]: STARTING }, 2))],
      ],
      ends: 'timeout',
      at: 300,
      says: /after 1 new pod had to be replaced/,
    },
    'never passes the soak of one whose pods keep being deleted': {
      settings,
      sees: Array.from({ length: 20 }, (_, n) => [n * 20, withPods(generation(n))]),
      ends: 'timeout',
      at: 360,
      says: /had to be replaced/,
    },
    'forgives one deleted pod, as when a node is drained': {
      settings,
      sees: [
        [0, withPods(generation(0))],
        [20, withPods(generation(1))],
      ],
      ends: 'deployed',
      at: 45,
    },
    'and any that an autoscaler removes': {
      settings,
      sees: [
        [0, replicas(3, ...three)],
        [10, replicas(1, ...three)],
        [11, replicas(1, three[0])],
      ],
      ends: 'deployed',
      at: 45,
    },
  });
});

describe('judge: containers that cannot start', () => {
  const event = (second: number, reason: string, message = '') => ({ reason, message, lastSeenAt: time(second) });
  const failedPull = (second: number) => event(second, 'Failed', 'Failed to pull image: 503');
  const noSecret = event(2, 'FailedMount', 'MountVolume.SetUp failed for volume "keys" : secret "keys" not found');
  const creating = rolling(stuck('ContainerCreating'));
  const backingOff = rolling(stuck('ImagePullBackOff'));
  const thenReady = (first) => [
    [0, first],
    [100, view()],
  ];
  const unbound = {
    ...pod('web-2', { [V2]: {} }),
    status: {
      phase: 'Pending',
      conditions: [
        {
          type: 'PodScheduled',
          status: 'False',
          message: '0/1 nodes are available: persistentvolumeclaim "data" not found.',
        },
      ],
    },
  };

  table({
    'fails a volume that cannot be mounted, after the grace': {
      sees: creating,
      events: { 'web-2': [noSecret, event(50, 'FailedMount', 'Unable to attach or mount volumes')] },
      ends: 'config-error',
      at: 60,
      says: /secret "keys" not found/,
    },
    'and a claim that does not exist': {
      sees: unwell(workload(V2, [unbound])),
      ends: 'config-error',
      at: 60,
      says: /"data" not found/,
    },
    'forgives a mount that failed before a slow pull': {
      sees: thenReady(creating),
      events: { 'web-2': [noSecret, event(5, 'Pulling')] },
      ends: 'deployed',
      at: 100,
    },
    'and a disk that has been attached since': {
      sees: thenReady(creating),
      events: { 'web-2': [event(1, 'FailedAttachVolume'), event(58, 'SuccessfulAttachVolume')] },
      ends: 'deployed',
      at: 100,
    },
    'waits out a slow pull that follows a failed one': {
      sees: thenReady(backingOff),
      events: { 'web-2': [failedPull(1), event(2, 'BackOff'), event(14, 'Pulling')] },
      ends: 'deployed',
      at: 100,
    },
    'fails once that pull has failed too': {
      sees: backingOff,
      events: {
        'web-2': [
          [0, [failedPull(1), event(14, 'Pulling')]],
          [80, [event(14, 'Pulling'), failedPull(80)]],
        ],
      },
      ends: 'image-pull',
      at: 80,
      says: /503/,
    },
    'takes a failure in the same second as a try for its end': {
      sees: backingOff,
      events: { 'web-2': [failedPull(40), event(40, 'Pulling')] },
      ends: 'image-pull',
      at: 60,
    },
  });

  const startup = (lifetime: number): Pod => {
    const lastState = { terminated: { exitCode: 0, startedAt: time(0), finishedAt: time(lifetime) } };
    const given = pod('web-2', { [V2]: { ...crashing(3), lastState } });
    return {
      ...given,
      spec: { containers: [{ name: 'app', image: V2, startupProbe: { periodSeconds: 1, failureThreshold: 30 } }] },
    };
  };
  const kill = eventsRead({ reason: 'Killing', message: 'Container app failed startup probe, will be restarted' });
  for (const [title, lifetime, events, code, stage] of [
    ["a probe's kill", 40, kill, 'probe-failed', 'health-check-timeout'],
    ["a probe's kill whose event is lost", 30, {}, 'probe-failed', 'health-check-timeout'],
    ['a program that just ends', 15, {}, 'crash-loop', 'before-health-check-timeout'],
  ] as const) {
    it(`gives exit code 0 the stage of ${title}`, () => {
      const { reason } = play({ sees: unwell(workload(V2, [startup(lifetime)])), observation: { events } });
      assert.deepEqual([reason?.code, reason?.evidence?.[0].stage], [code, stage]);
    });
  }
});

describe('judge: every workload that the change altered', () => {
  const worker = (image: string, status: object, make = (given: Pod) => given) =>
    workload(image, [make(pod(image, { [image]: status }))], {
      name: 'worker',
      generation: image.includes('v1') ? 1 : 2,
    });
  const before = oldView({ workloads: [workload(V1), worker(`${V1}-worker`, READY)] });
  const beside = (second: Workload, revision = OURS, images = true) =>
    view({
      workloads: [workload(V2), second],
      revision,
      operation: sync(revision, 'Succeeded', [
        applied([V2]),
        applied(images ? [`${V2}-worker`] : undefined, { name: 'worker' }),
      ]),
    });
  const versions = { [OURS]: [V2], [LATER]: [V2] };
  const crashes = worker(`${V2}-worker`, crashing(3));
  const olderTag = beside(worker('ghcr.io/acme/web:v0-worker', crashing(3)));
  olderTag.app.status.health.status = 'Progressing';
  const hooked = (image: string) =>
    view({
      workloads: [workload(image, undefined, { generation: 2 })],
      operation: sync(OURS, 'Succeeded', [applied([image]), hook(V2, 'Succeeded')]),
    });

  table({
    'fails on one whose tag the chart derives': {
      before,
      versions,
      sees: beside(crashes),
      ends: 'crash-loop',
      says: /v2-worker/,
    },
    'also in the sync of a later commit': { before, versions, sees: beside(crashes, LATER), ends: 'crash-loop' },
    'also where Argo CD does not say which images it applied': {
      before,
      versions,
      sees: beside(crashes, OURS, false),
      ends: 'crash-loop',
    },
    'lets it settle': {
      before,
      versions,
      sees: beside(worker(`${V2}-worker`, READY, unprobed)),
      ends: 'deployed',
      at: 10,
      warns: /Deployment\/worker has no readiness/,
    },
    'soaks it, though a later sync replaces the record of its own': {
      before,
      versions,
      settings: { soak: 30_000 },
      sees: [
        [0, beside(worker(`${V2}-worker`, READY))],
        [10, view({ workloads: [workload(V2), crashes], revision: LATER, operation: sync(LATER, 'Succeeded') })],
      ],
      ends: 'crash-loop',
      at: 10,
    },
    "does not blame it for an older rollout's tag, which the sync is replacing": {
      before,
      versions,
      sees: [
        [0, olderTag],
        [1, beside(worker(`${V2}-worker`, READY))],
      ],
      ends: 'deployed',
      at: 1,
    },
    'takes no hook for proof while a workload keeps another version': { sees: hooked(V1), ends: 'not-applied', at: 60 },
    'nor in a cluster that it cannot see': {
      before: oldView({ workloads: null }),
      sees: { app: hooked(V1).app },
      ends: 'not-applied',
      at: 60,
    },
    "takes it where the workload's tag is derived from the hook's": { sees: hooked(`${V2}-slim`), ends: 'deployed' },
  });
});
