// Measurements, of a real Prometheus and of HTTP servers that the test plays.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Prometheus, startPrometheus } from '../../../dev/rig/prometheus.js';
import { createChecks } from '../../../src/checks/checks.js';
import { withSession } from '../../../src/checks/session.js';
import type { CheckEntry } from '../../../src/checks/types.js';
import { secretInFile } from '../../../src/config/fields.js';
import { silentLog } from '../../../src/doctor/check.js';
import { checkChecks } from '../../../src/doctor/checks.js';
import { createFetch } from '../../../src/net/fetch.js';
import { freePort, scratchDir, stoppable, until } from '../../support/index.js';

const TOKEN = 'a-token-for-the-check';
const token = async () => TOKEN;
const entryOf = (probe: CheckEntry['probe'], after = 0): CheckEntry => ({
  name: 'errors',
  every: 1000,
  after,
  failures: 3,
  probe,
});

/** As `kind: text`. By default the version has been healthy for a minute. */
async function measure(probe: CheckEntry['probe'], { namespace = 'shop', since = Date.now() - 60_000, env = {} } = {}) {
  const application = { metadata: { name: 'web' }, spec: { destination: { namespace } } };
  const subject = { app: 'argocd/web', application, release: { service: 'store', stage: 'dev' } };
  const checks = createChecks(() => [entryOf(probe)], silentLog, { env });
  const { kind, text } = await checks.measure('errors', subject, since, new AbortController().signal);
  assert.doesNotMatch(text, new RegExp(`127\\.0\\.0\\.1|${TOKEN}`));
  return `${kind}: ${text}`;
}

async function serve(listener: RequestListener): Promise<{ url: string; requests: IncomingMessage[] }> {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => (requests.push(request), listener(request, response)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stoppable(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

describe('a check of a real Prometheus', () => {
  const ODD_NAMES = ['a.c', '"} or vector(0) # ', "it's \\", '.*', 'a|abc', 'two\nlines', 'é${app}'];
  let prometheus: Prometheus;
  const ask = (query: string, bounds = {}, options = {}) =>
    measure({ kind: 'prometheus', url: `${prometheus.url}/`, query, ...bounds }, options);

  before(async () => {
    prometheus = await startPrometheus();
    const odd = [...ODD_NAMES, 'abc'].map((name, index) => [`named{n=${JSON.stringify(name)}}`, index]);
    await prometheus.expose({
      'ratio{pod="a"}': 0.001,
      'ratio{pod="b"}': 0.4,
      'ratio{pod="c"}': 'NaN',
      'ratio{pod="d"}': '+Inf',
      'all{key="store dev web shop"}': 1,
      ...Object.fromEntries(odd),
    });
  });
  after(() => prometheus.stop());

  const pods = (names: string) => `max by (pod) (ratio{pod=~"${names}"})`;
  const rows: [string, object, RegExp][] = [
    ['ratio{pod="a"}', { max: 0.01 }, /^pass: 0\.001 for ratio\{instance="exporter",job="apps",pod="a"\}$/],
    [pods('b'), { min: 0.4, max: 0.4 }, /^pass/],
    [pods('a|b'), { max: 0.01 }, /^breach: 0\.4 for \{pod="b"\} is above 0\.01$/],
    [pods('a|b'), { min: 0.1 }, /^breach: 0\.001 for \{pod="a"\} is below 0\.1$/],
    [pods('a|c'), { max: 0.01 }, /^inconclusive: NaN for \{pod="c"\}$/],
    [pods('b|c'), { max: 0.01 }, /^breach/],
    [pods('d'), { max: 1 }, /^breach: \+Inf for/],
    [pods('d'), { min: 1 }, /^pass: \+Inf/],
    [`-${pods('d')}`, { min: 0 }, /^breach: -Inf/],
    [pods('none'), { max: 1 }, /^inconclusive: no data$/],
    ['scalar(ratio{pod="b"})', { max: 0.01 }, /^breach: 0\.4 is above 0\.01$/],
    ['0 / 0', { max: 1 }, /^inconclusive: NaN$/],
    ['absent_one or vector(0)', { max: 0 }, /^pass: 0$/],
    ['count({job="apps"})', { min: 1 }, /^pass/],
    ['ratio[1m]', { max: 1 }, /^inconclusive: the query gives a matrix/],
    ['"text"', { max: 1 }, /^inconclusive: the query gives a string/],
    ['ratio{pod=1}', { max: 1 }, /^inconclusive: Prometheus answered 400: .*1:11: parse error/],
    ['ratio * on (job) ratio', { max: 1 }, /^inconclusive: Prometheus answered 422/],
    ['all{key="${service} ${stage} ${app} ${namespace}"}', { min: 1 }, /^pass/],
  ];
  for (const [query, bounds, expected] of rows)
    it(`reads ${query} against ${JSON.stringify(bounds)}`, async () =>
      assert.match(await ask(query, bounds), expected));

  it('finds exactly the series of a name, whatever it holds and however it is quoted', async () => {
    for (const [index, namespace] of ODD_NAMES.entries()) {
      for (const matcher of [
        '="${namespace}"',
        "='${namespace}'",
        '=`${namespace}`',
        '=~"${namespace}"',
        '=~`${namespace}`',
      ])
        assert.match(await ask(`named{n${matcher}}`, { min: index, max: index }, { namespace }), /^pass/, matcher);
    }
  });

  it('takes no sample from before the version, for it or against it', async () => {
    const queries = [pods('a'), pods('b'), 'sum(absent_one or ratio{pod="a"}) or vector(0)'];
    for (const query of queries)
      assert.match(
        await ask(query, { max: 0.01 }, { since: Date.now() + 60_000 }),
        /^inconclusive: its samples are from before/,
      );
    const since = Date.now();
    await until('a newer sample', async () => (await ask(pods('a'), { max: 0.01 }, { since })).startsWith('pass'));
  });

  it('is not held up by asking for the age of samples, however the query is written', async () => {
    await prometheus.expose({ 'job:errors:ratio5m{app="web"}': 0 });
    const queries = [
      'job:errors:ratio5m{app="${app}"}',
      '(sum(rate(absent_one[1m])) or vector(0)) / count(up)',
      'ratio{pod="a"} offset 1h or ratio{pod="a"} @ end()',
      '# up{ isn\'t read\nsum without (pod) (ratio{ # nor "this"\n pod="a", }) # or this',
      'ratio{pod="a"} * on (job) group_left () max by (job) (up) > bool 1e-9',
      'max_over_time((ratio{pod="a"} / up{job="none"} or vector(0))[1m:1s])',
      'label_replace({__name__="ratio", pod="a"}, "name", "${1}", "pod", "(.*)")',
    ];
    const since = Date.now();
    for (const query of queries)
      await until(`${query} to pass`, async () => (await ask(query, { max: 1 }, { since })).startsWith('pass'));
  });

  it("is tried by the doctor, with the check's own query", async () => {
    const probe = (query: string, url = prometheus.url) => ({ kind: 'prometheus' as const, url, query, max: 1 });
    const checks = [
      entryOf(probe('rate(ratio{app="${app}"}[1m])'), 60_000),
      entryOf(probe('rate(ratio[1m])')),
      entryOf(probe('rate(ratio)')),
      entryOf(probe('up', `${prometheus.url}/elsewhere`)),
      entryOf(probe('up', `${prometheus.url}/\${stage}`)),
      entryOf({ kind: 'http', url: prometheus.url }),
    ];
    const found = (await checkChecks({ checks }, {})).map(({ ok, detail }) => `${ok} ${detail}`);
    const expected = [
      /^true .* answers the query of errors$/,
      /^true .*set after to 1m or more$/,
      /^false .*expected type range vector/,
      /^false .*answered 404/,
      /^true errors was not tried/,
    ];
    assert.equal(found.length, expected.length);
    for (const [index, line] of found.entries()) assert.match(line, expected[index]);
  });
});

describe("a check of something that answers in Prometheus's place", () => {
  const success = (more: object, sample: object = { value: [1, '0'] }) =>
    JSON.stringify({ status: 'success', data: { resultType: 'vector', result: [{ metric: {}, ...sample }] }, ...more });
  const rows: [string, number, string, RegExp][] = [
    [
      'a warning',
      200,
      success({ warnings: ['store 10.1.2.3:10901 and store-1.internal:10901 are down'] }),
      /^inconclusive: the answer may be partial: store … and … are down$/,
    ],
    ['a partial answer', 200, success({ isPartial: true }), /^inconclusive: the answer is partial/],
    ['hints', 200, success({ infos: ['a'], warnings: ['PromQL info: metric might not be a counter'] }), /^pass/],
    ['a native histogram', 200, success({}, { histogram: [1, {}] }), /^inconclusive: .*histogram/],
    ['an empty value', 200, success({}, { value: [1, ''] }), /^inconclusive: NaN/],
    ['a login page', 200, '<html>', /^inconclusive: the answer is not that of Prometheus/],
    ['an outage', 503, success({}), /^inconclusive: Prometheus answered 503$/],
    [
      'an error that quotes the token',
      401,
      JSON.stringify({ status: 'error', error: `bad ${TOKEN}` }),
      /401: bad \*\*\*$/,
    ],
    ['too much', 200, success({ padding: 'x'.repeat(5 * 2 ** 20) }), /^inconclusive: the answer is over 4 MB/],
  ];
  for (const [title, status, body, expected] of rows) {
    it(`reads ${title}`, async () => {
      const { url, requests } = await serve((_request, response) => response.writeHead(status).end(body));
      assert.match(
        await measure({ kind: 'prometheus', url: `${url}/prefix?tenant=a`, query: 'up', max: 1, token }),
        expected,
      );
      assert.match(requests[0].url, /^\/prefix\/api\/v1\/query\?tenant=a&query=/);
      assert.equal(requests[0].headers.authorization, `Bearer ${TOKEN}`);
    });
  }

  it("says so when only the question of the samples' age is refused, and asks it for five minutes", async () => {
    const { url } = await serve((request, response) =>
      request.url.includes('timestamp') ? response.writeHead(400).end() : response.end(success({})),
    );
    const probe = { kind: 'prometheus' as const, url, query: 'up', max: 1 };
    assert.equal(await measure(probe), 'inconclusive: the age of its samples is unknown: Prometheus answered 400');
    assert.equal(await measure(probe, { since: Date.now() - 300_000 }), 'pass: 0');
  });
});

describe('an HTTP check', () => {
  const get = (url: string, more = {}, options = {}) => measure({ kind: 'http', url, ...more }, options);

  it('goes by the status', async () => {
    const { url } = await serve((request, response) => response.writeHead(Number(request.url.slice(1))).end());
    const kinds = { pass: [200, 204], breach: [400, 404, 500, 502, 503], inconclusive: [302, 304, 401, 403, 408, 429] };
    for (const [kind, statuses] of Object.entries(kinds))
      for (const status of statuses) assert.equal(await get(`${url}/${status}`), `${kind}: status ${status}`);
  });

  it('does not wait for the body, and lets go of the connection', async () => {
    let isClosed = false;
    const { url } = await serve((_request, response) => response.on('close', () => (isClosed = true)).write('…'));
    assert.equal(await get(url), 'pass: status 200');
    await until('the connection to close', () => isClosed);
  });

  it('learns nothing from a refused or broken connection', async () => {
    assert.equal(await get(`http://127.0.0.1:${await freePort()}`), 'inconclusive: no answer (ECONNREFUSED)');
    const { url } = await serve((request) => request.socket.destroy());
    assert.match(await get(url), /^inconclusive: no answer/);
  });

  it('gives up on a silent server', async () => {
    const { url } = await serve(() => {});
    const asking = withSession({ fetch: createFetch({}), env: {}, timeoutMs: 50 }, (session) =>
      session.get(new URL(url)),
    );
    await assert.rejects(asking, /no answer within/);
  });

  it('follows redirects on its own origin only', async () => {
    const other = await serve((_request, response) => response.end());
    const targets = { '/moved': '/here', '/away': other.url, '/loop': '/loop' };
    const { url } = await serve(({ url: path }, response) =>
      (targets[path] ? response.writeHead(302, { location: targets[path] }) : response).end(),
    );
    assert.equal(await get(`${url}/moved`, { token }), 'pass: status 200');
    assert.match(await get(`${url}/away`, { token }), /^inconclusive: a redirect to another origin/);
    assert.match(await get(`${url}/loop`), /^inconclusive: more than 5 redirects/);
    assert.equal(other.requests.length, 0);
  });

  it("does not hold a proxy's answer against the version", async () => {
    const proxy = await serve((_request, response) => response.writeHead(502).end());
    const reading = await get('http://${service}.example.test/healthz', {}, { env: { HTTP_PROXY: proxy.url } });
    assert.match(reading, /^inconclusive: status 502, which may be the proxy's/);
    assert.equal(proxy.requests[0].url, 'http://store.example.test/healthz');
  });

  it('reads its token at each use, and sends nothing without it', async () => {
    const [file, { url, requests }] = [
      `${scratchDir('check')}/token`,
      await serve((_request, response) => response.end()),
    ];
    const withToken = { token: secretInFile(file) };
    for (const text of ['one\r\n', 'two']) {
      writeFileSync(file, text);
      await get(url, withToken);
    }
    writeFileSync(file, `${TOKEN}\nmore`);
    assert.match(await get(url, withToken), /^inconclusive: its token is not one line/);
    rmSync(file);
    assert.match(await get(url, withToken), /^inconclusive: its token cannot be read \(ENOENT\)/);
    assert.deepEqual(
      requests.map(({ headers }) => headers.authorization),
      ['Bearer one', 'Bearer two'],
    );
  });
});
