import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { scratchDir } from '../../../dev/rig/lifetime.js';
import { connectKube } from '../../../src/kube/client.js';
import { loadKubeContext } from '../../../src/kube/kubeconfig.js';

const configFor = (host: string): string => `apiVersion: v1
kind: Config
current-context: main
clusters: [{name: main, cluster: {server: "https://${host}"}}]
users: [{name: main, user: {token: hunter2, tokenFile: token}}]
contexts: [{name: main, context: {cluster: main, user: main}}]
`;

function file(text: string, path = `${scratchDir()}/config`): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

describe('finding the cluster', () => {
  const serverOf = (env: Record<string, string>) => loadKubeContext(env).cluster.server;

  it('takes the first file of KUBECONFIG that exists and sets something', () => {
    const files = [`${scratchDir()}/missing`, file(configFor('one.test')), file(configFor('two.test'))];
    assert.equal(serverOf({ KUBECONFIG: files.join(delimiter) }), 'https://one.test');
  });

  it('reads ~/.kube/config, also with a BOM and CRLF', () => {
    const HOME = scratchDir();
    file(`\uFEFF${configFor('home.test').replaceAll('\n', '\r\n')}`, `${HOME}/.kube/config`);
    assert.equal(serverOf({ HOME }), 'https://home.test');
  });

  it('reads only the file that it is given', () => {
    const [env, path] = [{ KUBECONFIG: file(configFor('default.test')) }, file(configFor('given.test'))];
    const { cluster, user } = loadKubeContext(env, path);
    assert.deepEqual([cluster.server, user.tokenFile], ['https://given.test', `${dirname(path)}/token`]);
    assert.throws(() => loadKubeContext(env, `${path}-missing`), /config-missing cannot be read/);
  });

  it("uses the pod's service account in a cluster", () => {
    // The library takes the address from the process's own variables.
    const saved = process.env;
    process.env = { HOME: scratchDir(), KUBERNETES_SERVICE_HOST: 'api.test', KUBERNETES_SERVICE_PORT: '443' };
    try {
      const { cluster } = loadKubeContext(process.env);
      assert.match(`${cluster.server} ${cluster.caFile}`, /^https:\/\/api\.test:443 .*serviceaccount\/ca\.crt$/);
    } finally {
      process.env = saved;
    }
  });

  const refusals: [string, () => Record<string, string>, RegExp][] = [
    ['says what to set when there is none', () => ({ HOME: scratchDir() }), /set KUBECONFIG.*ARGO_URL/],
    ['names a missing file', () => ({ KUBECONFIG: `${scratchDir()}/missing` }), /missing, which does not exist/],
    ['refuses a file that selects no cluster', () => ({ KUBECONFIG: file('clusters: []') }), /use-context/],
    [
      'quotes nothing of a broken file',
      () => ({ KUBECONFIG: file('token: [hunter2\nx: }') }),
      /^(?![^]*hunter2).*cannot be read/,
    ],
  ];
  for (const [name, env, message] of refusals)
    it(name, () => assert.throws(() => connectKube({ env: env() }), { name: 'UsageError', message }));
});
