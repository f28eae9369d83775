import assert from 'node:assert/strict';
import { planSoak } from '../../../dev/soak/plan.js';
import { releaseViolations } from '../../../dev/soak/release-invariants.js';
import { releaseOutcomeFor } from '../../../src/domain/release/result.js';
import { sampleRelease } from '../../integration/http/played-releases.js';

describe("the soak's releases", () => {
  it('are approved, rejected, cancelled and rolled back, and leave the deploys of a seed as they were', () => {
    const plans = [1, 2, 3].map((seed) => planSoak(seed, 300, ['a'], ['north', 'south']));
    const actions = plans.flatMap(({ releases }) =>
      releases.map(({ cancel, decision }) => (cancel ? 'cancel' : decision.action)),
    );
    assert.deepEqual([...new Set(actions)].sort(), ['approve', 'cancel', 'reject']);
    assert.ok(plans.every(({ rollbacks }) => rollbacks.length > 0));
    assert.deepEqual(plans[0].deploys, planSoak(1, 300, ['a']).deploys);
  });

  const at = (second: number) => new Date(second * 1000).toISOString();
  function release(id: string, start: number) {
    const stage = (name: string, from: number) => ({
      status: 'passed' as const,
      rollouts: [`${id}.${name}`],
      startedAt: at(from),
      finishedAt: at(from + 1),
    });
    const prod = { ...stage('prod', start + 1), approvals: [{ by: 'on-call', verified: false, at: at(start) }] };
    const result = {
      ...sampleRelease('shop', stage('dev', start), prod),
      id,
      status: 'released',
      startedAt: at(start),
    };
    const planned = { id, tag: id, isGood: true, decision: { action: 'approve' } };
    return { planned, result, inLedger: result, decisionCounted: true, historyEvents: 60 };
  }
  const commitsOf = (id: string) =>
    ['dev', 'prod'].map((stage) => ({
      rollout: `${id}.${stage}`,
      tag: id,
      changes: [`1\t1\tapps/shop-${stage}/deployment.yaml`],
    }));
  const clean = (): any => ({
    releases: [release('older', 0), release('newer', 1)],
    commits: ['older', 'newer'].flatMap(commitsOf),
    rollbacks: [],
    readyTags: new Set(['shop-dev older', 'shop-prod older', 'shop-dev newer', 'shop-prod newer']),
  });

  it('break no invariant in a clean run', () => assert.deepEqual(releaseViolations(clean()), []));

  const cases: [string, (record: any, newer: any) => unknown][] = [
    ['it ends', (_, newer) => (newer.result.status = 'running')],
    ['the same outcome', (_, newer) => (newer.inLedger = undefined)],
    ['no false green', ({ commits }) => commits.pop()],
    ['false green', ({ readyTags }) => readyTags.delete('shop-prod newer')],
    ['ended badly', ({ rollbacks }) => rollbacks.push({ id: 'back', app: 'other', status: 'aborted' })],
    ['no false red', ({ releases }) => (releases[0].result.status = 'failed')],
    ['taken out of git', (_, newer) => ((newer.result.status = 'failed'), (newer.planned.isGood = false))],
    ['superseded only by', (_, newer) => (newer.result.status = 'superseded')],
    ['withdrawn by a rollback', (_, newer) => Object.assign(newer.result, releaseOutcomeFor('withdrawn', '-'))],
    ['an outage shorter', (_, newer) => (newer.result.status = 'aborted')],
    ['waits out a timeout', (_, newer) => (newer.result.stages[1].finishedAt = at(400))],
    ['only if asked', (_, newer) => (newer.result.status = 'cancelled')],
    ['two releases at once', (_, newer) => (newer.result.stages[0].startedAt = at(0.5))],
    ['goes back', ({ commits }) => commits.reverse()],
    ['before the earlier ones', (_, newer) => (newer.result.stages[0].status = 'failed')],
    ['without its approval', (_, newer) => (newer.planned.decision.action = 'reject')],
    ['recorded once', (_, newer) => newer.result.stages[1].approvals.push({})],
    ['history stays small', (_, newer) => (newer.historyEvents = 5000)],
  ];
  for (const [words, spoil] of cases) {
    it(`notice a breach of "${words}"`, () => {
      const record = clean();
      spoil(record, record.releases[1]);
      const found = releaseViolations(record);
      assert.deepEqual(
        found.map((line) => line.includes(words)),
        [true],
        found.join('\n'),
      );
    });
  }
});
