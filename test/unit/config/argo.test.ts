import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { readConfig } from '../../../src/config.js';
import { kubeconfigFile } from '../../integration/kube/servers.js';
import { scratchDir } from '../../support/index.js';

describe("the configuration file's argo section", () => {
  let folder: string;
  before(() => {
    folder = scratchDir('config');
    writeFileSync(`${folder}/token`, 'eu-token\n');
    writeFileSync(`${folder}/broken`, 'users: [{token: hunter2\n');
    kubeconfigFile({ server: 'https://us.example.com' }, {}, folder);
  });

  function load(...entries: string[]) {
    writeFileSync(`${folder}/slipway.yaml`, `argo:\n${entries.map((entry) => `  - {${entry}}\n`).join('')}`);
    return readConfig({ SLIPWAY_CONFIG: `${folder}/slipway.yaml`, ARGO_NAMESPACE: 'cd' });
  }
  const EU = 'name: eu, url: https://eu.example.com/, token: {file: token}';

  it('gives each its transport, namespace and UI', () => {
    const config = load(EU, 'name: us, kubeconfig: config, context: main, namespace: gitops');
    assert.deepEqual(JSON.parse(JSON.stringify(config.otherArgos.map(({ access }) => access))), [
      { kind: 'api', url: 'https://eu.example.com', skipTlsVerify: false },
      { kind: 'kubernetes', kubeconfig: `${folder}/config`, context: 'main' },
    ]);
    assert.deepEqual([undefined, 'eu', 'us', 'mars'].map(config.argoNamespaces), ['cd', 'argocd', 'gitops', 'argocd']);
    assert.deepEqual(['eu', 'us'].map(config.argoUiUrls), ['https://eu.example.com', undefined]);
  });

  const mistakes: [string[], RegExp][] = [
    [['name: eu'], /line 2: argo\[0\] needs either url and token, or kubeconfig/],
    [['name: eu, url: https://eu.example.com'], /argo\[0\]\.url needs token/],
    [['name: eu, url: https://eu.example.com, token: hunter2'], /argo\[0\]\.token must be \{file/],
    [
      ['name: eu, url: "https://me:hunter2@eu.example.com", token: {file: token}'],
      /url must be .* without credentials/,
    ],
    [[`${EU}, kubeconfig: config`], /kubeconfig does not go with url/],
    [[`${EU}, context: main`], /context does not go with url/],
    [[`${EU}, ca: token, skipTlsVerify: true`], /ca has no effect with skipTlsVerify/],
    [[EU, EU], /line 3: argo\[1\]\.name is the same as that of argo\[0\]/],
    [['name: "eu:1", kubeconfig: config'], /name must be 1 to 63 lower-case/],
    [['name: default, kubeconfig: config'], /name is taken/],
    [['name: us, kubeconfig: config, token: {file: token}'], /token does not go with kubeconfig/],
    [['name: us, kubeconfig: missing'], /kubeconfig names .*missing, which cannot be read/],
    [['name: us, kubeconfig: "token: hunter2"'], /kubeconfig names a file, which cannot be read/],
    [['name: us, kubeconfig: broken'], /kubeconfig cannot be used/],
    [['name: us, kubeconfig: config, context: mian'], /no context "mian": it has main/],
  ];
  for (const [entries, expected] of mistakes) {
    it(`refuses ${entries.join(' beside ')}`, () =>
      assert.throws(
        () => load(...entries),
        ({ message }) => (assert.match(message, expected), !message.includes('hunter2')),
      ));
  }
});
