// Releases with real git and Argo CD, started as any Temporal SDK would. test/integration/workflows has their order.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { temporalClient, temporalSettings } from '../../src/client/temporal-connection.js';
import {
  appFiles,
  concurrently,
  createApp,
  deployment,
  expectResult,
  fileAt,
  head,
  imageOf,
  liveImages,
  pushFiles,
  repoUrl,
  sampleApp,
  scratchDir,
  startWorld,
  uniqueName,
  until,
  untilHealthy,
} from '../support/index.js';

const IMAGE = '"{{ .Values.image.repository }}:{{ .Values.image.tag }}';
const stage = (name, more = {}) => ({ name, apps: ['${service}-${stage}'], timeout: '90s', ...more });
const pipelines = [
  { name: 'regions', services: ['twin-*'], stages: [stage('prod', { apps: ['${service}-eu', '${service}-us'] })] },
  { name: 'standard', services: ['*'], stages: [stage('dev'), stage('prod', { approval: {} })] },
];

describe('a release', () => {
  let world, client;
  before(async function () {
    this.timeout(120_000);
    const path = `${scratchDir('config')}/slipway.yaml`;
    writeFileSync(path, JSON.stringify({ pipelines }));
    world = await startWorld({ env: { SLIPWAY_CONFIG: path } });
    client = temporalClient(temporalSettings(world.clientEnv));
  });
  after(() => Promise.all([world.killWorker(), client.connection.close()]));

  function start(service, tag, fields = {}) {
    const args = [{ service, images: [`${imageOf(service)}:${tag}`], author: 'ci', ...fields }];
    return client.workflow.start('release', { workflowId: uniqueName('release'), taskQueue: 'slipway', args });
  }
  const release = async (...args) => (await start(...args)).result();

  async function serviceWith(...stages) {
    const service = uniqueName('shop');
    const files = (name) => ({
      [`apps/${name}/values.yaml`]: `image:\n  repository: ${imageOf(service)}\n  tag: v1\n`,
    });
    await Promise.all(stages.map((name) => sampleApp(world.rig, { name: `${service}-${name}`, repo: service, files })));
    return service;
  }

  concurrently({
    async 'is the only way past an approval, and is withdrawn by a rollback'() {
      const service = await serviceWith('dev', 'prod');
      const prod = `${service}-prod`;
      const planned = await release(service, 'v2', { dryRun: true });
      expectResult(planned, 'planned');
      assert.match(planned.stages[1].diffs[0].diff, /^\+ {2}tag: v2$/m);
      expectResult(
        await world.result('deploy', prod, '--image', `${imageOf(service)}:v2`),
        'refused',
        'needs-approval',
      );

      const waiting = await start(service, 'v2');
      const { stages } = await until('the approval', async () => {
        const result = await waiting.query('status');
        return result.stages[1]?.status === 'awaiting-approval' && result;
      });
      assert.deepEqual(stages[1].previousImages, [`${imageOf(service)}:v1`]);
      expectResult(await world.result('rollback', prod, '--to', stages[0].rollouts[0]), 'refused', 'invalid-request');
      expectResult(await world.result('rollback', `${service}-dev`), 'deployed');
      expectResult(await waiting.result(), 'cancelled', 'withdrawn');
      assert.match(fileAt(world.rig, service, `apps/${prod}/values.yaml`), /tag: v1/);
    },

    async 'writes nothing if a later app is missing'() {
      const service = await serviceWith('dev');
      const before = head(world.rig, service);
      expectResult(await release(service, 'v2'), 'refused', 'app-not-found');
      assert.equal(head(world.rig, service), before);
    },

    async 'takes back both apps that share a file, whichever of them fails'() {
      const { rig } = world;
      const service = uniqueName('twin');
      const crashesIn = '{{ if hasSuffix .Values.image.tag .Release.Name }}-crash{{ end }}"';
      pushFiles(rig, service, {
        ...appFiles(service),
        [`apps/${service}/templates/web.yaml`]: deployment('"{{ .Release.Name }}"', `${IMAGE}"`, 1),
        [`apps/${service}/templates/deployment.yaml`]: deployment(
          '"{{ .Release.Name }}-jobs"',
          `"${imageOf('jobs')}:{{ .Values.image.tag }}${crashesIn}`,
          1,
        ),
      });
      const apps = [`${service}-eu`, `${service}-us`];
      const source = { repoURL: repoUrl(rig, service), path: `apps/${service}`, targetRevision: 'main' };
      await Promise.all(
        apps.map((app) => createApp(rig, app, { spec: { source } }).then(() => untilHealthy(rig, app))),
      );

      for (const tag of ['eu', 'us']) {
        const result = await release(service, tag);
        expectResult(result, 'failed', 'crash-loop');
        assert.equal(result.stages[0].rollbacks?.length, 2, result.warnings.join('\n'));
        for (const app of apps) assert.deepEqual(await liveImages(rig, app), [`${imageOf(service)}:v1`]);
      }
    },
  });
});
