import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { connectHttp } from '../../../src/client/http.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { DEPLOY_TOKEN, until } from '../../support/index.js';
import { jwt } from '../../support/jwt.js';
import { servers } from './served.js';

const REQUEST = { app: 'checkout', images: ['ghcr.io/acme/checkout:1.4.2'] };
const client = (url: string, token = DEPLOY_TOKEN) => connectHttp({ url, token: async () => token });
const withoutRetries = (url: string) => connectHttp({ url, retryTimeoutMs: { request: 0, following: 0 } });

describe('connectHttp', () => {
  const serve = servers();

  it('follows each change once, through a restart of the worker', async () => {
    const served = await serve();
    const seen: string[] = [];
    const verdict = client(`${served.url}/`).deploy(
      { ...REQUEST, id: 'r' },
      { onProgress: ({ phase, waitingFor }) => seen.push(waitingFor ?? phase) },
    );
    await until('the first poll', () => served.followers === 1);
    await served.put({ id: 'r', phase: 'verifying', waitingFor: '1 of 3' });
    await until('the second', () => seen.length === 2 && served.followers === 1);
    await served.stop();
    await served.put({ id: 'r', waitingFor: '2 of 3' });
    await served.start();
    await until('the third', () => seen.length === 3);
    await served.put({ id: 'r' }, { status: 'deployed' });
    assert.deepEqual([(await verdict).status, seen], ['deployed', ['queued', '1 of 3', '2 of 3']]);
  });

  it('stops following on a signal, with the result so far', async () => {
    const served = await serve();
    const stop = new AbortController();
    const result = client(served.url).deploy(REQUEST, { signal: stop.signal });
    await until('the poll', () => served.followers === 1);
    stop.abort();
    assert.deepEqual([(await result).status, served.cancelled], ['running', []]);
  });

  it('says that the rollout goes on when the worker stops answering', async () => {
    const served = await serve();
    await served.put({ id: 'r' });
    const lost = assert.rejects(withoutRetries(served.url).follow('r'), {
      name: 'Outage',
      message: /goes on: see "slipway status r"/,
    });
    await until('the poll', () => served.followers === 1);
    await served.stop();
    await lost;
  });

  it('repeats a start under the same id, so that a lost answer starts no second rollout', async () => {
    const served = await serve();
    const { start } = served.temporal;
    served.temporal.start = async (request) => {
      const result = await start(request);
      if (served.started.length === 1) throw new Outage('temporal-unreachable', 'No answer.');
      return result;
    };
    await client(served.url).start(REQUEST);
    assert.deepEqual([served.started.length, served.rollouts.size], [2, 1]);
  });

  it('reaches the other operations', async () => {
    const served = await serve();
    const slipway = client(served.url, `Bearer ${DEPLOY_TOKEN}\n`);
    await served.put({ id: 'r', app: 'team-a/cart' });
    await slipway.cancel('r', { rollback: true });
    assert.deepEqual(served.cancelled, [{ id: 'r', rollback: true }]);
    assert.deepEqual(await slipway.list({ app: 'team-a/cart', status: 'running', limit: 1 }), [
      await slipway.status('r'),
    ]);
    const [all, one] = [
      await slipway.lock({ reason: 'all' }),
      await slipway.lock({ app: 'team-a/cart', reason: 'one', for: '1h' }),
    ];
    assert.deepEqual(await slipway.locks(), [all, one]);
    assert.deepEqual(await slipway.unlock('team-a/cart'), { removed: true, remaining: [all] });
    assert.deepEqual([await slipway.apps(), await slipway.compositions()], [[], served.scheduler]);
  });

  it('turns each refusal into one sentence, without the token', async () => {
    const { url } = await serve();
    const cases: [() => Promise<unknown>, string, RegExp][] = [
      [() => withoutRetries(url).start(REQUEST), 'UsageError', /needs a credential for this: set SLIPWAY_TOKEN/],
      [() => client(url, 'hunter2').start(REQUEST), 'UsageError', /refused SLIPWAY_TOKEN/],
      [() => client(url, jwt({ exp: 1 })).start(REQUEST), 'UsageError', /has expired/],
      [() => client(url, jwt({ allowed_apps: [] })).start(REQUEST), 'UsageError', /does not list checkout/],
      [() => client(url, 'hunter2\nmore').start(REQUEST), 'UsageError', /line break/],
      [async () => client('https://ci:hunter2@slipway.example'), 'UsageError', /SLIPWAY_URL must be/],
      [async () => client('slipway:8080'), 'UsageError', /SLIPWAY_URL must be/],
      [() => client(`${url}/api/v1`).locks(), 'UsageError', /path in SLIPWAY_URL/],
      [() => client(url).start({ ...REQUEST, images: ['nginx'] }), 'UsageError', /neither tag nor digest/],
      [() => client(url).status('../locks'), 'UsageError', /cannot be an id/],
      [() => client(url).follow('gone'), 'UnknownRollout', /no rollout gone/],
      [() => client(url).lock({ app: 'nowhere', reason: 'typo' }), 'Refusal', /nowhere/],
    ];
    for (const [attempt, name, message] of cases) {
      await assert.rejects(attempt, { name, message });
      await assert.rejects(attempt, (error: Error) => !error.message.includes('hunter2'));
    }
  });

  it("does not take a proxy's answer for slipway's", async () => {
    const cases: [RequestListener, string, RegExp][] = [
      [
        (_request, response) => response.writeHead(404).end('default backend'),
        'Outage',
        /HTTP 404, and not as slipway/,
      ],
      [(_request, response) => response.end('<h1>Sign in</h1>'), 'Outage', /HTTP 200, and not as slipway/],
      [(_request, response) => response.end('{"status":"ok"}'), 'Outage', /HTTP 200, and not as slipway/],
      [
        (_request, response) => response.writeHead(301, { location: '/login' }).end(),
        'UsageError',
        /redirects to \/login/,
      ],
      [({ socket }) => socket.destroy(), 'Outage', /Cannot reach/],
    ];
    for (const [listener, name, message] of cases) {
      const proxy = createServer(listener).listen(0, '127.0.0.1');
      await once(proxy, 'listening');
      const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
      await assert.rejects(withoutRetries(url).status('r'), { name, message }).finally(() => proxy.close());
    }
  });
});
