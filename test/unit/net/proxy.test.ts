import assert from 'node:assert/strict';
import { parseProxy, proxyFor } from '../../../src/net/proxy.js';

describe('proxyFor', () => {
  const choices: [string, string, Record<string, string>, string | undefined][] = [
    ['takes HTTPS_PROXY for https', 'https://a.test', { HTTPS_PROXY: 'one:1', HTTP_PROXY: 'two:2' }, 'one:1'],
    ['takes HTTP_PROXY for http', 'http://a.test', { HTTPS_PROXY: 'one:1', HTTP_PROXY: 'two:2' }, 'two:2'],
    ['never takes the other one', 'https://a.test', { HTTP_PROXY: 'two:2', ALL_PROXY: 'all:3' }, undefined],
    ['takes lower case', 'https://a.test', { HTTPS_PROXY: '', https_proxy: 'one:1' }, 'one:1'],
    ['prefers upper case', 'http://a.test', { HTTP_PROXY: 'one:1', http_proxy: 'two:2' }, 'one:1'],
    [
      "spares the worker's own API server",
      'https://10.96.0.1',
      { HTTPS_PROXY: 'one:1', KUBERNETES_SERVICE_HOST: '10.96.0.1' },
      undefined,
    ],
    ['and a Service of its cluster', 'http://argocd-server.argocd.svc', { HTTP_PROXY: 'one:1' }, undefined],
    ['heeds both lists', 'https://a.test', { HTTPS_PROXY: 'one:1', NO_PROXY: 'b.test', no_proxy: 'a.test' }, undefined],
    ['ignores a bad proxy that does not apply', 'https://a.test', { HTTPS_PROXY: '://', NO_PROXY: '*' }, undefined],
  ];
  for (const [name, url, env, host] of choices)
    it(name, () => assert.equal(proxyFor(new URL(url), env)?.url.host, host));

  const exemptions: [noProxy: string, direct: string[], proxied: string[]][] = [
    ['', ['localhost', 'localhost:8080', '127.0.0.1', '127.8.0.1', '[::1]'], ['a.test', '10.96.0.1', '[fd00::1]']],
    ['*', ['a.test', '10.96.0.1'], []],
    ['a.test', ['a.test', 'x.y.a.test', 'A.TEST:8443', 'a.test.'], ['aa.test', 'a.test.org', 'test']],
    ['.corp,*.Shop.Local', ['argocd.argocd.corp', 'corp', 'a.shop.local'], ['nocorp', 'corp.test']],
    ['a.test:8443, b.test:443', ['a.test:8443', 'b.test'], ['a.test', 'b.test:8443']],
    ['10.96.0.0/12 192.0.2.9/24', ['10.96.0.1', '10.111.255.255:6443', '192.0.2.1'], ['10.112.0.1', 'a.test']],
    ['10.0.0.1,10.0.0.2:6443', ['10.0.0.1:1', '10.0.0.2:6443'], ['10.0.0.11', '10.0.0.2']],
    ['fd00::/8', ['[fd12::1]'], ['[fe80::1]', '10.0.0.1']],
    ['fd00:0::1,[fd00::2]:6443', ['[fd00::1]', '[fd00::2]:6443'], ['[fd00::2]']],
    ['0.1,10.0.0.0/99,a.test/8,:443,.,,', [], ['10.0.0.1', 'a.test']],
  ];
  for (const [NO_PROXY, direct, proxied] of exemptions) {
    it(`with NO_PROXY="${NO_PROXY}"`, () => {
      const isDirect = (host: string) => !proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy:1', NO_PROXY });
      assert.deepEqual([...direct, ...proxied].filter(isDirect), direct);
    });
  }
});

describe('parseProxy', () => {
  it('keeps the login out of the URL', () => {
    const { url, login } = parseProxy('HTTPS_PROXY', ' ci:p%40ss%@proxy.test:3128/ ');
    assert.deepEqual([url.href, login], ['http://proxy.test:3128/', { username: 'ci', password: 'p@ss%' }]);
  });

  for (const text of ['ftp://ci:hunter2@proxy', 'http://ci:hunter2#x@proxy', 'http://hunter2:123/x@proxy', 'http://']) {
    it(`refuses ${text} without quoting it`, () =>
      assert.throws(() => parseProxy('HTTPS_PROXY', text), {
        name: 'UsageError',
        message: /^(?!.*hunter2)Set HTTPS_PROXY/,
      }));
  }
});
