// Rollouts whose verdict turns on what Argo CD and the workloads' controllers do.
import assert from 'node:assert/strict';
import {
  appFiles,
  appsPath,
  bareRepo,
  createApp,
  deployment,
  expectResult,
  git,
  head,
  imageOf,
  liveImages,
  MANAGED,
  pushFiles,
  refresh,
  repoUrl,
  sampleApp,
  uniqueName,
  until,
  untilHealthy,
  untilInGit,
  type World,
} from '../support/index.js';
import { atTag, hook, mainWorkload, TAG, template } from '../support/workloads.js';
import { type Cases, ends, SHORT_GRACE } from './verdict-runner.js';

/** For a revision that Argo CD is to find broken, which the render check would refuse to push. */
const UNCHECKED = { ...MANAGED, 'slipway/check-render': 'false' };

const NO_RETRY = { syncPolicy: { automated: { prune: true }, retry: { limit: 0 } } };
const OTHER_IMAGE = { container: { image: 'nginx:1' } };
const checkFailingAt = (tag: string) => `${imageOf('check')}:${atTag(tag, 'x-crash', 'x')}`;
const valuesAt = (name: string, tag: string) => ({
  [`apps/${name}/values.yaml`]: appFiles(name, 'helm', tag)[`apps/${name}/values.yaml`]!,
});

async function pushAndRefresh({ rig }: World, name: string, files: Record<string, string>): Promise<void> {
  const commit = pushFiles(rig, name, files);
  await until('Argo CD to see the commit', async () => {
    const { status } = await rig.kube.get(`${appsPath()}/${name}`);
    return status.sync.revision === commit || status.sync.status === 'Unknown' || !(await refresh(rig, name));
  });
}

/** `npm test` plays these. */
export const mainCases: Cases = {
  async 'a rollback past the sync that waits for the bad version'(world, name) {
    const { rollback } = await ends(
      'crash-loop',
      'v2-crash',
      { files: (name) => hook(name, 'PostSync', checkFailingAt('none')) },
      '--rollback',
    )(world, name);
    assert.equal(rollback?.status, 'deployed', rollback?.reason?.message);
    assert.deepEqual(await liveImages(world.rig, name), [`${imageOf(name)}:v1`]);
  },
  async 'a liveness kill, with its evidence'(world, name) {
    const { reason } = await ends('probe-failed', 'v2-probe')(world, name);
    assert.deepEqual([reason?.evidence?.[0]?.container, reason?.evidence?.[0]?.exitCode], ['app', 137]);
    assert.match(reason?.evidence?.[0]?.message ?? '', /Liveness probe failed/);
  },
  'a hook-only image that crashes': ends('sync-failed', 'v2-crash', {
    spec: NO_RETRY,
    files: (name) => ({
      ...mainWorkload(name, OTHER_IMAGE),
      ...hook(name, 'PreSync', `${imageOf(name)}:${TAG}`),
    }),
  }),
  'a revision that does not render': ends('manifest-error', 'v2', {
    annotations: UNCHECKED,
    files: (name) =>
      template(name, 'guard', '{{ if eq .Values.image.tag "v2" }}{{ fail "needs a license key" }}{{ end }}'),
  }),
  'a render that Argo CD reuses': ends('deployed', 'v2', {
    annotations: { ...MANAGED, 'argocd.argoproj.io/manifest-generate-paths': 'templates' },
  }),
  async 'a revert in git'(world, name) {
    await sampleApp(world.rig, { name });
    const { id } = await world.deploy(name, 'v2-slow50', '--detach');
    await untilInGit(world.rig, name, 'v2-slow50');
    await pushAndRefresh(world, name, valuesAt(name, 'v1'));
    expectResult(await world.result('status', id, '--follow'), 'superseded');
  },
};

/** `npm run test:verdicts` plays these too, by both transports. */
export const moreCases: Cases = {
  'a crash during the soak': ends('crash-loop', 'v2-flap2', {}, '--soak', '20s'),
  'a soak': ends('deployed', 'v2', {}, '--soak', '3s'),
  'a PostSync hook that fails': ends('sync-failed', 'v2', {
    files: (name) => hook(name, 'PostSync', checkFailingAt('v2')),
    spec: NO_RETRY,
  }),
  'a timeout among retries': ends(
    'sync-failed',
    'v2',
    { files: (name) => hook(name, 'PreSync', checkFailingAt('v2')) },
    '--timeout',
    '15s',
  ),
  'an image that only a deleted hook uses': ends('deployed', 'v2', {
    files: (name) => ({
      ...mainWorkload(name, OTHER_IMAGE),
      ...hook(name, 'PreSync', `${imageOf(name)}:${TAG}`, 'HookSucceeded'),
    }),
  }),
  'a hook that cannot be pulled': ends('image-pull', 'v2-nopull', {
    annotations: SHORT_GRACE,
    files: (name) => hook(name, 'PreSync', `${imageOf(name)}:${TAG}`),
  }),
  'a hook with the same image': ends('deployed', 'v2-slow2', {
    files: (name) => hook(name, 'PreSync', `${imageOf(name)}:${TAG}`),
  }),
  'an auto-sync that stalls': ends('deployed', 'v2', {
    annotations: { ...MANAGED, 'argocd.argoproj.io/manifest-generate-paths': '.' },
  }),
  'a StatefulSet': ends('deployed', 'v2', {
    files: (name) => mainWorkload(name, { kind: 'StatefulSet', spec: { replicas: 2 } }),
  }),
  'a StatefulSet that keeps its old pods': ends(
    'timeout',
    'v2',
    { files: (name) => mainWorkload(name, { kind: 'StatefulSet', spec: { updateStrategy: { type: 'OnDelete' } } }) },
    '--timeout',
    '12s',
  ),
  'a DaemonSet that crashes': ends('crash-loop', 'v2-crash', {
    files: (name) => mainWorkload(name, { kind: 'DaemonSet' }),
  }),
  'a DaemonSet': ends('deployed', 'v2', { files: (name) => mainWorkload(name, { kind: 'DaemonSet' }) }),
  'an init container that crashes': ends('crash-loop', 'v2-crash', {
    files(name) {
      const initContainers = [{ name: 'migrate', image: `${imageOf(name)}:${TAG}`, args: ['--job'] }];
      return mainWorkload(name, { ...OTHER_IMAGE, pod: { initContainers } });
    },
  }),
  // In these two the stand-in goes by the tag, and the real node by the spec.
  'a missing Secret': ends('config-error', 'v2-noconfig', {
    annotations: SHORT_GRACE,
    files(name) {
      const envFrom = [{ secretRef: { name: atTag('v2-noconfig', 'settings', name) } }];
      return {
        ...template(name, 'secret', { apiVersion: 'v1', kind: 'Secret', metadata: { name } }),
        ...mainWorkload(name, { container: { envFrom } }),
      };
    },
  }),
  async 'a pod that cannot be scheduled'(world, name) {
    const resources = { requests: { cpu: atTag('v2-unschedulable', '1000', '1m') } };
    const files = mainWorkload(name, { container: { resources } });
    const { reason } = await ends('timeout', 'v2-unschedulable', { files }, '--timeout', '12s')(world, name);
    assert.match(JSON.stringify(reason), /Insufficient cpu/);
  },
  'a progress deadline': ends('degraded', 'v2-unready', {
    annotations: SHORT_GRACE,
    files: (name) => mainWorkload(name, { spec: { progressDeadlineSeconds: 5 } }),
  }),
  'an accepted pause': ends('deployed', 'v2', {
    annotations: { ...MANAGED, 'slipway/accept-suspended': 'true' },
    files: (name) =>
      template(
        name,
        'deployment',
        `${deployment(name, `"${imageOf(name)}:${TAG}"`, 1)}  paused: ${atTag('v2', 'true', 'false')}\n`,
      ),
  }),
  async 'the same tag again while it crash-loops, and then the way back'(world, name) {
    await ends('crash-loop', 'v2-crash')(world, name);
    expectResult(await world.deploy(name, 'v2-crash'), 'failed', 'crash-loop');
    expectResult(await world.deploy(name, 'v1'), 'deployed');
  },
  async 'the same tag again after its PostSync hook failed, and then a fix'(world, name) {
    await ends('sync-failed', 'v2', {
      files: (name) => hook(name, 'PostSync', checkFailingAt('v2')),
      spec: NO_RETRY,
    })(world, name);
    expectResult(await world.deploy(name, 'v2'), 'failed', 'sync-failed');
    expectResult(await world.deploy(name, 'v3'), 'deployed');
  },
  async 'a fix past the sync that waits for the bad version'(world, name) {
    await ends('crash-loop', 'v2-crash', {
      files: (name) => hook(name, 'PostSync', checkFailingAt('none')),
    })(world, name);
    expectResult(await world.deploy(name, 'v3'), 'deployed');
  },
  async 'a fix of a render error'(world, name) {
    await ends('manifest-error', 'v2', {
      annotations: UNCHECKED,
      files: (name) => template(name, 'guard', '{{ if eq .Values.image.tag "v2" }}{{ fail "no" }}{{ end }}'),
    })(world, name);
    expectResult(await world.deploy(name, 'v2'), 'failed', 'manifest-error');
    expectResult(await world.deploy(name, 'v3'), 'deployed');
  },
  async 'an app that is deleted'(world, name) {
    await sampleApp(world.rig, { name });
    const { id } = await world.deploy(name, 'v2-slow50', '--detach');
    await untilInGit(world.rig, name, 'v2-slow50');
    await world.rig.kube.remove(`${appsPath()}/${name}`);
    expectResult(await world.result('status', id, '--follow'), 'aborted', 'app-deleted');
  },
  async 'a rollout that only watches'(world, name) {
    await sampleApp(world.rig, { name, annotations: {} });
    const { id } = await world.deploy(name, 'v2', '--no-write', '--detach');
    pushFiles(world.rig, name, valuesAt(name, 'v2'));
    expectResult(await world.result('status', id, '--follow'), 'deployed');
    assert.deepEqual(await liveImages(world.rig, name), [`${imageOf(name)}:v2`]);
  },
  async 'auto-sync that is off'(world, name) {
    await sampleApp(world.rig, { name });
    await world.rig.kube.patch(`${appsPath()}/${name}`, { spec: { syncPolicy: null } });
    const { id } = await world.deploy(name, 'v2', '--detach');
    await until('the wait for a person', async () =>
      /a person to sync/.test((await world.result('status', id)).waitingFor ?? ''),
    );
    expectResult(await world.deploy(name, 'v3', '--sync'), 'deployed');
  },
  async 'a chart and values from two sources'(world, name) {
    const { rig } = world;
    const values = uniqueName('values');
    pushFiles(rig, values, { 'prod.yaml': `image:\n  repository: ${imageOf(name)}\n  tag: v1\n` });
    const chart = { repoURL: repoUrl(rig, name), path: `apps/${name}`, helm: { valueFiles: ['$values/prod.yaml'] } };
    const sources = [chart, { repoURL: repoUrl(rig, values), ref: 'values' }];
    await sampleApp(rig, {
      name,
      spec: { source: undefined, sources },
      files: template(name, 'guard', '{{ if eq .Values.image.tag "v3" }}{{ fail "no" }}{{ end }}'),
    });
    expectResult(await world.deploy(name, 'v2'), 'deployed');
    expectResult(await world.deploy(name, 'v3'), 'failed', 'manifest-error');
  },
  async 'a force push that drops the commit'(world, name) {
    const { rig } = world;
    await sampleApp(rig, { name });
    const base = head(rig, name);
    const { id } = await world.deploy(name, 'v2-slow50', '--detach');
    await until('the new template', async () => (await liveImages(rig, name)).join().endsWith('slow50'));
    git(bareRepo(rig, name), 'update-ref', 'refs/heads/main', base);
    await refresh(rig, name);
    expectResult(await world.result('status', id, '--follow'), 'superseded');
  },
  async 'drift from before, and a version that was changed by hand'(world, name) {
    const { rig } = world;
    await sampleApp(rig, {
      name,
      files: (name) =>
        template(name, 'flags', `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {mode: a}\n`),
    });
    await rig.kube.patch(`/api/v1/namespaces/default/configmaps/${name}`, { data: { mode: 'b' } });
    await until(
      'the drift',
      async () => (await rig.kube.get(`${appsPath()}/${name}`)).status.sync.status === 'OutOfSync',
    );
    const { status, warnings } = await world.deploy(name, 'v1');
    assert.equal(status, 'deployed');
    assert.match(warnings.join(), /ConfigMap.* was out of sync/);
    const containers = [{ name: 'app', image: `${imageOf(name)}:by-hand` }];
    await rig.kube.patch(`/apis/apps/v1/namespaces/default/deployments/${name}`, {
      spec: { template: { spec: { containers } } },
    });
    expectResult(await world.deploy(name, 'v1'), 'deployed');
    assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v1`]);
  },
  async 'a closed window'(world, name) {
    const project = uniqueName('project');
    const projects = '/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects';
    await world.rig.kube.create(projects, {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: project },
      spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] },
    });
    await sampleApp(world.rig, { name, spec: { project } });
    await world.rig.kube.patch(`${projects}/${project}`, {
      spec: {
        syncWindows: [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'], manualSync: true }],
      },
    });
    const result = await world.deploy(name, 'v2', '--timeout', '15s');
    expectResult(result, 'failed', 'timeout');
    assert.match(result.reason?.message ?? '', /closed sync window/);
    assert.deepEqual(await liveImages(world.rig, name), [`${imageOf(name)}:v1`]);
  },
  async 'values inline in a parent Application'(world, name) {
    const { rig } = world;
    const parent = uniqueName('parent');
    pushFiles(rig, name, appFiles(name));
    pushFiles(rig, parent, {
      [`apps/${parent}/child.yaml`]: `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ${name}
  namespace: argocd
  annotations:
    slipway/managed: "true"
    slipway/write-to: ${imageOf(name)}=${repoUrl(rig, parent)}//apps/${parent}/child.yaml#spec.source.helm.valuesObject.image.tag
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: default}
  syncPolicy: {automated: {prune: true}}
  source:
    repoURL: ${repoUrl(rig, name)}
    path: apps/${name}
    targetRevision: main
    helm:
      valuesObject:
        image:
          tag: v1
`,
    });
    await createApp(rig, parent);
    await untilHealthy(rig, name);
    expectResult(await world.deploy(name, 'v2'), 'deployed');
    assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v2`]);
    expectResult(await world.deploy(name, 'v3-crash'), 'failed', 'crash-loop');

    const proposed = world.deploy(name, 'v4', '--branch', 'proposal');
    await until('the merge', () => git(bareRepo(rig, parent), 'branch', '--force', 'main', 'proposal') === '');
    expectResult(await proposed, 'deployed');
  },
};
