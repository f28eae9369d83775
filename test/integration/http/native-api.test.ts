import assert from 'node:assert/strict';
import { MAX_LONG_POLLS } from '../../../src/api/long-poll.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { BEARER, DEPLOY_TOKEN, until } from '../../support/index.js';
import { jwt } from '../../support/jwt.js';
import { Served, servers } from './served.js';

const ROLLOUTS = '/api/v1/rollouts';
const REQUEST = { app: 'checkout', images: ['ghcr.io/acme/checkout:1.4.2'] };
const only = (...apps: string[]) => ({ authorization: `Bearer ${jwt({ sub: 'ci:shop', allowed_apps: apps })}` });

describe('the native API', () => {
  const serve = servers();

  it('starts, reads, lists and cancels, and records who asked', async () => {
    const served = await serve();
    const id = 'x'.repeat(128);
    const { code, json } = await served.call(
      'POST',
      ROLLOUTS,
      { ...REQUEST, id, author: 'ada', soak: null },
      only('checkout'),
    );
    assert.deepEqual([code, json.id, json.status, json.author, json.subject], [202, id, 'running', 'ada', 'ci:shop']);
    assert.deepEqual((await served.get(`${ROLLOUTS}/${id}/`)).json, json);
    assert.deepEqual((await served.get(`${ROLLOUTS}?app=&status=&limit=`)).json, [json]);
    assert.deepEqual((await served.get(`${ROLLOUTS}?app=checkout&status=failed`)).json, []);
    for (const body of [undefined, { rollback: true }])
      assert.equal((await served.call('POST', `${ROLLOUTS}/${id}/cancel`, body, BEARER)).code, 202);
    assert.deepEqual(served.cancelled, [{ id }, { id, rollback: true }]);
    assert.ok(!served.log.lines.join().includes(DEPLOY_TOKEN));
  });

  it('reads JSON under any content type, and after a byte order mark', async () => {
    const served = await serve();
    for (const type of ['application/x-www-form-urlencoded', 'text/plain', 'application/json']) {
      const headers = { ...BEARER, 'content-type': type };
      assert.equal(
        (await served.call('POST', ROLLOUTS, `\uFEFF${JSON.stringify(REQUEST)}\r\n`, headers)).code,
        202,
        type,
      );
    }
  });

  it('names the fault of bad input, and starts nothing', async () => {
    const served = await serve();
    const cases: [unknown, RegExp][] = [
      ['{', /not JSON/],
      [[], /expected object/],
      [{ app: 7 }, /"app"/],
      [{ app: 'checkout' }, /at least one image/],
      [{ ...REQUEST, images: ['nginx'] }, /neither tag nor digest/],
      [{ ...REQUEST, images: Array.from({ length: 101 }, (_, n) => `a${n}:v1`) }, /more than the 100/],
      [{ ...REQUEST, timeout: '5 minutes' }, /must be a duration/],
      [{ ...REQUEST, id: 'slipway-scheduler' }, /cannot be an id/],
      [{ ...REQUEST, subject: 'admin' }, /"subject"/],
      [{ ...REQUEST, dry_run: true }, /"dry_run"/],
      [`{"app":"a","images":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, /"images.0"/],
    ];
    for (const [body, expected] of cases) {
      const { code, json } = await served.call('POST', ROLLOUTS, body, BEARER);
      assert.equal(code, 400, String(expected));
      assert.match(json.error, expected);
    }
    for (const query of ['limit=0', 'limit=1001', 'limit=x', 'status=done', 'app=a&app=b', 'app=%00'])
      assert.equal((await served.get(`${ROLLOUTS}?${query}`)).code, 400, query);
    assert.deepEqual(served.started, []);
  });

  it('refuses a body over 1 MB, on either API', async () => {
    const served = await serve();
    for (const path of [ROLLOUTS, '/api/v1/tasks']) {
      const { code, json } = await served.call('POST', path, { author: 'a'.repeat(2 ** 21) }, BEARER);
      assert.deepEqual([code, json.code], [413, 'too-large']);
    }
  });

  it('answers 404 to what it does not know', async () => {
    const served = await serve();
    const routes = [
      'GET /api/v1/nothing',
      'GET /ws',
      'PUT /api/v1/rollouts',
      'POST /',
      'GET /assets/..%2Froutes.ts',
      `GET ${ROLLOUTS}/gone`,
      `POST ${ROLLOUTS}/gone/cancel`,
    ];
    for (const route of routes) {
      const [method = '', path = ''] = route.split(' ');
      const { code, json } = await served.call(method, path, undefined, BEARER);
      assert.deepEqual([code, typeof json.error], [404, 'string'], route);
    }
    assert.equal((await served.get(`${ROLLOUTS}/%E0`)).code, 400);
  });

  it('keeps a caller to its own apps, in every write', async () => {
    const served = await serve();
    await served.put({ id: 'theirs' });
    await served.lock({ app: 'checkout', reason: 'theirs' });
    const writes: [string, string, object?][] = [
      ['POST', ROLLOUTS, REQUEST],
      ['POST', ROLLOUTS, { app: 'checkout', restore: {} }],
      ['POST', ROLLOUTS, { ...REQUEST, app: 'team-a/cart' }],
      ['POST', ROLLOUTS, { ...REQUEST, app: 'cart', id: 'theirs' }],
      ['POST', `${ROLLOUTS}/theirs/cancel`],
      ['POST', '/api/v1/locks', { app: 'checkout', reason: 'mine' }],
      ['POST', '/api/v1/locks', { reason: 'mine' }],
      ['DELETE', '/api/v1/locks?app=checkout'],
      ['DELETE', '/api/v1/locks'],
    ];
    for (const headers of [{}, { authorization: 'Bearer wrong' }, only('cart')] as Record<string, string>[]) {
      for (const [method, path, body] of writes)
        assert.equal((await served.call(method, path, body, headers)).code, 401, `${method} ${path}`);
    }
    const locks = (await served.get('/api/v1/locks')).json;
    assert.deepEqual([served.started, served.cancelled, locks.map(({ reason }: any) => reason)], [[], [], ['theirs']]);
    const own = await served.call(
      'POST',
      '/api/v1/locks',
      { app: 'cart', reason: 'mine', author: 'ada' },
      only('cart'),
    );
    assert.deepEqual([own.json.app, own.json.by], ['argocd/cart', 'ci:shop (ada)']);
  });

  it('never takes a slip for "unlock every app"', async () => {
    const served = await serve();
    await served.lock({ reason: 'incident' });
    for (const [query, body] of [['?app='], ['?application=cart'], ['', { app: 'cart' }]] as [string, object?][])
      assert.equal((await served.call('DELETE', `/api/v1/locks${query}`, body, BEARER)).code, 400, query);
    assert.equal((await served.get('/api/v1/locks')).json.length, 1);
  });

  it("shows logs, and a diff, only to the app's own callers", async () => {
    const served = await serve();
    const crash = outcomeFor('crash-loop', 'It crashed.', [{ pod: 'checkout-1', logs: ['private log'] }]);
    await served.put(
      { id: 'r', rollback: crash, diff: '@@ -1,2 +1,2 @@\n private line\n-tag: v1\n+tag: private' },
      crash,
    );
    const leaks = async (path: string, headers = {}) =>
      (await served.get(path, headers)).text.match(/private/g)?.length ?? 0;
    for (const path of [`${ROLLOUTS}/r`, `${ROLLOUTS}/r?wait=1`, ROLLOUTS, '/?rollout=r']) {
      const seen = [{}, { authorization: 'wrong' }, only('cart'), only('checkout'), BEARER].map((headers) =>
        leaks(path, headers),
      );
      assert.deepEqual(await Promise.all(seen), [0, 0, 0, 4, 4], path);
    }
    assert.equal((await leaks('/api/v1/tasks/r')) + (await leaks('/api/v1/tasks')), 0);
    assert.match((await served.get(`${ROLLOUTS}/r`)).text, /checkout-1/);
  });

  it('holds a long poll until the verdict, progress, its time, or a hang-up', async () => {
    const served = await serve();
    await served.put({ id: 'r' });
    const timedOut = await served.get(`${ROLLOUTS}/r?wait=0.05`);
    assert.equal(timedOut.json.status, 'running');
    const hangUp = new AbortController();
    const abandoned = fetch(`${served.url}${ROLLOUTS}/r?wait=60`, { signal: hangUp.signal });
    const verdict = served.get(`${ROLLOUTS}/r?wait=60`);
    const progress = served.get(`${ROLLOUTS}/r?wait=60&after=${timedOut.headers.get('slipway-progress')}`);
    await until('three followers', () => served.followers === 3);
    hangUp.abort();
    await assert.rejects(abandoned);
    await served.put({ id: 'r', waitingFor: '1 of 3 new pods ready' });
    assert.equal((await progress).json.waitingFor, '1 of 3 new pods ready');
    await until('one follower', () => served.followers === 1);
    await served.put({ id: 'r' }, { status: 'deployed' });
    assert.equal((await verdict).json.status, 'deployed');
  });

  it('limits anonymous long polls apart from the others, and answers them all when it closes', async () => {
    const served = await serve();
    await served.put({ id: 'r' });
    const poll = (headers = {}) => served.get(`${ROLLOUTS}/r?wait=60`, headers);
    const polls = [...Array.from({ length: MAX_LONG_POLLS.anonymous }, () => poll()), poll(BEARER)];
    await until('every follower', () => served.followers === polls.length);
    assert.equal((await poll()).code, 429);
    await served.stop();
    assert.deepEqual(new Set((await Promise.all(polls)).map(({ json }) => json.status)), new Set(['running']));
  });

  it('names an outage, and keeps the text of an unexpected error to its log', async () => {
    const served = await serve();
    served.temporal.start = () => Promise.reject(new Outage('temporal-unreachable', 'Away.'));
    const outage = await served.call('POST', ROLLOUTS, REQUEST, BEARER);
    assert.deepEqual([outage.code, outage.json], [503, { code: 'temporal-unreachable', error: 'Away.' }]);
    served.temporal.start = () => Promise.reject(new TypeError('inner detail'));
    const { code, text } = await served.call('POST', ROLLOUTS, REQUEST, BEARER);
    assert.deepEqual(
      [code, text.includes('inner detail'), served.log.lines.join().includes('inner detail')],
      [500, false, true],
    );
  });

  it('sends a stored result whole, with fields and values that only a later release knows', async () => {
    const served = await serve();
    const later: any = { id: 'r', kind: 'verify', unverified: true, source: { commit: 'abc' } };
    await served.put(later, {
      status: 'failed',
      reason: { code: 'check-failed', message: 'Errors.', check: 'a' } as any,
    });
    const stored = await served.ledger.get('r');
    assert.deepEqual([stored.source, stored.reason.check], [later.source, 'a']);
    assert.deepEqual((await served.get(`${ROLLOUTS}/r`)).json, stored);
    assert.deepEqual((await served.get(ROLLOUTS)).json, [stored]);
  });

  it('takes the id from the path alone', async () => {
    const served = await serve();
    for (const id of ['mine', 'theirs']) await served.put({ id });
    assert.equal((await served.get(`${ROLLOUTS}/mine?id=theirs`)).json.id, 'mine');
    const { code, json } = await served.call('POST', `${ROLLOUTS}/mine/cancel`, { id: 'theirs' }, BEARER);
    assert.deepEqual([code, json.error, served.cancelled], [400, 'The body is wrong. Unrecognized key: "id".', []]);
  });

  it('refuses a write without a credential before it reads the body', async () => {
    const { code, headers } = await (await serve()).call('POST', ROLLOUTS, '{');
    assert.deepEqual([code, headers.get('www-authenticate')], [401, 'Bearer']);
  });

  it('says which setting to change when its port is taken', async () => {
    const second = new Served({ SLIPWAY_LISTEN: new URL((await serve()).url).host });
    await assert.rejects(second.start(), { name: 'UsageError', message: /SLIPWAY_LISTEN/ });
  });
});
