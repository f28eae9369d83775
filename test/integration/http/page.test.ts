import assert from 'node:assert/strict';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { Outage } from '../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { PAGE_SIZE } from '../../../src/http/page/board.js';
import { launchBrowser } from '../../support/browser.js';
import { BEARER, concurrently } from '../../support/index.js';
import { secondsIn } from '../../support/samples.js';
import { Served } from './served.js';

const MARKUP = `"'><img src=x onerror=alert(1)><script>alert(2)</script>`;
const APP = {
  app: 'argocd/checkout',
  revision: 'f'.repeat(40),
  images: ['acme/checkout:v7'],
  rollout: 'r',
  sync: 'Synced',
  health: 'Healthy',
  workloads: [],
};

describe('the status page, in Chromium', () => {
  let browser: Browser;
  const open: Served[] = [];
  before(async () => (browser = await launchBrowser()));
  after(() => Promise.all([browser.close(), ...open.map((served) => served.stop().then(() => served.ledger.close()))]));

  /** `complaints` gathers script errors, breaches of the content security policy, and requests to other hosts. */
  async function visit(options?: BrowserContextOptions): Promise<{ served: Served; page: Page; complaints: string[] }> {
    const served = await new Served({
      TEMPORAL_UI_URL: 'https://temporal.example',
      ARGO_UI_URL: 'https://argo.example',
    }).start();
    open.push(served);
    const page = await browser.newPage({ baseURL: served.url, ...options });
    const complaints: string[] = [];
    page.on('pageerror', ({ message }) => complaints.push(message));
    page.on('console', (line) => line.type() === 'error' && complaints.push(line.text()));
    page.on('request', (request) => request.url().startsWith(served.url) || complaints.push(request.url()));
    return { served, page, complaints };
  }

  concurrently({
    async 'updates by itself, keeps what is being typed, and says when it is out of date'() {
      const { served, page, complaints } = await visit();
      await page.clock.install();
      await served.put({ id: 'r' });
      await page.goto('/');
      await page.locator('#running').getByText('queued').waitFor();
      await page.getByLabel('App').fill('half a na');
      await served.put({ id: 'r' }, { status: 'deployed' });
      await page.clock.fastForward(3000);
      await page.locator('#past').getByText('deployed').waitFor();
      assert.match(await page.locator('#running').innerText(), /Nothing is rolling out/);
      assert.deepEqual([await page.getByLabel('App').inputValue(), complaints], ['half a na', []]);
      await served.stop();
      await page.clock.fastForward(3000);
      await page.getByText('Out of date').waitFor();
    },

    async "filters, pages, and leads to a rollout's timeline, evidence and links"() {
      const { served, page, complaints } = await visit();
      const evidence = [{ pod: 'cart-5d8', restarts: 3, exitCode: 0 }];
      const commit = { commit: 'abc123', repository: 'git@github.com:acme/gitops.git' };
      await served.put(
        { id: 'bad', app: 'team-a/cart', ...commit },
        outcomeFor('crash-loop', 'It keeps exiting.', evidence),
      );
      for (let n = 1; n <= PAGE_SIZE + 1; n++) await served.put({ startedAt: secondsIn(n) }, { status: 'deployed' });
      const rows = page.locator('#past tbody tr');
      await page.goto('/');
      assert.equal(await rows.count(), PAGE_SIZE);
      await page.getByText('Older').click();
      await page.waitForURL(/until=/);
      assert.equal(await rows.count(), 2);
      await page.getByLabel('App').fill('team-a/cart');
      await page.getByLabel('Status').selectOption('failed');
      await page.waitForURL(/app=team-a%2Fcart&status=failed$/);
      await rows.getByRole('link').click();
      assert.match(await page.locator('#evidence').innerText(), /Pod\s+cart-5d8\s+Restarts\s+3\s+Exit code\s+0/);
      assert.match(await page.locator('#timeline').innerText(), /queued\s+12s.*failed/s);
      assert.deepEqual(
        await Promise.all((await page.locator('a.outside').all()).map((link) => link.getAttribute('href'))),
        [
          'https://temporal.example/namespaces/default/workflows/bad',
          'https://argo.example/applications/team-a/cart',
          'https://github.com/acme/gitops/commit/abc123',
        ],
      );
      assert.deepEqual(complaints, []);
    },

    async "shows users' text as text, within a phone's width, in the dark"() {
      const { served, page, complaints } = await visit({ viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
      const long = MARKUP + 'w'.repeat(300);
      const pullRequest = { branch: MARKUP, base: 'main', url: 'javascript:alert(3)' };
      const fields = {
        author: long,
        subject: MARKUP,
        breakGlass: MARKUP,
        images: [MARKUP],
        warnings: [long],
        diff: long,
        source: { commit: MARKUP, url: 'javascript:alert(4)' },
        cancelledBy: MARKUP,
      };
      // The diff is shown only with a credential.
      await page.setExtraHTTPHeaders(BEARER);
      await served.put({ id: 'r', pullRequest, ...fields }, outcomeFor('degraded', MARKUP, [{ message: long }]));
      await served.lock({ reason: long, author: MARKUP });
      served.apps = [APP];
      served.scheduler = {
        compositions: [{ name: 'a/b', state: 'Failed', error: long }],
        pending: [{ composition: 'a/c', reason: 'InputModified', waitingFor: MARKUP }],
      };
      for (const [path, times] of [
        ['/', 6],
        ['/?rollout=r', 11],
      ] as const) {
        await page.goto(path);
        assert.ok((await page.locator('main').innerText()).split(MARKUP).length > times, path);
        assert.equal(await page.locator('main img, main script, a[href^="javascript"]').count(), 0);
        assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
        assert.equal(await page.evaluate('getComputedStyle(document.body).backgroundColor'), 'rgb(14, 19, 26)');
      }
      assert.deepEqual(complaints, []);
      const refused = await page.goto(`/?app=${encodeURIComponent(MARKUP)}`);
      assert.deepEqual([refused?.status(), await page.locator('main img').count()], [400, 0]);
      assert.match(refused?.headers()['content-security-policy'] ?? '', /^default-src 'none';(?!.*unsafe)/);
    },

    async 'shows what it still can during an outage'() {
      const { served, page } = await visit();
      served.apps = [APP];
      served.argoOutage = 'connection refused';
      served.ledger.list = () => Promise.reject(new Outage('ledger-unreachable', 'The ledger is away.'));
      await page.goto('/');
      assert.match(await page.locator('main').innerText(), /Argo CD does not answer.*The ledger is away.*checkout:v7/s);
    },
  });
});
