import assert from 'node:assert/strict';
import { Outage } from '../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { sharedGitea } from '../../support/gitea.js';
import { concurrently, expectResult, until } from '../../support/index.js';
import { ACTIVITIES, DEPLOYED, MANIFEST, manifestWith, PAGE, reviewedApp, waitFor } from './reviewed-app.js';
import { failWhenCancelled, gate, useScriptedWorker } from './scripted-worker.js';

const CRASHED = outcomeFor('crash-loop', 'It crashes.', [{ logs: ['password=hunter2'] }]);
const LOCK = { app: 'argocd/web', reason: 'incident', by: 'ann', since: '2020-01-01T00:00:00.000Z' };
const WAIT = { mode: 'wait' };

describe('a rollout by pull request', () => {
  const temporal = useScriptedWorker(ACTIVITIES);
  before(function () {
    this.timeout(120_000);
    return sharedGitea();
  });

  async function opened(options = {}, request = {}, script = {}) {
    const app = await reviewedApp(temporal, options);
    const rollout = await app.deploy('web:2', request, script);
    return { ...app, rollout, ...(await rollout.opened()) };
  }

  async function approveAndMerge({ repository }, number, method = 'squash') {
    await repository.approve(number);
    await repository.merge(number, method);
  }

  concurrently(
    {
      async 'merges once it is approved and no lock holds, and posts the verdict'() {
        const { rollout, repository, repositories, ledger, number, ...app } = await opened();
        await rollout.untilWaitingFor(/^review of .*approvals/);
        await ledger.setLock(LOCK);
        await repository.approve(number);
        await rollout.untilShown('the approval', ({ pullRequest }) => pullRequest.approvedBy.includes('reviewer'));
        await rollout.untilWaitingFor(/lock.*incident/);
        assert.deepEqual([await app.imageInGit(), (await ledger.get(rollout.id)).commit], ['web:1', undefined]);
        await ledger.removeLock(LOCK.app);

        const { status, commit, pullRequest, previousImages, warnings } = await rollout.result();
        const { merge_commit_sha, body } = await app.pull(number);
        assert.deepEqual(
          [status, commit, pullRequest.state, previousImages, warnings],
          ['deployed', merge_commit_sha, 'merged', ['web:1'], []],
        );
        assert.ok(
          body.includes(`https://temporal.example.com/namespaces/`) && body.includes('`web:2`, in place of `1`'),
        );
        const [trailers] = await repositories.trailersFor(
          { repoURL: repository.url, branch: 'main' },
          commit,
          'argocd/web',
        );
        assert.deepEqual([trailers.commit, trailers.rollout], [commit, rollout.id]);
        const {
          context,
          status: state,
          target_url,
        } = await until('the status', async () => (await repository.statuses(commit))[0]);
        assert.deepEqual([context, state, target_url], ['slipway/web', 'success', `${PAGE}/?rollout=${rollout.id}`]);
        assert.match(
          await until('the comment', async () => (await repository.comments(number))[0]),
          /\*\*deployed\*\*/,
        );
        await app.untilTidy();
      },

      async "verifies a person's squash during a lock, by the last baseline from before it"() {
        const { rollout, repository, ledger, number, ...app } = await opened(WAIT);
        app.showInArgo(await repository.commit({ 'other.txt': 'x' }), 'Progressing');
        await until('the baseline to follow', async () => {
          const [{ heartbeatDetails }] = (await rollout.handle.describe()).raw.pendingActivities;
          return `${heartbeatDetails.payloads[0].data}`.includes('Progressing');
        });
        await ledger.setLock(LOCK);
        // Argo CD is the first to know.
        const readMerge = app.real.readMerge;
        rollout.script.readMerge = (merge) => (app.showInArgo(merge.commit, 'Degraded'), readMerge(merge));
        const before = Date.now();
        await approveAndMerge({ repository }, number);

        const { status, commit, warnings } = await rollout.result();
        const [{ baseline, expectation }] = rollout.watches;
        assert.deepEqual([status, expectation.change.commit, baseline.health], ['deployed', commit, 'Progressing']);
        assert.ok(expectation.deadline > before + 60_000);
        assert.match(warnings.join(), /reviewer merged the pull request during a lock/);
      },

      async 'is cancelled when a person closes it'() {
        const { rollout, repository, number, untilTidy } = await opened(WAIT);
        await repository.close(number);
        const result = await rollout.result();
        expectResult(result, 'cancelled', 'pull-request-closed');
        assert.deepEqual([result.pullRequest.state, result.commit], ['closed', undefined]);
        await untilTidy();
      },

      async 'closes it at the merge timeout'() {
        const { rollout, untilTidy } = await opened({}, { mergeTimeout: '2s' });
        expectResult(await rollout.result(), 'cancelled', 'merge-timeout');
        await untilTidy();
      },

      async 'closes it once its version is blocked'() {
        const { rollout, repository, ledger, number, untilTidy } = await opened();
        await ledger.setBlock({ image: 'web:2', reason: 'CVE', by: 'ann', since: LOCK.since });
        await repository.approve(number);
        const result = await rollout.result();
        expectResult(result, 'refused', 'blocked');
        assert.equal(result.pullRequest.state, 'closed');
        await untilTidy();
      },

      async 'closes it when its workflow is terminated'() {
        const { rollout, untilTidy } = await opened();
        await rollout.handle.terminate();
        await untilTidy();
      },

      async 'ends on a cancel while the forge refuses, and closes it afterwards'() {
        const { rollout, real, untilTidy } = await opened(WAIT);
        const denied = () => Promise.reject(new Outage('git-rejected', 'The token has expired.'));
        Object.assign(rollout.script, {
          closePullRequest: denied,
          removePullRequest: () => Promise.reject(new Error('503')),
        });
        await rollout.cancel();
        const { status, warnings } = await rollout.result();
        assert.deepEqual([status, /not confirmed/.test(warnings.join())], ['cancelled', true]);
        await rollout.reach('removePullRequest');
        rollout.script.removePullRequest = real.removePullRequest;
        await untilTidy();
      },

      async 'rolls back a merge that a cancel came too late for'() {
        const app = await reviewedApp(temporal, WAIT);
        const awaitMerge = (wait) =>
          wait.proposed.write.step === 'change' ? failWhenCancelled() : app.real.awaitMerge(wait);
        const rollout = await app.deploy('web:2', {}, { awaitMerge });
        const { number } = await rollout.opened();
        await approveAndMerge(app, number, 'rebase');
        await rollout.cancel({ rollback: true });
        await approveAndMerge(app, (await rollout.opened('rollbackPullRequest')).number);
        const { status, commit, rollback } = await rollout.result();
        assert.deepEqual(
          [status, commit, rollback.status, await app.imageInGit()],
          ['cancelled', (await app.pull(number)).merge_commit_sha, 'deployed', 'web:1'],
        );
      },

      async 'rolls back through a lock, while a newer rollout waits for review'() {
        const crashes = gate();
        const judge = (image) => (image === 'web:2' ? waitFor(crashes.opened) : DEPLOYED);
        const { rollout, repository, ledger, number, ...app } = await opened({}, { rollback: true }, { judge });
        await repository.approve(number);
        await rollout.reach('awaitVerdict');
        const newer = await app.deploy('web:3');
        await newer.opened();
        await ledger.setLock(LOCK);
        crashes.open(CRASHED);
        await repository.approve((await rollout.opened('rollbackPullRequest')).number);

        const { status, commit, rollback, rollbackPullRequest } = await rollout.result();
        assert.deepEqual(
          [status, rollback.status, rollback.pullRequest.state, rollbackPullRequest, await app.imageInGit()],
          ['failed', 'deployed', 'merged', undefined, 'web:1'],
        );
        assert.equal((await until('the status', async () => (await repository.statuses(commit))[0])).status, 'failure');
        assert.doesNotMatch(await until('the comment', async () => (await repository.comments(number))[0]), /hunter2/);
        await newer.cancel();
        expectResult(await newer.result(), 'cancelled');
      },

      async 'is closed by a newer one, even if it is approved just then'() {
        const { rollout, repository, number, deploy, imageInGit, untilTidy } = await opened();
        const newer = await deploy('web:3');
        const newerPull = await newer.opened();
        await repository.approve(number).catch(() => undefined);
        expectResult(await rollout.result(), 'superseded');
        assert.deepEqual([await imageInGit(), newerPull.number], ['web:1', number + 1]);
        // Going back to what git holds needs no pull request, and ends the one that is open.
        const { status, pullRequest } = await (await deploy('web:1')).result();
        assert.deepEqual([status, pullRequest], ['deployed', undefined]);
        expectResult(await newer.result(), 'superseded');
        await untilTidy();
      },

      async 'makes its edit again after a conflict, in the same pull request'() {
        const { rollout, repository, number, pull } = await opened();
        const { head } = await pull(number);
        await repository.commit({ [MANIFEST]: manifestWith('web:1.1 # hotfix') });
        await until('a new head', async () => (await pull(number)).head.sha !== head.sha, 60);
        await repository.approve(number);
        const { status, previousImages, pullRequest } = await rollout.result();
        assert.deepEqual([status, previousImages, pullRequest.number], ['deployed', ['web:1.1'], number]);
        assert.match(await repository.file(MANIFEST), /web:2 # hotfix/);
      },

      async 'makes its edit again when the base gains another place for the image'() {
        const { rollout, repository, number, pull } = await opened();
        const { head } = await pull(number);
        await rollout.untilWaitingFor(/^review of .*approvals/);
        await repository.commit({ 'web/worker.yaml': manifestWith('web:1', 'worker') });
        await repository.approve(number);
        await until('a new head', async () => (await pull(number)).head.sha !== head.sha, 60);
        expectResult(await rollout.result(), 'deployed');
        assert.match(await repository.file('web/worker.yaml'), /web:2/);
      },

      async "leaves a person's commit to a person, and is no success if the merge sets another version"() {
        const { rollout, repository, number, branch, imageInGit } = await opened();
        await repository.commit({ [MANIFEST]: manifestWith('web:9') }, { branch });
        await rollout.untilWaitingFor(/somebody else has pushed/);
        await approveAndMerge({ repository }, number, 'merge');
        const result = await rollout.result();
        expectResult(result, 'superseded');
        assert.deepEqual([result.commit, rollout.watches, await imageInGit()], [undefined, [], 'web:9']);
      },

      async 'closes it, and verifies, when git gets the images in another way'() {
        const { rollout, repository, showInArgo, untilTidy } = await opened(WAIT);
        showInArgo(await repository.commit({ [MANIFEST]: manifestWith('web:2') }), 'Healthy');
        const { status, commit, pullRequest } = await rollout.result();
        assert.deepEqual([status, commit, pullRequest.state], ['deployed', undefined, 'closed']);
        await untilTidy();
      },

      async 'opens no second one when the answer is lost'() {
        const app = await reviewedApp(temporal, WAIT);
        let tries = 0;
        async function openPullRequest(wanted) {
          const pullRequest = await app.real.openPullRequest(wanted);
          if (++tries === 1) throw new Outage('git-unreachable', 'No answer.');
          return pullRequest;
        }
        const rollout = await app.deploy('web:2', {}, { openPullRequest });
        await rollout.opened();
        assert.deepEqual([tries, (await app.repository.pullRequests('all')).length], [2, 1]);
        await rollout.cancel();
        await app.untilTidy();
      },

      async 'is refused before any push, as is its dry run, where no forge is known'() {
        const { deploy, repository } = await reviewedApp(temporal, { hasForge: false });
        for (const dryRun of [false, true])
          expectResult(await (await deploy('web:2', { dryRun })).result(), 'refused', 'cannot-write');
        assert.deepEqual(await repository.branches(), ['main']);
      },
    },
    { atOnce: 3 },
  );
});
