import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { scratchDir } from '../../../dev/rig/lifetime.js';
import { connectKube } from '../../../src/kube/client.js';
import { loadKubeconfig } from '../../../src/kube/kubeconfig.js';

const configFor = (host: string): string => `current-context: main
clusters: [{name: main, cluster: {server: "https://${host}"}}]
users: [{name: main, user: {token: hunter2}}]
contexts: [{name: main, context: {cluster: main, user: main}}]
`;

function file(text: string, path = `${scratchDir()}/config`): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

describe('finding the cluster', () => {
  const serverOf = (env: Record<string, string>) => loadKubeconfig(env).getCurrentCluster()?.server;

  it('takes the first file of KUBECONFIG that exists and sets something', () => {
    const files = [`${scratchDir()}/missing`, file(configFor('one.test')), file(configFor('two.test'))];
    assert.equal(serverOf({ KUBECONFIG: files.join(delimiter) }), 'https://one.test');
  });

  it('reads ~/.kube/config, also with a BOM and CRLF', () => {
    const HOME = scratchDir();
    file(`\uFEFF${configFor('home.test').replaceAll('\n', '\r\n')}`, `${HOME}/.kube/config`);
    assert.equal(serverOf({ HOME }), 'https://home.test');
  });

  it("uses the pod's service account in a cluster", () => {
    const config = loadKubeconfig({ HOME: scratchDir(), KUBERNETES_SERVICE_HOST: 'api.test' });
    assert.match(config.getCurrentCluster()?.caFile ?? '', /serviceaccount\/ca\.crt$/);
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
    it(name, () => assert.throws(() => connectKube(env()), { name: 'UsageError', message }));
});
