// Rollouts among other controllers, admission and projects. A controller is played by setting its resource's status.
import assert from 'node:assert/strict';
import { imageOf, liveImages, MANAGED, type Rig, sampleApp, until, type World } from '../support/index.js';
import { atTag, hook, mainWorkload, TAG, template } from '../support/workloads.js';
import { type Cases, ends, SHORT_GRACE } from './verdict-runner.js';

const DEPLOYMENTS = '/apis/apps/v1/namespaces/default/deployments';
const PROJECTS = '/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects';
const containersOf = (name: string, tag: string) => ({
  containers: [{ name: 'app', image: `${imageOf(name)}:${tag}` }],
});

/** A kind of its own for each case would leave the rig with many, so they share one. Returns where its objects are. */
async function defineKind(
  { kube }: Rig,
  group: string,
  version: string,
  kind: string,
  plural: string,
): Promise<string> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: version, served: true, storage: true, subresources: { status: {} }, schema }];
  const definition = {
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: 'Namespaced', versions },
  };
  await kube
    .create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definition)
    .catch((error) => assert.equal(error.status, 409));
  const path = `/apis/${group}/${version}/namespaces/default/${plural}`;
  await until(`${plural} to be served`, () => kube.get(path));
  return path;
}

function createProject({ kube }: Rig, name: string, spec: object, labels = {}) {
  const allowsAll = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
  return kube.create(PROJECTS, {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AppProject',
    metadata: { name, labels },
    spec: { ...allowsAll, ...spec },
  });
}

function untilWaitingFor(world: World, id: string, words: RegExp) {
  return until(`a wait for ${words}`, async () => words.test((await world.result('status', id)).waitingFor ?? ''));
}

const warns =
  (words: RegExp, ...deploy: Parameters<typeof ends>) =>
  async (world: World, name: string) =>
    assert.match((await ends(...deploy)(world, name)).warnings.join('\n'), words);

function flaggerCanary(finalPhase: 'Succeeded' | 'Failed') {
  return async (world: World, name: string) => {
    const { kube } = world.rig;
    const canary = `${await defineKind(world.rig, 'flagger.app', 'v1beta1', 'Canary', 'canaries')}/${name}`;
    const setPhase = (phase: string) =>
      kube.patch(`${canary}/status`, {
        status: { phase, canaryWeight: 0, conditions: [{ type: 'Promoted', message: phase }] },
      });
    const primaryAt = (tag: string) => ({ metadata: { labels: { primary: name } }, spec: containersOf(name, tag) });
    const spec = { targetRef: { kind: 'Deployment', name } };
    const files = {
      ...mainWorkload(name, { spec: { replicas: 0 } }),
      ...template(name, 'canary', { apiVersion: 'flagger.app/v1beta1', kind: 'Canary', metadata: { name }, spec }),
    };
    const [, { apiVersion, kind, metadata }] = await Promise.all([
      sampleApp(world.rig, { name, files }),
      until('the Canary', () => setPhase('Initialized')),
    ]);
    await kube.create(DEPLOYMENTS, {
      metadata: { name: `${name}-primary`, ownerReferences: [{ apiVersion, kind, name, uid: metadata.uid }] },
      spec: { selector: { matchLabels: { primary: name } }, template: primaryAt('v1') },
    });

    const { id } = await world.deploy(name, 'v2', '--detach');
    await untilWaitingFor(world, id, /Flagger has not begun/);
    await setPhase('Progressing');
    await untilWaitingFor(world, id, /canary is Progressing/);
    if (finalPhase === 'Succeeded')
      await kube.patch(`${DEPLOYMENTS}/${name}-primary`, { spec: { template: primaryAt('v2') } });
    await setPhase(finalPhase);
    const { status, reason } = await world.result('status', id, '--follow');
    assert.equal(reason?.code ?? status, finalPhase === 'Succeeded' ? 'deployed' : 'degraded', reason?.message);
  };
}

export const controllerCases: Cases = {
  'a self-healing sync, which runs no hooks': ends('sync-failed', 'v2', {
    files: (name) => hook(name, 'PreSync', `${imageOf('check')}:${atTag('v2', 'x-crash', 'x')}`),
    annotations: { ...MANAGED, 'argocd.argoproj.io/manifest-generate-paths': '.' },
    spec: { syncPolicy: { automated: { selfHeal: true }, retry: { limit: 0 } } },
  }),
  'a canary that Flagger promotes': flaggerCanary('Succeeded'),
  'a canary that Flagger gives up': flaggerCanary('Failed'),

  async 'a Knative Service that is scaled to zero'(world, name) {
    const service = `${await defineKind(world.rig, 'serving.knative.dev', 'v1', 'Service', 'services')}/${name}`;
    const conditions = ['Ready', 'ConfigurationsReady', 'RoutesReady'].map((type) => ({ type, status: 'True' }));
    const becomeReady = (observedGeneration: number) =>
      world.rig.kube.patch(`${service}/status`, { status: { observedGeneration, conditions } });
    const spec = { template: { spec: containersOf(name, TAG) } };
    const files = template(name, 'deployment', {
      apiVersion: 'serving.knative.dev/v1',
      kind: 'Service',
      metadata: { name },
      spec,
    });
    await Promise.all([sampleApp(world.rig, { name, files }), until('the Service', () => becomeReady(1))]);

    const { id } = await world.deploy(name, 'v2', '--detach');
    await untilWaitingFor(world, id, /has not seen the change/);
    await becomeReady(2);
    const { status, warnings } = await world.result('status', id, '--follow');
    assert.deepEqual([status, /No pod has run/.test(warnings.join())], ['deployed', true]);
  },

  async 'an image that only a custom resource names'(world, name) {
    await defineKind(world.rig, 'example.com', 'v1', 'Report', 'reports');
    const spec = { runner: { image: `${imageOf(name)}:${TAG}` } };
    const files = template(name, 'deployment', {
      apiVersion: 'example.com/v1',
      kind: 'Report',
      metadata: { name },
      spec,
    });
    await warns(/on no pod/, 'deployed', 'v2', { files })(world, name);
  },

  async "a global project's closed window"(world, name) {
    const { rig } = world;
    const windowless = await createProject(rig, `${name}-global`, {});
    await createProject(rig, name, {}, { frozenBy: name });
    const globalProjects = JSON.stringify([
      { projectName: windowless.metadata.name, labelSelector: { matchLabels: { frozenBy: name } } },
    ]);
    await rig.kube.patch('/api/v1/namespaces/argocd/configmaps/argocd-cm', { data: { globalProjects } });
    await sampleApp(rig, { name, spec: { project: name } });
    const always = { kind: 'deny', schedule: '* * * * *', duration: '2m', applications: [name], manualSync: true };
    await rig.kube.patch(`${PROJECTS}/${name}-global`, { spec: { syncWindows: [always] } });
    // The controller merges the two again only when the inheriting project changes.
    await rig.kube.patch(`${PROJECTS}/${name}`, { spec: { description: 'frozen' } });

    const { reason } = await world.deploy(name, 'v2', '--timeout', '12s');
    assert.match(reason?.message ?? '', /closed sync window/);
    assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v1`]);
  },

  async 'pods that admission refuses'(world, name) {
    const policy = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
    const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
    const validations = [
      { expression: `object.spec.containers[0].image != '${imageOf(name)}:v2'`, message: 'v2 is unsigned' },
    ];
    await world.rig.kube.create(`${policy}ies`, {
      metadata: { name },
      spec: { matchConstraints: { resourceRules }, validations },
    });
    await world.rig.kube.create(`${policy}ybindings`, {
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    });
    const { reason } = await ends('config-error', 'v2', { annotations: SHORT_GRACE })(world, name);
    assert.match(reason?.message ?? '', /v2 is unsigned/);
  },

  'a leftover that is never pruned': warns(/no longer in git/, 'deployed', 'v2', {
    files: (name) =>
      template(name, 'settings', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${name}-${TAG}` } }),
    spec: { syncPolicy: { automated: {} } },
  }),
};
