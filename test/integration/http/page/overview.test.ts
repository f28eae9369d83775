import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { Outage } from '../../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../../src/domain/rollout/result.js';
import { PAGE_SIZE } from '../../../../src/http/page/parts/rollout-sections.js';
import { BEARER, concurrently } from '../../../support/index.js';
import { secondsIn } from '../../../support/samples.js';
import { sampleRelease } from '../played-releases.js';
import { appRow, assertFitsPhone, MARKUP, minutesAgo, pod, visits } from './visit.js';

const CRASH = outcomeFor('crash-loop', 'It keeps exiting.', [{ pod: 'cart-5d8', restarts: 3, exitCode: 0 }]);
const DEPLOYED = { status: 'deployed' } as const;
const [V1, V2] = ['ghcr.io/acme/checkout:1', 'ghcr.io/acme/checkout:2'];
const HALTED = {
  compositions: [
    { name: 'team/cart', state: 'failed', error: 'It broke.', app: 'cart', synthesizer: 'web' },
    { name: 'team/bank', state: 'deployed', error: null, app: 'bank', synthesizer: 'vault' },
  ],
  halted: [{ synthesizer: 'web', generation: 4, failed: ['team/cart'] }],
  pending: [],
};

describe("the page's overview, in Chromium", () => {
  const visit = visits();

  concurrently(
    {
      async 'puts what needs a person on top, then services by stages, and has no action without a login'() {
        const { served, page, text, complaints } = await visit({ extraHTTPHeaders: BEARER });
        const passed = { status: 'passed', startedAt: minutesAgo(9), finishedAt: minutesAgo(8) } as const;
        const { stages } = sampleRelease('shop', passed, { status: 'awaiting-approval', approvalsNeeded: 2 });
        await served.releases.put({ id: 'shop-2', stages });
        await served.put({ app: 'argocd/search', commit: 'abc', startedAt: minutesAgo(5) }, CRASH);
        await served.put({ app: 'argocd/mail' });
        await served.lock({ app: '*-prod', reason: 'month end' });
        served.scheduler = HALTED;
        served.apps = [appRow('checkout', { images: ['ghcr.io/acme/shop:1'] })];
        await page.goto('/');
        const sections = await page.locator('main h2').allInnerTexts();
        assert.deepEqual(sections.slice(0, 2), ['Needs a person', 'Services']);
        assert.match(
          await text('#attention'),
          /argocd\/search.*not rolled back.*web is halted.*shop:2 waits for prod 0 of 2 approvals.*\*-prod is locked: month end/,
        );
        assert.match(
          await text('#services'),
          /dev prod shop shop:2 passed .* argocd\/checkout now has shop:1 .*awaiting approval/,
        );
        assert.equal(await page.title(), '(4) slipway');
        assert.deepEqual([await page.getByRole('button').allInnerTexts(), complaints], [['Filter'], []]);
        assert.equal(await page.getByText('Sign in').count(), 0);
      },

      async "filters, pages, and leads to a rollout's timeline, evidence and links"() {
        const { served, page, text, complaints } = await visit();
        served.apps = [appRow('team-a/cart')];
        await served.put(
          { id: 'bad', app: 'team-a/cart', commit: 'abc123', repository: 'git@github.com:acme/gitops.git' },
          CRASH,
        );
        // Rollouts of one moment are not lost between two pages.
        for (let n = 1; n <= PAGE_SIZE + 1; n++) await served.put({ startedAt: secondsIn(1) }, DEPLOYED);
        const rows = page.locator('#past tbody tr');
        await page.goto('/');
        assert.equal(await rows.count(), PAGE_SIZE);
        await page.getByText('Older').click();
        await page.waitForURL(/until=/);
        assert.equal(await rows.count(), 2);
        await page.getByLabel('App').fill('team-a/cart');
        await page.getByLabel('Status').selectOption('failed');
        await page.getByRole('button', { name: 'Filter' }).click();
        await page.waitForURL(/app=team-a%2Fcart&status=failed$/);
        await rows.getByRole('link').click();
        assert.match(await text('#evidence'), /Pod cart-5d8 Restarts 3 Exit code 0/);
        assert.match(await text('#timeline'), /queued 12s.*failed/);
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

      async 'lets the arrow keys choose a status without a reload, and shows no status after Back'() {
        const { page } = await visit();
        await page.goto('/');
        const status = page.getByLabel('Status');
        for (let n = 0; n < 4; n++) await status.press('ArrowDown');
        assert.deepEqual([await status.inputValue(), new URL(page.url()).search], ['failed', '']);
        await page.keyboard.press('Tab');
        await page.keyboard.press('Enter');
        await page.waitForURL(/status=failed/);
        await page.goBack();
        assert.equal(await status.inputValue(), '');
      },

      async 'says first that an app is unknown, and keeps the rollouts of one that was deleted'() {
        const { served, page, text } = await visit();
        served.scheduler = HALTED;
        await served.put({ app: 'argocd/gone' }, DEPLOYED);
        await page.goto('/?app=chekout');
        assert.match(await text('main'), /Clear Argo CD has no Application argocd\/chekout .*name either\.$/);
        await page.goto('/?app=gone');
        assert.match(await text('main'), /has no Application argocd\/gone.*deployed/);
      },

      async "applies the filter to the scheduler's section and its halts"() {
        const { served, page, text } = await visit();
        served.scheduler = HALTED;
        served.apps = ['cart', 'bank'].map((name) => appRow(name));
        await page.goto('/?app=cart');
        assert.match(await text('main'), /web is halted Its generation 4 failed on team\/cart.*It broke/);
        for (const path of ['/?app=bank', '/?status=deployed']) {
          await page.goto(path);
          assert.doesNotMatch(await text('main'), /halted|team\/cart/, path);
        }
      },

      async 'counts pods by their version, and shows a failed last rollout behind any number of dry runs'() {
        const { served, page, text } = await visit();
        const instances = [pod(V1), pod(V1), pod(V2, 'failed')];
        const workloads = [
          { kind: 'Deployment', name: 'checkout', status: 'unhealthy' as const, replicas: 2, instances },
        ];
        served.apps = [appRow('checkout', { images: [V2], workloads })];
        await served.put({ id: 'bad', images: [V2], commit: 'abc' }, CRASH);
        for (let n = 1; n <= PAGE_SIZE + 1; n++)
          await served.put({ kind: 'plan', startedAt: secondsIn(n) }, { status: 'planned' });
        await page.goto('/');
        assert.match(
          await text('#apps'),
          /last rollout failed checkout:2 0 of 2 healthy 1 failed 2 healthy on checkout:1/,
        );
        assert.match(await text('#past tbody'), /^argocd\/checkout failed crash-loop/);
        await page.goto('/?status=planned');
        assert.equal(await page.locator('#past tbody tr').count(), PAGE_SIZE);
      },

      async 'says what a row in flight waits for, and gives an unverified deploy no green'() {
        const { served, page, text } = await visit();
        const running = await served.put({ id: 'slow', phase: 'verifying' });
        // Only Temporal knows it, and not the ledger.
        served.rollouts.set('slow', { ...running, waitingFor: '1 of 3 new pods to be ready' });
        await served.put({ id: 'blind', unverified: true }, DEPLOYED);
        await page.goto('/');
        assert.match(await text('#running'), /verifying Waiting for 1 of 3 new pods to be ready/);
        assert.equal(await text('#past .badge.warn'), 'deployed, unverified');
        await page.goto('/?rollout=blind');
        assert.equal(await page.locator('main .good').count(), 0);
      },

      async 'is not "Live" while Temporal is unavailable, and counts the outage on'() {
        const { served, page, text, update } = await visit();
        await page.goto('/');
        assert.equal(await text('#live'), 'Live');
        served.temporalOutage = 'It has not answered within 12s.';
        await update();
        assert.equal(await text('#live'), 'Unavailable: Temporal');
        await page.clock.fastForward('02:30:00');
        await page.getByText(/Temporal has been unavailable for 2h/).waitFor();
      },

      async 'is not "Live" while the data directory takes no writes'() {
        const { served, page, text } = await visit();
        mkdirSync(`${served.directory}/.write-probe`);
        await page.goto('/');
        assert.equal(await text('#live'), 'Unavailable: The data directory');
        assert.match(await text('#notices'), /The data directory cannot be written \(EISDIR\)/);
      },

      async 'shows what it still can during an outage, and does not claim that nothing needs a person'() {
        const { served, page, text } = await visit();
        served.apps = [appRow('checkout')];
        served.argoOutage = 'connection refused';
        served.ledger.list = () => Promise.reject(new Outage('ledger-unreachable', 'The ledger is away.'));
        await page.goto('/');
        assert.match(
          await text('main'),
          /Argo CD has been unavailable.*connection refused.*The ledger is away.*checkout:1/,
        );
        assert.match(await text('#attention'), /^Needs a person This list may lack something\. The ledger is away\.$/);
      },

      async 'stays small with 2,000 apps, and finds any of them'() {
        const { served, page, text } = await visit();
        served.apps = Array.from({ length: 2000 }, (_, n) => appRow(`inert/crowded-${n}`));
        served.apps[1500]!.health = 'Degraded';
        const { text: markup } = await served.get('/');
        assert.ok(markup.length < 40_000 && markup.includes('inert/crowded-0'), `${markup.length} characters`);
        await page.goto('/');
        assert.match(await text('#apps tbody'), /^inert\/crowded-1500 Degraded/);
        await page.getByLabel('App').fill('Crowded-1999');
        await page.keyboard.press('Enter');
        await page.getByRole('link', { name: 'inert/crowded-1999' }).click();
        await page.getByRole('heading', { name: 'inert/crowded-1999' }).waitFor();
        await page.goto('/?view=apps&page=20');
        assert.match(await text('#apps'), /2,000 apps.*crowded-1999.*Page 20 of 20 Previous$/);
      },

      async "shows users' text as text in every view, within a phone's width, in the dark"() {
        const phone = { viewport: { width: 360, height: 740 }, colorScheme: 'dark' } as const;
        // The diff is shown only with a credential.
        const { served, page, complaints } = await visit({ ...phone, extraHTTPHeaders: BEARER });
        const long = MARKUP + 'w'.repeat(300);
        const shared = {
          author: long,
          subject: MARKUP,
          breakGlass: MARKUP,
          images: [MARKUP],
          warnings: [long],
          cancelledBy: MARKUP,
        };
        const source = { commit: MARKUP, time: MARKUP, url: 'javascript:alert(4)' };
        const pullRequest = { branch: MARKUP, base: 'main', url: 'javascript:alert(3)' };
        const failure = outcomeFor('degraded', MARKUP, [{ message: long }]);
        await served.put({ id: 'r', ...shared, source, pullRequest, diff: long, startedAt: minutesAgo(1) }, failure);
        const approvals = [{ by: MARKUP, verified: false, at: minutesAgo(1), reason: long }];
        const passed = { status: 'passed' as const, startedAt: minutesAgo(1), rollouts: ['r'] };
        const { stages } = sampleRelease('shop', passed, {
          status: 'awaiting-approval',
          approvalsNeeded: 2,
          approvals,
        });
        await served.releases.put({ id: 'shop-2', ...shared, source, stages });
        await served.lock({ reason: long, author: MARKUP });
        served.apps = [appRow('checkout')];
        served.scheduler = {
          compositions: [{ name: 'a/b', state: 'Failed', error: long }],
          pending: [{ composition: 'a/c', reason: 'InputModified', waitingFor: MARKUP }],
        };
        const leastTimes = {
          '/': 9,
          '/?rollout=r': 11,
          '/?release=shop-2': 10,
          '/?service=shop': 2,
          '/?view=audit': 2,
          '/?view=dora': 0,
        };
        for (const [path, times] of Object.entries(leastTimes)) {
          assert.equal((await page.goto(path))?.status(), 200, path);
          assert.ok((await page.locator('main').innerText()).split(MARKUP).length > times, path);
          assert.equal(await page.locator('main img, main script, a[href^="javascript"]').count(), 0);
          assert.equal(await page.evaluate('getComputedStyle(document.body).backgroundColor'), 'rgb(14, 19, 26)');
          await assertFitsPhone(page);
        }
        assert.deepEqual(complaints, []);
        const refused = await page.goto(`/?app=${encodeURIComponent(MARKUP)}`);
        assert.deepEqual([refused?.status(), await page.locator('main img').count()], [400, 0]);
        assert.match(refused?.headers()['content-security-policy'] ?? '', /^default-src 'none';(?!.*unsafe)/);
      },
    },
    { atOnce: 3 },
  );
});
