import assert from 'node:assert/strict';
import { findTagInRange, isVersionRange } from '../../../src/git/version-range.js';

describe('a branch named like a range of versions', () => {
  const cases: [string, string, boolean][] = [
    ['1.x', '1.4.2', true],
    ['1.x', 'v1', true],
    ['v1.2.X', '1.2', true],
    ['x', 'v0.1.0+build', true],
    ['1.x,1.2.x', '1.2.3', true],
    ['2.x-dev', '2.1.0-alpha', true],
    ['2.x-dev', '2.0.0-alpha', false],
    ['1.x', '2.0.0', false],
    ['1.2.x', '1.3.0', false],
    ['1.x', '1.0.0-rc.1', false],
    ['1.x', 'release-1.0.0', false],
    ['1.2', '1.2.3', false],
    ['release-1.x', '1.0.0', false],
    ['refs/heads/1.x', '1.0.0', false],
  ];
  for (const [name, tag, expected] of cases) {
    it(`${name} ${expected ? 'gives way to' : 'is not hidden by'} the tag ${tag}`, () =>
      assert.equal(isVersionRange(name) && findTagInRange(name, [tag]) === tag, expected));
  }
});
