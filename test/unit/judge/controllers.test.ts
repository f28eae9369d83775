// Rollouts among other controllers, admission and people.
import assert from 'node:assert/strict';
import type { Workload } from '../../../src/domain/common/cluster.js';
import { outageIn } from '../../../src/domain/judge/outages.js';
import {
  admitted,
  applied,
  crashing,
  ended,
  hook,
  LATER,
  OLD,
  oldView,
  OURS,
  pod,
  READY,
  rolling,
  STARTING,
  sync,
  time,
  V1,
  V2,
  view,
  workload,
} from './builders.js';
import { CHANGE, play, table, TIMEOUT, WATCHING } from './play.js';

const live = (...workloads: Workload[]) => view({ workloads });
const unwell = (...workloads: Workload[]) => view({ workloads, health: 'Progressing' });
const oldPod = pod('web-1', { [V1]: READY });
const newPod = pod('web-2', { [V2]: READY });
const CHECK = 'ghcr.io/acme/check:v1';
const DIGEST = `ghcr.io/acme/web@sha256:${'2'.repeat(64)}`;
const resent = { change: { ...CHANGE, committed: false } };
const manual = { spec: { syncPolicy: {} } };
const synced = (images: string[] | undefined, more = {}) => applied(images, { status: 'Synced', ...more });
const condition = (type: string, status: string, message?: string) => ({ conditions: [{ type, status, message }] });

describe('judge: a sync that skips the hooks', () => {
  const before = oldView({ operation: sync(OLD, 'Succeeded', [applied([V1]), hook(CHECK, 'Succeeded')]) });
  const partial = (how: object, options = {}) =>
    view({ operation: sync(OURS, 'Succeeded', [applied([V2])], { operation: { sync: how } }), ...options });
  const selective = { resources: [{ kind: 'Deployment', name: 'web' }] };
  const full = (phase, options = {}) =>
    view({ operation: sync(OURS, phase, [applied([V2]), hook(CHECK, phase)], { startedAt: time(5) }), ...options });

  table({
    'is followed by a full one, whose hook decides': {
      before,
      sees: partial(selective),
      after: { sync: full('Failed') },
      ends: 'sync-failed',
      at: 1,
      does: ['sync'],
    },
    'also if it was apply-only': {
      before,
      sees: partial({ syncStrategy: { apply: {} } }),
      after: { sync: full('Succeeded') },
      ends: 'deployed',
      at: 1,
      does: ['sync'],
    },
    'but not in a closed window': {
      before,
      sees: partial(selective),
      closedWindow: 'deny',
      ends: 'timeout',
      says: /closed sync window/,
    },
    "waits for a person's where auto-sync is off": {
      before,
      sees: [
        [0, partial(selective, manual)],
        [50, full('Succeeded', manual)],
      ],
      ends: 'deployed',
      at: 50,
    },
    'and as a watcher': {
      before,
      expectation: WATCHING,
      sees: partial(selective),
      ends: 'timeout',
      says: /hooks, which the last sync skipped/,
    },
    'is enough for an app that has none': {
      sees: partial(selective, manual),
      ends: 'deployed',
      warns: /runs no hooks/,
    },
    'is followed by a full one even then, for a hook that is new': {
      sees: partial(selective),
      after: { sync: full('Failed') },
      ends: 'sync-failed',
      at: 1,
      does: ['sync'],
    },
    'is not forgotten after a dry run': {
      before,
      sees: [
        [0, partial(selective, manual)],
        [5, partial({ dryRun: true }, manual)],
      ],
      ends: 'timeout',
    },
    'nor after an apply-only one has entered the history': {
      before,
      sees: [
        [0, partial({ syncStrategy: { apply: {} } }, manual)],
        [5, partial(selective, { ...manual, status: { history: [{ revision: OURS, deployStartedAt: time(1) }] } })],
      ],
      ends: 'timeout',
    },
    'is a warning for a watcher where no sync has shown any': {
      before: oldView({ operation: sync(OLD, 'Succeeded', [], { operation: { sync: selective } }) }),
      sees: partial(selective),
      expectation: WATCHING,
      ends: 'deployed',
      warns: /runs no hooks/,
    },
    'is enough after a full one that only the history shows': {
      before,
      sees: partial(selective, { status: { history: [{ revision: OURS }] } }),
      ends: 'deployed',
    },
    'is not enough for the same tag sent again': {
      before: partial(selective),
      sees: partial(selective),
      expectation: resent,
      after: { sync: full('Failed') },
      ends: 'sync-failed',
      at: 1,
      does: ['sync'],
    },
  });
});

describe('judge: Flagger', () => {
  function canary(
    phase: string | undefined,
    image: string,
    promoted: string,
    { pods = [], health = 'Healthy', template = image } = {},
  ) {
    const target = workload(image, pods, { spec: { replicas: pods.length }, template });
    const primary = workload(promoted, undefined, { name: 'web-primary' });
    primary.object.metadata.ownerReferences = [{ kind: 'Canary', name: 'web' }];
    if (phase)
      target.canary = {
        metadata: { name: 'web' },
        spec: { analysis: { interval: '10s' } },
        status: { phase, ...condition('Promoted', 'False', 'too many errors') },
      };
    return { ...view({ workloads: [target], health }), workloads: [target, primary] };
  }
  const before = { ...oldView(), workloads: canary('Succeeded', V1, V1).workloads };
  const afterFailure = { ...oldView({ health: 'Degraded' }), workloads: canary('Failed', `${V1}.1`, V1).workloads };
  const analysis = canary('Progressing', V2, V1, { pods: [newPod], health: 'Progressing' });

  table({
    'waits for the canary to begin, and to be promoted': {
      before,
      sees: [
        [0, canary('Succeeded', V2, V1)],
        [15, analysis],
        [50, canary('Finalising', V2, V2)],
        [60, canary('Succeeded', V2, V2)],
      ],
      ends: 'deployed',
      at: 60,
    },
    'fails as soon as the analysis does': {
      before,
      sees: [
        [0, analysis],
        [5, canary('Failed', V2, V1, { health: 'Degraded' })],
      ],
      ends: 'degraded',
      at: 5,
      says: /too many errors/,
    },
    "does not take the last version's failure for this one's": {
      before: afterFailure,
      settings: { grace: 5000 },
      sees: [
        [0, canary('Failed', V2, V1, { health: 'Degraded' })],
        [15, analysis],
        [30, canary('Succeeded', V2, V2)],
      ],
      ends: 'deployed',
      at: 30,
    },
    'takes it for that once Flagger has had time to begin': {
      before: afterFailure,
      sees: canary('Failed', V2, V1, { health: 'Degraded' }),
      ends: 'degraded',
      at: 20,
    },
    "fails on the canary's pods": {
      before,
      sees: canary('Progressing', V2, V1, { pods: [pod('web-2', { [V2]: crashing(3) })] }),
      ends: 'crash-loop',
    },
    'passes a return to the promoted version, which Flagger does not analyse': {
      before: { ...oldView({ health: 'Degraded' }), workloads: canary('Failed', V1, V2).workloads },
      sees: canary('Failed', V2, V2, { health: 'Degraded' }),
      ends: 'deployed',
      at: 1,
      warns: /app was Degraded/,
    },
    "also if the app's health showed the failure only later": {
      before: { ...oldView({ health: 'Progressing' }), workloads: canary('Failed', V1, V2).workloads },
      sees: {
        ...view({ workloads: [], resources: [{ kind: 'Canary', name: 'web' }], health: 'Degraded' }),
        workloads: canary('Failed', V2, V2).workloads,
      },
      ends: 'deployed',
      warns: /another version/,
    },
    'verifies a commit of settings only by its analysis': {
      before: canary('Succeeded', V1, V1),
      sees: [
        [0, canary('Succeeded', V1, V1)],
        [10, canary('Progressing', V1, V1)],
        [15, canary('Failed', V1, V1)],
      ],
      expectation: { ...resent, images: [], verifies: { committedAt: 0, resources: ['Deployment/web'] } },
      ends: 'degraded',
      at: 15,
    },
    'waits for an analysis of new settings, though the primary has the images': {
      before,
      expectation: { file: 'web.generated.yaml', images: [V1] },
      sees: [
        [0, canary('Succeeded', V1, V1, { template: 'new' })],
        [10, canary('Progressing', V1, V1, { template: 'new' })],
        [40, canary('Succeeded', V1, V1, { template: 'new' })],
      ],
      ends: 'deployed',
      at: 40,
    },
    'goes by the primary where it may not read the Canary': {
      before,
      sees: [
        [0, canary(undefined, V2, V1)],
        [50, canary(undefined, V2, V2)],
      ],
      ends: 'deployed',
      at: 50,
    },
    "and by the app's health for its failure": {
      before,
      sees: canary(undefined, V2, V1, { health: 'Degraded' }),
      ends: 'degraded',
      at: 60,
    },
  });
});

describe('judge: Argo Rollouts', () => {
  const rollout = (status: object, pods = [oldPod, newPod]) => workload(V2, pods, { kind: 'Rollout', status });
  const settings = { acceptSuspended: true };
  const heldSync = sync(OURS, 'Running', [applied([V2], { kind: 'Rollout', hookPhase: 'Running' })]);
  const paused = (more = {}, options = {}) =>
    view({ workloads: [rollout({ phase: 'Paused', ...more })], health: 'Suspended', ...options });

  table({
    'fails an aborted canary at once': {
      sees: view({
        workloads: [rollout({ phase: 'Degraded', abort: true, message: 'RolloutAborted' }, [oldPod])],
        health: 'Degraded',
      }),
      ends: 'degraded',
      says: /RolloutAborted/,
    },
    "but not for the last version's abort": {
      sees: [
        [0, unwell(rollout({ phase: 'Degraded', abort: true, observedGeneration: '1' }))],
        [5, live(rollout({ phase: 'Healthy' }, [newPod]))],
      ],
      ends: 'deployed',
      at: 5,
    },
    'never passes an inconclusive analysis': {
      settings,
      sees: paused({ pauseConditions: [{ reason: 'InconclusiveAnalysisRun' }] }),
      ends: 'timeout',
      says: /inconclusive/,
    },
    'passes a hook that waits behind an accepted pause': {
      settings,
      sees: paused({}, { operation: heldSync }),
      ends: 'deployed',
      warns: /hooks come after/,
    },
    'but no pause that is not accepted': { sees: paused({}, { operation: heldSync }), ends: 'timeout' },
  });
});

describe('judge: Knative and KEDA', () => {
  function knative(status: object, pods = []) {
    const service = workload(
      V2,
      pods.map((one) => ({
        ...one,
        metadata: { ...one.metadata, labels: { ...one.metadata.labels, 'serving.knative.dev/revision': 'web-2' } },
      })),
      {
        kind: 'Service',
        status: {
          latestCreatedRevisionName: 'web-2',
          latestReadyRevisionName: 'web-2',
          ...condition('Ready', 'True'),
          ...status,
        },
      },
    );
    return view({ workloads: [service], inPods: [DIGEST] });
  }
  const scaledJob = (status: object) => live(workload(V2, [], { kind: 'ScaledJob', status }));
  const custom = { group: 'example.com', kind: 'Function', namespace: 'shop', name: 'web', status: 'Synced' };
  const withCustom = (inPods?: string[]) =>
    view({ workloads: [], resources: [custom], inPods, operation: sync(OURS, 'Succeeded', [custom]) });

  table({
    'passes a Service whose pods carry only a digest': {
      sees: knative({}, [admitted(newPod, DIGEST)]),
      ends: 'deployed',
    },
    'warns of one that is scaled to zero': { sees: knative({}), ends: 'deployed', warns: /No pod has run/ },
    "does not take the last revision's readiness": { sees: knative({ observedGeneration: 1 }), ends: 'timeout' },
    'nor pass while the newest is not ready': { sees: knative({ latestReadyRevisionName: 'web-1' }), ends: 'timeout' },
    'nor while the traffic stays on an older one': {
      sees: knative({ traffic: [{ revisionName: 'web-1', percent: 100 }] }),
      ends: 'timeout',
      says: /gets 0%/,
    },
    'fails on its pods': {
      sees: knative(condition('Ready', 'Unknown'), [admitted(pod('web-2', { [V2]: crashing(3) }), DIGEST)]),
      ends: 'crash-loop',
    },
    'and on its word': {
      sees: knative(condition('Ready', 'False', 'Unable to fetch image')),
      ends: 'degraded',
      at: 60,
      says: /Unable to fetch/,
    },
    "goes by Argo CD's where it may not read the Service": {
      sees: view({
        workloads: [],
        resources: [{ ...custom, kind: 'Service' }],
        inPods: [DIGEST],
        operation: sync(OURS, 'Succeeded', [applied([V2], { kind: 'Service' })]),
      }),
      ends: 'deployed',
      warns: /on no pod/,
    },
    'passes an idle ScaledJob, and warns': {
      sees: scaledJob(condition('Ready', 'True')),
      ends: 'deployed',
      warns: /No pod has run/,
    },
    'nor when its run of this version has failed': {
      sees: live(workload(V2, [ended(newPod, 'Failed')], { kind: 'ScaledJob', status: condition('Ready', 'True') })),
      ends: 'degraded',
      at: 60,
    },
    'but not before KEDA has accepted it': { sees: scaledJob({}), ends: 'timeout', says: /KEDA/ },
    'finds the image in any other custom resource': {
      sees: withCustom(),
      imagesInResources: [V2],
      ends: 'deployed',
      at: 1,
      warns: /on no pod/,
    },
    'but not while a pod runs another version': {
      sees: withCustom([V1]),
      imagesInResources: [V2],
      ends: 'timeout',
      says: /replace the older pods/,
    },
    'takes a changed one that it may not read to have it': {
      sees: view({
        workloads: [],
        resources: [custom],
        operation: sync(OURS, 'Succeeded', [{ ...custom, message: 'function/web configured' }]),
      }),
      observation: { unreadableResources: ['Function/shop/web'] },
      ends: 'deployed',
      warns: /Grant slipway/,
    },
    'nor if that has another': { sees: withCustom(), imagesInResources: [V1], ends: 'not-applied', at: 60 },
  });
});

describe('judge: what can never succeed', () => {
  const refused = (message: string, pods = [oldPod]) =>
    unwell(workload(V2, pods, { status: condition('ReplicaFailure', 'True', message) }));
  const stopping = { ...oldPod, metadata: { ...oldPod.metadata, deletionTimestamp: time(0) } };
  const WEBHOOK_DOWN =
    'Internal error occurred: failed calling webhook "policy.example.com": context deadline exceeded';
  const failing = (phase, message: string | undefined, more = {}) =>
    oldView({
      revision: OURS,
      outOfSync: ['web'],
      operation: sync(OURS, phase, message ? [applied([V2], { status: 'SyncFailed', message })] : [], more),
    });
  const retrying = (message?: string) => failing('Running', message, { retryCount: 1 });
  const IMMUTABLE = 'Job.batch "migrate" is invalid: spec.template: field is immutable';

  table({
    'fails pods that admission refuses, in its words': {
      sees: refused('denied the request: not signed'),
      ends: 'config-error',
      at: 60,
      says: /not signed/,
    },
    "finds a StatefulSet's refusal in its events": {
      sees: unwell(workload(V2, [], { kind: 'StatefulSet' })),
      events: {
        'StatefulSet/web': [{ reason: 'FailedCreate', message: 'violates PodSecurity', lastSeenAt: time(40) }],
      },
      ends: 'config-error',
      at: 60,
      says: /PodSecurity/,
    },
    'waits for a quota while an old pod stops': {
      sees: [
        [0, refused('exceeded quota', [stopping])],
        [100, view()],
      ],
      ends: 'deployed',
      at: 100,
    },
    'calls a webhook that is down an outage': { sees: refused(WEBHOOK_DOWN), ends: 'argo-unreachable', at: TIMEOUT },
    'fails an immutable field among the retries': {
      sees: [
        [0, retrying(IMMUTABLE)],
        [30, retrying()],
        [35, retrying(IMMUTABLE)],
      ],
      ends: 'sync-failed',
      at: 60,
      says: /immutable/,
    },
    'aborts a sync that keeps meeting a webhook that is down': {
      sees: retrying(WEBHOOK_DOWN),
      ends: 'argo-unreachable',
      at: TIMEOUT,
    },
    'syncs again after such an outage': {
      sees: failing('Failed', WEBHOOK_DOWN),
      after: { sync: view() },
      ends: 'deployed',
      at: 11,
      does: ['sync'],
    },
    'does not take a hook that failed to connect for one': {
      sees: view({ operation: sync(OURS, 'Failed', [hook(CHECK, 'Failed', 'dial tcp: connection refused')]) }),
      ends: 'sync-failed',
    },
  });

  for (const [message, code] of [
    [
      '`helm repo add x https://charts.example.com` failed: Error: looks like "x" is not a valid chart repository or cannot be reached: failed to fetch https://charts.example.com/index.yaml : 500 Internal Server Error',
      'argo-unreachable',
    ],
    [
      'error pulling OCI chart: `helm pull oci://r.example.com/web` failed: response status code 429: toomanyrequests',
      'argo-unreachable',
    ],
    [
      '`helm dependency build` failed: Error: failed to fetch https://charts.example.com/base-9.tgz : 404 Not Found',
      undefined,
    ],
    ['serverSideDiff error: failed calling webhook "x": EOF', 'argo-unreachable'],
    ['admission webhook "x" denied the request: connection refused by policy', undefined],
    ['`helm dependency build` failed: Error: no cached repository for helm-manager-931c found', 'argo-unreachable'],
    ['failed to list refs: EOF', 'git-unreachable'],
  ]) {
    it(`calls "${message.slice(-40)}" ${code ?? 'no outage'}`, () => assert.equal(outageIn(message), code));
  }
});

describe('judge: what says nothing about the version', () => {
  const secret = { kind: 'Secret', namespace: 'shop', name: 'key' };
  const leftover = { ...secret, status: 'OutOfSync', requiresPruning: true };
  const MIGRATE = { kind: 'Job', namespace: 'shop', name: 'migrate' };
  const job = (status: object, pods = [], spec = {}) => workload(V2, pods, { ...MIGRATE, status, spec });
  const withJob = sync(OURS, 'Succeeded', [synced([V2]), synced([V2], MIGRATE)]);
  const jobThen = (seen: Workload) => [
    [0, view({ workloads: [workload(V2, [oldPod]), seen], operation: withJob, health: 'Progressing' })],
    [5, view({ resources: [{ ...MIGRATE, status: 'OutOfSync' }], operation: withJob })],
  ];
  const pinned = (image: string, generation: number) =>
    workload(image, [pod(image, { [image]: READY })], { generation });
  const oldDigest = DIGEST.replaceAll('22', '11');
  const ingress = { kind: 'Ingress', namespace: 'shop', name: 'web', health: { status: 'Progressing' } };
  const pending = { resources: [ingress], health: 'Progressing' };
  const other = (generation: number) =>
    workload(CHECK, [pod('other', { [CHECK]: STARTING }, -600)], { name: 'other', generation });

  table({
    'a leftover that Argo CD ignores': {
      sees: view({ resources: [leftover], sync: 'Synced' }),
      ends: 'deployed',
      warns: /Secret\/key is no longer in git/,
    },
    'a Job that completed and expired': {
      sees: jobThen(job(condition('Complete', 'True'))),
      ends: 'deployed',
      at: 5,
      warns: /Job\/migrate has run/,
    },
    'but not one that failed and expired': {
      sees: jobThen(job(condition('Failed', 'True', 'backoff limit'))),
      ends: 'degraded',
      at: 5,
      says: /backoff limit/,
    },
    'nor one that someone deleted while it ran': { sees: jobThen(job({})), ends: 'timeout' },
    'one that expired unseen': {
      sees: jobThen(job({}, [], { ttlSecondsAfterFinished: 0 })),
      ends: 'deployed',
      at: 5,
      warns: /before slipway saw/,
    },
    'nor one that was last seen failing': { sees: jobThen(job({}, [ended(newPod, 'Failed')])), ends: 'timeout' },
    "a Job's restarts below its backoffLimit": {
      sees: [
        [0, unwell(job({}, [pod('run', { [V2]: crashing(4) })]))],
        [90, live(job(condition('Complete', 'True')))],
      ],
      ends: 'deployed',
      at: 90,
    },
    'a suspended Job, on request': {
      settings: { acceptSuspended: true },
      sees: view({ workloads: [workload(V2), job({}, [], { suspend: true })], health: 'Suspended' }),
      ends: 'deployed',
      warns: /Job\/migrate is suspended/,
    },
    'a random value rendered again': {
      sees: view({
        resources: [{ ...secret, status: 'OutOfSync' }],
        outOfSync: ['web'],
        operation: sync(OURS, 'Succeeded', [synced([V2]), synced(undefined, secret)]),
      }),
      ends: 'deployed',
      warns: /web is out of sync right after its sync[^]*Secret\/key/,
    },
    'a resource that was pending, and only relabelled': {
      before: oldView(pending),
      sees: view({
        ...pending,
        operation: sync(OURS, 'Succeeded', [applied([V2]), { ...ingress, message: 'ingress/web configured' }]),
      }),
      ends: 'deployed',
      warns: /Ingress\/web was unhealthy/,
    },
    'a bystander that was only scaled, under server-side apply': {
      before: oldView({ workloads: [workload(V1), other(1)], health: 'Progressing' }),
      sees: view({
        workloads: [workload(V2), other(2)],
        health: 'Progressing',
        operation: sync(OURS, 'Succeeded', [
          applied([V2]),
          applied([CHECK], { name: 'other', message: 'other serverside-applied' }),
        ]),
      }),
      ends: 'deployed',
      warns: /Deployment\/other was unhealthy/,
    },
    'a tag that admission turned into a digest': {
      before: oldView({ workloads: [pinned(oldDigest, 1)] }),
      sees: [
        [0, view({ workloads: [pinned(oldDigest, 1)], operation: sync(OURS, 'Succeeded', [synced([V2])]) })],
        [0.5, view({ workloads: [pinned(DIGEST, 2)], operation: sync(OURS, 'Succeeded', [synced([V2])]) })],
      ],
      ends: 'deployed',
      at: 0.5,
      warns: /Admission has rewritten.*2222/,
    },
    'also where Argo CD does not say what it applied': {
      before: oldView({ workloads: [pinned(oldDigest, 1)] }),
      sees: view({ workloads: [pinned(DIGEST, 2)], operation: sync(OURS, 'Succeeded', [synced(undefined)]) }),
      ends: 'deployed',
      warns: /Admission/,
    },
    'also if that is the digest of the tag before': {
      before: oldView({ workloads: [pinned(oldDigest, 1)] }),
      sees: view({ workloads: [pinned(oldDigest, 1)], operation: sync(OURS, 'Succeeded', [synced([V2])]) }),
      ends: 'deployed',
      at: 1,
      warns: /Admission/,
    },
    'also after a later sync of something else': {
      before: oldView({ workloads: [pinned(oldDigest, 1)] }),
      settings: { soak: 20_000 },
      sees: [
        [0, view({ workloads: [pinned(DIGEST, 2)], operation: sync(OURS, 'Succeeded', [synced([V2])]) })],
        [5, view({ workloads: [pinned(DIGEST, 2)], operation: sync(OURS, 'Succeeded', [], { startedAt: time(5) }) })],
      ],
      ends: 'deployed',
      at: 20,
      warns: /Admission/,
    },
  });
});

describe('judge: people and ApplicationSets', () => {
  const generated = oldView({
    revision: OURS,
    outOfSync: ['web'],
    ...manual,
    metadata: { ownerReferences: [{ kind: 'ApplicationSet', name: 'fleet' }] },
  });
  const blocked = (revision: string) => oldView({ revision, outOfSync: ['web'], operation: sync(OLD, 'Running') });
  const hookJob = workload(V2, [], { kind: 'Job', name: 'migrate', hook: true });
  hookJob.object.metadata.creationTimestamp = time(2);
  const imageless = (phase) => sync(OURS, phase, [{ ...hook(V2, phase), images: undefined }]);

  table({
    'leaves a RollingSync its order': {
      sees: generated,
      hasRollingSync: true,
      ends: 'timeout',
      says: /RollingSync of the ApplicationSet fleet to reach this app\.$/,
    },
    'suggests --sync where the ApplicationSet has none': {
      sees: generated,
      hasRollingSync: false,
      ends: 'timeout',
      says: /--sync/,
    },
    'blames the older sync, though Argo CD reports its revision again': {
      sees: [
        [0, blocked(OURS)],
        [150, blocked(OLD)],
      ],
      ends: 'timeout',
      says: /an older sync/,
    },
    'has Argo CD look at git once more after a long wait': {
      sees: [
        [0, rolling(STARTING)],
        [44, view()],
      ],
      refreshShows: [44, view({ revision: LATER, outOfSync: ['web'] })],
      versions: { [LATER]: [V1] },
      ends: 'superseded',
      at: 44,
    },
    "remembers a deleted hook's image, which Argo CD before 3.1 does not report": {
      before: oldView({ workloads: [workload(CHECK)] }),
      sees: [
        [0, view({ workloads: [workload(CHECK), hookJob], operation: imageless('Running') })],
        [5, view({ workloads: [workload(CHECK)], operation: imageless('Succeeded') })],
      ],
      ends: 'deployed',
      at: 5,
    },
  });

  it('asks for no further refresh in a quick rollout', () => {
    assert.equal(
      play({
        sees: [
          [0, rolling(STARTING)],
          [2, view()],
        ],
      }).refreshes,
      1,
    );
  });
});

describe('judge: a commit under slipway verify', () => {
  const verifying = (more = {}) => ({
    ...resent,
    images: [],
    startsSync: 'never',
    verifies: { committedAt: Date.parse(time(-30)), ...more },
  });
  const appliedAt = (seconds: number, name: string, status: object) => {
    const one = workload(V1, [pod(name, { [V1]: status }, seconds)], { name });
    return { ...one, object: { ...one.object, appliedAt: time(seconds) } };
  };
  const already = (workloads: Workload[], options = {}) => {
    const seen = view({ workloads, operation: sync(OURS, 'Succeeded', [], { startedAt: time(-20) }), ...options });
    return { before: seen, sees: seen };
  };
  const unhealthy = { health: 'Progressing' };
  const beside = (seconds: number) =>
    already([appliedAt(-20, 'web', READY), appliedAt(seconds, 'other', crashing(9))], unhealthy);
  const using = (inPod: string[] | undefined, inTemplate: string[]) => {
    const { object, pods, ...other } = appliedAt(-10, 'other', crashing(9));
    const broken = {
      ...other,
      object: { ...object, usesSettings: inTemplate },
      pods: [{ ...pods[0], usesSettings: inPod }],
    };
    return already([appliedAt(-20, 'web', READY), broken], unhealthy);
  };

  table({
    'passes one that was synced before it began': {
      ...already([appliedAt(-20, 'web', READY)]),
      expectation: verifying(),
      ends: 'deployed',
    },
    'fails a bad one': {
      ...already([appliedAt(-20, 'web', crashing(4))], unhealthy),
      expectation: verifying(),
      ends: 'crash-loop',
    },
    'and one whose hook failed': {
      ...already([appliedAt(-20, 'web', READY)], {
        revision: LATER,
        operation: sync(OURS, 'Failed', [hook(CHECK, 'Failed')]),
      }),
      expectation: verifying(),
      ends: 'sync-failed',
    },
    'excuses what was broken before the commit': {
      ...beside(-600),
      expectation: verifying(),
      ends: 'deployed',
      warns: /other was unhealthy/,
    },
    'and what a later commit broke, where it knows what this one changed': {
      ...beside(-10),
      expectation: verifying({ resources: ['Deployment/web'] }),
      ends: 'deployed',
      warns: /other was unhealthy/,
    },
    'does not excuse pods that started broken on settings that it changed': {
      ...using(['Secret/keys', 'ConfigMap/settings'], []),
      expectation: verifying({ resources: ['ConfigMap/settings'] }),
      ends: 'timeout',
    },
    'nor where only their template names those': {
      ...using([], ['Secret/keys']),
      expectation: verifying({ resources: ['Secret/keys'] }),
      ends: 'timeout',
    },
    'excuses those that use other settings': {
      ...using(['Secret/settings', 'ConfigMap/other'], []),
      expectation: verifying({ resources: ['ConfigMap/settings'] }),
      ends: 'deployed',
      warns: /other was unhealthy/,
    },
    'but not where it cannot see which they use': {
      ...using(undefined, []),
      expectation: verifying({ resources: ['ConfigMap/settings'] }),
      ends: 'timeout',
      at: 300,
    },
    'excuses those that were broken before it': {
      ...beside(-600),
      expectation: verifying({ resources: ['ConfigMap/settings'] }),
      ends: 'deployed',
      warns: /other was unhealthy/,
    },
    'waits for the sync of a commit that Argo CD has only compared': {
      before: oldView({ revision: OURS, outOfSync: ['web'] }),
      sees: [
        [0, oldView({ revision: OURS, outOfSync: ['web'] })],
        [20, view()],
      ],
      expectation: verifying(),
      ends: 'deployed',
      at: 20,
    },
    'renders afresh before it believes that nothing had to be synced': {
      sees: oldView({ revision: OURS }),
      expectation: verifying({ resources: [] }),
      ends: 'deployed',
      does: ['hard refresh'],
    },
    'does not pass a hook that has not run': {
      sees: oldView({ revision: OURS }),
      expectation: verifying({ resources: ['Job/migrate'], changesHooks: true }),
      ends: 'timeout',
      says: /hooks that the commit changed/,
    },
  });
});
