import assert from 'node:assert/strict';
import { shortList, truncate } from '../../src/domain/common/text.js';

describe('text for a message', () => {
  const cuts: [string, number, string][] = [
    ['abc', 3, 'abc'],
    ['abcd', 3, 'ab…'],
    ['🚀🚀🚀', 3, '🚀🚀🚀'],
    ['🚀🚀🚀a', 3, '🚀🚀…'],
    ['a🚀🚀🚀🚀🚀', 3, 'a🚀…'],
  ];
  for (const [text, maxLength, expected] of cuts)
    it(`cuts ${text} to ${expected}`, () => assert.equal(truncate(text, maxLength), expected));

  it('counts the names that a list leaves out', () => {
    assert.equal(shortList(['a', 'b', 'c']), 'a, b, c');
    assert.equal(shortList(['a', 'b', 'c', 'd', 'e']), 'a, b, c and 2 more');
  });
});
