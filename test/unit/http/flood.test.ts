import assert from 'node:assert/strict';
import { createFloodGate, TOKENLESS } from '../../../src/http/flood.js';

describe('the gate for tasks without a credential', () => {
  it('passes a burst, then a steady rate, and saves up no more than one burst', async () => {
    let now = 0;
    const admit = createFloodGate({ count: async () => 0 }, () => now);
    const passed = async () =>
      (await Promise.allSettled(Array.from({ length: 300 }, admit))).filter(({ status }) => status === 'fulfilled')
        .length;
    assert.equal(await passed(), TOKENLESS.burst);
    now += 10_000;
    assert.equal(await passed(), 10 * TOKENLESS.perSecond);
    now += 86_400_000;
    assert.equal(await passed(), TOKENLESS.burst);
  });

  it('refuses a slow flood once too many are waiting', async () => {
    await assert.rejects(createFloodGate({ count: async () => TOKENLESS.waiting })(), /1000 rollouts that only watch/);
  });
});
