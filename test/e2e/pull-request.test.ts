import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { sharedGitea } from '../support/gitea.js';
import {
  appFiles,
  createApp,
  expectResult,
  imageOf,
  liveImages,
  refresh,
  scratchDir,
  sharedRig,
  uniqueName,
  until,
  untilHealthy,
  World,
} from '../support/index.js';

describe('a protected branch', () => {
  it('has a crashing version found and rolled back, which a person merged while no worker ran', async () => {
    const [rig, gitea, name] = [await sharedRig(), await sharedGitea(), uniqueName('app')];
    const repository = await gitea.createRepository(name, appFiles(name));
    await repository.protect();
    await rig.kube.create('/api/v1/namespaces/argocd/secrets', {
      metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
      stringData: { url: repository.url, username: gitea.bot.name, password: gitea.bot.token },
    });
    const source = { repoURL: repository.url, path: `apps/${name}`, targetRevision: 'main' };
    await createApp(rig, name, { spec: { source } });

    const path = `${scratchDir('config')}/slipway.yaml`;
    const entry = { url: gitea.url, username: gitea.bot.name, password: { env: 'TOKEN' }, forge: { type: 'gitea' } };
    writeFileSync(path, JSON.stringify({ repositories: [entry] }));
    const world = await World.create(rig, { env: { SLIPWAY_CONFIG: path, TOKEN: gitea.bot.token } });
    await Promise.all([world.startWorker(), untilHealthy(rig, name)]);
    const approveNext = async () => {
      const { number } = await until('a pull request', async () => (await repository.pullRequests())[0], 100);
      await repository.approve(number);
      return number;
    };

    try {
      const { id } = await world.deploy(name, 'v2-crash', '--pull-request', 'merge', '--rollback', '--detach');
      await until('the wait', async () => (await world.result('status', id)).waitingFor?.startsWith('review'));
      await world.killWorker();
      await repository.merge(await approveNext(), 'squash');
      await refresh(rig, name);
      await until('the sync', async () => (await liveImages(rig, name))[0].endsWith('v2-crash'));
      await world.startWorker();
      await approveNext();

      const result = await world.result('status', id, '--follow');
      expectResult(result, 'failed', 'crash-loop');
      const [undoing, merged] = await repository.pullRequests('all');
      assert.deepEqual(
        [result.commit, result.rollback.commit, result.rollback.status, await liveImages(rig, name)],
        [merged.merge_commit_sha, undoing.merge_commit_sha, 'deployed', [`${imageOf(name)}:v1`]],
      );
    } finally {
      await world.killWorker();
    }
  }).timeout(300_000);
});
