import assert from 'node:assert/strict';
import { ANONYMOUS_TASK_LIMITS } from '../../../src/api/anonymous-tasks.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { BEARER, DEPLOY_TOKEN } from '../../support/index.js';
import { jwt, JWT_SECRET } from '../../support/jwt.js';
import { secondsIn, START } from '../../support/samples.js';
import { type Served, servers } from './served.js';

const TOKEN = { ARGO_WATCHER_DEPLOY_TOKEN: DEPLOY_TOKEN };
const TASK = {
  app: 'checkout',
  author: 'ci',
  project: 'shop',
  images: [{ image: 'ghcr.io/acme/checkout', tag: '1.10' }],
};
const submit = (served: Served, more = {}, headers: Record<string, string> = TOKEN) =>
  served.call('POST', '/api/v1/tasks', { ...TASK, ...more }, headers);

describe("argo-watcher's API", () => {
  const serve = servers();

  it('starts a rollout for a task, and reads it back', async () => {
    const served = await serve();
    const { code, json } = await submit(served, { timeout: 90, refresh: null, id: 'chosen', status: '', write: false });
    assert.deepEqual([code, json.status], [202, 'accepted']);
    assert.deepEqual(served.started, [
      { ...TASK, images: ['ghcr.io/acme/checkout:1.10'], timeout: '1m30s', subject: undefined },
    ]);
    const { created, updated, ...task } = (await served.get(`/api/v1/tasks/${json.id}`)).json;
    assert.deepEqual(task, { ...TASK, id: json.id, status: 'in progress' });
    assert.ok(Math.abs(created - Date.now() / 1000) < 60 && updated === created);
  });

  it('gives back ports and digests as they were sent, and trims what the client did not', async () => {
    const served = await serve();
    const hex = 'a'.repeat(64);
    const images = [
      { image: 'localhost:5000/a', tag: `v1@sha256:${hex}` },
      { image: 'localhost:5000/b@sha256', tag: hex },
    ];
    const { json } = await submit(served, { timeout: -1, images: [...images, { image: ' c', tag: 'v1\n' }] });
    assert.deepEqual((await served.get(`/api/v1/tasks/${json.id}`)).json.images, [
      ...images,
      { image: 'c', tag: 'v1' },
    ]);
    assert.equal(served.started[0]?.timeout, undefined);
  });

  it('only watches without a credential, and names the token when that times out', async () => {
    const served = await serve();
    const { id } = (await submit(served, { write: true, sync: true, subject: 'admin' }, {})).json;
    assert.deepEqual(served.started, [{ ...TASK, images: ['ghcr.io/acme/checkout:1.10'], write: false }]);
    await served.put({ id }, outcomeFor('timeout', 'Nothing came.'));
    assert.match(
      (await served.get(`/api/v1/tasks/${id}`)).json.status_reason,
      /Nothing came.*ARGO_WATCHER_DEPLOY_TOKEN/s,
    );
  });

  it("refuses in argo-watcher's order, and starts nothing", async () => {
    const served = await serve();
    const wrong = { ARGO_WATCHER_DEPLOY_TOKEN: 'wrong' };
    const said = async (more: object, headers: Record<string, string>) => {
      const { code, json } = await submit(served, more, headers);
      return `${code} ${json.status}: ${json.error}`;
    };
    served.argoOutage = 'connection refused';
    await served.lock({ app: 'checkout', reason: 'stocktaking', author: 'on call' });
    assert.match(await said({ author: undefined }, wrong), /^406 invalid payload: "author"/);
    assert.match(
      await said({}, wrong),
      /^406 rejected: lockdown is active.*by on call until someone unlocks it: stocktaking/,
    );
    await served.unlock('checkout');
    assert.match(await said({}, wrong), /^401 You are not authorized/);
    assert.match(await said({}, { authorization: jwt({ allowed_apps: ['cart'] }) }), /^401 .*does not list checkout/);
    assert.match(await said({}, TOKEN), /^503 down: .*connection refused/);
    assert.deepEqual(served.started, []);
  });

  it('takes a task when Argo CD is back within a moment', async () => {
    const served = await serve();
    const troubles = ['still loading', 'still loading'];
    served.argo.whyUnavailable = () => troubles.pop();
    assert.deepEqual([(await submit(served)).code, troubles], [202, []]);
  });

  it("asks only the app's own Argo CD, and calls Argo CD unreachable if any is", async () => {
    const served = await serve();
    const unavailable = { whyUnavailable: () => 'connection refused' };
    served.connections.for = (app) => (app === 'argocd/checkout' ? served.argo : unavailable);
    served.connections.all = () => [served.argo, unavailable];
    assert.equal((await submit(served)).code, 202);
    assert.equal((await served.lock({ app: 'nowhere', reason: 'cannot be checked' })).app, 'argocd/nowhere');
    assert.deepEqual((await served.get('/api/v1/reachability')).json, { available: false, reason: 'argocd' });
  });

  it('refuses bad payloads', async () => {
    const served = await serve();
    const many = Array.from({ length: 101 }, (_, index) => ({ image: `image-${index}`, tag: 'v1' }));
    const bad = [
      { images: many },
      { images: [{ image: 'a' }] },
      { images: [{ image: 'a', tag: 'v1: x' }] },
      { author: 'a\nb' },
      { app: '../x' },
      { timeout: '60' },
      { timeout: 1e15 },
    ];
    for (const more of bad) assert.equal((await submit(served, more)).code, 406, JSON.stringify(more));
    for (const body of ['{"app":', '', '[]', 'null'])
      assert.equal((await served.call('POST', '/api/v1/tasks', body, TOKEN)).code, 406, body);
    assert.equal((await submit(served, { images: [] })).code, 503);
    assert.deepEqual(served.started, []);
  });

  it('refuses too many tasks without a credential, and still takes a task with one', async () => {
    const served = await serve();
    let last = await submit(served, {}, {});
    while (last.code === 202 && served.started.length < 5 * ANONYMOUS_TASK_LIMITS.burst)
      last = await submit(served, {}, {});
    assert.deepEqual([last.code, last.json.status, last.headers.get('retry-after')], [429, 'rejected', '5']);
    assert.ok(served.started.length >= ANONYMOUS_TASK_LIMITS.burst);
    assert.equal((await submit(served)).code, 202);
  });

  it('says only what the oldest clients know, and lists by the true status', async () => {
    const served = await serve();
    const cases = [
      ['crash-loop', 'failed', 'failed'],
      ['image-not-found', 'failed', 'failed'],
      ['app-not-found', 'app not found', 'app not found'],
      ['git-rejected', 'failed', 'aborted'],
      ['superseded', 'failed', 'cancelled'],
      ['cancelled', 'failed', 'cancelled'],
    ] as const;
    for (const [code] of cases) await served.put({ id: code }, outcomeFor(code, 'Why.'));
    for (const [code, alone, listed] of cases) {
      const task = (await served.get(`/api/v1/tasks/${code}`)).json;
      assert.deepEqual([task.status, task.status_reason.includes(code)], [alone, true]);
      const { tasks } = (await served.get(`/api/v1/tasks?status=${listed}`)).json;
      const expected = cases.filter((other) => other[2] === listed).map(([id]) => `${id} ${listed}`);
      assert.deepEqual(tasks.map(({ id, status }: any) => `${id} ${status}`).sort(), expected.sort());
    }
    assert.deepEqual((await served.get('/api/v1/tasks?status=accepted')).json, { tasks: [] });
    const unknown = await served.get('/api/v1/tasks?status=running');
    assert.deepEqual([unknown.code, unknown.json.error], [400, 'unsupported status filter']);
  });

  it('lists by app, time and page', async () => {
    const served = await serve();
    for (const n of [1, 2, 3, 4]) await served.put({ id: `t${n}`, startedAt: secondsIn(n + 0.5) });
    await served.put({ id: 'other', app: 'team-a/checkout' });
    await served.put({ id: 'dry', kind: 'plan' });
    const list = async (query: string) => {
      const { tasks, total } = (await served.get(`/api/v1/tasks?${query}`)).json;
      return `${tasks.map(({ id }: any) => id)} of ${total}`;
    };
    assert.equal(await list('limit=0&offset=x&from_timestamp=soon&to_timestamp=1e99'), 't4,t3,t2,t1,other of 5');
    assert.equal(await list('app=checkout&limit=2&offset=1'), 't3,t2 of 4');
    assert.equal(await list(`from_timestamp=${START / 1000 + 1}&to_timestamp=${START / 1000 + 3}`), 't3,t2 of 2');
  });

  it('reads a task while Temporal is unavailable, and never calls an outage "not found"', async () => {
    const served = await serve();
    for (const id of ['gone', 'not%20an%20id'])
      assert.deepEqual((await served.get(`/api/v1/tasks/${id}`)).json, { id: decodeURI(id), error: 'task not found' });
    await served.put({ id: 'known' });
    served.temporal.status = () => Promise.reject(new Outage('temporal-unreachable', 'Away.'));
    assert.equal((await served.get('/api/v1/tasks/known')).json.status, 'in progress');
    assert.equal((await served.get('/api/v1/tasks/gone')).code, 500);
  });

  it('shows its config without a secret, and its version', async () => {
    const served = await serve({
      ARGO_URL: 'https://argo.example:8443/cd',
      ARGO_TOKEN: 'argo-secret',
      DEPLOYMENT_TIMEOUT: '300',
    });
    const { json, text } = await served.get('/api/v1/config');
    assert.deepEqual(
      [json.argo_cd_url, json.argo_cd_url_alias, json.deployment_timeout],
      [{ Scheme: 'https', Host: 'argo.example:8443', Path: '/cd' }, 'https://argo.example:8443/cd', 300],
    );
    for (const secret of ['argo-secret', DEPLOY_TOKEN, JWT_SECRET]) assert.ok(!text.includes(secret));
    assert.equal((await served.get('/api/v1/version')).json, '1.2.3');
  });

  it('sets and releases the deploy lock, for those who may lock every app', async () => {
    const served = await serve();
    const lock = async (method: string, headers = {}) => {
      const { code, json } = await served.call(method, '/api/v1/deploy-lock', undefined, headers);
      return code === 200 ? json : code;
    };
    const limited = { authorization: jwt({ allowed_apps: ['checkout'] }) };
    assert.deepEqual([await lock('POST'), await lock('POST', limited), await lock('GET')], [401, 401, false]);
    assert.deepEqual(
      [await lock('POST', TOKEN), await lock('DELETE', limited), await lock('GET')],
      ['deploy lock is set', 401, true],
    );
    assert.deepEqual([await lock('DELETE', BEARER), await lock('GET')], ['deploy lock is released', false]);
  });

  it('does not claim to have released a freeze', async () => {
    const served = await serve({ LOCKDOWN_SCHEDULE: 'Sun 00:00 - Wed 00:00, Wed 00:00 - Sun 00:00' });
    assert.equal((await served.call('DELETE', '/api/v1/deploy-lock', undefined, TOKEN)).code, 409);
    assert.match((await submit(served)).json.error, /weekly freeze/);
  });

  it('has probes that ignore Argo CD, and reachability that does not', async () => {
    const served = await serve();
    const probes = () =>
      Promise.all(['/livez', '/readyz', '/healthz'].map(async (path) => (await served.get(path)).code));
    const reachability = async () => (await served.get('/api/v1/reachability')).json;
    assert.deepEqual(await reachability(), { available: true });
    served.argoOutage = 'refused';
    assert.deepEqual([await probes(), await reachability()], [[200, 200, 200], { available: false, reason: 'argocd' }]);
    served.notReady = 'state backend unreachable';
    served.ledger.ping = () => Promise.reject(new Outage('ledger-unreachable', 'Away.'));
    assert.deepEqual([await probes(), (await reachability()).reason], [[200, 503, 503], 'both']);
  });
});
