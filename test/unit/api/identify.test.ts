import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { may, mayForAllApps } from '../../../src/auth/caller.js';
import { identify } from '../../../src/auth/identify.js';
import { readConfig } from '../../../src/config.js';
import { scratchDir } from '../../support/index.js';
import { jwt, JWT_SECRET } from '../../support/jwt.js';

describe('identify', () => {
  const settings = readConfig({
    SLIPWAY_DEPLOY_TOKEN: 'old-token, new-token,',
    SLIPWAY_JWT_SECRET: `retired,${JWT_SECRET}`,
  });
  const inAnHour = Math.floor(Date.now() / 1000) + 3600;
  const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

  const cases: [string, Record<string, string>, 'accepted' | 'anonymous' | RegExp][] = [
    ['nothing', {}, 'anonymous'],
    ['empty headers', { argo_watcher_deploy_token: '', authorization: 'Bearer' }, 'anonymous'],
    ['the first of two tokens', bearer('old-token'), 'accepted'],
    ["the second, in argo-watcher's header", { argo_watcher_deploy_token: 'new-token' }, 'accepted'],
    ['a scheme in lower case', { authorization: 'bearer  new-token' }, 'accepted'],
    ['the start of a token', bearer('new-toke'), /neither a deploy token/],
    ['a wrong deploy token', { argo_watcher_deploy_token: 'wrong' }, /ARGO_WATCHER_DEPLOY_TOKEN/],
    ['a JWT without a scheme', { authorization: jwt() }, 'accepted'],
    ['HS384', bearer(jwt({}, { alg: 'HS384' })), 'accepted'],
    ['HS512, by the other secret', bearer(jwt({}, { alg: 'HS512', secret: 'retired' })), 'accepted'],
    ['a good token beside a bad JWT', { argo_watcher_deploy_token: 'new-token', ...bearer('a.b.c') }, 'accepted'],
    ['a good JWT beside a bad token', { argo_watcher_deploy_token: 'wrong', ...bearer(jwt()) }, 'accepted'],
    ['an unsigned JWT', bearer(jwt({}, { alg: 'none' })), /not signed/],
    ['a JWT that claims another algorithm', bearer(jwt({}, { alg: 'RS256' })), /not signed/],
    ['a JWT signed with nothing', bearer(jwt({}, { secret: '' })), /not signed/],
    ['a JWT signed with the deploy token', bearer(jwt({}, { secret: 'new-token' })), /not signed/],
    ['an expired JWT', bearer(jwt({ exp: 1 })), /expired/],
    ['a JWT that never expires', bearer(jwt({ exp: undefined })), /"exp"/],
    ['a JWT that is not valid yet', bearer(jwt({ nbf: inAnHour })), /"nbf"/],
    ['a JWT from the future', bearer(jwt({ iat: inAnHour })), /"iat"/],
    ['allowed_apps as a string', bearer(jwt({ allowed_apps: 'checkout' })), /array of app names/],
    ['allowed_apps as null', bearer(jwt({ allowed_apps: null })), /array of app names/],
    ['a subject of two lines', bearer(jwt({ sub: 'ci\nSigned-off-by: boss' })), /one line/],
  ];
  for (const [name, headers, expected] of cases) {
    it(`${name}: ${expected instanceof RegExp ? 'rejected' : expected}`, async () => {
      const { kind, rejection } = await identify(headers, settings);
      assert.equal(kind !== 'anonymous', expected === 'accepted');
      assert.match(rejection ?? '', expected instanceof RegExp ? expected : /^$/);
    });
  }

  it("takes a bare name in allowed_apps to mean Argo CD's own namespace only", async () => {
    const caller = await identify(bearer(jwt({ allowed_apps: ['checkout', 'team-a/cart', '*'] })), settings);
    const asked = ['checkout', 'argocd/checkout', 'team-a/checkout', 'team-a/cart', 'cart', 'check', undefined];
    assert.deepEqual(
      asked.filter((app) => (app === undefined ? mayForAllApps(caller, 'deploy') : may(caller, 'deploy', app))),
      ['checkout', 'argocd/checkout', 'team-a/cart'],
    );
  });

  it('takes each name in allowed_apps to mean the app of one Argo CD', async () => {
    const caller = await identify(bearer(jwt({ allowed_apps: ['checkout', 'eu:cart'] })), settings);
    const asked = ['eu:checkout', 'eu:argocd/checkout', 'eu:cart', 'eu:argocd/cart', 'us:cart', 'cart'];
    assert.deepEqual(
      asked.filter((app) => may(caller, 'deploy', app)),
      ['eu:cart', 'eu:argocd/cart'],
    );
  });

  it('lets an empty allowed_apps deploy nothing', async () => {
    const caller = await identify(bearer(jwt({ allowed_apps: [] })), settings);
    assert.deepEqual([may(caller, 'deploy', 'checkout'), mayForAllApps(caller, 'deploy')], [false, false]);
  });

  it('without settings, rejects any deploy token and ignores Authorization, as argo-watcher does', async () => {
    assert.ok((await identify({ argo_watcher_deploy_token: 'any' }, readConfig({}))).rejection);
    const { kind, rejection } = await identify({ authorization: jwt() }, readConfig({}));
    assert.deepEqual([kind, rejection], ['anonymous', undefined]);
  });

  it('follows a rotated secret, and accepts nobody while it is empty', async () => {
    const file = `${scratchDir('secret')}/secret`;
    writeFileSync(file, 'first');
    const rotating = readConfig({ SLIPWAY_DEPLOY_TOKEN_FILE: file, SLIPWAY_JWT_SECRET_FILE: file });
    const accepts = async (token: string) => (await identify(bearer(token), rotating)).kind !== 'anonymous';
    assert.equal(await accepts('first'), true);
    writeFileSync(file, 'second');
    assert.deepEqual([await accepts('first'), await accepts('second')], [false, true]);
    writeFileSync(file, '');
    assert.deepEqual([await accepts('second'), await accepts(jwt({}, { secret: '' }))], [false, false]);
  });
});
