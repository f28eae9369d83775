import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createPullRequestActivities } from '../../../src/activities/pull-request/index.js';
import { DAY } from '../../../src/domain/common/duration.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { mergeWarnings, pauseAfterRefusal } from '../../../src/domain/rollout/pull-request.js';
import { ForgeDenial, ForgeUnavailable } from '../../../src/forge/errors.js';
import { recordingLog } from '../../support/samples.js';

const REF = { repoURL: 'https://git.example.com/web', branch: 'slipway/web', base: 'main', number: 1 };
const OPEN = { ...REF, url: 'URL', state: 'open', head: 'ours', mergeability: 'unknown', approvedBy: [] };
const MERGED = { ...OPEN, state: 'merged', mergedCommit: 'merge' };

const quietEnvironment = () => new MockActivityEnvironment({}, { logger: new DefaultLogger('ERROR') });

describe('removePullRequest', () => {
  function remove(deletionError, log = recordingLog()) {
    const forge = { get: async () => MERGED, deleteBranch: () => Promise.reject(deletionError) };
    const { removePullRequest } = createPullRequestActivities({ forges: { for: () => forge }, log } as any);
    return quietEnvironment().run(removePullRequest, REF);
  }

  it('goes on to the verdict if the forge forbids deleting the branch', async () => {
    const log = recordingLog();
    assert.deepEqual(await remove(new ForgeDenial(422, 'Protected', 'Protected'), log), MERGED);
    assert.match(log.lines.join(), /refuses to delete.*slipway\/web/);
  });

  it('is tried again if the forge does not answer', () => assert.rejects(remove(new ForgeUnavailable('503')), /503/));
});

describe('awaitMerge', () => {
  /** Gives `merged`, or else the first thing that it waits for. `merge` gets the way to report a change. */
  async function firstResult({ rollout = {}, seen = {}, locks = [], merge, snapshot }: any) {
    let listener;
    const forge = {
      watch: (_, watcher) => ((listener = watcher), watcher({ ...OPEN, ...seen }), () => undefined),
      merge: async () => merge?.(() => listener(OPEN)) ?? { kind: 'merged', pullRequest: MERGED },
    };
    const { awaitMerge } = createPullRequestActivities({
      forges: { for: () => forge },
      argo: { for: () => ({ follow: () => () => undefined }) },
      repositories: { snapshot: snapshot ?? (async () => ({ commit: 'base', parent: 'base' })) },
      ledger: { isWanted: async () => true, list: async () => [], blocks: async () => [] },
      locks: async () => locks,
    } as any);
    const claim = { id: 'job', app: 'argocd/web', kind: 'deploy', startedAt: '2030-01-01T00:00:00.000Z' };
    const write = { rollout: { ...claim, images: ['web:2'], ...rollout }, step: 'change', images: ['web:2'] };
    const proposal = { head: 'ours', mode: 'merge', deadline: Date.now() + DAY, redoAfter: 0 };
    const wait: any = { proposed: { ...REF, ...proposal, write, previousImages: [] }, baseline: {}, approvedBy: [] };

    const environment = quietEnvironment();
    let waitingFor;
    environment.on('heartbeat', (details: any) => {
      waitingFor ??= details.waitingFor;
      if (waitingFor) environment.cancel();
    });
    return environment.run(awaitMerge, wait).then(
      ({ kind }: any) => kind,
      (error) => waitingFor ?? Promise.reject(error),
    );
  }

  it("waits for a lock on another app only if that is in its release's stage", async () => {
    const locks = [{ app: 'argocd/worker', reason: 'incident', by: 'ann', since: '2030-01-01T00:00:00.000Z' }];
    const release = { id: 'release', stage: 'production', apps: ['argocd/web', 'argocd/worker'] };
    assert.equal(await firstResult({ locks }), 'merged');
    assert.match(await firstResult({ locks, rollout: { release } }), /argocd\/worker is locked/);
  });

  it('tries again at once only if the pull request has changed, even during the refused try', async () => {
    const notYet = { kind: 'not-yet', message: 'No approval' };
    let tries = 0;
    const approvedMeanwhile = (reportChange) => (++tries === 1 ? (reportChange(), notYet) : undefined);
    assert.equal(await firstResult({ merge: approvedMeanwhile }), 'merged');
    assert.equal(await firstResult({ merge: () => notYet }), 'review of URL (No approval)');
  });

  it('tries under 60 times a day while nothing changes', () => {
    let tries = 0;
    for (let time = 0; time < DAY;) time += pauseAfterRefusal('not-yet', ++tries);
    assert.ok(tries < 60, `${tries}`);
  });

  for (const mergeability of ['mergeable', 'conflict']) {
    it(`neither merges nor edits again while the base cannot be read (${mergeability})`, async () => {
      const snapshot = () => Promise.reject(new Outage('git-unreachable', 'No answer.'));
      assert.match(await firstResult({ seen: { mergeability }, snapshot }), /^git and Argo CD to answer/);
    });
  }
});

describe('mergeWarnings', () => {
  it('names a newer rollout that had started before the merge', () => {
    const newer = { id: 'later', images: ['web:3'], startedAt: '2030-01-01T12:00:00.000Z' };
    const guards: any = { precedence: { kind: 'superseded', newer } };
    const warningsAt = (mergedAt) => mergeWarnings({ head: 'ours' }, { ...MERGED, mergedAt } as any, guards);
    assert.match(warningsAt('2030-01-01T12:01:00Z').join(), /rollout later asks for web:3/);
    assert.deepEqual(warningsAt('2030-01-01T11:59:00Z'), []);
  });
});
