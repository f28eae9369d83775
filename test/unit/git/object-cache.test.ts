import assert from 'node:assert/strict';
import { createObjectCache } from '../../../src/git/object-cache.js';

describe('the object cache', () => {
  it('drops the least recently used past its size', () => {
    const cache = createObjectCache(25_000);
    for (const id of ['a', 'b', 'a', 'c']) cache.set(id, Buffer.alloc(10_000));
    assert.deepEqual(
      ['a', 'b', 'c'].filter((id) => cache.get(id)),
      ['a', 'c'],
    );
  });
});
