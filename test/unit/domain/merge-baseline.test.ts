import assert from 'node:assert/strict';
import { BaselineKeeper } from '../../../src/activities/pull-request/baseline-keeper.js';
import { takeBaseline } from '../../../src/domain/judge/baseline.js';
import { baselineAtMerge } from '../../../src/domain/rollout/merge-baseline.js';

const MERGED_AT = Date.parse('2030-01-01T12:00:00Z');
const [BEFORE, AFTER] = ['2030-01-01T11:00:00Z', '2030-01-01T12:00:05Z'];

function deployment(name, image, { isDown = false, since = BEFORE } = {}) {
  const pod = {
    metadata: { name: `${name}-pod`, creationTimestamp: since },
    status: { phase: 'Running', containerStatuses: [{ name, ready: !isDown, restartCount: isDown ? 3 : 0 }] },
  };
  const object = {
    apiVersion: 'apps/v1',
    metadata: { name, namespace: 'default', generation: 1 },
    templateHash: image,
    appliedAt: since,
    spec: { replicas: 1, template: { spec: { containers: [{ name, image }] } } },
    status: { observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1, readyReplicas: 1 },
  };
  return { kind: 'Deployment', hook: false, object, pods: [pod] };
}

const viewOf = (workloads, status = {}): any => ({ app: { metadata: { name: 'web' }, spec: {}, status }, workloads });
const OPENING = viewOf([deployment('web', 'web:1'), deployment('other', 'other:1')]);
const CRASHING = deployment('web', 'web:2', { isDown: true, since: AFTER });

describe('baselineAtMerge', () => {
  const brokenBefore = deployment('other', 'other:2', { isDown: true });
  const sameButDown = deployment('other', 'other:1', { isDown: true });
  const synced = { kind: 'Deployment', namespace: 'default', name: 'other', message: 'deployment configured' };
  const cases: [string, object[], any, string[]][] = [
    ['never excuses the new version', [CRASHING], { hasGap: true }, []],
    [
      'not even if the clocks disagree',
      [deployment('web', 'web:2', { isDown: true })],
      { hasGap: true, isUnseenByArgo: true },
      [],
    ],
    ['takes the present while Argo CD has not seen the merge', [sameButDown], { isUnseenByArgo: true }, ['other']],
    ['excuses what another commit broke before the merge', [CRASHING, brokenBefore], {}, ['other']],
    ['excuses what broke while nobody watched', [CRASHING, sameButDown], { hasGap: true }, ['other']],
    ['does not excuse what was well until the merge', [CRASHING, sameButDown], {}, []],
    [
      'does not excuse what changed after it',
      [deployment('other', 'other:2', { isDown: true, since: AFTER })],
      { hasGap: true },
      [],
    ],
    [
      'does not excuse what the last sync changed',
      [brokenBefore],
      { status: { operationState: { syncResult: { resources: [synced] } } } },
      [],
    ],
  ];
  for (const [name, workloads, { hasGap = false, isUnseenByArgo = false, status }, excused] of cases) {
    it(name, () => {
      const kept = { baseline: takeBaseline(OPENING, 0), hasGap };
      const merge = { images: ['web:2'], mergedAt: MERGED_AT, isUnseenByArgo };
      const { unhealthy } = baselineAtMerge(kept, viewOf(workloads, status), merge, MERGED_AT + 60_000);
      assert.deepEqual(
        unhealthy.map((key) => key.split('/').at(-1)),
        excused,
      );
    });
  }
});

describe('BaselineKeeper', () => {
  it('follows the app, but not past anything new from git that is not confirmed', () => {
    const keeper = new BaselineKeeper(takeBaseline(OPENING, 0));
    const see = (view, time) => (keeper.observe({ kind: 'seen', view }, time), keeper.kept.baseline.at);
    assert.deepEqual([see(OPENING, 1), keeper.kept.hasGap], [0, true]);
    keeper.confirm(keeper.unconfirmed);
    assert.deepEqual([see(OPENING, 2), keeper.kept.hasGap], [2, false]);
    assert.equal(see(viewOf([CRASHING]), 3), 2);
    assert.equal(see(viewOf(OPENING.workloads, { sync: { revision: 'merge' } }), 4), 2);
    keeper.observe({ kind: 'unavailable', why: 'down' }, 5);
    assert.equal(keeper.kept.hasGap, true);
  });
});
