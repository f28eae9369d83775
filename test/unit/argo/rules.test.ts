import assert from 'node:assert/strict';
import { isOlder, refreshToRequest, shouldPrune } from '../../../src/argo/rules.js';
import type { Application } from '../../../src/domain/common/application.js';

const metadata = { name: 'checkout', namespace: 'argocd' };

describe('refreshToRequest', () => {
  const cases = [
    ['normal', 'hard', 'hard'],
    ['other', 'normal', 'hard'],
    ['other', 'hard', 'normal'],
  ] as const;
  for (const [type, pending, expected] of cases)
    it(`${type} while ${pending} is pending: ${expected}`, () =>
      assert.equal(refreshToRequest(type, pending), expected));
});

describe('isOlder', () => {
  const at = (resourceVersion?: string): Application => ({ metadata: { ...metadata, resourceVersion }, spec: {} });
  const cases: [string | undefined, string, boolean][] = [
    ['9', '10', true],
    ['10', '9', false],
    ['9007199254740992', '9007199254740993', true],
    ['a', 'b', false],
    [undefined, '1', false],
  ];
  for (const [one, other, expected] of cases)
    it(`${one} before ${other}: ${expected}`, () => assert.equal(isOlder(at(one), at(other)), expected));
});

describe('shouldPrune', () => {
  const cases: [string, object | undefined, boolean[], boolean][] = [
    ['not without auto-sync', undefined, [true, false], false],
    ['as auto-sync does', { prune: true }, [true, false], true],
    ['not everything', { prune: true }, [true, true], false],
    ['everything with allowEmpty', { prune: true, allowEmpty: true }, [true], true],
  ];
  for (const [name, automated, doomed, expected] of cases) {
    const resources = doomed.map((requiresPruning) => ({ kind: 'Service', name: 'a', requiresPruning }));
    it(name, () =>
      assert.equal(shouldPrune({ metadata, spec: { syncPolicy: { automated } }, status: { resources } }), expected),
    );
  }
});
