import assert from 'node:assert/strict';
import type { Duplex } from 'node:stream';
import { inspect } from 'node:util';
import { until } from '../../../dev/rig/wait.js';
import { createArgoCd } from '../../../src/argo/connect.js';
import { ArgoApi } from '../../../src/argo/rest/api.js';
import type { Notice } from '../../../src/domain/rollout/notices.js';
import { connectKube } from '../../../src/kube/client.js';
import { createFetch } from '../../../src/net/fetch.js';
import type { Env } from '../../../src/net/proxy.js';
import { createNotifier } from '../../../src/notify/notifier.js';
import { startReceiver, URL_TOKEN } from '../../support/receiver.js';
import { recordingLog, sampleResult, secondsIn } from '../../support/samples.js';
import { type Certificate, certificate, kubeconfigFile, serve, serveWhoAmI, whoAmI } from '../kube/servers.js';
import { PROXY_SECRET, startProxy, startSocksProxy } from './proxies.js';

const answerWith = (status: string) => (client: Duplex) =>
  client.end(`HTTP/1.1 ${status}\r\ncontent-length: 0\r\n\r\n`);
const withWrongLogin = (url: string): string => url.replace('%40', '-');
const rejection = (work: Promise<unknown>): Promise<Error> =>
  work.then(
    () => assert.fail('it worked'),
    (error) => error,
  );

describe('through a proxy', () => {
  let own: Certificate;
  let client: Certificate;
  let port: number;
  before(async () => {
    [own, client] = [certificate('kube.test'), certificate('robot')];
    port = await serveWhoAmI(own, client);
  });

  function kubeWith(env: Env, cluster: object = {}) {
    const user = { token: 'hunter2', 'client-certificate': client.certFile, 'client-key': client.keyFile };
    const trusted = { server: `https://kube.test:${port}`, 'certificate-authority': own.certFile };
    return connectKube({ kubeconfig: kubeconfigFile({ ...trusted, ...cluster }, user), env });
  }

  describe('Kubernetes', () => {
    const ME = { authorization: 'Bearer hunter2', client: 'robot' };

    for (const [scheme, start] of [['http', startProxy] as const, ['socks5', startSocksProxy] as const]) {
      it(`gets the token and the client certificate (${scheme})`, async () => {
        const { url, requests } = await start();
        assert.deepEqual(await whoAmI(kubeWith({ HTTPS_PROXY: url })), ME);
        assert.deepEqual(requests, [`CONNECT kube.test:${port}`]);
      });

      it(`must still show a certificate for its name (${scheme})`, async () => {
        const env = { https_proxy: (await start()).url };
        const elsewhere = { server: `https://other.test:${port}` };
        const untrusted = { 'certificate-authority': client.certFile };
        await assert.rejects(whoAmI(kubeWith(env, elsewhere)), /other\.test.* is not in the cert/);
        await assert.rejects(whoAmI(kubeWith(env, untrusted)), /self.signed/);
        assert.deepEqual(await whoAmI(kubeWith(env, { ...elsewhere, 'tls-server-name': 'kube.test' })), ME);
        assert.deepEqual(await whoAmI(kubeWith(env, { ...untrusted, 'insecure-skip-tls-verify': true })), ME);
      });
    }

    it('is reached through proxy-url whatever the variables say, also at an address', async () => {
      const [named, other] = [await startProxy(), await startProxy()];
      const byAddress = certificate('api', 'IP:127.0.0.2');
      const server = `https://127.0.0.2:${await serveWhoAmI(byAddress, client)}`;
      const cluster = { server, 'certificate-authority': byAddress.certFile, 'proxy-url': named.url };
      assert.deepEqual(await whoAmI(kubeWith({ HTTPS_PROXY: other.url, NO_PROXY: '*' }, cluster)), ME);
      assert.deepEqual([named.requests.length, other.requests.length], [1, 0]);
    });

    it('is reached directly on loopback', async () => {
      const { url, requests } = await startProxy();
      const cluster = { server: `https://127.0.0.1:${port}`, 'tls-server-name': 'kube.test' };
      assert.deepEqual([await whoAmI(kubeWith({ HTTPS_PROXY: url }, cluster)), requests], [ME, []]);
    });

    const failures: [string, () => Promise<string>, RegExp][] = [
      ['refuses the host', async () => (await startProxy(answerWith('403 No'))).url, /the proxy answered 403/],
      ['refuses the login', async () => withWrongLogin((await startProxy()).url), /the proxy answered 407/],
      ['refuses the SOCKS login', async () => withWrongLogin((await startSocksProxy()).url), /Authentication failed/],
      ['hangs up', async () => (await startProxy((socket) => socket.destroy())).url, /connection to the proxy failed/],
      ['stays silent', async () => (await startProxy(() => {})).url, /has not answered/],
    ];
    for (const [name, start, cause] of failures) {
      it(`fails with the proxy's name and the way around it when that ${name}`, async () => {
        const timeoutMs = name === 'stays silent' ? 200 : undefined;
        const error = await rejection(kubeWith({ HTTPS_PROXY: await start() }).http.json('/api', { timeoutMs }));
        assert.match(error.message, cause);
        assert.match(
          error.message,
          /proxy \w+:\/\/127\.0\.0\.1:\d+, from HTTPS_PROXY: .*add kube\.test to NO_PROXY\.$/,
        );
        assert.doesNotMatch(inspect(error), PROXY_SECRET);
      });
    }

    it('says so for its watches too, with no password in the log', async () => {
      const [{ url }, log] = [await startProxy(answerWith('503 No route')), recordingLog()];
      const argo = createArgoCd({ namespace: 'argocd', kube: () => kubeWith({ HTTPS_PROXY: url }), log });
      argo.start();
      await until('the advice', () => argo.whyUnavailable()?.includes('NO_PROXY'));
      await argo.stop();
      assert.match(log.lines.join(), /the proxy answered 503.*NO_PROXY/);
      assert.doesNotMatch(log.lines.join(), PROXY_SECRET);
    });
  });

  describe('Argo CD', () => {
    const apiAt = (url: string, env: Env, skipTlsVerify = false) =>
      new ArgoApi({ url, token: async () => 'hunter2', skipTlsVerify }, env);

    it('is verified unless SKIP_TLS_VERIFY is set', async () => {
      const [url, env] = [`https://kube.test:${port}`, { HTTPS_PROXY: (await startProxy()).url }];
      await assert.rejects(apiAt(url, env).call({ path: '/x' }), /self.signed/);
      assert.deepEqual(await apiAt(url, env, true).call({ path: '/x' }), { authorization: 'Bearer hunter2' });
    });

    it('streams over plain HTTP, which the proxy forwards', async () => {
      const { url, requests } = await startProxy();
      const server = await serve(({ headers }, response) => response.write(`${headers.host}\n`));
      const [argoUrl, stop, lines] = [server.replace('127.0.0.1', 'argo.test'), new AbortController(), [] as string[]];
      const onLine = (line: string) => (lines.push(line), stop.abort());
      await rejection(apiAt(argoUrl, { HTTP_PROXY: url }).stream({ path: '/x' }, { signal: stop.signal }, onLine));
      assert.deepEqual([lines, requests], [[new URL(argoUrl).host], [`GET ${argoUrl}/api/v1/stream/x`]]);
    });

    it("names the proxy for an answer that may be the proxy's own", async () => {
      const refusing = { HTTP_PROXY: (await startProxy(answerWith('403 No'))).url };
      const wantsLogin = { HTTP_PROXY: withWrongLogin((await startProxy()).url) };
      await assert.rejects(apiAt('http://argo.test', refusing).call({ path: '/x' }), /answered 403.*NO_PROXY/);
      await assert.rejects(apiAt('http://argo.test', wantsLogin).call({ path: '/x' }), /407.*NO_PROXY/);
    });

    it("keeps the proxy's login out of an answer that quotes it", async () => {
      const server = await serve(({ headers }, response) =>
        response.writeHead(400).end(JSON.stringify({ message: `got ${headers['proxy-authorization']}` })),
      );
      const api = apiAt(server.replace('127.0.0.1', 'argo.test'), { HTTP_PROXY: (await startProxy()).url });
      await assert.rejects(api.call({ path: '/x' }), /got Basic \*\*\*$/);
    });
  });

  describe('a notification', () => {
    const notice: Notice = { id: 'e1', type: 'rollout.started', time: secondsIn(0), data: sampleResult() };
    const notifierFor = (url: string, env: Env, log = recordingLog()) =>
      createNotifier({ webhookEvents: [], webhookUrl: async () => url, slackUrl: async () => url, env }, log);

    it('reaches the webhook and Slack', async () => {
      const [proxy, { url, deliveries }] = [await startProxy(), await startReceiver()];
      const notifier = notifierFor(url.replace('127.0.0.1', 'hooks.test'), { http_proxy: proxy.url });
      await notifier.deliver('webhook', notice);
      await notifier.deliver('slack', notice);
      assert.deepEqual([deliveries.length, proxy.requests.length], [2, 2]);
    });

    const failures: [string, string, () => Promise<string>, RegExp][] = [
      ['a refused tunnel', 'https', async () => (await startProxy(answerWith('403 No'))).url, /proxy answered 403/],
      ['a refused login', 'http', async () => withWrongLogin((await startProxy()).url), /proxy answered 407/],
      ['a refused request', 'http', async () => (await startProxy(answerWith('403 No'))).url, /answered 403/],
      ['an unknown certificate at the far end', 'https', async () => (await startProxy()).url, /SELF_SIGNED/],
    ];
    for (const [name, scheme, start, cause] of failures) {
      it(`names the proxy, and neither its login nor the URL, after ${name}`, async () => {
        const [proxy, log] = [await start(), recordingLog()];
        const url = `${scheme}://hooks.test:${port}/${URL_TOKEN}`;
        const error = await rejection(
          notifierFor(url, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy }, log).deliver('slack', notice),
        );
        assert.match(error.message, cause);
        assert.match(error.message, /from HTTPS?_PROXY: .*NO_PROXY/);
        assert.doesNotMatch(
          inspect([error, log.lines]),
          new RegExp(`${PROXY_SECRET.source}|hooks\\.test|${URL_TOKEN}`),
        );
      });
    }

    it('is checked for a malformed proxy at the start', () =>
      assert.rejects(notifierFor('https://hooks.test', { HTTPS_PROXY: 'ftp://proxy' }).check(), {
        name: 'UsageError',
        message: /HTTPS_PROXY/,
      }));
  });

  it('fetch chooses anew after a redirect', async () => {
    const { url, requests } = await startProxy();
    const far = (await serve((_, response) => response.end('far'))).replace('127.0.0.1', 'far.test');
    const near = await serve((_, response) => response.writeHead(302, { location: `${far}/blob` }).end());
    const response = await createFetch({ HTTP_PROXY: url })(near, { signal: AbortSignal.timeout(30_000) });
    assert.deepEqual([await response.text(), requests], ['far', [`GET ${far}/blob`]]);
  });
});
