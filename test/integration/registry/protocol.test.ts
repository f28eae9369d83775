// What Gitea's registry does not show, against local servers that follow the distribution specification.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { RegistryClient } from '../../../src/registry/client.js';
import { CredentialHelper } from '../../../src/registry/credential-helper.js';
import { createRegistries } from '../../../src/registry/registries.js';
import { scratchDir, until } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { serve } from '../kube/servers.js';
import { startProxy } from '../net/proxies.js';
import { entriesOf, sha256 } from './images.js';

const IMAGE = 'images.test/shop/web:2';
const MANIFEST = '{ "schemaVersion": 2, "manifests": [], "annotations": {"by": "Zoë"} }\n';
const FOUND = { kind: 'found', digest: sha256(MANIFEST) };
const PASSWORD = 'hunter2';
const LOGIN = { username: 'ci', password: { env: 'PASSWORD' } };
const BASIC = `Basic ${btoa(`ci:${PASSWORD}`)}`;

const found = () => [200, { 'docker-content-digest': FOUND.digest }];
const challenge = (header) => [401, { 'www-authenticate': header }];
const json = (value) => [200, {}, JSON.stringify(value)];

/** `answer` gives `[status, headers, body]`, or nothing to stay silent. */
async function server(answer) {
  const requests = [];
  const url = await serve(async (incoming, response) => {
    const { method, url: path, headers } = incoming;
    const request = { method, path, ...headers, body: Buffer.concat(await incoming.toArray()).toString() };
    requests.push(request);
    const [status, responseHeaders, body] = answer(request) ?? [];
    if (status) response.writeHead(status, responseHeaders).end(body);
  });
  return { url, requests };
}

/** A registry that takes the header `Bearer good`, and its token service. */
async function bearerRegistry(tokenAnswer, header = (realm) => `Bearer realm="${realm}",service="images",scope="*"`) {
  const tokens = await server(tokenAnswer);
  const registry = await server(({ authorization }) =>
    authorization === 'Bearer good' ? found() : challenge(header(`${tokens.url}/token?tenant=a`)),
  );
  return { ...registry, tokens };
}

function registriesAt(url, fields = {}, options = {}) {
  const entries = entriesOf([{ host: 'images.test', url, ...fields }], { PASSWORD });
  const log = recordingLog();
  return { ...createRegistries(() => entries, log, { env: {}, ...options }), log };
}

/** Installs `docker-credential-test`, which first records its arguments and its input. */
function helper(script) {
  const folder = scratchDir('helper');
  const text = `#!/bin/sh\necho "$* $(cat)" >> ${folder}/runs\n${script}\n`;
  writeFileSync(`${folder}/docker-credential-test`, text, { mode: 0o755 });
  const runs = () => readFileSync(`${folder}/runs`, 'utf8').trim().split('\n');
  return { env: { PATH: `${folder}:/usr/bin:/bin`, FOLDER: folder }, runs };
}

describe('a lookup in a registry', () => {
  it('is one HEAD that accepts indexes, and sends no credentials unasked', async () => {
    const { url, requests } = await server(found);
    assert.deepEqual(await registriesAt(`${url}/prefix`, LOGIN).lookUp(IMAGE), FOUND);
    assert.deepEqual(
      requests.map(({ method, path, authorization }) => [method, path, authorization]),
      [['HEAD', '/prefix/v2/shop/web/manifests/2', undefined]],
    );
    assert.match(requests[0].accept, /oci\.image\.index.*manifest\.list.*oci\.image\.manifest.*manifest\.v2/);
  });

  for (const [title, head] of [
    ['gives no digest', [200]],
    ['gives a malformed one', [200, { 'docker-content-digest': 'x: y' }]],
    ['is not allowed', [405]],
  ]) {
    it(`hashes the manifest where HEAD ${title}`, async () => {
      const { url } = await server(({ method }) => (method === 'HEAD' ? head : [200, {}, MANIFEST]));
      assert.deepEqual(await registriesAt(url).lookUp(IMAGE), FOUND);
    });
  }

  it("knows Docker Hub's names and the registry proxy, and asks about nothing else", async () => {
    const { url, requests } = await server(found);
    const { lookUp } = registriesAt(url, { host: 'docker.io' }, { registryProxy: 'mirror.test/hub' });
    for (const image of ['nginx:1', 'index.docker.io/nginx:1', 'mirror.test/hub/library/nginx:1', 'acme/web:1'])
      assert.deepEqual(await lookUp(image), FOUND);
    for (const image of [IMAGE, 'mirror.test/other/nginx:1', 'docker.io/../x:1'])
      assert.deepEqual(await lookUp(image), { kind: 'not-listed' });
    await registriesAt(url, { host: 'mirror.test' }, { registryProxy: 'mirror.test/hub' }).lookUp(
      'mirror.test/hub/nginx:1',
    );
    assert.deepEqual(
      requests.map(({ path }) => path.slice(4, -12)),
      ['library/nginx', 'library/nginx', 'library/nginx', 'acme/web', 'hub/nginx'],
    );
  });

  it('goes through HTTP_PROXY', async () => {
    const [{ url }, proxy] = await Promise.all([server(found), startProxy()]);
    const named = url.replace('127.0.0.1', 'images.test');
    assert.deepEqual(await registriesAt(named, {}, { env: { HTTP_PROXY: proxy.url } }).lookUp(IMAGE), FOUND);
    assert.deepEqual(proxy.requests, [`HEAD ${named}/v2/shop/web/manifests/2`]);
  });

  it('takes a bare 404 from a registry for a missing image', async () => {
    const { url } = await server(({ path }) => [path === '/v2/' ? 200 : 404]);
    assert.deepEqual(await registriesAt(url).lookUp(IMAGE), { kind: 'missing' });
  });

  it('ends with its signal', async () => {
    const { url, requests } = await server(() => undefined);
    const controller = new AbortController();
    const lookup = registriesAt(url).lookUp(IMAGE, controller.signal);
    await until('the request', () => requests.length > 0);
    controller.abort(new Error('cancelled'));
    await assert.rejects(lookup, /cancelled/);
  });

  describe('is a warning that names the registry and no secret', () => {
    const cases = {
      'an outage': [() => [503, {}, PASSWORD], /503 Service Unavailable/, true],
      'a rate limit': [() => [429], /429 Too Many Requests/, false],
      'a refusal': [() => [403], /403 Forbidden; check its credentials/, false],
      'a wrong password': [() => challenge('Basic realm="a"'), /401 Unauthorized; check its credentials/, false],
      'a 401 without a challenge': [() => [401], /401/, false],
      'a realm that is no web address': [() => challenge('Bearer realm="data:,x"'), /names no token service/, false],
      'a web server': [() => [404, { 'content-type': 'text/html' }], /does not answer as a registry/, false],
      'a login page': [() => [200, {}, '<html>'], /does not answer as a registry/, false],
      'a huge answer': [() => [200, {}, Buffer.alloc(5 * 2 ** 20)], /over 4 MB/, false],
      'a loop of redirects': [({ path }) => [307, { location: path }], /could not be reached/, true],
      silence: [() => undefined, /did not answer within/, true],
    };
    for (const [title, [answer, says, isTemporary]] of Object.entries(cases)) {
      it(title, async () => {
        const { lookUp, log } = registriesAt((await server(answer)).url, LOGIN);
        const lookup = await lookUp(IMAGE, undefined, title === 'silence' ? 100 : undefined);
        assert.match(lookup.warning, /^The registry images\.test could not confirm images\.test\/shop\/web:2: /);
        assert.match(lookup.warning, says);
        assert.equal(lookup.isTemporary, isTemporary);
        assert.doesNotMatch(lookup.warning + log.lines, new RegExp(`${PASSWORD}|${BASIC.slice(6)}`));
      });
    }
  });
});

describe("a registry's challenge", () => {
  it('is answered with a token for that repository, which is kept', async () => {
    const both = (realm) => `Basic realm="Images", Bearer realm="${realm}",service="images",scope="*"`;
    const { url, requests, tokens } = await bearerRegistry(() => json({ access_token: 'good' }), both);
    const { lookUp } = registriesAt(url, LOGIN);
    assert.deepEqual([await lookUp(IMAGE), await lookUp(IMAGE)], [FOUND, FOUND]);
    assert.deepEqual(
      tokens.requests.map(({ path, authorization }) => [decodeURIComponent(path), authorization]),
      [['/token?tenant=a&service=images&scope=repository:shop/web:pull', BASIC]],
    );
    assert.deepEqual(
      requests.map(({ authorization }) => authorization),
      [undefined, 'Bearer good', 'Bearer good'],
    );
  });

  it('is answered anew once the token is refused', async () => {
    let token = 'one';
    const tokens = await server(() => json({ token, expires_in: 3600 }));
    const { url } = await server(({ authorization }) =>
      authorization === `Bearer ${token}` ? found() : challenge(`Bearer realm="${tokens.url}"`),
    );
    const { lookUp } = registriesAt(url);
    await lookUp(IMAGE);
    token = 'two';
    assert.deepEqual([await lookUp(IMAGE), tokens.requests.length], [FOUND, 2]);
  });

  it('is answered with the password of the moment if it is Basic', async () => {
    const file = `${scratchDir('secret')}/password`;
    writeFileSync(file, 'old');
    const { url } = await server(({ authorization }) =>
      authorization === BASIC ? found() : challenge('Basic realm="a"'),
    );
    const { lookUp } = registriesAt(url, { username: 'ci', password: { file } });
    assert.equal((await lookUp(IMAGE)).kind, 'unknown');
    writeFileSync(file, `${PASSWORD}\r\n`);
    assert.deepEqual(await lookUp(IMAGE), FOUND);
  });

  it('does not quote a token that no header could hold', async () => {
    const { url } = await bearerRegistry(() => json({ token: 'half\nsecret' }));
    assert.match((await registriesAt(url).lookUp(IMAGE)).warning, /: its token service gave no token\.$/);
  });

  it('takes no credentials along a redirect', async () => {
    const elsewhere = await server(found);
    const redirect = ({ path }) => [307, { location: elsewhere.url + path }];
    const { url } = await server((request) => (request.authorization ? redirect(request) : challenge('Basic')));
    assert.deepEqual(await registriesAt(url, LOGIN).lookUp(IMAGE), FOUND);
    const movedRealm = await bearerRegistry(redirect);
    assert.match((await registriesAt(movedRealm.url, LOGIN).lookUp(IMAGE)).warning, /token service answered 307/);
    assert.deepEqual(
      elsewhere.requests.map(({ authorization }) => authorization),
      [undefined],
    );
  });

  it('is not answered if another host made it', async () => {
    const other = await bearerRegistry(() => json({ token: 'good' }));
    const { url } = await server(({ path }) => [307, { location: other.url + path }]);
    assert.match((await registriesAt(url, LOGIN).lookUp(IMAGE)).warning, /redirects to .* which gets no credentials/);
    assert.deepEqual(other.tokens.requests, []);
  });

  const downgrades = {
    'a token service': [401, 'https://images.test/v2/', /token service without TLS/],
    'a redirect': [200, 'http://images.test/v2/', /cannot be trusted without TLS/],
  };
  for (const [title, [status, answeredFrom, says]] of Object.entries(downgrades)) {
    it(`is not left to ${title} without TLS`, async () => {
      const asked = [];
      const headers = new Headers({ ...found()[1], 'www-authenticate': 'Bearer realm="http://images.test/token"' });
      const send = async (url) => (asked.push(url.protocol), { status, headers, url: new URL(answeredFrom) });
      const [entry] = entriesOf([{ host: 'images.test', ...LOGIN }], { PASSWORD });
      await assert.rejects(
        new RegistryClient(entry, send, {}).digestOf('web', '2', new AbortController().signal),
        says,
      );
      assert.deepEqual(asked, ['https:']);
    });
  }
});

describe('a credential helper', () => {
  const prints = (Username, Secret) => `echo '${JSON.stringify({ Username, Secret })}'`;

  it('runs once for many lookups, and again when its answer is refused', async () => {
    const { env, runs } = helper(`printf '{"Username":"AWS","Secret":"run-%d"}' $(wc -l < $FOLDER/runs)`);
    let password = 'run-1';
    const { url } = await server(({ authorization }) =>
      authorization === `Basic ${btoa(`AWS:${password}`)}` ? found() : challenge('Basic realm="a"'),
    );
    const { lookUp } = registriesAt(url, { helper: 'test' }, { env });
    const several = () => Promise.all([lookUp(IMAGE), lookUp(IMAGE), lookUp(IMAGE)]);
    assert.deepEqual(
      [await several(), await lookUp(IMAGE), runs()],
      [[FOUND, FOUND, FOUND], FOUND, ['get images.test']],
    );
    password = 'run-2';
    assert.deepEqual([await lookUp(IMAGE), runs().length], [FOUND, 2]);
  });

  it('may give an identity token, which is posted to the token service', async () => {
    const { env, runs } = helper(prints('<token>', 'refresh&me'));
    const { url, tokens } = await bearerRegistry(() => json({ access_token: 'good' }));
    assert.deepEqual(await registriesAt(url, { host: 'docker.io', helper: 'test' }, { env }).lookUp('web:2'), FOUND);
    const [{ method, body, 'content-type': type }] = tokens.requests;
    assert.match(`${method} ${type}`, /^POST application\/x-www-form-urlencoded/);
    assert.deepEqual(Object.fromEntries(new URLSearchParams(body)), {
      grant_type: 'refresh_token',
      refresh_token: 'refresh&me',
      client_id: 'slipway',
      service: 'images',
      scope: 'repository:library/web:pull',
    });
    assert.deepEqual(runs(), ['get https://index.docker.io/v1/']);
  });

  const failures = {
    fails: [
      `echo ${PASSWORD}; echo ${PASSWORD} >&2; exit 3`,
      /failed \(3\); to see why, run "echo images.test \| docker-credential-test get"/,
    ],
    'has nothing': ['echo credentials not found in native keychain; exit 1', /has no credentials for it/],
    'prints no JSON': [`echo ${PASSWORD}`, /printed no JSON/],
    'prints without end': [`exec yes ${PASSWORD}`, /printed over 64 KB/],
    hangs: ['exec sleep 60', /did not finish within/],
  };
  for (const [title, [script, says]] of Object.entries(failures)) {
    it(`that ${title} is named, and not quoted`, () => {
      const program = new CredentialHelper(
        'test',
        'images.test',
        helper(script).env,
        title === 'hangs' ? 200 : undefined,
      );
      return assert.rejects(program.login(), ({ message }) => says.test(message) && !message.includes(PASSWORD));
    });
  }

  it('that is not installed is named', () =>
    assert.rejects(
      new CredentialHelper('test', 'images.test', { PATH: scratchDir('empty') }).login(),
      /docker-credential-test is not on/,
    ));
});
