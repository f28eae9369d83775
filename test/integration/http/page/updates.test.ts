import assert from 'node:assert/strict';
import type { Locator } from 'playwright-core';
import { concurrently } from '../../../support/index.js';
import { secondsIn } from '../../../support/samples.js';
import { appRow, visits } from './visit.js';

const DEPLOYED = { status: 'deployed' } as const;

/** Scrolling is by whole pixels. */
async function assertStays(row: Locator, change: () => Promise<unknown>): Promise<void> {
  const before = (await row.boundingBox())!.y;
  await change();
  const after = (await row.boundingBox())!.y;
  assert.ok(Math.abs(after - before) < 1.5, `It moved from ${before} to ${after}.`);
}

describe("the page's updates, in Chromium", () => {
  const visit = visits();

  concurrently(
    {
      async 'come by themselves, keep what is being typed, and count on when they stop'() {
        const { served, page, text, complaints } = await visit();
        await served.put({ id: 'r' });
        await page.goto('/');
        await page.getByLabel('Status').selectOption('failed');
        await page.getByLabel('App').fill('half a na');
        await served.put({ id: 'r' }, DEPLOYED);
        await page.clock.fastForward(3000);
        await page.locator('#past').getByText('deployed').waitFor();
        await page.keyboard.type('me');
        assert.match(await text('#running'), /Nothing is rolling out/);
        const typed = await Promise.all(['App', 'Status'].map((label) => page.getByLabel(label).inputValue()));
        assert.deepEqual([typed, complaints], [['half a name', 'failed'], []]);

        await served.stop();
        await page.clock.fastForward(3000);
        await page.getByText('Out of date').waitFor();
        await page.clock.fastForward('05:00');
        assert.equal(await text('#silence'), 'for 5m3s');
      },

      async 'leave the row under the pointer in its place, as rows above it come and go'() {
        const { served, page, update } = await visit({ viewport: { width: 1200, height: 1400 } });
        served.apps = [appRow('cart')];
        await served.put({ id: 'read' }, DEPLOYED);
        for (const app of ['a', 'b', 'c']) await served.lock({ app, reason: 'why' });
        await page.goto('/');
        const row = page.locator('[data-row="rollout read"]');
        await row.hover();
        await assertStays(row, async () => {
          for (const app of ['a', 'b', 'c']) await served.unlock(app);
          await update();
        });
        await assertStays(row, async () => {
          for (let n = 1; n <= 8; n++) await served.put({ startedAt: secondsIn(n) }, DEPLOYED);
          await update();
        });
        assert.equal(await page.locator('#past tbody tr').count(), 9);
      },

      async 'leave the rows in view in their place on a phone'() {
        const phone = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };
        const { served, page, update } = await visit(phone);
        for (let n = 1; n <= 12; n++) await served.put({ id: `r${n}`, startedAt: secondsIn(n) }, DEPLOYED);
        await page.goto('/');
        const row = page.locator('[data-row="rollout r5"]');
        await row.scrollIntoViewIfNeeded();
        await assertStays(row, async () => {
          await served.lock({ reason: 'why' });
          await served.put({ startedAt: secondsIn(20) }, DEPLOYED);
          await update();
        });
      },

      async 'take the focus along when its rollout ends, and keep a row that has gone until the focus leaves it'() {
        const { served, page, update } = await visit();
        await served.put({ id: 'r' });
        await served.lock({ app: 'cart', reason: 'why' });
        await page.goto('/');
        const row = page.locator('[data-row="rollout r"]');
        await row.getByRole('link').focus();
        await assertStays(row, () => served.put({ id: 'r' }, DEPLOYED).then(update));
        assert.equal(await page.locator('#past a:focus').count(), 1);

        await page.locator('#attention a').focus();
        await served.unlock('cart');
        await update();
        await update();
        assert.equal(await page.locator('#attention .gone a:focus').count(), 1);
        await page.getByLabel('App').focus();
        await update();
        assert.equal(await page.locator('#attention li').count(), 0);
      },
    },
    { atOnce: 2 },
  );
});
