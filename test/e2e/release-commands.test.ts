// The commands of releases, through the built CLI and the real workflow.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pipelinesSetting, sampleService, stageNamed } from '../../dev/rig/services.js';
import { connect, type Slipway } from '../../src/client.js';
import {
  BIN,
  concurrently,
  DEPLOY_TOKEN,
  imageOf,
  PROJECT_ROOT,
  run,
  startWorld,
  uniqueName,
  until,
  type World,
} from '../support/index.js';

describe('the commands of releases', () => {
  const [gated, direct] = [uniqueName('gated'), uniqueName('direct')];
  const imageFlag = (service: string, tag: string) => ['--image', `${imageOf(service)}:${tag}`];
  let world: World;
  let client: Slipway;
  const untilAwaiting = (id: string, index: number) =>
    until(
      'a stage to await approval',
      async () => (await client.releaseStatus(id)).stages[index]?.status === 'awaiting-approval',
      90,
    );

  before(async function () {
    this.timeout(180_000);
    const approval = { count: 1 };
    world = await startWorld({
      env: pipelinesSetting([
        {
          name: 'gated',
          services: ['gated-*'],
          stages: [stageNamed('dev', { approval }), stageNamed('prod', { approval })],
        },
        { name: 'direct', services: [direct, 'ghost'], stages: [stageNamed('dev'), stageNamed('prod')] },
      ]),
    });
    const annotations = { 'slipway/managed': 'true', 'slipway/max-restarts': '1' };
    client = connect(world.clientEnv);
    await Promise.all(
      [gated, direct].map((service) => sampleService(world.rig, service, ['dev', 'prod'], { annotations })),
    );
  });

  after(() => Promise.all([client?.close(), world?.killWorker()]));

  concurrently({
    async 'count each decision once, however often it is sent'() {
      const start = ['release', gated, ...imageFlag(gated, 'v2'), '--id', 'twice', '--author', 'ci'];
      const overHttp = { SLIPWAY_URL: world.url, SLIPWAY_TOKEN: DEPLOY_TOKEN };
      const following = run(process.execPath, [BIN, ...start, '--until', 'prod'], { env: overHttp });
      let shown = '';
      following.child.stderr.on('data', (text) => (shown += text));
      await untilAwaiting('twice', 0);
      const own = await world.cli('approve', 'twice', '--author', 'ci');
      assert.equal(own.code, 5, own.stderr);
      await assert.rejects(client.approve('twice', { subject: 'ann' }), /Only a credential/);

      const approval = { author: 'ann', requestId: 'first' };
      await client.approve('twice', approval);
      await untilAwaiting('twice', 1);
      await client.approve('twice', approval);
      await assert.rejects(client.approve('twice', { author: 'ann', stage: 'dev' }), { name: 'NotCounted' });
      assert.deepEqual(
        (await client.releaseStatus('twice')).stages.map(({ approvals }) => approvals.length),
        [1, 0],
      );
      assert.match((await world.cli('releases', gated)).stdout, / v2 +- \(v2 awaiting-approval\)/);

      await until('the command', () => shown.includes('To approve it: slipway approve twice --stage prod\n'));
      const rejection = { author: 'ann', reason: 'not today', requestId: 'second' };
      await client.reject('twice', rejection);
      const { code, stdout, stderr } = await following;
      assert.equal(code, 4, stdout + stderr);
      assert.match(stdout, /rejected by ann \(unverified\): not today/);
      await client.reject('twice', rejection);
      await assert.rejects(client.reject('twice', { ...rejection, requestId: 'third' }), { name: 'NotCounted' });

      await assert.rejects(client.startRelease({ id: 'twice', service: gated, images: ['web:3'] }), /another release/);
      await assert.rejects(client.start({ id: 'twice', app: 'web', images: ['web:3'] }), /not a rollout/);
      await assert.rejects(client.status('twice'), { name: 'UnknownRollout' });
      const [child] = (await client.releaseStatus('twice')).stages[0].rollouts;
      await assert.rejects(
        client.startRelease({ id: child, service: gated, images: ['web:3'] }),
        /belongs to a rollout/,
      );
    },

    async "stop a bad version at dev, with the evidence in the Action's summary"() {
      const inputs = {
        service: direct,
        images: `${imageOf(direct)}:v2-crash`,
        until: 'dev',
        url: world.url,
        token: DEPLOY_TOKEN,
      };
      const env = { SLIPWAY_ACTION_INPUTS: JSON.stringify(inputs), GITHUB_STEP_SUMMARY: `${world.dir}/summary` };
      const { code, stdout } = await run(process.execPath, [`${PROJECT_ROOT}dist/bin.cjs`, 'github-action'], { env });
      assert.equal(code, 1, stdout);
      assert.match(stdout, new RegExp(`${direct}-dev: verifying`));
      assert.match(
        readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8'),
        /^### slipway: failed.*prod +pending.*evidence +pod /s,
      );
    },

    async 'find a wrong stage and a missing app before anything starts'() {
      const wrong = await world.cli('release', 'ghost', ...imageFlag('ghost', 'v2'), '--until', 'prd');
      assert.deepEqual([wrong.code, await client.releases({ service: 'ghost' })], [2, []], wrong.stderr);
      const { json } = await world.asWorker({}, 'doctor', '--json');
      const { ok, detail } = json.find(({ name }) => name === 'pipelines');
      assert.deepEqual([ok, detail.match(/argocd\/\S+/g)], [false, ['argocd/ghost-dev', 'argocd/ghost-prod']]);
    },
  });

  it('show and cancel a release without a worker, and follow it through the restart', async () => {
    await client.startRelease({ id: 'night', service: gated, images: [`${imageOf(gated)}:v3`] });
    await untilAwaiting('night', 0);
    const following = run(process.execPath, [BIN, 'status', 'night', '--follow', '--json'], { env: world.clientEnv });
    await world.killWorker();
    assert.match((await world.cli('status', 'night')).stdout, /next +slipway approve night --stage dev/);
    assert.equal((await world.cli('cancel', 'night', '--author', 'ann')).code, 0);
    await world.startWorker();
    const { code, stdout } = await following;
    assert.deepEqual([code, JSON.parse(stdout).cancelledBy], [4, 'ann']);
  }).timeout(120_000);
});
