import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createPullRequestActivities } from '../../../src/activities/pull-request/index.js';
import { DAY } from '../../../src/domain/common/duration.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { mergeWarnings, pauseAfterRefusal } from '../../../src/domain/rollout/pull-request.js';
import { CANCEL_REQUESTED } from '../../../src/activities/pull-request/pending-stop.js';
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
  const RUNNING = { status: { name: 'RUNNING' }, raw: {} };
  const LOCK = { app: 'argocd/web', reason: 'incident', by: 'ann', since: '2030-01-01T00:00:00.000Z' };

  /** `merge` is the forge's answer once it may merge, and gets the way to report a change. `whileReading` runs before that. */
  function worker({ seen = {}, locks = [], blocks = [], workflows = {}, merge, whileReading, snapshot }: any) {
    const state = { locks, blocks, workflows, isWanted: true, queries: 0 };
    const counted = (answer) => async () => (state.queries++, answer());
    let listener;
    const forge = {
      watch: (_, watcher) => ((listener = watcher), watcher({ ...OPEN, ...seen }), () => undefined),
      async merge(_, { mayMerge }) {
        whileReading?.(state);
        if (!(await mayMerge())) return { kind: 'withheld' };
        return merge?.(() => listener(OPEN)) ?? { kind: 'merged', pullRequest: MERGED };
      },
    };
    const { awaitMerge } = createPullRequestActivities({
      forges: { for: () => forge },
      argo: { for: () => ({ follow: () => () => undefined }) },
      repositories: { snapshot: snapshot ?? (async () => ({ commit: 'base', parent: 'base' })) },
      temporal: {
        workflow: { getHandle: (id) => ({ describe: async () => ({ ...RUNNING, ...(await workflows[id]?.()) }) }) },
      },
      ledger: {
        isWanted: counted(() => state.isWanted),
        list: counted(() => []),
        blocks: counted(() => state.blocks),
        getRelease: counted(() => undefined),
        listReleases: counted(() => []),
      },
      locks: counted(() => state.locks),
    } as any);
    return { awaitMerge, state };
  }

  /** Gives how the wait ends, or else the first thing that it waits for. */
  async function firstResult({ rollout = {}, mode = 'merge', on, ...script }: any) {
    const { awaitMerge } = on ?? worker(script);
    const claim = { id: 'job', app: 'argocd/web', kind: 'deploy', startedAt: '2030-01-01T00:00:00.000Z' };
    const write = { rollout: { ...claim, images: ['web:2'], ...rollout }, step: 'change', images: ['web:2'] };
    const proposal = { head: 'ours', mode, deadline: Date.now() + DAY, redoAfter: 0 };
    const wait: any = { proposed: { ...REF, ...proposal, write, previousImages: [] }, baseline: {}, approvedBy: [] };

    const environment = quietEnvironment();
    let waitingFor;
    environment.on('heartbeat', (details: any) => {
      waitingFor ??= details.waitingFor;
      if (waitingFor) environment.cancel();
    });
    return environment.run(awaitMerge, wait).then(
      ({ kind, outcome }: any) => outcome?.reason.code ?? kind,
      (error) => waitingFor ?? Promise.reject(error),
    );
  }

  const inTemporal = (id, description) => (state) => (state.workflows[id] = description);
  const lastMoment: [string, (state: any) => unknown, RegExp][] = [
    ['a lock', (state) => state.locks.push(LOCK), /^a lock to end/],
    ['a block', (state) => state.blocks.push({ ...LOCK, image: 'web:2' }), /^its review to end/],
    ['a cancel', (state) => (state.isWanted = false), /^the ledger/],
    [
      'a cancel that no worker has handled',
      inTemporal('job', () => ({ raw: { pendingWorkflowTask: {} } })),
      /^Temporal/,
    ],
    ['such a cancel of its release', inTemporal('release', () => ({ raw: { pendingWorkflowTask: {} } })), /^Temporal/],
    [
      'a cancel that the ledger missed',
      inTemporal('job', () => ({ raw: { pendingActivities: [{ state: CANCEL_REQUESTED }] } })),
      /^Temporal/,
    ],
    ['a termination', inTemporal('job', () => ({ status: { name: 'TERMINATED' } })), /^Temporal/],
    ['an outage of Temporal', inTemporal('job', () => Promise.reject(new Error('down'))), /^Temporal/],
    [
      'the end of its release, which a rollback may outlive',
      inTemporal('release', () => ({ status: { name: 'TERMINATED' } })),
      /^merged$/,
    ],
  ];
  for (const [what, whileReading, expected] of lastMoment) {
    it(`notices what comes while the forge is read: ${what}`, async () => {
      const rollout = { release: { id: 'release', apps: [] } };
      assert.match(await firstResult({ rollout, whileReading }), expected);
    });
  }

  it('reads the ledger no more often for 50 that wait than for one', async () => {
    async function queriesFor(count) {
      const on = worker({});
      const rollouts = Array.from({ length: count }, (_, i) => ({ id: `job-${i}`, app: `argocd/web-${i}` }));
      const results = await Promise.all(rollouts.map((rollout) => firstResult({ on, rollout, mode: 'wait' })));
      assert.deepEqual(new Set(results), new Set(['review of URL']));
      return on.state.queries;
    }
    assert.deepEqual([await queriesFor(1), await queriesFor(50)], [3, 3]);
  });

  it('does not end on a block that was lifted since the shared reading', async () => {
    const on = worker({ blocks: [{ ...LOCK, image: 'web:2' }] });
    assert.equal(await firstResult({ on }), 'blocked');
    on.state.blocks = [];
    assert.equal(await firstResult({ on }), 'merged');
  });

  it('passes only the blocks from before its start with --break-glass', async () => {
    const resultWith = (since) =>
      firstResult({ rollout: { breakGlass: 'hotfix' }, locks: [LOCK], blocks: [{ ...LOCK, image: 'web:2', since }] });
    assert.equal(await resultWith('2029-12-31T00:00:00.000Z'), 'merged');
    assert.equal(await resultWith('2030-01-02T00:00:00.000Z'), 'blocked');
  });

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
