import assert from 'node:assert/strict';
import type { Application } from '../../../src/domain/common/application.js';
import {
  applied,
  crashing,
  hook,
  LATER,
  OLD,
  oldView,
  OURS,
  pod,
  READY,
  refreshing,
  REPO,
  rolling,
  STARTING,
  stuck,
  sync,
  time,
  V1,
  V2,
  V3,
  view,
  type ViewOptions,
  workload,
} from './builders.js';
import { CHANGE, play, table, TIMEOUT, WATCHING } from './play.js';

const resent = { change: { ...CHANGE, committed: false } };
const pending = (options: ViewOptions = {}) => oldView({ revision: OURS, outOfSync: ['web'], ...options });
const CHECK = 'ghcr.io/acme/check:v1';
const failedHook = hook(CHECK, 'Failed', 'Job has reached the specified backoff limit');

describe('judge: revisions', () => {
  const chart = { repoURL: 'https://charts.example.com', chart: 'web', targetRevision: '1.2.0' };
  const multiSource = (revision: string) =>
    view({
      spec: {
        sources: [
          chart,
          { repoURL: REPO, targetRevision: 'v9' },
          { repoURL: 'git@git.example.com:shop/deploy', ref: 'values' },
        ],
      },
      status: { sync: { status: 'Synced', revisions: ['1.2.0', LATER, revision] } },
      operation: { phase: 'Succeeded', startedAt: time(1), syncResult: { revisions: ['1.2.0', LATER, revision] } },
    });
  const withoutImage = view({
    revision: LATER,
    workloads: [workload(CHECK)],
    operation: sync(LATER, 'Succeeded', [applied([CHECK])]),
  });
  const replaced = view({
    revision: LATER,
    workloads: [workload(V3)],
    operation: sync(LATER, 'Succeeded', [applied([V3])]),
  });

  table({
    'needs no sync for a version that is live': { before: view(), sees: view(), expectation: resent, ends: 'deployed' },
    'does not pass before Argo CD has seen the commit': {
      sees: view({ revision: OLD }),
      ends: 'timeout',
      says: /to see commit bbbbbbb/,
    },
    'switches the type of a refresh that Argo CD has overlooked': {
      sees: refreshing('normal'),
      after: { nudge: view() },
      ends: 'deployed',
      at: 5,
      does: ['nudge'],
    },
    'but a hard one only once, since it may just be slow': {
      sees: [
        [0, refreshing('hard')],
        [100, view()],
      ],
      ends: 'deployed',
      at: 100,
      does: ['nudge'],
    },
    'passes a later commit that keeps the images': {
      sees: view({ revision: LATER }),
      versions: { [LATER]: [V2] },
      ends: 'deployed',
    },
    'is superseded by a revert that Argo CD sees first': {
      sees: oldView({ revision: LATER }),
      versions: { [LATER]: [V1] },
      ends: 'superseded',
      says: /web:v1/,
    },
    'is superseded by a newer version, crashing or not': {
      sees: rolling(crashing(3), { revision: LATER, outOfSync: ['web'] }),
      versions: { [LATER]: [V3] },
      ends: 'superseded',
    },
    'is superseded by what the workloads show when git cannot tell': {
      sees: replaced,
      ends: 'superseded',
      says: /web:v3/,
    },
    'is superseded by a template that no longer follows the value': {
      sees: [
        [0, rolling(STARTING)],
        [5, oldView({ revision: LATER })],
      ],
      versions: { [LATER]: [V2] },
      ends: 'superseded',
      at: 5,
    },
    'is superseded when its workload is removed': {
      sees: [
        [0, rolling(STARTING)],
        [5, withoutImage],
      ],
      versions: { [LATER]: [V2] },
      ends: 'superseded',
      at: 5,
      says: /does not use/,
    },
    'or was removed before it arrived': { sees: withoutImage, versions: { [LATER]: [CHECK] }, ends: 'superseded' },
    'does not take an overtaken commit without effect for a revert': {
      sees: oldView({ revision: LATER }),
      versions: { [LATER]: [V2] },
      ends: 'not-applied',
      at: 60,
    },
    'is superseded by a force push': {
      sees: oldView(),
      positions: { [OLD]: 'later' },
      versions: { [OLD]: [V1] },
      ends: 'superseded',
      at: 10,
    },
    'believes Argo CD over its own reading of the files': {
      sees: view({ revision: LATER }),
      versions: { [LATER]: [V1] },
      ends: 'deployed',
    },
    'passes on the workloads while git is down': {
      sees: view({ revision: LATER }),
      positions: { [LATER]: 'unknown' },
      ends: 'deployed',
    },
    'is aborted if only git could tell': {
      sees: oldView({ revision: LATER }),
      positions: { [LATER]: 'unknown' },
      ends: 'git-unreachable',
      at: TIMEOUT,
    },
    'reads the revision of the right source': {
      sees: [
        [0, multiSource(OLD)],
        [5, multiSource(OURS)],
      ],
      ends: 'deployed',
      at: 5,
    },
    'fails a commit that has no effect, after a hard refresh': {
      sees: oldView({ revision: OURS }),
      ends: 'not-applied',
      at: 60,
      does: ['hard refresh'],
    },
    'gets past a reused render with that refresh': {
      sees: oldView({ revision: OURS }),
      after: { 'hard refresh': view() },
      ends: 'deployed',
    },
    'ends when the app is deleted': {
      sees: [
        [0, rolling(STARTING)],
        [5, 'gone'],
      ],
      ends: 'app-deleted',
      at: 5,
    },
    'or is being deleted': { sees: view({ metadata: { deletionTimestamp: time(0) } }), ends: 'app-deleted' },
    'or has been made anew': { sees: view({ metadata: { uid: 'app-2' } }), ends: 'app-deleted' },
    'verifies nothing under fire-and-forget': {
      sees: oldView(),
      settings: { fireAndForget: true },
      ends: 'deployed',
      warns: /Nothing was verified/,
    },
  });
});

describe('judge: syncs and hooks', () => {
  const manual = { spec: { syncPolicy: {} } };
  const postSyncFailed = view({ operation: sync(OURS, 'Failed', [applied([V2]), failedHook]) });
  const retrying = sync(OURS, 'Running', [failedHook], { retryCount: 2, message: 'Retrying attempt #2' });
  const finishedHook = (image: string, born: number) => {
    const status = { conditions: [{ type: 'Complete', status: 'True' }] };
    const job = workload(image, [], { kind: 'Job', name: `migrate${born}`, hook: true, status });
    job.object.metadata.creationTimestamp = time(born);
    return job;
  };
  const hookOnly = (image: string, revision: string, compared = OURS) =>
    view({
      workloads: [workload(CHECK)],
      revision: compared,
      operation: sync(revision, 'Succeeded', [hook(image, 'Succeeded')]),
    });
  const blocked = (...resources: ReturnType<typeof applied>[]) =>
    pending({ operation: sync(OLD, 'Running', resources) });
  const failedSince = {
    workloads: [workload(V2, [pod('web-2', { [V2]: READY }, -7200)])],
    operation: sync(OURS, 'Failed', [applied([V2]), failedHook], { startedAt: time(-60) }),
  };
  const longLive = view(failedSince);
  const longLiveAndRetrying = view({ ...failedSince, operation: retrying });
  const besideOldRun = view({
    workloads: [workload(V2), workload(V2, [pod('run-1', { [V1]: {} })], { kind: 'CronJob', name: 'report' })],
    operation: postSyncFailed.app.status?.operationState,
  });
  const longLiveAndDrifted = view({ ...failedSince, outOfSync: ['web'] });
  const failedBefore = pending({ ...manual, operation: sync(OURS, 'Failed', [failedHook], { startedAt: time(-60) }) });

  table({
    'waits for a PostSync hook': {
      sees: [
        [0, view({ operation: sync(OURS, 'Running', [hook(CHECK, 'Running')]) })],
        [20, view()],
      ],
      ends: 'deployed',
      at: 20,
    },
    'fails on a PreSync hook': {
      sees: pending({ operation: sync(OURS, 'Failed', [failedHook]) }),
      ends: 'sync-failed',
      says: /Job\/migrate failed: Job has reached/,
    },
    'fails on a PostSync hook, though the app is Synced and Healthy': { sees: postSyncFailed, ends: 'sync-failed' },
    'and again when the same tag is sent again': {
      before: postSyncFailed,
      sees: postSyncFailed,
      expectation: resent,
      ends: 'sync-failed',
    },
    'even if an unrelated commit has come since': {
      sees: view({ revision: LATER, operation: postSyncFailed.app.status?.operationState }),
      ends: 'sync-failed',
    },
    'only warns of a failed sync that came after the version': {
      before: longLive,
      sees: longLive,
      expectation: resent,
      ends: 'deployed',
      warns: /last sync/,
    },
    'does not wait for the retries of such a sync': {
      before: longLiveAndRetrying,
      sees: longLiveAndRetrying,
      expectation: resent,
      ends: 'deployed',
    },
    'does not take pods of an older version for a sign of that': {
      before: besideOldRun,
      sees: besideOldRun,
      expectation: resent,
      ends: 'sync-failed',
    },
    "ignores an older version's failed sync": {
      before: oldView({ operation: sync(OLD, 'Failed', [failedHook]) }),
      sees: [
        [0, pending({ operation: sync(OLD, 'Failed', [failedHook]) })],
        [0.5, view()],
      ],
      ends: 'deployed',
    },
    'does not start again a sync that failed for this revision': {
      before: longLiveAndDrifted,
      sees: longLiveAndDrifted,
      expectation: resent,
      ends: 'sync-failed',
    },
    'waits out a retry that succeeds': {
      sees: [
        [0, pending({ operation: retrying })],
        [100, view()],
      ],
      ends: 'deployed',
      at: 100,
    },
    'calls a timeout among retries a failed sync': {
      sees: pending({ operation: retrying }),
      ends: 'sync-failed',
      at: TIMEOUT,
    },
    'waits for the fresh try that a later commit gets': {
      sees: [
        [0, pending({ revision: LATER, operation: sync(OURS, 'Failed') })],
        [0.5, view({ revision: LATER, operation: sync(LATER, 'Succeeded') })],
      ],
      ends: 'deployed',
    },
    'does not take a dry run for a failure': {
      sees: view({ operation: sync(OURS, 'Failed', [], { operation: { sync: { dryRun: true } } }) }),
      ends: 'deployed',
    },
    'counts an image once its hook has run, though the hook is deleted': { sees: hookOnly(V2, OURS), ends: 'deployed' },
    'does not count a hook that is left from an earlier run of the version': {
      sees: view({
        workloads: [workload(CHECK), finishedHook(V1, -60), finishedHook(V2, -600)],
        operation: sync(OLD, 'Succeeded', [hook(V1, 'Succeeded')]),
      }),
      after: { sync: hookOnly(V2, OURS) },
      ends: 'deployed',
      does: ['hard refresh', 'sync'],
    },
    "is superseded by a revert of a hook's image, though the app stays Synced": {
      sees: [
        [0, hookOnly(V2, OURS)],
        [5, hookOnly(V2, OURS, LATER)],
      ],
      versions: { [LATER]: [V1] },
      settings: { soak: 30_000 },
      ends: 'superseded',
      at: 5,
    },
    'fails on a hook that cannot start, whichever image it has': {
      sees: pending({
        workloads: [
          workload(V1),
          workload(CHECK, [pod('migrate-1', { [CHECK]: stuck('CreateContainerConfigError') })], {
            kind: 'Job',
            name: 'migrate',
            hook: true,
          }),
        ],
        operation: sync(OURS, 'Running', [hook(CHECK, 'Running')]),
      }),
      ends: 'config-error',
      at: 60,
    },
    'starts the sync when only a hook changed': {
      before: hookOnly(V1, OLD),
      sees: hookOnly(V1, OLD),
      after: { sync: hookOnly(V2, OURS) },
      ends: 'deployed',
      at: 2,
      does: ['hard refresh', 'sync'],
    },
    'but only once': {
      before: hookOnly(V1, OLD),
      sees: hookOnly(V1, OLD),
      after: { sync: hookOnly(V1, OURS) },
      ends: 'not-applied',
      at: 61,
      does: ['hard refresh', 'sync'],
    },
    'starts an auto-sync that has stalled': {
      sees: pending(),
      after: { sync: view() },
      ends: 'deployed',
      at: 1,
      does: ['sync'],
    },
    'never in a closed window': {
      sees: pending(),
      closedWindow: 'deny 0 22 * * *',
      ends: 'timeout',
      says: /closed sync window.*deny/,
    },
    'nor if the windows cannot be read': {
      sees: pending(),
      observation: { failures: { 'check-window': 'forbidden' } },
      ends: 'timeout',
      says: /forbidden/,
    },
    'waits for a person where auto-sync is off': { sees: pending(manual), ends: 'timeout', says: /a person to sync/ },
    'starts it under --sync': {
      sees: pending(manual),
      expectation: { startsSync: 'always' },
      after: { sync: view(manual) },
      ends: 'deployed',
      does: ['sync'],
    },
    'also after one that failed before': {
      before: failedBefore,
      sees: failedBefore,
      expectation: { ...resent, startsSync: 'always' },
      after: { sync: view(manual) },
      ends: 'deployed',
      does: ['sync'],
    },
    "does not overwrite a person's change in the cluster": {
      sees: [
        [0, rolling(STARTING)],
        [5, view({ workloads: [workload(V1)], outOfSync: ['web'] })],
      ],
      ends: 'timeout',
      says: /to return/,
    },
    'says that an older sync blocks it': { sees: blocked(), ends: 'timeout', says: /older sync, of aaaaaaa/ },
    'terminates it if slipway has ended that version': {
      sees: blocked(),
      blockerHasEnded: true,
      after: { terminate: view() },
      ends: 'deployed',
      at: 2,
      does: ['terminate'],
    },
    'but not while its hook runs': { sees: blocked(hook(CHECK, 'Running')), blockerHasEnded: true, ends: 'timeout' },
    'does not pass a rollback while the bad version may yet be applied': {
      sees: view({ operation: sync(OLD, 'Running', [], { retryCount: 1 }) }),
      ends: 'timeout',
    },
  });
});

describe('judge: errors and outages', () => {
  const renderError =
    'failed to generate manifest: rpc error: code = Unknown desc = `helm template . --set token=hunter2` failed exit status 1: Error: execution error at (web/templates/guard.yaml:1:3): connection refused';
  const unrendered = oldView({ error: renderError });

  table({
    'fails a revision that does not render, without the command line': {
      sees: unrendered,
      ends: 'manifest-error',
      says: /manifest: `helm template` failed.*guard.yaml/,
      does: ['hard refresh'],
    },
    'does not fail on an error left from before': {
      before: unrendered,
      sees: unrendered,
      after: { 'hard refresh': view() },
      ends: 'deployed',
    },
    "nor on a later commit's, once the version is applied": {
      sees: [
        [0, rolling(STARTING)],
        [2, view({ error: renderError })],
        [100, view({ revision: LATER })],
      ],
      ends: 'deployed',
      at: 100,
    },
    "calls the repo server's outage an outage": {
      sees: oldView({
        error: 'rpc error: code = Unavailable desc = dial tcp 10.0.0.1:8081: connect: connection refused',
      }),
      ends: 'argo-unreachable',
      at: TIMEOUT,
    },
    "and git's": {
      sees: oldView({ error: 'failed to list refs: Get "https://bot:hunter2@git.example.com/x": EOF' }),
      ends: 'git-unreachable',
      at: TIMEOUT,
      says: /"https:\/\/git.example/,
    },
    'outlasts an outage': {
      sees: [
        [0, 'unavailable'],
        [200, view()],
      ],
      ends: 'deployed',
      at: 200,
    },
    'is aborted when it cannot see at the deadline': {
      sees: [
        [0, rolling(STARTING)],
        [200, 'unavailable'],
      ],
      ends: 'argo-unreachable',
      at: TIMEOUT,
    },
    'or Argo CD never answered the refresh': {
      sees: oldView(),
      controllerStops: 0,
      ends: 'argo-unreachable',
      at: TIMEOUT,
    },
    'or its controller stopped on the way': {
      sees: view({ operation: sync(OURS, 'Running') }),
      controllerStops: 5,
      ends: 'argo-unreachable',
      at: TIMEOUT + 10,
    },
    'needs no controller to see that pods are not ready': {
      sees: rolling(STARTING),
      controllerStops: 5,
      ends: 'timeout',
    },
  });
});

describe('judge: the soak', () => {
  const settings = { soak: 30_000 };
  const steady = pod('web-2', { [V2]: READY }, -1);
  const withPods = (...pods: ReturnType<typeof pod>[]) =>
    view({ workloads: [workload(V2, pods, { spec: { replicas: pods.length } })] });
  const faltering = withPods(pod('web-2', { [V2]: STARTING }, -1));

  table({
    'comes after the version is healthy': {
      settings,
      sees: [
        [0, rolling(STARTING)],
        [10, view()],
      ],
      ends: 'deployed',
      at: 40,
    },
    'comes on top of the timeout': {
      settings,
      sees: [
        [0, rolling(STARTING)],
        [290, view()],
      ],
      ends: 'deployed',
      at: 320,
    },
    'does not lengthen the wait for a first success': { settings, sees: rolling(STARTING), ends: 'timeout' },
    'fails on a crash loop': {
      settings,
      sees: [
        [0, view()],
        [20, rolling(crashing(3))],
      ],
      ends: 'crash-loop',
      at: 20,
    },
    'starts again after a gap': {
      settings,
      sees: [
        [0, view()],
        [20, 'unavailable'],
        [21, view()],
      ],
      ends: 'deployed',
      at: 51,
    },
    'after a pod was not ready': {
      settings,
      sees: [
        [0, withPods(steady)],
        [20, faltering],
        [22, withPods(steady)],
      ],
      ends: 'deployed',
      at: 52,
    },
    'after a restart': {
      settings,
      sees: [
        [0, view()],
        [20, withPods(pod('web-2', { [V2]: { ...READY, restartCount: 1 } }))],
      ],
      ends: 'deployed',
      at: 50,
    },
    'but not for a pod that an autoscaler adds': {
      settings,
      sees: [
        [0, withPods(steady)],
        [10, withPods(steady, pod('web-3', { [V2]: STARTING }, 10))],
        [15, withPods(steady)],
      ],
      ends: 'deployed',
      at: 30,
    },
    'runs out for a version that keeps faltering': {
      settings,
      sees: Array.from({ length: 60 }, (_, i) => [i * 7, i % 2 ? faltering : withPods(steady)]),
      ends: 'timeout',
      at: 330,
    },
  });
});

describe('judge: a rollout that only watches', () => {
  const expectation = WATCHING;
  table({
    'passes on the workloads alone': {
      expectation,
      sees: [
        [0, oldView()],
        [100, view()],
      ],
      ends: 'deployed',
      at: 100,
    },
    'fails on them too': {
      expectation,
      sees: [
        [0, oldView()],
        [100, rolling(crashing(3))],
      ],
      ends: 'crash-loop',
      at: 100,
    },
    'and on a hook with the image': {
      expectation,
      sees: pending({ operation: sync(OURS, 'Failed', [hook(V2, 'Failed')]) }),
      ends: 'sync-failed',
    },
    'with git, on any hook of the revision': {
      expectation,
      sees: pending({ operation: sync(OURS, 'Failed', [failedHook]) }),
      versions: { [OURS]: [V2] },
      ends: 'sync-failed',
    },
    "is not failed by another version's sync": {
      expectation,
      sees: pending({ operation: sync(OURS, 'Failed', [failedHook]) }),
      versions: { [OURS]: [V3] },
      ends: 'timeout',
      says: /web:v2 to be committed/,
    },
    'with git, on a head that has the images and does not render': {
      expectation: WATCHING,
      sees: oldView({ error: 'execution error at web.yaml' }),
      versions: { [OURS]: [V2] },
      ends: 'manifest-error',
    },
    'but waits on while the head lacks them': {
      expectation: WATCHING,
      sees: oldView({ error: 'execution error at web.yaml' }),
      versions: { [OURS]: [V1] },
      ends: 'manifest-error',
      at: TIMEOUT,
    },
    'never starts a sync': {
      expectation,
      sees: pending(),
      versions: { [OURS]: [V2] },
      ends: 'timeout',
      says: /auto-sync to start/,
    },
    'never terminates one': {
      expectation,
      sees: pending({ operation: sync(OLD, 'Running') }),
      versions: { [OURS]: [V2] },
      blockerHasEnded: true,
      ends: 'timeout',
    },
    'is superseded once its version has come and gone': {
      expectation,
      sees: [
        [0, rolling(STARTING)],
        [9, oldView({ revision: LATER })],
      ],
      ends: 'superseded',
      at: 9,
    },
  });

  it('has Argo CD refresh every 10 s, and says the same all the while', () => {
    const { refreshes, waits } = play({ expectation, sees: oldView() });
    assert.equal(refreshes, TIMEOUT / 10 + 1);
    assert.deepEqual(waits, [`${V2} to be committed and synced`]);
  });
});

describe('judge: a change to a parent Application', () => {
  const chart = (tag: string) => ({
    repoURL: 'https://charts.example.com',
    chart: 'web',
    helm: { values: `tag: ${tag}` },
  });
  const child = (tag: string) => ({ spec: { source: chart(tag) }, revision: '1.2.0' });
  const chartSync = (tag: string, phase: 'Succeeded' | 'Failed', startedAt: number) => ({
    phase,
    startedAt: time(startedAt),
    syncResult: { revision: '1.2.0', source: chart(tag) },
  });
  const parent = (revision: string, status: 'Synced' | 'OutOfSync'): { parent: Application } => ({
    parent: view({
      revision,
      metadata: { name: 'fleet' },
      resources: [{ kind: 'Application', namespace: 'argocd', name: 'web', status }],
    }).app,
  });
  const before = oldView({ ...child('v1'), operation: chartSync('v1', 'Succeeded', -3600) });

  table({
    'passes once the child has rolled': {
      before,
      observation: parent(OURS, 'Synced'),
      sees: view({ ...child('v2'), operation: chartSync('v2', 'Succeeded', 1) }),
      ends: 'deployed',
    },
    "fails on the child's sync": {
      before,
      observation: parent(OURS, 'Synced'),
      sees: pending({ ...child('v2'), operation: chartSync('v2', 'Failed', 1) }),
      ends: 'sync-failed',
    },
    'does not blame the child while the parent holds the change back': {
      before,
      observation: parent(OURS, 'OutOfSync'),
      sees: before,
      ends: 'timeout',
      says: /through fleet/,
    },
    'fails when the parent has delivered, to no effect': {
      before,
      observation: parent(OURS, 'Synced'),
      sees: before,
      ends: 'not-applied',
      at: 60,
    },
    'passes on the workloads where no parent is found': {
      before,
      sees: view({ ...child('v2'), operation: chartSync('v2', 'Succeeded', 1) }),
      ends: 'deployed',
    },
  });
});
