import assert from 'node:assert/strict';
import { appsTable, compositionsTables } from '../../../src/cli/tables.js';
import { otherVersionsOf } from '../../../src/domain/observer/rows.js';
import { overviewOf, overviewOfApps } from '../../../src/domain/synthesis/overview.js';
import { composition, plan, synthesizer } from '../synthesis/fixtures.js';

describe('a halted Synthesizer', () => {
  const synthesizers = [synthesizer(2, { status: { observedGeneration: 2, failed: ['team/shop'] } })];
  const fleet = [composition({}, 'shop'), composition({}, 'bank')];
  const overview = overviewOf(fleet, plan(fleet, { synthesizers }));

  it('is named by "slipway compositions" though no Composition waits', () => {
    assert.deepEqual(overview.pending, []);
    assert.match(compositionsTables(overview), /^Synthesizer web is halted: generation 2 failed on team\/shop\. Fix/);
    assert.doesNotMatch(compositionsTables(overviewOf(fleet, plan(fleet))), /halted/);
  });

  it("concerns the apps that use it, and does not name the others' Compositions to them", () => {
    const pending = [{ composition: 'team/bank', reason: 'Retry', waitingFor: 'team/shop to be verified' }];
    const ofBank = overviewOfApps({ ...overview, pending }, (app) => app === 'bank');
    assert.deepEqual(ofBank.halted, [{ synthesizer: 'web', generation: 2, failed: [] }]);
    assert.deepEqual([ofBank.pending.length, JSON.stringify(ofBank).includes('shop')], [1, false]);
    assert.deepEqual(
      overviewOfApps(overview, () => false),
      { compositions: [], pending: [] },
    );
  });
});

describe('a pod on another version', () => {
  const cases: [what: string, runs: string, wanted: string[], isOther: boolean][] = [
    ['another tag', 'acme/shop:1', ['acme/shop:2'], true],
    ['another tag, from a mirror', 'mirror.test/shop:1', ['acme/shop:2'], true],
    ['another digest under the same tag', 'acme/shop:2@sha256:a', ['acme/shop:2@sha256:b'], true],
    ['the same tag, from a mirror', 'mirror.test/shop:2', ['acme/shop:2'], false],
    ['a tag that admission turned into a digest', 'acme/shop@sha256:a', ['acme/shop:2'], false],
    ['one of two wanted versions', 'acme/shop:1', ['acme/shop:2', 'acme/shop:1'], false],
    ['an injected sidecar', 'mesh/proxy:9', ['acme/shop:2'], false],
  ];
  for (const [what, runs, wanted, isOther] of cases) {
    it(`${isOther ? 'is' : 'is not'} one with ${what}`, () =>
      assert.deepEqual(otherVersionsOf({ images: [runs] }, wanted), isOther ? [runs] : []));
  }

  it('is counted apart by "slipway apps", which also marks what it does not know', () => {
    const instances = [{ name: 'a', state: 'healthy', images: ['acme/shop:1'], restarts: 0 }];
    const workloads = [{ kind: 'Deployment', name: 'shop', replicas: 1, instances }];
    const row = { app: 'argocd/shop', images: ['acme/shop:2'], sync: 'Synced', health: 'Healthy', workloads };
    assert.match(appsTable([row]), /Deployment\/shop 1\/1 \(1 on another version\)/);
    assert.match(appsTable([{ ...row, workloads: [], missing: ['workloads'] }]), /Healthy +\?.*slipway apps APP/s);
  });
});
