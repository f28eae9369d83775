// An open pull request beside the rest of slipway: other rollouts, the registry and the notifications.
import assert from 'node:assert/strict';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { sharedGitea } from '../../support/gitea.js';
import { concurrently, expectResult, uniqueName, until } from '../../support/index.js';
import { startReceiver } from '../../support/receiver.js';
import { pushImage } from '../registry/images.js';
import { ACTIVITIES, DEPLOYED, MANIFEST, manifestWith, reviewedApp } from './reviewed-app.js';
import { useScriptedWorker } from './scripted-worker.js';

const LOCK = { app: 'argocd/web', reason: 'incident', by: 'ann', since: '2020-01-01T00:00:00.000Z' };

describe('an open pull request', () => {
  const temporal = useScriptedWorker(ACTIVITIES);
  before(function () {
    this.timeout(120_000);
    return sharedGitea();
  });

  async function approve({ repository }, rollout, field?: string) {
    const pullRequest = await rollout.opened(field);
    await repository.approve(pullRequest.number);
    return pullRequest;
  }

  /** A rollout that Gitea would merge at once, in which `interfere` runs once, after the forge's readings. */
  async function interfering(interfere) {
    const app = await reviewedApp(temporal, { isProtected: false });
    const forge = app.forge();
    const merge = forge.merge.bind(forge);
    const outcomes = [];
    let interference;
    forge.merge = async (number, options) => {
      const mayMerge = () => (interference ??= interfere(app, rollout)).then(options.mayMerge);
      const outcome = await merge(number, { ...options, mayMerge });
      outcomes.push(outcome.kind);
      return outcome;
    };
    const rollout = await app.deploy('web:2');
    await until('the merge to be withheld', () => outcomes.includes('withheld'));
    return { ...app, rollout };
  }

  concurrently(
    {
      async 'is held by a lock that comes while the forge is read'() {
        const { rollout, ledger, imageInGit } = await interfering(({ ledger }) => ledger.setLock(LOCK));
        await rollout.untilWaitingFor(/lock.*incident/);
        assert.equal(await imageInGit(), 'web:1');
        await ledger.removeLock(LOCK.app);
        expectResult(await rollout.result(), 'deployed');
      },

      async 'is not merged after a cancel that comes then'() {
        const cancel = (_, rollout) => rollout.cancel({ reason: 'wrong build' });
        const { rollout, imageInGit } = await interfering(cancel);
        const { status, commit, cancelReason } = await rollout.result();
        assert.deepEqual(
          [status, commit, cancelReason, await imageInGit()],
          ['cancelled', undefined, 'wrong build', 'web:1'],
        );
      },

      async 'is not merged after a termination that comes then'() {
        const { untilTidy, imageInGit } = await interfering((_, rollout) => rollout.handle.terminate());
        await untilTidy();
        assert.equal(await imageInGit(), 'web:1');
      },

      async "is announced once with its link, and so is its rollback's"() {
        const [webhook, slack] = await Promise.all([startReceiver(), startReceiver()]);
        const notify = { webhookUrl: async () => webhook.url, slackUrl: async () => slack.url };
        const app = await reviewedApp(temporal, { notify });
        const judge = (image) => (image === 'web:2' ? outcomeFor('crash-loop', 'It crashes.') : DEPLOYED);
        const rollout = await app.deploy('web:2', { rollback: true }, { judge });
        const urls = [(await approve(app, rollout)).url, (await approve(app, rollout, 'rollbackPullRequest')).url];
        expectResult(await rollout.result(), 'failed');

        // Started, two reviews, and finished.
        await until('every notice', () => webhook.deliveries.length >= 4 && slack.deliveries.length >= 4);
        const awaited = webhook.deliveries
          .map(({ json }) => json)
          .filter(({ type }) => type === 'dev.slipway.rollout.awaiting-merge');
        assert.deepEqual(awaited.map(({ data }) => (data.rollbackPullRequest ?? data.pullRequest).url).sort(), urls);
        for (const [index, what] of ['rollout', 'rollback'].entries()) {
          const texts = slack.deliveries
            .map(({ json }) => json.text)
            .filter((text) => text.includes(`${what} waiting for review`));
          assert.deepEqual(
            texts.map((text) => text.includes(urls[index])),
            [true],
          );
        }
      },

      async 'is closed by a newer push'() {
        const { deploy, imageInGit, untilTidy } = await reviewedApp(temporal, { mode: null, isProtected: false });
        const older = await deploy('web:2', { pullRequest: 'wait' });
        await older.opened();
        expectResult(await (await deploy('web:3')).result(), 'deployed');
        const { status, pullRequest } = await older.result();
        assert.deepEqual([status, pullRequest.state, await imageInGit()], ['superseded', 'closed', 'web:3']);
        await untilTidy();
      },

      async 'outlasts a newer push that the branch rejects'() {
        const app = await reviewedApp(temporal, { mode: null });
        const older = await app.deploy('web:2', { pullRequest: 'merge' });
        await older.opened();
        expectResult(await (await app.deploy('web:3')).result(), 'aborted', 'git-rejected');
        await approve(app, older);
        assert.deepEqual([(await older.result()).status, await app.imageInGit()], ['deployed', 'web:2']);
      },

      async 'is closed by "slipway rollback", which goes by a pull request and through a lock'() {
        const app = await reviewedApp(temporal);
        const first = await app.deploy('web:2');
        await approve(app, first);
        expectResult(await first.result(), 'deployed');
        const waiting = await app.deploy('web:3');
        await waiting.opened();
        await app.ledger.setLock(LOCK);

        const rollback = await app.rollBack();
        expectResult(await waiting.result(), 'superseded');
        await approve(app, rollback);
        const { status, images, previousImages } = await rollback.result();
        assert.deepEqual(
          [status, images, previousImages, await app.imageInGit()],
          ['deployed', ['web:1'], ['web:2'], 'web:1'],
        );
        await app.untilTidy();
      },

      async "of a rollback does not overwrite a person's fix"() {
        const app = await reviewedApp(temporal, { mode: null, isProtected: false });
        expectResult(await (await app.deploy('web:2')).result(), 'deployed');
        const rollback = await app.deploy(undefined, { images: undefined, restore: {}, pullRequest: 'wait' });
        await rollback.opened();
        app.showInArgo(await app.repository.commit({ [MANIFEST]: manifestWith('web:2.1') }), 'Healthy');
        const { status, pullRequest } = await rollback.result();
        assert.deepEqual([status, pullRequest.state, await app.imageInGit()], ['superseded', 'closed', 'web:2.1']);
      },

      async 'keeps its pin when the tag moves and the edit is made again'() {
        const [gitea, name] = [await sharedGitea(), uniqueName('image')];
        const image = `images.test/${gitea.organization}/${name}`;
        const registries = [{ host: 'images.test', url: gitea.url, username: 'slipway', password: { env: 'TOKEN' } }];
        const app = await reviewedApp(temporal, { image: `${image}:1`, registries });
        const pinned = `${image}:2@${await pushImage(gitea, name, '2')}`;
        const rollout = await app.deploy(`${image}:2`, { pin: true });
        const { number } = await rollout.opened();
        const { head, body } = await app.pull(number);
        assert.ok(body.includes(pinned), body);

        await pushImage(gitea, name, '2', ['arm64']);
        await app.repository.commit({ [MANIFEST]: manifestWith(`${image}:1.1`) });
        await until('a new head', async () => (await app.pull(number)).head.sha !== head.sha, 60);
        await app.repository.approve(number);
        const { status, images } = await rollout.result();
        assert.deepEqual(
          [status, images, rollout.watches[0].expectation.images, await app.imageInGit()],
          ['deployed', [pinned], [pinned], pinned],
        );
      },
    },
    { atOnce: 3 },
  );
});
