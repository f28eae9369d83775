import assert from 'node:assert/strict';
import { releasesWithBackpressure, withBackpressure } from '../../../src/api/backpressure.js';

describe('withBackpressure', () => {
  async function readsBeforeAnswer(phase, rows) {
    let reads = 0;
    const slipway = withBackpressure({ start: async () => ({ id: 'a', phase }) }, { get: async () => rows[reads++]() });
    assert.equal((await slipway.start({})).id, 'a');
    return reads;
  }

  it('answers a start once the ledger has the rollout', async () => {
    assert.equal(await readsBeforeAnswer('queued', [() => undefined, () => undefined, () => ({})]), 3);
  });

  it('does not wait for one that it attached to, or for an unavailable ledger', async () => {
    assert.deepEqual(
      [await readsBeforeAnswer('verifying', []), await readsBeforeAnswer('queued', [() => assert.fail('away')])],
      [0, 1],
    );
  });
});

describe('releasesWithBackpressure', () => {
  it('answers once the ledger has the release', async () => {
    const rows = [undefined, undefined, { id: 'a' }];
    const releases = { startRelease: async () => ({ id: 'a', version: 0 }) };
    await releasesWithBackpressure(releases, { getRelease: async () => rows.shift() }).startRelease({});
    assert.deepEqual(rows, []);
  });
});
