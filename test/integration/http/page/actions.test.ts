// Acting from the page, in Chromium, after a login at real Gitea.
import assert from 'node:assert/strict';
import type { Browser, Page } from 'playwright-core';
import { TEMPORAL_CALLER } from '../../../../src/auth/caller.js';
import { NotCounted } from '../../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../../src/domain/rollout/result.js';
import { launchBrowser } from '../../../support/browser.js';
import { freePort } from '../../../support/index.js';
import { configFile } from '../../../support/issuer.js';
import { createPerson, type Person, registerLogin, signInAtGitea } from '../../../support/login.js';
import { sampleRelease } from '../played-releases.js';
import { Served } from '../served.js';
import { appRow, minutesAgo, update } from './visit.js';

const IMAGE = 'ghcr.io/acme/checkout:1.4.2';
const BEFORE = 'ghcr.io/acme/checkout:1.4.1';
const GRANTS = [
  { issuer: 'login', claims: { groups: 'acme:platform' }, allow: ['read', 'deploy', 'approve', 'lock'], apps: ['*'] },
  { issuer: 'login', claims: { groups: 'acme:checkout' }, allow: ['read'], apps: ['checkout'] },
];

describe('the page, behind a login at Gitea', function () {
  this.timeout(180_000);
  let served: Served;
  let browser: Browser;
  let page: Page;
  let ada: Person;
  const complaints: string[] = [];

  async function signIn(person: Person, path: string): Promise<Page> {
    const context = await browser.newContext({ baseURL: served.url });
    // Gitea's forms work without its scripts and styles, which take most of a login's time.
    await context.route(
      (url) => url.origin !== served.url && url.pathname.startsWith('/assets/'),
      (route) => route.abort(),
    );
    const tab = await context.newPage();
    await tab.goto(path);
    await tab.getByRole('main').getByRole('link', { name: 'Sign in' }).click();
    await signInAtGitea(tab, person);
    return tab;
  }

  const dialog = () => page.getByRole('dialog');
  const press = (label: string, scope = 'main') =>
    page
      .locator(scope)
      .getByRole('button', { name: `${label}…`, exact: true })
      .click();

  async function confirm(reason: string): Promise<void> {
    await dialog().getByLabel('Reason').fill(reason);
    await page.keyboard.press('Enter');
  }

  const untilDone = (text: string) => page.locator('#toast').getByText(text).waitFor();

  async function lastEvent() {
    const [{ action, subject, reason }] = await served.api.call(TEMPORAL_CALLER, 'audit', { limit: 1 });
    return [action, subject, reason];
  }

  before(async () => {
    const port = await freePort();
    const { login, env } = await registerLogin(`http://127.0.0.1:${port}`);
    const file = configFile({ auth: { anonymous: 'none', login, grants: GRANTS } });
    served = await new Served({ ...env, ...file, SLIPWAY_LISTEN: `127.0.0.1:${port}` }).start();
    served.apps = [appRow('checkout', { images: [IMAGE] }), appRow('bank')];
    served.scheduler.compositions = [{ name: 'team/bank', state: 'failed', error: 'It broke.', app: 'bank' }];
    const crash = outcomeFor('crash-loop', 'It keeps exiting.');
    for (const name of ['checkout', 'bank'])
      await served.put(
        {
          id: `failed-${name}`,
          app: `argocd/${name}`,
          commit: 'abc',
          previousImages: [BEFORE],
          startedAt: minutesAgo(9),
        },
        crash,
      );
    const waiting = { status: 'awaiting-approval', approvalsNeeded: 1 } as const;
    await served.releases.put({ id: 'shop-2', stages: sampleRelease('shop', { status: 'skipped' }, waiting).stages });
    await served.releases.put({
      id: 'direct-2',
      service: 'checkout',
      stages: sampleRelease('checkout', waiting).stages,
    });
    [ada, browser] = await Promise.all([createPerson('ada', 'platform'), launchBrowser()]);
    page = await signIn(ada, '/?release=shop-2');
    page.on('pageerror', ({ message }) => complaints.push(message));
    page.on('console', (line) => line.text().includes('Content Security Policy') && complaints.push(line.text()));
  });

  afterEach(() => assert.deepEqual(complaints, []));

  after(async () => {
    await browser?.close();
    await served?.stop().then(() => served.ledger.close());
  });

  it('returns to the release that was asked for, and approves it by keyboard, with a reason', async () => {
    assert.equal(await page.title(), 'awaiting-approval: shop');
    await page.getByRole('button', { name: 'Approve…' }).press('Enter');
    await page.keyboard.press('Enter');
    assert.deepEqual([await dialog().isVisible(), served.releases.calls], [true, []]);
    await page.keyboard.type('staging looks well');
    await page.keyboard.press('Enter');
    await untilDone('Your approval has counted.');
    const [{ method, id, stage, reason, subject }] = served.releases.calls.splice(0);
    assert.deepEqual(
      [method, id, stage, reason, subject],
      ['approve', 'shop-2', 'prod', 'staging looks well', ada.subject],
    );
  });

  it("does nothing on Escape, and shows the API's refusal in the form", async () => {
    await page.goto('/?release=shop-2');
    await press('Reject');
    await page.keyboard.press('Escape');
    assert.equal(await page.locator('button:focus').innerText(), 'Reject…');
    const { reject } = served.releases;
    served.releases.reject = () => Promise.reject(new NotCounted('not-waiting', 'It does not wait.'));
    await press('Reject');
    await confirm('too risky');
    await dialog().getByText('It does not wait.').waitFor();
    served.releases.reject = reject;
    await dialog().getByRole('button', { name: 'Reject' }).click();
    await untilDone('The release is rejected.');
    assert.deepEqual(
      served.releases.calls.splice(0).map(({ method, reason }) => [method, reason]),
      [['reject', 'too risky']],
    );
  });

  it('cancels a release, and offers its author no approval', async () => {
    await served.releases.put({ id: 'direct-2', subject: ada.subject });
    await page.goto('/?release=direct-2');
    assert.match(await page.locator('.decision').innerText(), /^You started this release.*Reject…$/s);
    await press('Cancel');
    await confirm('wrong build');
    await untilDone('asked to stop');
    assert.deepEqual(
      served.releases.calls.splice(0).map(({ method, reason }) => [method, reason]),
      [['cancelRelease', 'wrong build']],
    );
  });

  it('keeps an open form through updates, says when its rollout has ended, and cancels with a rollback', async () => {
    await served.put({ id: 'slow', app: 'argocd/mail' });
    await page.goto('/');
    await press('Cancel', '#running');
    await dialog().getByLabel('Also roll back').check();
    await dialog().getByLabel('Reason').fill('error rate');
    await served.put({ id: 'slow', phase: 'verifying' });
    await update(page);
    assert.equal(await dialog().getByRole('alert').count(), 0);
    await served.put({ id: 'slow' }, { status: 'deployed' });
    await update(page);
    assert.match(await dialog().getByRole('alert').innerText(), /Things have changed/);
    await page.keyboard.type(' is up');
    await page.keyboard.press('Enter');
    await untilDone('It had already ended as deployed');
    assert.deepEqual(served.cancelled, [
      { id: 'slow', rollback: true, reason: 'error rate is up', subject: ada.subject, author: ada.name },
    ]);
  });

  it('locks and unlocks, and never takes a blank app for every app', async () => {
    await page.goto('/');
    await press('Lock');
    await dialog().getByLabel('App or pattern').fill(' ');
    await confirm('incident 7');
    await dialog().getByText('is not an app').waitFor();
    await dialog().getByLabel('App or pattern').fill('*-prod');
    await dialog().getByLabel('For how long').fill('2h');
    await confirm('incident 7');
    await page.locator('#attention').getByText('*-prod is locked: incident 7').waitFor();
    assert.deepEqual(await lastEvent(), ['lock', ada.subject, 'incident 7']);
    assert.deepEqual(
      (await served.ledger.locks()).map(({ app, until }) => [app, Boolean(until)]),
      [['*-prod', true]],
    );
    await press('Unlock');
    await confirm('all clear');
    await untilDone('The lock is lifted.');
    assert.deepEqual([await lastEvent(), await served.ledger.locks()], [['unlock', ada.subject, 'all clear'], []]);
  });

  it('tells of a refusal that comes after its form was closed, and leaves the next form alone', async () => {
    await page.goto('/');
    let letThrough = () => {};
    const held = new Promise<void>((resolve) => (letThrough = resolve));
    await page.route('**/api/v1/locks', (route) => held.then(() => route.continue()), { times: 1 });
    await press('Lock');
    await dialog().getByLabel('App or pattern').fill('nowhere');
    await confirm('incident 8');
    await page.keyboard.press('Escape');
    await press('Block a version');
    letThrough();
    await untilDone('has no Application argocd/nowhere');
    assert.deepEqual([await dialog().isVisible(), await dialog().getByRole('alert').count()], [true, 0]);
  });

  it('blocks the version in view, and unblocks it', async () => {
    await page.goto('/?rollout=failed-checkout');
    await press('Block a version');
    await confirm('it corrupts carts');
    await untilDone('The version is blocked.');
    assert.deepEqual(
      [await lastEvent(), (await served.ledger.blocks())[0].image],
      [['block', ada.subject, 'it corrupts carts'], IMAGE],
    );
    await page.goto('/');
    await press('Unblock');
    await confirm('it was the database');
    await untilDone('The block is lifted.');
    assert.deepEqual(
      [await lastEvent(), await served.ledger.blocks()],
      [['unblock', ada.subject, 'it was the database'], []],
    );
  });

  it('rolls back once, though the first answer is lost, and shows the rollback', async () => {
    await page.goto('/?rollout=failed-checkout');
    assert.equal(await page.getByRole('button', { name: 'Roll back…' }).count(), 1);
    await page.goto('/');
    await press('Roll back', '[data-row="failure failed-checkout"]');
    assert.match(await dialog().innerText(), /now has:\s+\S+1\.4\.2\s+Before that, it had:\s+\S+1\.4\.1/);
    await dialog().getByLabel('Also block').check();
    await page.route('**/api/v1/rollouts', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await confirm('checkout is down');
    await dialog().getByText('may or may not').waitFor();
    await page.keyboard.press('Enter');
    await page.waitForURL(/rollout=page-/);
    assert.match(await page.locator('#summary').innerText(), /Why\s+checkout is down/);
    const [first, second] = served.started;
    assert.deepEqual(
      [first.app, first.restore, first.block, second],
      ['argocd/checkout', { from: 'failed-checkout', reason: 'checkout is down' }, 'checkout is down', first],
    );
    await page.goto('/?app=checkout');
    assert.match(await page.locator('#attention').innerText(), /being rolled back/);
    assert.equal(await page.getByRole('button', { name: 'Roll back…' }).count(), 0);
    // A second one would go back a version further.
    await page.goto('/?rollout=failed-checkout');
    assert.equal(await page.getByRole('button', { name: 'Roll back…' }).count(), 0);
  });

  it('shows a reader only their apps, and no action', async () => {
    const reader = await signIn(await createPerson('bo', 'checkout'), '/');
    const paths = [
      '',
      'app=checkout',
      'rollout=failed-checkout',
      'release=direct-2',
      'service=checkout',
      'view=apps',
      'view=services',
      'view=attention',
      'view=audit',
    ];
    for (const path of paths) {
      const markup = await (await reader.request.get(`/?${path}`)).text();
      assert.deepEqual([/checkout/.test(markup), /bank|data-action/.exec(markup)?.[0]], [true, undefined], path);
    }
    for (const [hidden, missing] of [
      ['rollout=failed-bank', 'rollout=none'],
      ['release=shop-2', 'release=none'],
      ['app=bank', 'app=none'],
    ]) {
      const texts = [];
      for (const path of [hidden, missing])
        texts.push(await reader.goto(`/?${path}`).then(() => reader.locator('main').innerText()));
      assert.equal(texts[0].replace('bank', 'none'), texts[1]);
    }
  });

  it('keeps a form when the session ends, and gives nothing away without one', async () => {
    await page.goto('/?app=bank');
    const cookies = await page.context().cookies();
    await press('Lock');
    await page.context().clearCookies({ name: 'slipway-session' });
    await confirm('month end');
    await dialog().getByRole('link', { name: 'Sign in again' }).waitFor();
    await update(page);
    assert.doesNotMatch(await page.locator('main').innerText(), /bank/);
    await page.context().addCookies(cookies);
    await page.keyboard.press('Enter');
    await untilDone('The lock is set.');

    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByText('Sign in to see your apps.').waitFor();
    for (const path of ['', 'rollout=failed-checkout', 'view=audit', 'view=dora']) {
      const { code, text } = await served.get(`/?${path}`);
      assert.deepEqual([code, text.includes('auth/login'), /argocd\/|acme/.test(text)], [401, true, false], path);
    }
  });
});
