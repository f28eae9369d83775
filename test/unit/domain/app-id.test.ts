import assert from 'node:assert/strict';
import { trimApplication } from '../../../src/argo/fields.js';
import {
  appId,
  bareName,
  isApp,
  isAppPattern,
  matchesAppPattern,
  matchesLockPattern,
  qualify,
  shortName,
} from '../../../src/domain/common/app-id.js';

const namespaces = (argo?: string) => (argo === 'us' ? 'gitops' : 'argocd');

describe("an app's id", () => {
  for (const [given, qualified, short] of [
    ['shop', 'argocd/shop', 'shop'],
    ['team/shop', 'team/shop', 'team/shop'],
    ['eu:shop', 'eu:argocd/shop', 'eu:shop'],
    ['eu:argocd/shop', 'eu:argocd/shop', 'eu:shop'],
    ['us:shop', 'us:gitops/shop', 'us:shop'],
    ['us:argocd/shop', 'us:argocd/shop', 'us:argocd/shop'],
  ]) {
    it(`${given} is ${qualified}`, () => {
      assert.deepEqual(
        [isApp(given), qualify(given, namespaces), shortName(qualified, namespaces), bareName(given)],
        [true, qualified, short, 'shop'],
      );
    });
  }

  it('has each part at most once, and in order', () => {
    const malformed = [':shop', 'eu:', 'eu::shop', 'eu:us:shop', 'team/eu:shop', 'EU:shop', 'eu:/shop', 'eu:shop\n'];
    assert.deepEqual(malformed.filter(isApp), []);
    assert.deepEqual([':*', '*:', 'eu:us:*', 'team/eu:*', 'eu:shop'].filter(isAppPattern), []);
  });

  it('takes its Argo CD from the connection, whatever the Application says', () => {
    const metadata = { name: 'shop', namespace: 'argocd', argo: 'us', annotations: { argo: 'us' } };
    const forged = { argo: 'us', metadata, spec: {} };
    assert.equal(appId(trimApplication(forged)), 'argocd/shop');
    assert.equal(appId(trimApplication(forged, 'eu')), 'eu:argocd/shop');
  });
});

describe('a pattern of apps', () => {
  const apps = { default: 'argocd/shop-prod', eu: 'eu:argocd/shop-prod', us: 'us:gitops/shop-prod' };
  const matched = (matches, pattern) => Object.keys(apps).filter((argo) => matches(pattern, apps[argo]));

  for (const [pattern, allows, locks] of [
    ['*', 'default eu us', 'default eu us'],
    ['*-prod', 'default', 'default eu us'],
    ['*:*-prod', 'eu us', 'default eu us'],
    ['*:shop-prod', 'eu us', 'default eu us'],
    ['argocd/*', 'default', 'default eu'],
    ['eu:*', 'eu', 'eu'],
    ['u*:gitops/shop-*', 'us', 'us'],
    ['eu:gitops/*', '', ''],
    // A star does not reach from one part into the next.
    ['eu*', '', ''],
    ['*-dev', '', ''],
  ]) {
    it(`${pattern} allows in [${allows}] and locks in [${locks}]`, () => {
      assert.ok(isAppPattern(pattern));
      assert.equal(matched(matchesAppPattern, pattern).join(' '), allows);
      assert.equal(matched(matchesLockPattern, pattern).join(' '), locks);
    });
  }
});
