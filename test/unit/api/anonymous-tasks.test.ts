import assert from 'node:assert/strict';
import { ANONYMOUS_TASK_LIMITS, createAnonymousTaskLimit, watchOnly } from '../../../src/api/anonymous-tasks.js';
import { HOUR, MINUTE } from '../../../src/domain/common/duration.js';

describe('the limits on tasks without a credential', () => {
  it('passes a burst, then a steady rate, and saves up no more than one burst', async () => {
    let now = 0;
    const admit = createAnonymousTaskLimit({ count: async () => 0 }, () => now);
    const passed = async () =>
      (await Promise.allSettled(Array.from({ length: 300 }, () => admit('argocd/cart')))).filter(
        ({ status }) => status === 'fulfilled',
      ).length;
    assert.equal(await passed(), ANONYMOUS_TASK_LIMITS.burst);
    now += 10_000;
    assert.equal(await passed(), 10 * ANONYMOUS_TASK_LIMITS.perSecond);
    now += 86_400_000;
    assert.equal(await passed(), ANONYMOUS_TASK_LIMITS.burst);
  });

  it('refuses too many for one app, and not for the others', async () => {
    const admit = createAnonymousTaskLimit({
      count: async ({ app }) => (app === 'argocd/quiet' ? 0 : ANONYMOUS_TASK_LIMITS.runningPerApp),
    });
    await assert.rejects(admit('argocd/cart'), /watching argocd\/cart/);
    await admit('argocd/quiet');
  });

  it("cuts a timeout to an hour, or to the worker's own if that is longer", () => {
    const cut = (timeout: string | undefined, usual: number) => watchOnly({ app: 'cart', timeout }, usual).timeout;
    assert.deepEqual(
      [cut(undefined, MINUTE), cut('30m', MINUTE), cut('720h', MINUTE), cut('720h', 3 * HOUR)],
      [undefined, '30m', '1h', '3h'],
    );
  });

  it('refuses even a slow rate once too many are running', async () => {
    await assert.rejects(
      createAnonymousTaskLimit({ count: async () => ANONYMOUS_TASK_LIMITS.running })('argocd/cart'),
      /1000 rollouts that only watch/,
    );
  });
});
