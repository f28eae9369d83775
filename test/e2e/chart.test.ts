import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import {
  createApp,
  expectResult,
  imageOf,
  type Json,
  liveImages,
  MANAGED,
  output,
  PROJECT_ROOT,
  pushFiles,
  type Rig,
  sampleApp,
  scratchDir,
  sharedRig,
  tool,
  uniqueName,
  until,
  World,
  writeKubeconfig,
  concurrently,
  kubeClient,
  appsPath,
} from '../support/index.js';

const CHART = `${PROJECT_ROOT}charts/slipway`;
const API = '/apis/slipway.dev/v1alpha1';

/** A KRM function that prints the manifest in its one input. */
const ECHO = `#!/usr/bin/env node
const list = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
console.log(JSON.stringify({ ...list, items: [JSON.parse(list.items[0].data.manifest)] }));
`;

describe('the Helm chart, installed', () => {
  const namespace = uniqueName('slipway');
  let rig: Rig;
  let world: World;
  let container: Json;
  let token: string;

  const asAdmin = () => ({ KUBECONFIG: rig.kubernetes.kubeconfig, HOME: world.dir });
  const helm = (args: string[], input?: string) =>
    output(tool('helm'), [...args, '--namespace', namespace], { input, env: asAdmin() });

  async function install(secrets: Record<string, string>): Promise<Json> {
    const functionsDir = scratchDir('functions');
    writeFileSync(`${functionsDir}/echo`, ECHO, { mode: 0o755 });
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await rig.kube.create('/api/v1/namespaces', { metadata: { name: namespace, labels } });
    const values = {
      image: { repository: 'registry.example.com/slipway' },
      temporal: { address: rig.temporal.address, namespace: world.namespace },
      git: { urls: [rig.git.url], username: rig.git.username },
      synthesis: { enabled: true, functionsDir },
      secret: { name: 'settings', keys: Object.keys(secrets) },
    };
    await helm(['install', 'slipway', CHART, '--values=-'], JSON.stringify(values));
    return until(
      'its pod to be admitted',
      async () => (await rig.kube.get(`/api/v1/namespaces/${namespace}/pods`)).items[0],
    );
  }

  // No container runs on the rig, so the worker runs here: with the pod's settings, and its ServiceAccount's token.
  before(async () => {
    rig = await sharedRig();
    world = await World.create(rig);
    const secrets = { SLIPWAY_GIT_PASSWORD: rig.git.password };
    const { spec } = await install(secrets);
    [container] = spec.containers;
    const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${spec.serviceAccountName}`;
    ({ token } = (await rig.kube.create(`${account}/token`, {})).status);

    for (const [name, value] of Object.entries(secrets)) writeFileSync(`${world.dir}/${name}`, value);
    const { PATH, HOME, SLIPWAY_DATA_DIR, SLIPWAY_LISTEN } = world.workerEnv;
    await world.startWorker({
      ...Object.fromEntries(Object.keys(world.workerEnv).map((name) => [name, undefined])),
      ...Object.fromEntries(
        container.env.map(({ name, value }: Json) => [name, value.replace('/etc/slipway', world.dir)]),
      ),
      ...{ PATH, HOME, SLIPWAY_DATA_DIR, SLIPWAY_LISTEN },
      KUBECONFIG: writeKubeconfig(`${world.dir}/kubeconfig`, rig.dir, { url: rig.kubernetes.url, token }),
    });
  });

  after(async () => {
    await world.killWorker();
    await helm(['uninstall', 'slipway']);
    // Helm leaves them, and with them the Composition, which another test's scheduler would take up.
    await output(tool('kubectl'), ['delete', '--filename', `${CHART}/crds`], { env: asAdmin() });
  });

  concurrently({
    async 'has probes that the worker answers'() {
      for (const probe of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
        assert.equal((await world.http('GET', probe.httpGet.path)).code, 200);
      }
    },
    async 'may run a rollout'() {
      const result = await world.deploy(await sampleApp(rig), 'v2');
      expectResult(result, 'deployed');
      assert.deepEqual(result.warnings, []);
    },
    async 'may read the events that explain a failure'() {
      const app = await sampleApp(rig, { annotations: { ...MANAGED, 'slipway/max-restarts': '1' } });
      expectResult(await world.deploy(app, 'v2-probe'), 'failed', 'probe-failed');
    },
    async 'may run a synthesis'() {
      const name = uniqueName();
      const labels = { app: name };
      const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: `${imageOf(name)}:v1` }] } };
      const manifest = {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name },
        spec: { selector: { matchLabels: labels }, template },
      };
      const create = (path: string, kind: string, called: string, spec: object) =>
        rig.kube.create(`${API}/${path}`, {
          apiVersion: 'slipway.dev/v1alpha1',
          kind,
          metadata: { name: called },
          spec,
        });

      pushFiles(rig, name, { [`apps/${name}/.keep`]: '' });
      await createApp(rig, name, { annotations: { ...MANAGED, 'slipway/composition': `${namespace}/${name}` } });
      await rig.kube.create(`/api/v1/namespaces/${namespace}/configmaps`, {
        metadata: { name },
        data: { manifest: JSON.stringify(manifest) },
      });
      await create('synthesizers', 'Synthesizer', namespace, {
        function: { name: 'echo' },
        refs: [{ key: 'input', resource: { version: 'v1', kind: 'ConfigMap' } }],
      });
      await create(`namespaces/${namespace}/compositions`, 'Composition', name, {
        synthesizer: { name: namespace },
        application: `argocd/${name}`,
        bindings: [{ key: 'input', resource: { name } }],
      });
      await until('the synthesis to be deployed', async () => {
        const { status } = await rig.kube.get(`${API}/namespaces/${namespace}/compositions/${name}`);
        assert.equal(status?.currentSynthesis?.rollout?.status, 'deployed', JSON.stringify(status));
        return true;
      });
      assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v1`]);
    },
    async 'may not read Secrets or logs, or change anything but its own business'() {
      const kube = kubeClient({ url: rig.kubernetes.url, token });
      const attempts = [
        () => kube.get(`/api/v1/namespaces/${namespace}/secrets`),
        () => kube.get('/api/v1/namespaces/default/pods/any/log'),
        () => kube.patch('/apis/apps/v1/namespaces/default/deployments/any', {}),
        () => kube.patch(`${appsPath('team-a')}/any`, {}),
        () => kube.remove(`${appsPath()}/any`),
        () => kube.patch(`${API}/synthesizers/any`, {}),
      ];
      for (const attempt of attempts) await assert.rejects(attempt, { status: 403 });
    },
  });
});
