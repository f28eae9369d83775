// Tokens of OIDC issuers, from the configuration file to the answer.
import assert from 'node:assert/strict';
import { may } from '../../../src/auth/caller.js';
import { identify } from '../../../src/auth/identify.js';
import { createProviders, PROVIDER_LIMITS } from '../../../src/auth/providers.js';
import { seal } from '../../../src/auth/seal.js';
import { newSession, sessionCaller } from '../../../src/auth/session.js';
import { connect } from '../../../src/client.js';
import { readConfig } from '../../../src/config.js';
import { checkAuth } from '../../../src/doctor/auth.js';
import { Forbidden, UnknownRollout } from '../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { returnUrlOf } from '../../../src/http/login/address.js';
import { configFile, Issuer, newKey, secondsFromNow } from '../../support/issuer.js';
import { jwt } from '../../support/jwt.js';
import { Served } from './served.js';

describe('issuers and grants', () => {
  const JOB = { repository_id: '42' };
  const GRANT = { issuer: 'ci', claims: { repository_id: 42 }, allow: ['read', 'deploy', 'lock'], apps: ['shop-*'] };
  const LOGIN = { issuer: 'https://localhost:1', clientId: 'slipway', clientSecret: { env: 'SECRET' } };
  let issuer: Issuer;
  let served: Served;
  let now = 0;

  function settingsWith(auth: object, file: object = {}) {
    const issuers = [{ name: 'ci', issuer: issuer.url, audience: 'slipway' }];
    const whole = { anonymous: 'none', issuers, login: LOGIN, grants: [GRANT], ...auth };
    return { SECRET: 'the client secret', ...configFile({ auth: whole, ...file }) };
  }

  const codeOf = async (headers, path = '/api/v1/locks') => (await served.get(path, await headers)).code;
  const keyFetches = () => issuer.requests.filter((path) => path === '/keys').length;

  before(async () => {
    issuer = await new Issuer().start();
    served = await new Served(settingsWith({})).start();
  });

  beforeEach(() => {
    served.settings.providers = createProviders(undefined, () => now);
    issuer.requests.length = 0;
  });

  after(() => served.stop().then(() => (issuer.stop(), served.ledger.close())));

  it('answers 401 to a bad token, and 403 to a good one without the right', async () => {
    const bad = [
      issuer.bearer({ ...JOB, aud: 'another' }),
      issuer.bearer({ ...JOB, iss: `${issuer.url}/other` }),
      issuer.bearer({ ...JOB, exp: 1 }),
      issuer.bearer({ ...JOB, exp: undefined }),
      issuer.bearer({ ...JOB, sub: 'two\nlines' }),
      issuer.bearer(JOB, newKey(issuer.keys[0].jwk.kid)),
      { authorization: jwt({ iss: issuer.url, aud: 'slipway', sub: 'job' }) },
      { authorization: jwt({ iss: LOGIN.issuer }) },
    ];
    for (const [index, headers] of bad.entries()) assert.equal(await codeOf(headers), 401, `token ${index}`);
    assert.equal(await codeOf(issuer.bearer({ repository_id: '43', allowed_apps: ['shop-web'] })), 403);
    assert.equal(await codeOf(issuer.bearer({ repository_id: ['7', '42'] })), 200);
    assert.deepEqual(issuer.requests, ['/.well-known/openid-configuration', '/keys']);
  });

  it('takes up a new key at once, drops a withdrawn one, and fetches seldom for unknown ones', async () => {
    const old = await issuer.bearer(JOB);
    assert.equal(await codeOf(old), 200);
    issuer.keys = [newKey()];
    assert.deepEqual([await codeOf(issuer.bearer(JOB)), await codeOf(old)], [200, 401]);
    for (let count = 0; count < 5; count++) assert.equal(await codeOf(issuer.bearer(JOB, newKey())), 401);
    assert.equal(keyFetches(), 2);
  });

  it('answers 503 while the issuer is down, unless it knows the key', async () => {
    const keys = issuer.routes['/keys'];
    const token = await issuer.bearer(JOB);
    issuer.routes['/keys'] = () => 502;
    try {
      assert.deepEqual([await codeOf(token), await codeOf(token), keyFetches()], [503, 503, 1]);
      [issuer.routes['/keys'], now] = [keys, now + PROVIDER_LIMITS.cooldownMs];
      assert.equal(await codeOf(token), 200);
      [issuer.routes['/keys'], now] = [() => 502, now + PROVIDER_LIMITS.refreshAfterMs];
      assert.deepEqual([await codeOf(token), await codeOf(issuer.bearer(JOB, newKey()))], [200, 503]);
    } finally {
      issuer.routes['/keys'] = keys;
    }
  });

  it('lets an expired token read only what was running when it expired, and names no other app', async () => {
    const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
    const app = 'argocd/shop-web';
    await served.put({ id: 'running', app, startedAt: ago(90) });
    await served.put({ id: 'later', app, startedAt: ago(30) });
    await served.put({ id: 'earlier', app, status: 'deployed', startedAt: ago(120), finishedAt: ago(110) });
    await served.put({ id: 'foreign', app: 'argocd/bank', startedAt: ago(90) });
    const expired = await issuer.bearer({ ...JOB, exp: secondsFromNow(-3600) });
    await served.releases.put({ id: 'release', service: 'checkout', startedAt: ago(90) });
    // The 404 sends the CLI on to the release.
    const expected = { running: 200, release: 404, later: 401, earlier: 401, unknown: 401, foreign: 403 };
    for (const [id, code] of Object.entries(expected))
      assert.equal(await codeOf(expired, `/api/v1/rollouts/${id}`), code, id);
    assert.equal((await served.call('POST', '/api/v1/rollouts/running/cancel', {}, expired)).code, 401);
    assert.doesNotMatch((await served.get('/api/v1/rollouts/foreign', await issuer.bearer(JOB))).text, /bank/);
  });

  async function callerWith(...grants: object[]) {
    const config = readConfig(settingsWith({ grants: grants.map((grant) => ({ ...GRANT, ...grant })) }));
    return identify(await issuer.bearer(JOB), { ...config, providers: served.settings.providers });
  }

  it('lets `release` cancel a release by its id alone, and read the logs of its rollouts but of no others', async () => {
    const caller = await callerWith({ allow: ['release'], apps: ['checkout'] });
    const crash = outcomeFor('crash-loop', 'It crashed.', [{ pod: 'checkout-1', logs: ['a log line'] }]);
    const release = { id: 'checkout.1', service: 'checkout', stage: 'prod', apps: ['argocd/checkout'] };
    await served.releases.put({ id: release.id, service: release.service });
    await served.put({ id: 'child', app: 'argocd/checkout', release }, crash);
    await served.put({ id: 'plain', app: 'argocd/checkout' }, crash);

    await assert.rejects(served.api.call(caller, 'cancel', { id: release.id }), UnknownRollout);
    await served.api.call(caller, 'cancelRelease', { id: release.id });
    await assert.rejects(served.api.call(caller, 'cancel', { id: 'plain' }), Forbidden);
    const showsLogs = async (id: string) =>
      JSON.stringify(await served.api.call(caller, 'status', { id })).includes('a log line');
    assert.deepEqual([await showsLogs('child'), await showsLogs('plain')], [true, false]);
  });

  it('needs `lock` on every app for a rollback that blocks, but `deploy` only on its own', async () => {
    const rollBack = async (app: string, lockable: string) => {
      const caller = await callerWith({ allow: ['deploy'] }, { allow: ['lock'], apps: [lockable] });
      return served.api.call(caller, 'start', { app, restore: {}, block: 'why' });
    };
    assert.equal((await rollBack('shop-web', '*')).status, 'running');
    await assert.rejects(rollBack('shop-web', 'shop-*'), /"lock" on every app/);
    await assert.rejects(rollBack('bank', '*'), /"deploy" on "bank"/);
  });

  it("takes a grant's bare name to mean the one app that it means to the CLI", async () => {
    const caller = await callerWith({ apps: ['cart', 'shop-*'] });
    const asked = ['cart', 'argocd/cart', 'team-b/cart', 'eu:cart', 'team-b/shop-web'];
    assert.deepEqual(
      asked.filter((app) => may(caller, 'deploy', app)),
      ['cart', 'argocd/cart', 'team-b/shop-web'],
    );
  });

  it('lets a grant lock a pattern only if it covers it in every Argo CD', async () => {
    const argo = [{ name: 'eu', url: 'https://localhost:1', token: { env: 'SECRET' } }];
    async function lockable(apps: string[], file: object) {
      const config = readConfig(settingsWith({ grants: [{ ...GRANT, apps }] }, file));
      const caller = await identify(await issuer.bearer(JOB), { ...config, providers: served.settings.providers });
      return ['*', '*-prod', 'shop*', 'shop-*', 'eu:shop-*'].filter((pattern) => may(caller, 'lock', pattern));
    }
    assert.deepEqual(await lockable(['shop-*'], {}), ['shop-*']);
    assert.deepEqual(await lockable(['argocd/shop-*'], {}), []);
    assert.deepEqual(await lockable(['shop-*'], { argo }), []);
    assert.deepEqual(await lockable(['shop-*', '*:shop-*'], { argo }), ['shop-*', 'eu:shop-*']);
  });

  it("fetches a GitHub job's token, and renews it", async () => {
    let issued = 0;
    issuer.routes['/job'] = async ({ searchParams }, { headers }) => {
      // A life of no length by `iat`, so that it is renewed for each request.
      const exp = secondsFromNow(3600);
      const claims = { ...JOB, aud: searchParams.get('audience'), sub: `run-${++issued}`, exp, iat: exp };
      return headers.authorization === 'Bearer runner' ? { value: await issuer.token(claims) } : 403;
    };
    const runner = { ACTIONS_ID_TOKEN_REQUEST_URL: `${issuer.url}/job?v=2`, ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'runner' };
    const slipway = connect({ SLIPWAY_URL: served.url, ...runner });
    assert.deepEqual([(await slipway.whoami()).subject, (await slipway.whoami()).subject], ['ci/run-1', 'ci/run-2']);
  });

  it("keeps a shared-secret JWT from passing for an issuer's subject", async () => {
    const subjectOf = async (sub: string) => (await identify({ authorization: jwt({ sub }) }, served.settings)).subject;
    assert.deepEqual([await subjectOf('ci/job'), await subjectOf('ci:shop')], ['jwt/ci/job', 'ci:shop']);
  });

  it('fits 2,000 groups in a cookie, and applies a changed grant to it', async () => {
    const groups = Array.from({ length: 2000 }, (_, index) => `a-rather-long-name-of-a-group-${index}`);
    const granting = (group: string) =>
      readConfig(settingsWith({ grants: [{ ...GRANT, issuer: 'login', claims: { groups: group } }] }));
    const { login, grants } = granting(groups[1999]).auth();
    const session = newSession({ sub: 's'.repeat(255), groups }, grants, Date.now());
    assert.ok((await seal(login, 'browser-session', session)).length < 3500);
    const mayDeploy = (group: string) => may(sessionCaller(session, granting(group)), 'deploy', 'shop-web');
    assert.deepEqual([groups[1999], groups[200], 'another'].map(mayDeploy), [true, true, false]);
  });

  it('signs in with groups that only userinfo has, and sets Secure cookies behind an HTTPS proxy', async () => {
    const provider = await new Issuer().start();
    const grants = [{ ...GRANT, issuer: 'login', claims: { groups: 'on-call' } }];
    const worker = await new Served(settingsWith({ login: { ...LOGIN, issuer: provider.url }, grants })).start();
    const visit = (path: string, headers = {}) =>
      fetch(worker.url + path, { redirect: 'manual', headers: { 'x-forwarded-proto': 'https', ...headers } });
    const cookieOf = (setCookie: string) => setCookie.split(';')[0];
    try {
      provider.routes['/.well-known/openid-configuration'] = () => ({
        issuer: provider.url,
        jwks_uri: `${provider.url}/keys`,
        authorization_endpoint: `${provider.url}/authorize`,
        token_endpoint: `${provider.url}/token`,
        userinfo_endpoint: `${provider.url}/userinfo`,
        id_token_signing_alg_values_supported: ['ES256'],
      });
      const begun = await visit('/auth/login');
      const { state, nonce } = Object.fromEntries(new URL(begun.headers.get('location')).searchParams);
      const id_token = await provider.token({ sub: 'ann', nonce, iat: secondsFromNow(0) });
      provider.routes['/token'] = () => ({ access_token: 'access', token_type: 'bearer', id_token });
      provider.routes['/userinfo'] = () => ({ sub: 'ann', groups: ['on-call'] });

      const [attempt] = begun.headers.getSetCookie();
      const finished = await visit(`/auth/callback?code=code&state=${state}`, { cookie: cookieOf(attempt) });
      const session = finished.headers.getSetCookie().find((one) => one.startsWith('slipway-session='));
      for (const setCookie of [attempt, session]) assert.match(setCookie, /; Secure/);
      const { json } = await worker.get('/api/v1/whoami', { cookie: cookieOf(session) });
      assert.deepEqual([json.subject, json.grants], ['login/ann', [{ allow: GRANT.allow, apps: GRANT.apps }]]);
    } finally {
      provider.stop();
      await worker.stop().then(() => worker.ledger.close());
    }
  });

  it('returns from a login only to a path of its own', () => {
    const base = 'https://example.com/slipway';
    for (const path of [
      '//other.example',
      '/\\other.example',
      'https://other.example',
      '@other.example',
      '/../x',
      null,
    ])
      assert.equal(returnUrlOf(base, path), `${base}/`);
    assert.equal(returnUrlOf(base, '/?release=a'), `${base}/?release=a`);
  });

  it('names a mistake in the file, and the doctor a grant that cannot match', async () => {
    const mistakes: [object, RegExp][] = [
      [{ grants: [{ ...GRANT, claims: {} }] }, /line \d+: auth\.grants\[0\]\.claims needs at least one claim/],
      [{ grants: [{ ...GRANT, issuer: 'typo' }] }, /auth\.grants\[0\]\.issuer names "typo"/],
      [{ login: { ...LOGIN, issuer: 'http://id.example.com' } }, /auth\.login\.issuer must be an https/],
    ];
    for (const [auth, message] of mistakes) assert.throws(() => readConfig(settingsWith(auth)), message);
    const grants = [{ ...GRANT, claims: { ref: 'refs/tags/*' } }];
    const [keys, grant] = await checkAuth(readConfig(settingsWith({ login: undefined, grants })));
    assert.deepEqual([keys.ok, grant.ok, /no wildcard/.test(grant.detail)], [true, false, true]);
  });
});
