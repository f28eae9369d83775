import assert from 'node:assert/strict';
import { type Commit, type Rollout, type SoakRecord, violations } from '../../../dev/soak/invariants.js';
import { FAULTS, planSoak } from '../../../dev/soak/plan.js';
import { queuedResult } from '../../../src/domain/rollout/queued.js';
import type { RolloutResult } from '../../../src/domain/rollout/result.js';

describe("the soak's plan", () => {
  it('follows from the seed', () => {
    assert.deepEqual(planSoak(7, 60, ['a', 'b']), planSoak(7, 60, ['a', 'b']));
    assert.notDeepEqual(planSoak(7, 60, ['a', 'b']), planSoak(8, 60, ['a', 'b']));
  });

  it('writes the reviewed apps, and only those, through pull requests', () => {
    const { deploys } = planSoak(7, 300, ['a'], [], ['b']);
    assert.deepEqual(
      [...new Set(deploys.map(({ app, pullRequest }) => `${app} ${pullRequest}`))],
      ['a undefined', 'b merge'],
    );
    assert.equal(new Set(deploys.map(({ tag }) => tag)).size, deploys.length);
  });

  it('has every kind of fault in a run of the default length', () => {
    for (let seed = 0; seed < 50; seed++) {
      assert.equal(new Set(planSoak(seed, 300, ['a']).faults.map(({ kind }) => kind)).size, FAULTS.length);
    }
  });
});

describe("the soak's invariants", () => {
  function rollout(id: string, startedAt: number, change: Partial<RolloutResult> = {}, isGood = true): Rollout {
    const queued = queuedResult(id, { app: 'shop', images: [`shop:${id}`] }, new Date(startedAt));
    const result: RolloutResult = { ...queued, status: 'deployed', commit: `of-${id}`, ...change };
    return {
      planned: { at: 0, id, app: 'shop', tag: id, isGood, rollback: true },
      result,
      inLedger: result,
      historyEvents: 40,
    };
  }
  const commit = (id: string, change: Partial<Commit> = {}): Commit => ({
    ...{ id: `of-${id}`, rollout: id, step: 'change', tag: id, changes: ['1\t1\tapps/shop/deployment.yaml'] },
    ...change,
  });
  const [older, newer] = [rollout('older', 1), rollout('newer', 2)];
  const pullRequest = { rollout: 'newer', step: 'change', commit: 'of-newer', isLeftOver: false, comments: 1 };
  const clean: SoakRecord = {
    rollouts: [older, newer],
    commits: [commit('older'), commit('newer')],
    readyTags: new Set(['shop older', 'shop newer']),
    pullRequests: [pullRequest],
    lostOutsideCommits: [],
    placesWithSecrets: [],
  };
  const newerAs = (change: Partial<RolloutResult>, isGood?: boolean) => ({
    rollouts: [older, rollout('newer', 2, change, isGood)],
  });

  it('hold for a clean run', () => assert.deepEqual(violations(clean), []));

  const cases: [string, Partial<SoakRecord>][] = [
    ['it ends', newerAs({ status: 'running' })],
    ['the ledger has the same verdict', { rollouts: [older, { ...newer, inLedger: undefined }] }],
    ['no false green', { readyTags: new Set(['shop older', 'other newer']) }],
    ['no false red', { rollouts: [rollout('older', 1, { status: 'failed' }), newer] }],
    ['an outage shorter', newerAs({ status: 'aborted' })],
    ['cancelled only if asked', newerAs({ status: 'cancelled' })],
    ['superseded only by a newer', newerAs({ status: 'superseded' })],
    ['rolled back if asked', newerAs({ status: 'failed' }, false)],
    ['at most one commit', { commits: [...clean.commits, commit('newer', { id: 'again' })] }],
    [
      'at most one rollback commit',
      { commits: [...clean.commits, commit('newer', { step: 'rollback', id: 'unsaid' })] },
    ],
    ['with its tag in git', { commits: [commit('older'), commit('newer', { tag: 'other' })] }],
    [
      'one line of its own app',
      { commits: [commit('older'), commit('newer', { changes: ['2\t1\tapps/shop/deployment.yaml'] })] },
    ],
    ['never writes over a newer', { commits: clean.commits.toReversed() }],
    ['one pull request for each step', { pullRequests: [pullRequest, pullRequest] }],
    ['at most one comment', { pullRequests: [{ ...pullRequest, comments: 2 }] }],
    ['no pull request open', { pullRequests: [{ ...pullRequest, isLeftOver: true }] }],
    ['history stays small', { rollouts: [older, { ...newer, historyEvents: 5000 }] }],
    ['outside commit', { lostOutsideCommits: ['abc'] }],
    ['A secret', { placesWithSecrets: ['worker.log'] }],
  ];
  for (const [words, change] of cases) {
    it(`notice a breach of "${words}"`, () => {
      const found = violations({ ...clean, ...change });
      assert.deepEqual(
        found.map((line) => line.includes(words)),
        [true],
        found.join('\n'),
      );
    });
  }
});
