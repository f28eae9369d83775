import assert from 'node:assert/strict';
import { Outage } from '../../../../src/domain/common/errors.js';
import { releaseLinks, rolloutLinks } from '../../../../src/domain/rollout/links.js';
import { outcomeFor } from '../../../../src/domain/rollout/result.js';
import { concurrently } from '../../../support/index.js';
import { secondsIn } from '../../../support/samples.js';
import { sampleRelease } from '../played-releases.js';
import { appRow, minutesAgo, visits } from './visit.js';

const CRASH = outcomeFor('crash-loop', 'It keeps exiting.');
const DEPLOYED = { status: 'deployed' } as const;
const [V0, V1, V2] = [0, 1, 2].map((tag) => `ghcr.io/acme/shop:${tag}`) as [string, string, string];
const TO_V2 = { images: [V2], previousImages: [V1], commit: 'abc' };

describe("the page's other views, in Chromium", () => {
  const visit = visits();

  concurrently(
    {
      async 'say of a failed rollout whether it was rolled back, by itself or later'() {
        const { served, page, text } = await visit();
        const outcomeOf = (id: string) => page.goto(`/?rollout=${id}`).then(() => text('#outcome'));
        const restore = (app: string, to: string, from: string) =>
          served.put(
            { app, kind: 'restore', images: [to], previousImages: [from], commit: 'def', startedAt: secondsIn(60) },
            DEPLOYED,
          );

        await served.put(
          { id: 'own', app: 'argocd/a', ...TO_V2, rollback: { ...DEPLOYED, images: [V1], commit: 'def' } },
          CRASH,
        );
        assert.match(await outcomeOf('own'), /Rolled back to ghcr.io\/acme\/shop:1/);

        await served.put({ id: 'left', app: 'argocd/b', ...TO_V2 }, CRASH);
        assert.match(await outcomeOf('left'), /Not rolled back/);
        await restore('argocd/b', V1, V2);
        assert.match(
          await outcomeOf('left'),
          /exiting\. This version has since been rolled back to \S+shop:1 .*Show it$/,
        );

        await served.put(
          { id: 'twice', app: 'argocd/c', ...TO_V2, rollback: { ...CRASH, images: [V1], commit: 'def' } },
          CRASH,
        );
        await restore('argocd/c', V0, V1);
        assert.match(
          await outcomeOf('twice'),
          /Its rollback ended as failed.*A rollback to \S+shop:0 followed .*deployed/,
        );

        await served.put({ id: 'no-commit', app: 'argocd/d', images: [V2] }, CRASH);
        await restore('argocd/d', V1, V2);
        assert.match(await outcomeOf('no-commit'), /A rollback to \S+shop:1 followed/);

        await served.put({ id: 'stuck', app: 'argocd/e', ...TO_V2 }, CRASH);
        const refusal = outcomeFor('invalid-request', 'There is no earlier version.');
        await served.put(
          { app: 'argocd/e', kind: 'restore', images: [], previousImages: [], startedAt: secondsIn(60) },
          refusal,
        );
        assert.match(await outcomeOf('stuck'), /Not rolled back.*A rollback followed .*refused/);

        served.ledger.list = () => Promise.reject(new Outage('ledger-unreachable', 'The ledger is away.'));
        assert.match(await outcomeOf('left'), /exiting\. slipway cannot tell whether a rollback followed/);
      },

      async "show an approver what changes, the source and the evidence first, at a notification's link"() {
        const { served, page, text, complaints } = await visit();
        served.apps = [appRow('bank', { images: [V1, 'mesh/proxy:9'] })];
        const rollout = await served.put(
          { id: 'in-dev', ...TO_V2, unverified: true, warnings: ['It has no probe.'] },
          DEPLOYED,
        );
        const passed = { status: 'passed' as const, startedAt: minutesAgo(9), rollouts: ['in-dev'] };
        const waiting = { status: 'awaiting-approval' as const, approvalsNeeded: 1, previousImages: [V0] };
        const source = { commit: 'c0ffee', time: minutesAgo(30), url: 'https://ci.example/runs/7' };
        const release = await served.releases.put({
          id: 'shop-2',
          source,
          stages: sampleRelease('shop', passed, waiting).stages,
        });
        await served.lock({ app: 'bank', reason: 'month end' });

        await page.goto(releaseLinks(release, { publicUrl: served.url })[0]!.url);
        assert.deepEqual(await page.locator('main h2').allInnerTexts(), [
          'What changes in prod',
          'Source',
          'Evidence from the stages',
          'Approval for prod',
        ]);
        assert.equal(await text('#changes tbody'), `argocd/bank ${V1} ${V2}`);
        assert.equal(await page.locator('#source a.outside').getAttribute('href'), source.url);
        assert.match(
          await text('#stages'),
          /dev passed, unverified.*argocd\/checkout deployed, unverified.*It has no probe/,
        );
        assert.match(
          await text('#decision'),
          /0 of 1 approvals.*waits for the lock.*month end.*slipway approve shop-2 --stage prod/,
        );

        await page.goto(rolloutLinks(rollout, { publicUrl: served.url })[0]!.url);
        assert.deepEqual([await page.title(), complaints], ['unverified: argocd/checkout', []]);
      },

      async "show the ledger's copy while Temporal does not answer"() {
        const { served, page } = await visit();
        await served.put({ id: 'r' });
        await served.releases.put({ id: 'shop-2' });
        served.temporal.status = () => new Promise(() => {});
        served.releases.releaseStatus = () => Promise.reject(new Outage('temporal-unreachable', 'It is away.'));
        await page.goto('/?rollout=r');
        assert.equal(await page.title(), 'running: argocd/checkout');
        await page.goto('/?release=shop-2');
        assert.equal(await page.title(), 'running: shop');
      },

      async 'draw the DORA figures, and give them as text'() {
        const { served, page, text, complaints } = await visit();
        const day = 24 * 60;
        const source = { time: minutesAgo(3 * day + 60) };
        await served.put(
          { ...TO_V2, images: [V1], previousImages: [V0], source, startedAt: minutesAgo(3 * day) },
          DEPLOYED,
        );
        await served.put({ ...TO_V2, startedAt: minutesAgo(day) }, CRASH);
        await page.goto('/?view=dora&app=checkout&since=7d');
        assert.match(
          await text('#figures'),
          /0\.286 a day 2 deployments.*Lead time 1h .*Change fail rate 50% .*Recovery time no sample/,
        );
        const bars = page.getByRole('img', { name: /^Deployment frequency by day/ }).locator('rect');
        assert.deepEqual(
          [await bars.and(page.locator('.busy')).count(), await bars.and(page.locator('.bad')).count()],
          [2, 1],
        );
        assert.match(await text('#series tbody'), /1 1 \(100%\) no sample no sample .* 1 0 \(0%\) 1h no sample$/);
        assert.deepEqual(complaints, []);
      },

      async 'page through the audit trail'() {
        const { served, page } = await visit();
        for (let n = 0; n < 51; n++) await served.lock({ app: 'cart', reason: `reason ${n}` });
        await page.goto('/?view=audit');
        await page.getByText('Older').click();
        await page.waitForURL(/before=/);
        assert.deepEqual(
          [await page.locator('#trail tbody tr').count(), await page.getByText('Older').count()],
          [1, 0],
        );
      },

      async 'answer a bad address with its cause'() {
        const { served } = await visit();
        const cases = {
          'rollout=none': 404,
          'release=none': 404,
          'view=x': 400,
          'view=apps&page=0': 400,
          'view=dora&since=x': 400,
          'status=x': 400,
          'until=x': 400,
          'service=%20X!': 400,
        };
        for (const [query, code] of Object.entries(cases)) {
          const answer = await served.get(`/?${query}`);
          assert.deepEqual([answer.code, answer.text.includes('Show all apps')], [code, true], query);
        }
      },
    },
    { atOnce: 3 },
  );
});
