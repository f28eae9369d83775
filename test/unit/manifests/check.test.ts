import assert from 'node:assert/strict';
import { findingFor } from '../../../src/manifests/check/findings.js';
import { fitsPattern, fitsSelector } from '../../../src/manifests/kustomize/selectors.js';
import { A, B } from './fixture.js';

describe('what two renders show of api:v2', () => {
  const places = (images: string) =>
    images.split(' ').map((image) => ({ image, resource: 'Deployment/a', isContainer: true }));
  const cases: [string, string, string, object?][] = [
    ['api:v1 db:v1', 'api:v2 db:v1', 'set'],
    ['api:v1 api:v0', 'api:v2 api:v0', 'set'],
    ['db:v1', 'db:v1 docker.io/library/api:v2', 'set'],
    ['api:v1 api:v1', 'api:v2 api:v1', 'left-behind'],
    ['api:v1 api:v1', 'api:v2 api:v1', 'set', { isNamed: true }],
    [`api:v1@${A} api:v1`, 'api:v2 api:v1', 'left-behind'],
    [`api:v1@${A} api@${A}`, `api:v2 api@${A}`, 'left-behind'],
    [`api:v1 api:v1@${A}`, `api:v2 api:v1@${A}`, 'left-behind'],
    [`api:v1 api:v1@${A}`, `api:v2 api:v2@${A}`, 'left-behind'],
    [`api:v1@${A} api:v1@${B}`, `api:v2 api:v1@${B}`, 'set'],
    [`api:v2@${A} api:v2`, `api:v2@${B} api:v2`, 'set', { image: `api:v2@${B}` }],
    [`api api@${A}`, `api:v2 api@${A}`, 'set'],
    ['api api', 'api:v2 api', 'left-behind'],
    ['api:v1', 'api:v1', 'no-effect'],
    ['api:v1 api:v2', 'api:v1 api:v2', 'no-effect'],
    ['api:v1 api:v2', 'api:v1 api:v2', 'mixed', { isEdited: false }],
    ['api:v1 api:v2', 'api:v1 api:v2', 'set', { isEdited: false, isNamed: true }],
    ['api:v2 api:v2', 'api:v2 api:v2', 'set', { isEdited: false }],
    ['api:v1', 'api:v1', 'no-effect', { isEdited: false }],
    ['api:v1', 'db:v1', 'no-effect'],
    ['api:v1', 'api:v2:v1', 'mangled'],
    [`api:v1@${A}`, `api:v2@${A}`, 'mangled'],
    ['db:v1', 'db:v2', 'absent'],
  ];
  for (const [before, after, kind, more] of cases) {
    it(`is ${kind} from ${before} to ${after} ${JSON.stringify(more) ?? ''}`, () => {
      const request = { image: 'api:v2', isEdited: true, isNamed: false, ...more };
      assert.equal(findingFor(request, { before: places(before), after: places(after) }).kind, kind);
    });
  }
});

describe("Kustomize's selectors", () => {
  it('match a whole name, and leave alone a pattern that is malformed or could be slow', () => {
    const patterns = ['web-.*', '(web|db)-[0-9]+', 'web', '(.+)+', '(web'];
    assert.deepEqual(
      patterns.map((pattern) => fitsPattern(pattern, 'web-1')),
      [true, true, false, false, false],
    );
  });

  it('match labels', () => {
    const fits = (selector: string) => fitsSelector(selector, new Map([['tier', 'web']]));
    assert.deepEqual(
      ['tier=web', 'tier in (db, web),!env', 'env!=prod', 'tier'].filter((one) => !fits(one)),
      [],
    );
    assert.deepEqual(['tier==db', 'tier notin (web)', 'tier=web,env', '!tier'].filter(fits), []);
  });
});
