import assert from 'node:assert/strict';
import { HOUR, MINUTE } from '../../../src/domain/common/duration.js';
import { createFloodGate, tokenless, TOKENLESS } from '../../../src/http/flood.js';

describe('the gate for tasks without a credential', () => {
  it('passes a burst, then a steady rate, and saves up no more than one burst', async () => {
    let now = 0;
    const admit = createFloodGate({ count: async () => 0 }, () => now);
    const passed = async () =>
      (await Promise.allSettled(Array.from({ length: 300 }, () => admit('argocd/cart')))).filter(
        ({ status }) => status === 'fulfilled',
      ).length;
    assert.equal(await passed(), TOKENLESS.burst);
    now += 10_000;
    assert.equal(await passed(), 10 * TOKENLESS.perSecond);
    now += 86_400_000;
    assert.equal(await passed(), TOKENLESS.burst);
  });

  it('refuses a crowd on one app, and not the others', async () => {
    const admit = createFloodGate({ count: async ({ app }) => (app === 'argocd/quiet' ? 0 : TOKENLESS.waitingPerApp) });
    await assert.rejects(admit('argocd/cart'), /watching argocd\/cart/);
    await admit('argocd/quiet');
  });

  it("cuts a timeout to an hour, or to the worker's own if that is longer", () => {
    const cut = (timeout: string | undefined, usual: number) => tokenless({ app: 'cart', timeout }, usual).timeout;
    assert.deepEqual(
      [cut(undefined, MINUTE), cut('30m', MINUTE), cut('720h', MINUTE), cut('720h', 3 * HOUR)],
      [undefined, '30m', '1h', '3h'],
    );
  });

  it('refuses a slow flood once too many are waiting', async () => {
    await assert.rejects(
      createFloodGate({ count: async () => TOKENLESS.waiting })('argocd/cart'),
      /1000 rollouts that only watch/,
    );
  });
});
