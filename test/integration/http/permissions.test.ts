// Every operation, as every kind of caller.
import assert from 'node:assert/strict';
import { OPERATIONS } from '../../../src/api/operations/index.js';
import {
  type Caller,
  isOidcCaller,
  type Permission,
  PERMISSIONS,
  TEMPORAL_CALLER,
  UNIDENTIFIED_CALLER,
} from '../../../src/auth/caller.js';
import { identify } from '../../../src/auth/identify.js';
import { seal } from '../../../src/auth/seal.js';
import { CLI_TOKEN_PREFIX, newSession } from '../../../src/auth/session.js';
import { readConfig } from '../../../src/config.js';
import { Forbidden, Unauthorized } from '../../../src/domain/common/errors.js';
import { BEARER } from '../../support/index.js';
import { configFile, Issuer } from '../../support/issuer.js';
import { jwt } from '../../support/jwt.js';
import { Served } from './served.js';

const bearer = (claims: object) => ({ authorization: `Bearer ${jwt(claims)}` });

/** The callers that an HTTP request can be. */
const HEADERS = {
  anonymous: {},
  'bad token': { authorization: 'Bearer wrong' },
  'expired JWT': bearer({ exp: 1 }),
  'JWT for no app': bearer({ allowed_apps: [] }),
  'JWT for cart': bearer({ allowed_apps: ['cart'] }),
  'JWT for checkout': bearer({ allowed_apps: ['checkout'] }),
  'JWT for all apps': bearer({}),
  'deploy token': BEARER,
};

const grantedOnCheckout = (...allow: Permission[]): Caller => ({
  kind: 'jwt',
  grants: [{ allow, apps: (app) => ['checkout', 'argocd/checkout'].includes(app) }],
});

/** The others, and one for each permission, so that a row shows which permission an operation needs. */
const OTHER_CALLERS = {
  Temporal: TEMPORAL_CALLER,
  unidentified: UNIDENTIFIED_CALLER,
  ...Object.fromEntries(PERMISSIONS.map((permission) => [`${permission} checkout`, grantedOnCheckout(permission)])),
  'release and break-glass checkout': grantedOnCheckout('release', 'break-glass'),
  'deploy and break-glass checkout': grantedOnCheckout('deploy', 'break-glass'),
};

const EVERYONE = [...Object.keys(HEADERS), ...Object.keys(OTHER_CALLERS)];
const READ_ALL = [...Object.keys(HEADERS), 'Temporal'];
const READ_CHECKOUT = [...READ_ALL, 'read checkout'];
const WRITE_ALL = ['JWT for all apps', 'deploy token', 'Temporal'];
const WRITE_CHECKOUT = [...WRITE_ALL, 'JWT for checkout'];
const BREAK_GLASS_CHECKOUT = [...WRITE_CHECKOUT, 'deploy and break-glass checkout'];
const DEPLOY_CHECKOUT = [...BREAK_GLASS_CHECKOUT, 'deploy checkout'];
const LOCK_CHECKOUT = [...WRITE_CHECKOUT, 'lock checkout'];
const HOTFIX_CHECKOUT = [...WRITE_CHECKOUT, 'release and break-glass checkout'];
const RELEASE_CHECKOUT = [...HOTFIX_CHECKOUT, 'release checkout'];
const APPROVE_CHECKOUT = ['Temporal', 'approve checkout'];

/** The pipeline of `checkout` has only that app. That of `shop` has `checkout` and `bank`. */
const RELEASE = { service: 'checkout', images: ['ghcr.io/acme/checkout:1.4.2'] };
const DEPLOY = { app: 'checkout', images: ['ghcr.io/acme/checkout:1.4.2'] };

/** An operation, an input, and exactly who may. The rollout `of-checkout` is of that app, and `of-bank` of another. */
const ROWS: [keyof typeof OPERATIONS, Record<string, unknown>, string[]][] = [
  ['start', DEPLOY, DEPLOY_CHECKOUT],
  ['start', { app: 'checkout', restore: {} }, DEPLOY_CHECKOUT],
  ['start', { ...DEPLOY, breakGlass: 'an incident' }, BREAK_GLASS_CHECKOUT],
  ['start', { ...DEPLOY, id: 'of-checkout' }, DEPLOY_CHECKOUT],
  ['start', { ...DEPLOY, id: 'of-bank' }, WRITE_ALL],
  ['start', { ...DEPLOY, app: 'team-a/checkout' }, WRITE_ALL],
  ['status', { id: 'of-checkout' }, [...READ_CHECKOUT, ...DEPLOY_CHECKOUT, ...RELEASE_CHECKOUT]],
  ['status', { id: 'of-bank' }, READ_ALL],
  ['cancel', { id: 'of-checkout' }, DEPLOY_CHECKOUT],
  ['cancel', { id: 'of-bank' }, WRITE_ALL],
  ['startRelease', RELEASE, RELEASE_CHECKOUT],
  ['startRelease', { ...RELEASE, dryRun: true }, RELEASE_CHECKOUT],
  ['startRelease', { ...RELEASE, breakGlass: 'an incident' }, HOTFIX_CHECKOUT],
  ['startRelease', { ...RELEASE, skip: ['prod'], breakGlass: 'an incident' }, HOTFIX_CHECKOUT],
  ['startRelease', { ...RELEASE, service: 'shop' }, WRITE_ALL],
  ['startRelease', { ...RELEASE, id: 'checkout.1' }, RELEASE_CHECKOUT],
  ['startRelease', { ...RELEASE, id: 'shop.1' }, WRITE_ALL],
  ['releaseStatus', { id: 'checkout.1' }, [...READ_CHECKOUT, ...RELEASE_CHECKOUT]],
  ['releaseStatus', { id: 'checkout.queued' }, [...READ_CHECKOUT, ...RELEASE_CHECKOUT]],
  ['releaseStatus', { id: 'shop.1' }, READ_ALL],
  ['releaseStatus', { id: 'stray.queued' }, READ_ALL],
  ['approve', { id: 'checkout.1' }, APPROVE_CHECKOUT],
  ['approve', { id: 'shop.1' }, ['Temporal']],
  ['reject', { id: 'checkout.1', reason: 'why' }, APPROVE_CHECKOUT],
  ['reject', { id: 'shop.1', reason: 'why' }, ['Temporal']],
  ['cancelRelease', { id: 'checkout.1' }, [...RELEASE_CHECKOUT, ...DEPLOY_CHECKOUT]],
  ['cancelRelease', { id: 'shop.1' }, WRITE_ALL],
  ['releaseRollouts', { id: 'checkout.1', stage: 'prod' }, [...READ_CHECKOUT, ...RELEASE_CHECKOUT]],
  ['releaseRollouts', { id: 'shop.1', stage: 'prod' }, READ_ALL],
  ['releases', {}, READ_CHECKOUT],
  ['board', {}, READ_CHECKOUT],
  ['pipeline', { service: 'checkout' }, [...READ_CHECKOUT, ...RELEASE_CHECKOUT]],
  ['pipeline', { service: 'shop' }, READ_ALL],
  ['recordedRelease', { id: 'checkout.1' }, READ_ALL],
  ['list', { app: 'checkout' }, READ_CHECKOUT],
  ['list', {}, READ_CHECKOUT],
  ['search', { app: 'argocd/checkout', limit: 1 }, READ_CHECKOUT],
  ['search', { limit: 1 }, READ_CHECKOUT],
  ['count', { app: 'argocd/checkout', atMost: 1 }, READ_CHECKOUT],
  ['count', { atMost: 1 }, READ_CHECKOUT],
  ['list', { app: 'bank' }, READ_ALL],
  ['audit', {}, READ_CHECKOUT],
  ['audit', { app: 'checkout' }, READ_CHECKOUT],
  ['audit', { app: 'bank' }, READ_ALL],
  ['dora', {}, READ_CHECKOUT],
  ['dora', { app: 'checkout' }, READ_CHECKOUT],
  ['dora', { app: 'bank' }, READ_ALL],
  ['lockOn', { app: 'checkout' }, [...READ_CHECKOUT, ...DEPLOY_CHECKOUT]],
  ['lockOn', { app: 'bank' }, READ_ALL],
  ['recorded', { id: 'of-checkout' }, READ_ALL],
  ['apps', {}, READ_CHECKOUT],
  ['apps', { app: 'bank' }, READ_ALL],
  ['compositions', {}, READ_ALL],
  ['readableCompositions', {}, READ_CHECKOUT],
  ['readableRollouts', { ids: ['of-bank'] }, READ_CHECKOUT],
  ['readableRelease', { id: 'shop.1' }, READ_CHECKOUT],
  ['lastFailures', {}, READ_CHECKOUT],
  ['outages', {}, READ_CHECKOUT],
  ['locks', {}, READ_CHECKOUT],
  ['lock', { app: 'checkout', reason: 'why' }, LOCK_CHECKOUT],
  ['lock', { reason: 'why' }, WRITE_ALL],
  ['unlock', { app: 'checkout' }, LOCK_CHECKOUT],
  ['unlock', {}, WRITE_ALL],
  ['lock', { app: '*-prod', reason: 'why' }, WRITE_ALL],
  ['unlock', { app: 'check*' }, WRITE_ALL],
  ['blocks', {}, READ_CHECKOUT],
  ['block', { image: 'web:2', reason: 'why' }, WRITE_ALL],
  ['unblock', { image: 'web:2' }, WRITE_ALL],
  ['start', { app: 'checkout', restore: {}, block: 'why' }, WRITE_ALL],
  ['start', { app: 'checkout', revision: 'abcdef0' }, DEPLOY_CHECKOUT],
  ['submitTask', DEPLOY, DEPLOY_CHECKOUT],
  ['submitWatchOnlyTask', DEPLOY, ['anonymous', 'bad token', 'expired JWT']],
  ['whoami', {}, EVERYONE],
  ['config', {}, READ_CHECKOUT],
  ['readiness', {}, EVERYONE],
  ['availability', {}, EVERYONE],
  ['metrics', {}, READ_ALL],
];

describe('permissions', () => {
  let served: Served;
  const callers: Record<string, Caller> = { ...OTHER_CALLERS };

  before(async () => {
    served = await new Served().start();
    for (const [name, headers] of Object.entries(HEADERS)) callers[name] = await identify(headers, served.settings);
    for (const name of ['checkout', 'bank']) await served.put({ id: `of-${name}`, app: `argocd/${name}` });
    for (const service of ['checkout', 'shop']) await served.releases.put({ id: `${service}.1`, service });
    for (const service of ['checkout', 'stray'])
      await served.releases.put({ id: `${service}.queued`, service, pipeline: null, stages: [] });
    served.apps = ['argocd/checkout', 'argocd/bank'].map((app) => ({ app, images: [] })) as any;
  });

  after(() => served.stop().then(() => served.ledger.close()));

  /** Whether the call gets as far as a handler, which is a stand-in here. */
  async function reachesHandler(caller: Caller, operation: object, input: object): Promise<boolean> {
    let reached = false;
    await served.api
      .run(caller, { ...operation, handle: async () => (reached = true) } as any, input)
      .catch((error) => {
        if (!(error instanceof (isOidcCaller(caller) ? Forbidden : Unauthorized))) throw error;
      });
    return reached;
  }

  async function passesOverHttp(headers: Record<string, string>, { method, path }, input): Promise<boolean> {
    const { id, ...withoutId } = input;
    const fields = path.includes(':id') ? withoutId : input;
    const url = path.replace(':id', id);
    const { code } = await (method === 'POST'
      ? served.call(method, url, fields, headers)
      : served.call(method, `${url}?${new URLSearchParams(fields)}`, undefined, headers));
    assert.ok([200, 202, 401].includes(code), `HTTP ${code}`);
    return code !== 401;
  }

  /** Under `anonymous: none`: a token, a cookie and a CLI's login for each of `OTHER_CALLERS` that has grants like theirs. */
  const twins: [like: string, caller: Caller][] = [];

  before(async () => {
    const issuer = await new Issuer().start();
    const roles = Object.keys(OTHER_CALLERS).filter((who) => who.endsWith(' checkout'));
    const grants = ['ci', 'login'].flatMap((name) =>
      roles.map((role) => ({
        issuer: name,
        claims: { role },
        allow: callers[role].grants[0].allow,
        apps: ['argocd/checkout'],
      })),
    );
    const issuers = [{ name: 'ci', issuer: issuer.url, audience: 'slipway' }];
    const login = { issuer: 'https://localhost:1', clientId: 'slipway', clientSecret: { env: 'SECRET' } };
    const { auth } = readConfig({
      SECRET: 'secret',
      ...configFile({ auth: { anonymous: 'none', issuers, login, grants } }),
    });
    const closed = { ...served.settings, auth };
    twins.push(['unidentified', await identify({}, closed)]);
    for (const role of [...roles, 'unidentified']) {
      const session = newSession({ sub: 'person', role }, [], Date.now() + 3_600_000);
      const credentials = [
        await issuer.bearer({ role }),
        { cookie: `slipway-session=${await seal(auth().login, 'browser-session', session)}` },
        { authorization: CLI_TOKEN_PREFIX + (await seal(auth().login, 'cli-session', session)) },
      ];
      for (const headers of credentials) twins.push([role, await identify(headers, closed)]);
    }
    issuer.stop();
  });

  it('has a row for every operation', () => {
    const withoutRow = Object.keys(OPERATIONS).filter((name) => !ROWS.some(([operation]) => operation === name));
    assert.deepEqual(withoutRow, []);
  });

  for (const [name, input, allowed] of ROWS) {
    it(`${name} ${JSON.stringify(input)}`, async () => {
      const operation = OPERATIONS[name];
      for (const [who, caller] of Object.entries(callers))
        assert.equal(await reachesHandler(caller, operation, input), allowed.includes(who), who);
      for (const [like, caller] of twins)
        assert.equal(await reachesHandler(caller, operation, input), allowed.includes(like), `${caller.kind}: ${like}`);
      if (!operation.route) return;
      for (const [who, headers] of Object.entries(HEADERS))
        assert.equal(await passesOverHttp(headers, operation.route, input), allowed.includes(who), `${who}, over HTTP`);
    });
  }

  it('lets no shared secret approve, takes no app for all apps, and denies a permission that it does not know', async () => {
    async function whoReaches(changes: object): Promise<string[]> {
      const operation = { ...OPERATIONS.unlock, ...changes };
      const reached = await Promise.all(
        EVERYONE.map((who) => reachesHandler(callers[who], operation, { app: 'checkout' })),
      );
      return EVERYONE.filter((_who, index) => reached[index]);
    }
    assert.deepEqual(await whoReaches({ permission: 'approve' }), ['Temporal', 'approve checkout']);
    assert.deepEqual(await whoReaches({ apps: () => [] }), WRITE_ALL);
    assert.deepEqual(await whoReaches({ permission: undefined }), []);
  });

  it('leaves out of a filtered list the apps that the caller may not read', async () => {
    for (const app of [undefined, '*-prod', '*out', 'checkout', 'bank']) await served.lock({ app, reason: 'why' });
    const appsIn = async (name: 'apps' | 'locks') =>
      (await served.api.call(callers['read checkout'], name)).map(({ app }) => app);
    for (const name of ['releases', 'board'] as const) {
      const services = (await served.api.call(callers['read checkout'], name)).map(({ service }) => service);
      assert.deepEqual([...new Set(services)], ['checkout']);
    }
    assert.deepEqual(await appsIn('apps'), ['argocd/checkout']);
    assert.deepEqual(await appsIn('locks'), ['*out', undefined, 'argocd/checkout']);
  });
});
