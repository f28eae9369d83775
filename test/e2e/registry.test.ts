import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { pushImage } from '../integration/registry/images.js';
import { sharedGitea } from '../support/gitea.js';
import {
  appFiles,
  concurrently,
  expectResult,
  imageOf,
  liveImages,
  sampleApp,
  scratchDir,
  sharedRig,
  World,
} from '../support/index.js';

const HOST = 'images.test';

describe('a worker that lists a registry', () => {
  let gitea, world;

  before(async function () {
    this.timeout(180_000);
    const path = `${scratchDir('config')}/slipway.yaml`;
    const [rig, started] = await Promise.all([sharedRig(), sharedGitea()]);
    gitea = started;
    const registries = [{ host: HOST, url: gitea.url, username: gitea.bot.name, password: { env: 'REGISTRY_TOKEN' } }];
    writeFileSync(path, JSON.stringify({ registries }));
    world = await World.create(rig, { env: { SLIPWAY_CONFIG: path, REGISTRY_TOKEN: gitea.bot.token } });
    await world.startWorker();
  });
  after(() => world?.killWorker());

  const imageIn = (name) => `${HOST}/${gitea.organization}/${name}`;
  const deploy = (name, tag, ...flags) =>
    world.result('deploy', name, '--image', `${imageIn(name)}:${tag}`, '--timeout', '90s', ...flags);

  /** A sample app whose image is in Gitea's registry. */
  function appOf(kind) {
    const files = (name) =>
      Object.fromEntries(
        Object.entries(appFiles(name, kind)).map(([path, text]) => [
          path,
          text.replaceAll(imageOf(name), imageIn(name)),
        ]),
      );
    return sampleApp(world.rig, { kind, files });
  }

  async function deployPinned(kind) {
    const name = await appOf(kind);
    const pinned = `${imageIn(name)}:v2@${await pushImage(gitea, name, 'v2')}`;
    const result = await deploy(name, 'v2', '--pin', '--id', name);
    expectResult(result, 'deployed');
    assert.deepEqual([result.images, await liveImages(world.rig, name)], [[pinned], [pinned]]);
    return { name, result };
  }

  concurrently({
    async 'refuses a mistyped tag'() {
      const name = await appOf('helm');
      await pushImage(gitea, name, 'v2');
      const result = await deploy(name, 'v22');
      expectResult(result, 'refused', 'image-missing');
      assert.equal(result.commit, undefined);
    },

    async "pins a chart's tag, attaches to that rollout, and follows a tag that has moved"() {
      const { name, result } = await deployPinned('helm');
      const moved = await pushImage(gitea, name, 'v2', ['amd64', 'arm64']);
      assert.equal((await deploy(name, 'v2', '--pin', '--id', name)).commit, result.commit);
      expectResult(await deploy(name, 'v2', '--pin'), 'deployed');
      assert.deepEqual(await liveImages(world.rig, name), [`${imageIn(name)}:v2@${moved}`]);
    },

    async 'pins a kustomization, and rolls back to the tag as it ran'() {
      const { name } = await deployPinned('kustomize');
      await pushImage(gitea, name, 'v1');
      expectResult(await world.result('rollback', name), 'deployed');
      assert.deepEqual(await liveImages(world.rig, name), [`${imageIn(name)}:v1`]);
    },

    async 'pins a plain manifest, and sees a pinned version crash'() {
      const { name, result } = await deployPinned('plain');
      await pushImage(gitea, name, 'v3-crash');
      const failed = await deploy(name, 'v3-crash', '--pin', '--rollback');
      expectResult(failed, 'failed', 'crash-loop');
      assert.deepEqual([failed.rollback.status, await liveImages(world.rig, name)], ['deployed', result.images]);
      assert.ok(!world.worker.log().includes(gitea.bot.token));
    },
  });
});
