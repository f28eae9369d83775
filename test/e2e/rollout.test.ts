import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import {
  appFiles,
  bareRepo,
  BIN,
  commitsSince,
  concurrently,
  createApp,
  expectResult,
  fileAt,
  git,
  head,
  imageOf,
  liveImages,
  PROJECT_ROOT,
  pushFiles,
  repoUrl,
  run,
  sampleApp,
  sharedWorld,
  uniqueName,
  until,
  untilInGit,
} from '../support/index.js';

describe('a rollout', () => {
  let world, rig;
  before(async function () {
    this.timeout(180_000);
    world = await sharedWorld();
    ({ rig } = world);
  });

  const plainApp = (options = {}) => sampleApp(rig, { kind: 'plain', ...options });
  const tagInGit = (name) => /image: .*:(\S+)/.exec(fileAt(rig, name, `apps/${name}/deployment.yaml`))[1];
  const ending = (id) => world.result('status', id, '--follow');
  async function underWay(name, tag, ...flags) {
    const { id } = await world.deploy(name, tag, '--detach', ...flags);
    await untilInGit(rig, name, tag);
    return id;
  }

  concurrently({
    async 'commits once, goes green when the version is live, and can be looked up'() {
      const name = await plainApp();
      const [base, id] = [head(rig, name), uniqueName('job')];
      const [result, attached] = await Promise.all(
        [1, 2].map(() => world.deploy(name, 'v2', '--id', id, '--author', 'ci')),
      );
      expectResult(result, 'deployed');
      assert.deepEqual(attached, result);
      assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v2`]);
      assert.deepEqual(
        [result.commit, result.previousImages, commitsSince(rig, name, base)],
        [head(rig, name), [`${imageOf(name)}:v1`], 1],
      );
      assert.match(
        git(bareRepo(rig, name), 'log', '-1', '--format=%B', 'main'),
        new RegExp(`^Deploy v2 to argocd/${name}\n[^]*:v1 -> .*:v2\n[^]*Asked for by ci`),
      );
      assert.deepEqual((await world.cli('list', name, '--json')).json, [result]);
      assert.equal((await world.cli('deploy', name, '--image', `${imageOf(name)}:v3`, '--id', id)).code, 2);
      const query = `SlipwayApp="argocd/${name}" AND SlipwayStatus="deployed"`;
      await until('the search attributes', async () =>
        (await world.temporal('workflow', 'list', '-q', query)).stdout.includes(id),
      );
    },

    async 'rolls back past a superseded version, and verifies that'() {
      const name = await plainApp({ annotations: { 'slipway/managed': 'true', 'slipway/max-restarts': '1' } });
      const older = await underWay(name, 'v2-slow60', '--rollback');
      const result = await world.deploy(name, 'v3-crash', '--rollback');
      expectResult(result, 'failed', 'crash-loop');
      expectResult(await ending(older), 'superseded');
      assert.deepEqual(
        [result.rollback.status, result.rollback.commit, tagInGit(name)],
        ['deployed', head(rig, name), 'v1'],
      );
      assert.deepEqual(await liveImages(rig, name), [`${imageOf(name)}:v1`]);
    },

    async 'is not superseded by one that is refused'() {
      const name = await plainApp();
      const id = await underWay(name, 'v2-slow60');
      expectResult(await world.deploy(name, 'v3', '--image', 'typo:v3'), 'refused', 'image-not-found');
      expectResult(await world.result('status', id), 'running');
      await world.cli('cancel', id, '--rollback');
      const result = await ending(id);
      assert.deepEqual([result.status, result.rollback.status, tagInGit(name)], ['cancelled', 'deployed', 'v1']);
    },

    async 'is refused by a lock that a rollback and a broken glass pass'() {
      const name = await plainApp();
      await world.cli('lock', name, '--reason', 'stocktaking', '--author', 'ops');
      const refused = await world.deploy(name, 'v2');
      expectResult(refused, 'refused', 'locked');
      assert.match(refused.reason.message, /ops.*stocktaking/);
      expectResult(await world.result('rollback', name, '--to', refused.id), 'refused', 'invalid-request');
      expectResult(await world.deploy(name, 'v2', '--break-glass', 'the shop is down'), 'deployed');
      assert.match(git(bareRepo(rig, name), 'log', '-1', 'main'), /the shop is down/);
      expectResult(await world.result('rollback', name), 'deployed');
      assert.equal(tagInGit(name), 'v1');
    },

    async 'on a protected branch is rejected, and goes through a branch of its own'() {
      const name = await plainApp();
      const hook =
        '#!/bin/sh\nif [ -n "$REMOTE_USER" ] && grep -q refs/heads/main; then echo "reviews only" >&2; exit 1; fi\n';
      writeFileSync(`${bareRepo(rig, name)}/hooks/pre-receive`, hook, { mode: 0o755 });
      const rejected = await world.deploy(name, 'v2');
      expectResult(rejected, 'aborted', 'git-rejected');
      assert.match(rejected.reason.message, /reviews only/);
      const source = { repoURL: repoUrl(rig, name), path: `apps/${name}`, targetRevision: 'production' };
      await createApp(rig, `${name}-prod`, { spec: { source, syncPolicy: {} } });
      await until('the app to be seen', async () =>
        (await world.http('GET', '/api/v1/apps')).text.includes(`${name}-prod`),
      );
      for (const followed of ['main', 'production'])
        expectResult(await world.deploy(name, 'v2', '--branch', followed), 'refused', 'invalid-request');
      const { id } = await world.deploy(name, 'v2', '--branch', 'deploy/v2', '--detach');
      await until('the pull request', async () => (await world.result('status', id)).pullRequest?.base === 'main');
      assert.equal(tagInGit(name), 'v1');
      pushFiles(rig, name, appFiles(name, 'plain', 'v2'), 'Squash and merge');
      expectResult(await ending(id), 'deployed');
    },

    async 'shows what it waits for, and outlives an interrupt but not a terminate'() {
      const name = await plainApp();
      const id = uniqueName('job');
      const cli = spawn(process.execPath, [BIN, 'deploy', name, '--image', `${imageOf(name)}:v2-slow60`, '--id', id], {
        env: world.clientEnv,
      });
      let progress = '';
      cli.stderr.on('data', (chunk) => (progress += chunk));
      await until('the progress line', () => /verifying: .*0 of 2 new pods ready/.test(progress));
      cli.kill('SIGINT');
      assert.deepEqual(await once(cli, 'exit'), [130, null]);
      expectResult(await world.result('status', id), 'running');
      await world.temporal('workflow', 'terminate', '-w', id);
      expectResult(await world.result('status', id), 'aborted', 'terminated');
      await until(
        'the ledger to follow',
        async () => (await world.http('GET', `/api/v1/rollouts?app=${name}`)).json[0].status === 'aborted',
      );
    },

    async 'plans without writing, through the exported client'() {
      const name = await plainApp({ annotations: {} });
      const base = head(rig, name);
      const program = `import { deploy } from 'slipway'; console.log((await deploy({ app: '${name}', images: ['${imageOf(name)}:v2'], dryRun: true })).diff)`;
      const { stdout } = await run(process.execPath, ['--input-type=module', '-e', program], {
        env: world.clientEnv,
        cwd: PROJECT_ROOT,
      });
      assert.match(stdout, /^\+ +image: .*:v2$/m);
      expectResult(await world.deploy(name, 'v2'), 'refused', 'not-managed');
      assert.equal(head(rig, name), base);
    },

    async 'is examined by the doctor'() {
      const name = await plainApp();
      const settings = [
        {},
        { SLIPWAY_GIT_PASSWORD: 'not-the-password' },
        { ARGO_URL: rig.argo.url, ARGO_TOKEN: 'expired', SLIPWAY_DATA_DIR: '/dev/null/data' },
      ];
      const [well, ill, shutOut] = await Promise.all(
        settings.map((env) => world.asWorker(env, 'doctor', name, '--json')),
      );
      assert.match(shutOut.stdout, /Set SLIPWAY_DATA_DIR.*401.*ARGO_TOKEN/s);
      assert.equal(well.code, 0, well.stdout);
      assert.deepEqual([ill.code, ill.json.find(({ name }) => name === 'git').ok], [1, false]);
      assert.doesNotMatch(ill.stdout + ill.stderr, /not-the-password/);
    },
  });
});
