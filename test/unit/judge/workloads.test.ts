import assert from 'node:assert/strict';
import type { Pod, Workload } from '../../../src/domain/common/cluster.js';
import {
  admitted,
  applied,
  crashing,
  ended,
  eventsRead,
  LATER,
  ofTemplate,
  OLD,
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
  V1,
  V2,
  V3,
  view,
  workload,
} from './builders.js';
import { CHANGE, play, table } from './play.js';

const PROXY = 'docker.io/envoyproxy/envoy:1.30';
const oldPod = pod('web-1', { [V1]: READY });
const newPod = pod('web-2', { [V2]: READY });
const live = (...workloads: Workload[]) => view({ workloads });
const unwell = (...workloads: Workload[]) => view({ workloads, health: 'Progressing' });

describe('judge: the pods of the new version', () => {
  const resent = { change: { ...CHANGE, committed: false } };
  const withRestarts = (restartCount: number) =>
    live(workload(V2, [pod('web-2', { [V2]: { ...runningSince(-50), restartCount } }, -60)]));
  const looping = unwell(workload(V2, [oldPod, pod('web-2', { [V2]: crashing(5) }, -60)]));
  const withSidecar = (image: string, status: object) =>
    workload([image, PROXY], [pod(image, { [image]: READY, [PROXY]: status })]);
  const initPod: Pod = {
    metadata: newPod.metadata,
    spec: { initContainers: [{ name: 'migrate', image: V2 }] },
    status: { phase: 'Pending', initContainerStatuses: [{ name: 'migrate', ...crashing(3) }] },
  };
  const stale = `${V2}@sha256:${'0'.repeat(64)}`;
  const stalePod = pod('web-1', { [stale]: crashing(5) }, -60);
  const mirrored = admitted(pod('web-2', { [V2]: crashing(3) }), 'mirror.example.com/acme/web:v2');

  table({
    'passes once they are ready': {
      sees: [
        [0, oldView()],
        [2, rolling(STARTING)],
        [9, view()],
      ],
      ends: 'deployed',
      at: 9,
    },
    'forgives two restarts': {
      sees: [
        [0, rolling(crashing(2))],
        [5, live(workload(V2, [pod('web-2', { [V2]: { ...READY, restartCount: 2 } })]))],
      ],
      ends: 'deployed',
      at: 15,
    },
    'fails on the third': { sees: rolling(crashing(3)), ends: 'crash-loop', says: /exited with code 1.*3 times/ },
    'obeys max-restarts': { sees: rolling(crashing(1)), settings: { maxRestarts: 1 }, ends: 'crash-loop' },
    'names running out of memory': { sees: rolling(crashing(3, 137, 'OOMKilled')), ends: 'oom-killed' },
    'names a probe that kills, even if the container then exits cleanly': {
      sees: rolling(crashing(3, 0, 'Completed')),
      observation: {
        events: eventsRead({ reason: 'Killing', message: 'Container app failed liveness probe, will be restarted' }),
      },
      ends: 'probe-failed',
    },
    'does not blame a probe that failed beside a crash': {
      sees: rolling(crashing(3)),
      observation: { events: eventsRead({ reason: 'Unhealthy', message: 'Liveness probe failed: refused' }) },
      ends: 'crash-loop',
    },
    'fails a pull error after the grace, whichever form it has': {
      sees: [
        [0, rolling(stuck('ErrImagePull'))],
        [10, rolling(stuck('ImagePullBackOff', 'not found'))],
      ],
      ends: 'image-pull',
      at: 60,
      says: /not found/,
    },
    'forgives a pull error that passes': {
      sees: [
        [0, rolling(stuck('ErrImagePull'))],
        [50, rolling(STARTING)],
        [70, view()],
      ],
      ends: 'deployed',
      at: 70,
    },
    'fails a missing Secret after the grace': {
      sees: rolling(stuck('CreateContainerConfigError', 'secret "db" not found')),
      ends: 'config-error',
      at: 60,
      says: /secret "db"/,
    },
    'judges an init container': { sees: unwell(workload(V2, [oldPod, initPod])), ends: 'crash-loop', says: /migrate/ },
    'knows a pod that a webhook has pointed at a mirror': {
      sees: unwell(workload(V2, [oldPod, mirrored])),
      ends: 'crash-loop',
    },
    'takes the registry proxy as a prefix': {
      sees: live(workload(`proxy.example.com/${V2}`)),
      expectation: { registryProxy: 'proxy.example.com' },
      ends: 'deployed',
    },
    "ignores the old version's crashes": {
      before: oldView({ workloads: [workload(V1, [pod('web-1', { [V1]: crashing(9) })])], health: 'Degraded' }),
      sees: [
        [0, unwell(workload(V2, [pod('web-1', { [V1]: crashing(20) }), pod('web-2', { [V2]: STARTING })]))],
        [90, view()],
      ],
      ends: 'deployed',
      at: 90,
    },
    'fails the same tag sent again while it crash-loops': {
      before: looping,
      sees: looping,
      expectation: resent,
      ends: 'crash-loop',
    },
    'does not count the crashes of a stale digest of the tag': {
      before: oldView({ workloads: [workload(stale, [stalePod])] }),
      sees: [
        [0, unwell(workload(V2, [stalePod, pod('web-2', { [V2]: STARTING })]))],
        [5, view()],
      ],
      ends: 'deployed',
      at: 5,
    },
    'passes the same tag sent again once it has recovered': {
      before: withRestarts(7),
      sees: withRestarts(7),
      expectation: resent,
      ends: 'deployed',
    },
    'passes a rollback only when the bad pods have gone, and does not count their crashes': {
      before: unwell(
        workload(V3, [pod('good', { [V2]: READY }, -600), pod('bad', { [V3]: crashing(4) }, -20)], { generation: 1 }),
      ),
      sees: [
        [0, unwell(workload(V2, [pod('good', { [V2]: READY }, -600), pod('bad', { [V3]: crashing(9) }, -20)]))],
        [4, view()],
      ],
      ends: 'deployed',
      at: 4,
    },
    'fails on a sidecar that crashes only beside the new version': {
      before: oldView({ workloads: [withSidecar(V1, READY)] }),
      sees: unwell(withSidecar(V2, crashing(3))),
      ends: 'crash-loop',
      says: /envoy/,
    },
    'does not wait out a sidecar that was crashing before, and still is': {
      before: oldView({ workloads: [withSidecar(V1, crashing(8))], health: 'Progressing' }),
      sees: unwell(withSidecar(V2, crashing(6))),
      ends: 'crash-loop',
      says: /envoy/,
    },
    'says why a pod cannot be scheduled': {
      sees: unwell(
        workload(V2, [
          {
            ...newPod,
            status: {
              phase: 'Pending',
              conditions: [{ type: 'PodScheduled', status: 'False', message: '0/3 nodes are available' }],
            },
          },
        ]),
      ),
      ends: 'timeout',
      says: /0 of 1 new pods ready \(0\/3 nodes are available\)/,
    },
    "does not believe a controller's count against the pod's own status": {
      sees: live(workload(V2, [pod('web-2', { [V2]: STARTING })], { status: { availableReplicas: 1 } })),
      ends: 'timeout',
    },
  });

  it('gives the pod, container, restarts, exit code and stage as evidence', () => {
    const stage = 'before-health-check-timeout';
    assert.deepEqual(play({ sees: rolling(crashing(3)) }).reason?.evidence, [
      { resource: 'Deployment/web', pod: 'web-2', container: 'app', restarts: 3, exitCode: 1, stage, message: 'Error' },
    ]);
  });
});

describe('judge: kinds of workload', () => {
  const statefulSet = (pods: Pod[], updateStrategy: object) =>
    live(workload(V2, pods, { kind: 'StatefulSet', spec: { replicas: pods.length, updateStrategy } }));
  const job = (type?: string) =>
    workload(V2, [], {
      kind: 'Job',
      status: { conditions: type ? [{ type, status: 'True', message: 'backoff limit' }] : [] },
    });
  const rollout = (phase: string, pods = [newPod]) =>
    workload(V2, pods, { kind: 'Rollout', status: { phase, observedGeneration: '2' } });
  const paused = (pods: Pod[]) =>
    view({ workloads: [workload(V2, pods, { spec: { paused: true } })], health: 'Suspended' });
  const cronJob = (image: string, run: Pod) => workload(image, [ended(run, 'Failed')], { kind: 'CronJob' });
  const borrower = (phase: string, workloadObservedGeneration: string): Workload => {
    const { object, ...rest } = rollout(phase);
    const spec = { workloadRef: { kind: 'Deployment', name: 'web' } };
    return { ...rest, object: { ...object, spec, status: { ...object.status, workloadObservedGeneration } } };
  };
  const lender = workload(V2, [], { spec: { replicas: 0 } });
  const accept = { acceptSuspended: true };
  const stalled = {
    conditions: [
      { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded', message: 'timed out progressing' },
    ],
  };

  table({
    'passes zero replicas': { sees: live(lender), ends: 'deployed', warns: /No pod has run/ },
    'waits for a status that describes the new spec': {
      sees: live(workload(V2, [newPod], { status: { observedGeneration: 1 } })),
      ends: 'timeout',
    },
    'waits for old pods to stop': { sees: live(workload(V2, [oldPod, newPod])), ends: 'timeout' },
    'waits for every workload that has the image': {
      sees: live(workload(V2), workload(V2, [oldPod], { name: 'worker' })),
      ends: 'timeout',
      says: /Deployment\/worker/,
    },
    'waits for every image': {
      sees: view(),
      expectation: { images: [V2, 'ghcr.io/acme/api:v2'] },
      ends: 'not-applied',
      at: 60,
      says: /has ghcr.io\/acme\/api:v2/,
    },
    'fails a Deployment that stays Degraded': {
      sees: view({ workloads: [workload(V2, [oldPod], { status: stalled })], health: 'Degraded' }),
      ends: 'degraded',
      at: 60,
      says: /timed out progressing/,
    },
    'passes a StatefulSet': { sees: statefulSet([newPod], {}), ends: 'deployed' },
    'names the old pod that a StatefulSet is stuck on': {
      sees: statefulSet([pod('web-1', { [V1]: crashing(5) })], {}),
      ends: 'timeout',
      says: /web-1 of an older version.*deleted/,
    },
    'does not pass OnDelete on old pods': {
      sees: statefulSet([oldPod], { type: 'OnDelete' }),
      settings: accept,
      ends: 'timeout',
      says: /OnDelete/,
    },
    'does not pass a partition': {
      sees: statefulSet([oldPod, newPod], { rollingUpdate: { partition: 1 } }),
      ends: 'timeout',
      says: /partition is 1/,
    },
    'takes a partition for a paused canary on request': {
      sees: statefulSet([oldPod, newPod], { rollingUpdate: { partition: 1 } }),
      settings: accept,
      ends: 'deployed',
      warns: /1 of its 2 pods/,
    },
    'waits for every node of a DaemonSet': {
      sees: [
        [0, live(workload(V2, [oldPod, newPod], { kind: 'DaemonSet' }))],
        [8, live(workload(V2, [newPod], { kind: 'DaemonSet' }))],
      ],
      ends: 'deployed',
      at: 8,
    },
    'passes a CronJob on its template': {
      sees: live(workload(V2, [], { kind: 'CronJob' })),
      ends: 'deployed',
      warns: /No pod has run/,
    },
    "does not hold the old version's last run against a CronJob": {
      sees: view({ workloads: [cronJob(V2, oldPod)], health: 'Degraded' }),
      ends: 'deployed',
      warns: /CronJob\/web is Degraded/,
    },
    'fails a CronJob whose run of this version failed': {
      sees: view({ workloads: [cronJob(V2, newPod)], health: 'Degraded' }),
      ends: 'degraded',
      at: 60,
    },
    'waits for a Job to complete': {
      sees: [
        [0, unwell(job())],
        [7, live(job('Complete'))],
      ],
      ends: 'deployed',
      at: 7,
    },
    'fails a Job that failed': {
      sees: view({ workloads: [job('Failed')], health: 'Degraded' }),
      ends: 'degraded',
      at: 60,
      says: /backoff limit/,
    },
    'follows an Argo Rollout': {
      sees: [
        [0, unwell(rollout('Progressing'))],
        [5, live(rollout('Healthy'))],
      ],
      ends: 'deployed',
      at: 5,
    },
    'fails an aborted Argo Rollout': {
      sees: view({ workloads: [rollout('Degraded', [oldPod])], health: 'Degraded' }),
      ends: 'degraded',
      at: 60,
    },
    "waits for an Argo Rollout that borrows a Deployment's template": {
      sees: [
        [0, live(lender, borrower('Healthy', '1'))],
        [6, live(lender, borrower('Healthy', '2'))],
      ],
      ends: 'deployed',
      at: 6,
    },
    'and for its pods, where the lender is not in the app': {
      sees: live(rollout('Healthy', [oldPod])),
      ends: 'timeout',
    },
    'does not pass a pause': { sees: paused([oldPod, newPod]), ends: 'timeout', says: /paused/ },
    'passes a paused canary on request': {
      sees: view({ workloads: [rollout('Paused', [oldPod, newPod])], health: 'Suspended' }),
      settings: accept,
      ends: 'deployed',
      warns: /suspended/,
    },
    'says so when an accepted pause has no new pod': {
      sees: paused([oldPod]),
      settings: accept,
      ends: 'deployed',
      warns: /no pod runs/,
    },
    'fails a paused canary that crashes': {
      sees: [
        [0, paused([oldPod, pod('web-2', { [V2]: STARTING })])],
        [5, paused([oldPod, pod('web-2', { [V2]: crashing(3) })])],
      ],
      settings: accept,
      ends: 'crash-loop',
      at: 5,
    },
  });
});

describe('judge: the rest of the app', () => {
  const OTHER = 'ghcr.io/acme/other:v1';
  const neighbour = (status: object, generation = 1) =>
    workload(OTHER, [pod('other-1', { [OTHER]: status }, -600)], { name: 'other', generation });
  const broken = oldView({ workloads: [workload(V1), neighbour(crashing(9))], health: 'Progressing' });
  const overtaking = (image: string) =>
    view({
      workloads: [workload(image, [pod('web-3', { [image]: crashing(3) })], { generation: 3 })],
      operation: sync(OURS, 'Running'),
    });
  const beside = (image: string, status: object, revision: string) => ({
    before: oldView({ workloads: [workload(V1), neighbour(READY)] }),
    sees: view({
      workloads: [
        workload(V2),
        workload(image, [pod('other-2', { [image]: status })], { name: 'other', generation: 2 }),
      ],
      health: 'Progressing',
      revision,
      operation: sync(revision, 'Succeeded', [applied([V2])]),
    }),
    versions: { [revision]: [V2] },
  });
  const drifted = { resources: [{ kind: 'ConfigMap', name: 'flags', status: 'OutOfSync' as const }] };
  const ingress = (status: 'Progressing' | 'Degraded') => ({
    resources: [{ kind: 'Ingress', name: 'web', health: { status } }],
    health: status,
  });
  const certificate = { kind: 'Certificate', namespace: 'shop', name: 'tls' };

  table({
    'warns of a neighbour that was broken': {
      before: broken,
      sees: unwell(workload(V2), neighbour(crashing(12))),
      ends: 'deployed',
      warns: /Deployment\/other was unhealthy/,
    },
    'does not excuse one that the change touched': {
      before: broken,
      sees: unwell(
        workload(V2),
        workload(OTHER, neighbour(crashing(12)).pods, { name: 'other', generation: 2, template: 'new' }),
      ),
      ends: 'timeout',
      says: /Deployment\/other/,
    },
    'excuses one that was only scaled meanwhile': {
      before: broken,
      sees: view({
        workloads: [workload(V2), neighbour(crashing(12), 2)],
        health: 'Progressing',
        operation: sync(OURS, 'Succeeded', [
          applied([V2]),
          applied([OTHER], { name: 'other', message: 'other unchanged' }),
        ]),
      }),
      ends: 'deployed',
      warns: /Deployment\/other was unhealthy/,
    },
    'fails on a workload that the commit changed along with the image': {
      ...beside('ghcr.io/acme/other:next', crashing(3), OURS),
      ends: 'crash-loop',
      says: /other:next/,
    },
    'also past a later commit, if it shares the tag': {
      ...beside('ghcr.io/acme/other:v2', stuck('ErrImagePull'), LATER),
      ends: 'image-pull',
      at: 60,
    },
    'but not if that commit may have changed it': {
      ...beside('ghcr.io/acme/other:next', crashing(3), LATER),
      ends: 'timeout',
    },
    "nor on another rollout's image in the same sync": {
      ...beside('ghcr.io/acme/other:v2', crashing(3), OURS),
      versions: { [OURS]: [V2, 'ghcr.io/acme/other:v2'] },
      ends: 'timeout',
    },
    'nor on a version of that image that git has since replaced': {
      ...beside('ghcr.io/acme/other:bad', crashing(3), OURS),
      versions: { [OURS]: [V2, 'ghcr.io/acme/other:good'] },
      ends: 'timeout',
    },
    "nor on an older rollout's version that arrived after the baseline": {
      sees: [
        [0, overtaking(`${V1}.1`)],
        [2, view()],
      ],
      versions: { [OURS]: [V2] },
      ends: 'deployed',
      at: 2,
    },
    'does not excuse one that broke meanwhile': {
      before: oldView({ workloads: [workload(V1), neighbour(READY)] }),
      sees: unwell(workload(V2), neighbour(crashing(12))),
      ends: 'timeout',
    },
    'warns of drift from before': {
      before: oldView(drifted),
      sees: view(drifted),
      ends: 'deployed',
      warns: /ConfigMap\/flags was out of sync/,
    },
    'does not excuse new drift': { sees: view(drifted), ends: 'timeout', says: /ConfigMap\/flags/ },
    'never excuses the workload that has the image': {
      before: oldView({ outOfSync: ['web'] }),
      sees: view({ outOfSync: ['web'] }),
      ends: 'timeout',
    },
    "warns of another kind's own health from before": {
      before: oldView(ingress('Degraded')),
      sees: view(ingress('Degraded')),
      ends: 'deployed',
      warns: /Ingress\/web/,
    },
    "waits for another kind's own health": {
      sees: view(ingress('Progressing')),
      ends: 'timeout',
      says: /Ingress\/web/,
    },
    "lets the app's earlier health stand in for other kinds": {
      before: oldView({ health: 'Progressing' }),
      sees: view({ health: 'Progressing' }),
      ends: 'deployed',
      warns: /app was Progressing/,
    },
    "does not take the app's lagging health for an old fault": {
      before: oldView({ health: 'Progressing' }),
      sees: [
        [0, view({ health: 'Progressing' })],
        [1, view()],
      ],
      ends: 'deployed',
      at: 1,
    },
    "does not let the app's earlier health stand in for a worse one": {
      before: oldView({ health: 'Suspended' }),
      sees: view({ health: 'Progressing' }),
      ends: 'timeout',
    },
    'fails an app that is Degraded since the sync changed another kind': {
      sees: view({
        health: 'Degraded',
        resources: [certificate],
        operation: sync(OURS, 'Succeeded', [{ ...certificate, message: 'certificate/tls configured' }]),
      }),
      ends: 'degraded',
      at: 60,
      says: /Certificate\/tls/,
    },
  });
});

describe('judge: another cluster', () => {
  const before = oldView({ workloads: null, health: 'Progressing', inPods: [V1] });
  table({
    "passes on Argo CD's status, with a warning": {
      before,
      sees: view({ workloads: null, inPods: [V2] }),
      ends: 'deployed',
      warns: /another cluster/,
    },
    'does not excuse bad health as broken before': {
      before,
      sees: view({ workloads: null, health: 'Progressing', inPods: [V1, V2] }),
      ends: 'timeout',
    },
    'does not pass while only old pods run': {
      before,
      sees: view({ workloads: null, inPods: [V1] }),
      ends: 'timeout',
      says: /a pod to run/,
    },
    'does not take an old pod for the version': {
      before,
      sees: oldView({ workloads: null, revision: OURS, inPods: [V1, V2] }),
      ends: 'not-applied',
      at: 60,
    },
    'waits past the grace while an image that only pods show replaces the old one': {
      sees: [
        [0, view({ workloads: [], inPods: [V1, V2], operation: sync(OURS, 'Succeeded') })],
        [90, view({ workloads: [], inPods: [V2], operation: sync(OURS, 'Succeeded') })],
      ],
      ends: 'deployed',
      at: 90,
      warns: /rests on Argo CD's status/,
    },
    'treats a custom resource that makes pods alike': {
      sees: view({ workloads: [], inPods: [V2], operation: sync(OURS, 'Succeeded') }),
      ends: 'deployed',
      warns: /rests on Argo CD's status/,
    },
  });
});

describe('judge: rendered manifests', () => {
  const expectation = { file: 'web.generated.yaml', images: [V1] };
  const synced = sync(OURS, 'Succeeded', [applied([V1])]);
  const reconfigured = (pods: Pod[], updatedReplicas: number) =>
    view({
      workloads: [workload(V1, pods, { generation: 2, template: 'new settings', status: { updatedReplicas } })],
      operation: synced,
      health: pods.length > 1 ? 'Progressing' : 'Healthy',
    });
  const fresh = (status: object) => ofTemplate('new settings', pod('web-2', { [V1]: status }, 1));
  const sick = (restarts: number) => pod('web-1', { [V1]: crashing(restarts) });

  table({
    'does not pass a change of settings on the old pods': {
      expectation,
      sees: [
        [0, oldView()],
        [1, oldView({ revision: OURS, outOfSync: ['web'], operation: sync(OURS, 'Running') })],
        [2, reconfigured([oldPod, fresh(STARTING)], 1)],
        [9, reconfigured([fresh(READY)], 1)],
      ],
      ends: 'deployed',
      at: 9,
    },
    'fails on its new pods': { expectation, sees: reconfigured([oldPod, fresh(crashing(3))], 1), ends: 'crash-loop' },
    'does not fail on the pods that it cures': {
      expectation,
      before: oldView({ workloads: [workload(V1, [sick(5)])], health: 'Progressing' }),
      sees: [
        [0, reconfigured([sick(9), fresh(STARTING)], 1)],
        [9, reconfigured([fresh(READY)], 1)],
      ],
      ends: 'deployed',
      at: 9,
    },
    'passes manifests without images': {
      expectation: { ...expectation, images: [] },
      sees: view({ workloads: [], operation: sync(OURS, 'Succeeded') }),
      ends: 'deployed',
    },
    'renders afresh before it believes that nothing had to be synced': {
      expectation,
      sees: oldView({ revision: OURS }),
      ends: 'deployed',
      does: ['hard refresh'],
    },
    'is superseded when the file changes': {
      expectation,
      sees: oldView({ revision: 'd'.repeat(40) }),
      positions: { ['d'.repeat(40)]: 'replaced' },
      ends: 'superseded',
    },
    'is not passed by an older sync': {
      expectation,
      sees: oldView({ operation: sync(OLD, 'Succeeded', [], { startedAt: time(1) }) }),
      ends: 'timeout',
    },
  });
});
