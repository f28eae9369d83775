import assert from 'node:assert/strict';
import {
  BEARER,
  concurrently,
  expectResult,
  fileAt,
  imageOf,
  pushFiles,
  sampleApp,
  sharedWorld,
  uniqueName,
  until,
  untilInGit,
} from '../support/index.js';

describe('an incident', () => {
  let world, rig;
  before(async function () {
    this.timeout(180_000);
    world = await sharedWorld();
    ({ rig } = world);
  });

  const plainApp = () => sampleApp(rig, { kind: 'plain' });
  const deploy = (name, tag, ...flags) => world.result('deploy', name, '--image', `${imageOf(name)}:${tag}`, ...flags);

  concurrently({
    async 'a version that is rolled back and blocked stays out until it is unblocked'() {
      const name = await plainApp();
      const id = uniqueName('job');
      const first = await deploy(name, 'v2', '--id', id, '--source-commit', 'abc1234');
      assert.deepEqual([first.status, first.source.commit], ['deployed', 'abc1234']);
      const rollback = await world.result('rollback', name, '--block', '--reason', 'INC-42');
      assert.deepEqual([rollback.status, rollback.blocked], ['deployed', first.images]);

      expectResult(await deploy(name, 'v2', '--id', id), 'superseded');
      const { status, undoneBy } = await until('what undid it', async () => {
        const result = await world.result('status', id);
        return result.undoneBy && result;
      });
      assert.deepEqual([status, undoneBy.id], ['deployed', rollback.id]);
      expectResult(await deploy(name, 'v2'), 'refused', 'blocked');
      await world.cli('unblock', first.images[0]);
      expectResult(await deploy(name, 'v2'), 'deployed');
    },

    async 'two rollbacks from the same rollout go back one version'() {
      const name = await plainApp();
      await deploy(name, 'v2');
      const { id } = await deploy(name, 'v3');
      async function rollBack() {
        const request = { app: name, restore: { from: id, reason: 'INC-43' } };
        const { json } = await world.http('POST', '/api/v1/rollouts', request, BEARER);
        return world.result('status', json.id, '--follow');
      }
      const first = await rollBack();
      assert.deepEqual([first.status, first.images], ['deployed', [`${imageOf(name)}:v2`]]);
      const second = await rollBack();
      expectResult(second, 'refused', 'invalid-request');
      assert.match(second.reason.message, /no longer has the version of rollout .*:v2\./);
    },

    async 'a cancel after the push names who cancelled, and says that the version ships'() {
      const name = await plainApp();
      const { id } = await deploy(name, 'v2', '--soak', '10m', '--detach');
      await untilInGit(rig, name, ':v2');
      await world.cli('cancel', id, '--author', 'ann');
      const { cancelledBy, reason } = await world.result('status', id, '--follow');
      assert.equal(cancelledBy, 'ann');
      assert.match(reason.message, /still ships/);
    },

    async 'verify judges a commit that changes no image, under a lock by pattern'() {
      const name = await plainApp();
      await world.cli('lock', `${name}*`, '--reason', 'month end');
      expectResult(await deploy(name, 'v2'), 'refused', 'locked');
      const path = `apps/${name}/deployment.yaml`;
      const commit = pushFiles(rig, name, { [path]: fileAt(rig, name, path).replace(/replicas: \d+/, 'replicas: 3') });
      const result = await world.result('verify', name, '--revision', commit.slice(0, 8));
      assert.deepEqual([result.status, result.kind, result.revision], ['deployed', 'verify', commit]);
      assert.equal((await world.cli('unlock', `${name}*`, '--json')).json.removed, true);
    },
  });
});
