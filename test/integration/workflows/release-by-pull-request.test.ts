import assert from 'node:assert/strict';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { sharedGitea } from '../../support/gitea.js';
import { concurrently, expectResult, until } from '../../support/index.js';
import { ACTIVITIES, DEPLOYED, reviewedApp, waitFor } from './reviewed-app.js';
import { useScriptedWorker } from './scripted-worker.js';

const CRASHED = outcomeFor('crash-loop', 'It crashes.');
const stageOf = (name, ...apps) => ({ name, apps });

describe('a release whose apps go by pull requests', () => {
  const temporal = useScriptedWorker(ACTIVITIES);
  before(function () {
    this.timeout(120_000);
    return sharedGitea();
  });

  async function released(options, script = {}) {
    const apps = await reviewedApp(temporal, options);
    const release = await apps.release('web:2', script);
    async function opened(app, image) {
      const rows = () => apps.ledger.list({ app: `argocd/${app}`, statuses: ['running'] }, 10);
      const isWanted = ({ images, pullRequest }) => images[0] === image && pullRequest;
      return (await until(`a pull request of ${image} for ${app}`, async () => (await rows()).find(isWanted)))
        .pullRequest;
    }
    const approve = async (app, image) => apps.repository.approve((await opened(app, image)).number);
    const states = async () =>
      (await apps.repository.pullRequests('all')).map(({ merged, state }) => (merged ? 'merged' : state)).sort();
    return { ...apps, release, opened, approve, states };
  }

  concurrently(
    {
      async 'takes a failed stage back by pull request, and closes the one that was still open'() {
        const judge = (image, app) => (image === 'web:2' && app === 'argocd/eu' ? CRASHED : DEPLOYED);
        const apps = { dev: 'dev', eu: 'eu', us: 'us' };
        const stages = [stageOf('dev', 'dev'), stageOf('prod', 'eu', 'us')];
        const { release, opened, approve, states, imageInGit, untilTidy } = await released({ apps, stages }, { judge });
        await approve('dev', 'web:2');
        await opened('us', 'web:2');
        await approve('eu', 'web:2');
        await approve('eu', 'web:1');

        const result = await release.result();
        expectResult(result, 'failed', 'crash-loop');
        assert.deepEqual(
          [result.warnings, await Promise.all(['dev', 'eu', 'us'].map(imageInGit)), await states()],
          [[], ['web:2', 'web:1', 'web:1'], ['closed', 'merged', 'merged', 'merged']],
        );
        await untilTidy();
      },

      async 'needs one merge each way for two apps that share a file'() {
        const judged = new Set();
        async function judge(image, app) {
          judged.add(`${app} ${image}`);
          await waitFor(until('both apps', () => judged.size >= 2));
          return image === 'web:2' ? CRASHED : DEPLOYED;
        }
        const options = { mode: 'wait', apps: { eu: 'web', us: 'web' }, stages: [stageOf('prod', 'eu', 'us')] };
        const { release, repository, opened, states, imageInGit } = await released(options, { judge });
        for (const image of ['web:2', 'web:1']) {
          const [{ number }] = await Promise.all([opened('eu', image), opened('us', image)]);
          await repository.approve(number);
          await repository.merge(number, 'squash');
        }

        const result = await release.result();
        expectResult(result, 'failed', 'crash-loop');
        assert.deepEqual(
          [result.warnings, await imageInGit(), await states()],
          [[], 'web:1', ['closed', 'closed', 'merged', 'merged']],
        );
        assert.deepEqual([...judged].sort(), [
          'argocd/eu web:1',
          'argocd/eu web:2',
          'argocd/us web:1',
          'argocd/us web:2',
        ]);
      },

      async 'merges nothing more once its version is rolled back in an earlier stage'() {
        const options = {
          apps: { dev: 'dev', prod: 'prod' },
          stages: [stageOf('dev', 'dev'), stageOf('prod', 'prod')],
        };
        const { release, repository, rollBack, opened, approve, imageInGit } = await released(options);
        await approve('dev', 'web:2');
        const { number } = await opened('prod', 'web:2');
        const rollback = await rollBack('dev');
        await approve('dev', 'web:1');
        expectResult(await rollback.result(), 'deployed');
        // It may be closed already.
        await repository.approve(number).catch(() => undefined);

        expectResult(await release.result(), 'cancelled', 'withdrawn');
        assert.equal(await imageInGit('prod'), 'web:1');
      },

      async 'is refused before its first stage if no forge is known'() {
        const { release } = await released({ hasForge: false, stages: [stageOf('prod', 'web')] });
        const result = await release.result();
        expectResult(result, 'refused', 'cannot-write');
        assert.deepEqual(result.stages[0].rollouts, []);
      },

      async 'is cancelled with all its pull requests when a person closes one'() {
        const options = { apps: { eu: 'eu', us: 'us' }, stages: [stageOf('prod', 'eu', 'us')] };
        const { release, repository, opened, states } = await released(options);
        const [, { number }] = await Promise.all([opened('eu', 'web:2'), opened('us', 'web:2')]);
        await repository.close(number);
        const result = await release.result();
        expectResult(result, 'cancelled');
        assert.deepEqual([result.reason.code, await states()], ['pull-request-closed', ['closed', 'closed']]);
      },
    },
    { atOnce: 2 },
  );
});
