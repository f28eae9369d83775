// Signing in at real Gitea, in Chromium: for the page and for the CLI.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Browser, Page } from 'playwright-core';
import { identify } from '../../../src/auth/identify.js';
import { loginPath } from '../../../src/client/stored-login.js';
import { launchBrowser } from '../../support/browser.js';
import { BIN, freePort, scratchDir, slipway, until } from '../../support/index.js';
import { configFile } from '../../support/issuer.js';
import { createPerson, type Person, registerLogin, signInAtGitea } from '../../support/login.js';
import { Served } from './served.js';

describe('the login, at Gitea', function () {
  this.timeout(180_000);
  const GRANT = { issuer: 'login', claims: { groups: 'acme:on-call' }, allow: ['read', 'lock'], apps: ['checkout'] };
  const LOCK = { app: 'checkout', reason: 'why', author: 'somebody else' };
  let served: Served;
  let otherWorker: Served;
  let browser: Browser;
  let page: Page;
  let alice: Person;
  let cookie: string;

  before(async () => {
    const port = await freePort();
    const { login, env } = await registerLogin(`http://127.0.0.1:${port}`);
    const settings = { ...env, ...configFile({ auth: { anonymous: 'none', login, grants: [GRANT] } }) };
    served = await new Served({ ...settings, SLIPWAY_LISTEN: `127.0.0.1:${port}` }).start();
    otherWorker = await new Served(settings).start();
    [alice, browser] = await Promise.all([createPerson('alice', 'on-call'), launchBrowser()]);
    page = await browser.newPage();
    await page.goto(`${served.url}/auth/login?return=${encodeURIComponent('/api/v1/whoami?')}`);
    await signInAtGitea(page, alice);
    cookie = `slipway-session=${(await sessionCookie())!.value}`;
  });

  after(async () => {
    await browser?.close();
    for (const each of [served, otherWorker]) await each?.stop().then(() => each.ledger.close());
  });

  const sessionCookie = async () => (await page.context().cookies()).find(({ name }) => name === 'slipway-session');

  async function csrfToken(): Promise<string> {
    return ((await identify({ cookie }, served.settings)) as any).csrfToken;
  }

  it('returns to the page that was asked for, with a cookie that scripts cannot read', async () => {
    assert.equal(new URL(page.url()).pathname, '/api/v1/whoami');
    const { httpOnly, sameSite, expires } = (await sessionCookie())!;
    assert.deepEqual([httpOnly, sameSite, Math.round((expires - Date.now() / 1000) / 3600)], [true, 'Lax', 8]);
    const names = (await page.context().cookies()).map(({ name }) => name);
    assert.deepEqual(
      names.filter((name) => name.startsWith('slipway')),
      ['slipway-session'],
    );
  });

  it("gives the grants of the person's groups, on any worker", async () => {
    const { expiresAt, ...identity } = (await otherWorker.get('/api/v1/whoami', { cookie })).json;
    const grants = [{ allow: GRANT.allow, apps: GRANT.apps }];
    assert.deepEqual(identity, { kind: 'login', subject: alice.subject, name: alice.name, grants });
    assert.equal((await otherWorker.get('/api/v1/apps?app=bank', { cookie })).code, 403);
  });

  it('takes a write only with the CSRF token, on every route, and records the proven name', async () => {
    const writes = [
      ['POST', '/api/v1/locks'],
      ['DELETE', '/api/v1/locks?app=checkout'],
      ['POST', '/api/v1/deploy-lock'],
      ['POST', '/api/v1/tasks'],
      ['POST', '/auth/logout'],
    ];
    for (const [method, path] of writes) {
      for (const sent of [{}, { 'slipway-csrf': 'wrong' }]) {
        const { code, json } = await served.call(method, path, LOCK, { cookie, 'content-type': 'text/plain', ...sent });
        assert.deepEqual([code, /slipway-csrf/.test(json.error)], [403, true], path);
      }
    }
    const { json } = await served.call('POST', '/api/v1/locks', LOCK, { cookie, 'slipway-csrf': await csrfToken() });
    assert.equal(json.by, `${alice.subject} (${alice.name})`);
  });

  /** The browser is signed in at Gitea already, so it needs no page to follow the redirects to the CLI's port. */
  async function handOverAddress(url: string): Promise<string> {
    while (!/^http:\/\/127\.0\.0\.1:\d+\/\?state=/.test(url))
      url = (await page.request.get(url, { maxRedirects: 0 })).headers().location!;
    return url;
  }

  it('hands a login over to the CLI once, and only with its verifier', async () => {
    const challenge = createHash('sha256').update('verifier').digest('base64url');
    const begun = await served.call('POST', '/api/v1/login', { port: 4000, challenge, state: 's'.repeat(16) });
    const code = new URL(await handOverAddress(begun.json.url)).searchParams.get('code');
    const redeem = async (verifier: string) =>
      (await otherWorker.call('POST', '/api/v1/login/token', { code, verifier })).code;
    assert.deepEqual([await redeem('another'), await redeem('verifier'), await redeem('verifier')], [400, 200, 400]);
  });

  for (const way of ['browser', 'paste']) {
    it(`signs the CLI in by ${way}, for this worker alone, and out again`, async () => {
      const env = { SLIPWAY_URL: served.url, XDG_CONFIG_HOME: scratchDir('home') };
      const login = spawn(process.execPath, [BIN, 'login', '--no-browser', '--json'], { env, timeout: 120_000 });
      const [closed, printed] = [once(login, 'close'), text(login.stdout)];
      let stderr = '';
      login.stderr.on('data', (chunk) => (stderr += chunk));
      const url = await until('the address', () => /Sign in at (\S+)\n/.exec(stderr)?.[1]);
      if (way === 'browser') await page.goto(url);
      else login.stdin.write(`nonsense\n${await handOverAddress(url)}\r\n`);
      const [[code], stdout] = await Promise.all([closed, printed]);
      assert.deepEqual([code, JSON.parse(stdout).subject], [0, alice.subject], stderr);

      const path = loginPath(`${served.url}/`, env);
      assert.equal(statSync(path).mode & 0o777, 0o600);
      assert.ok(!(stdout + stderr).includes(readFileSync(path, 'utf8').trim()));
      if (way === 'paste') return;
      assert.match(
        (await slipway(['whoami'], env)).stdout,
        /^login\/\d+ \(alice-\w+\), with a login, until .*\nMAY +APPS\nread, lock +checkout\n$/,
      );
      assert.equal(
        (await slipway(['whoami', '--json'], { ...env, SLIPWAY_URL: otherWorker.url })).json.kind,
        'anonymous',
      );
      assert.deepEqual((await slipway(['logout', '--json'], env)).json, { removed: true });
      assert.match((await slipway(['locks'], env)).stderr, /slipway login/);
    });
  }

  it('signs the browser out', async () => {
    const headers = { 'slipway-csrf': await csrfToken() };
    assert.equal((await page.request.post(`${served.url}/auth/logout`, { headers })).status(), 204);
    assert.equal(await sessionCookie(), undefined);
  });
});
