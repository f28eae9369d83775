import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { crdsYaml } from '../../../src/kube/synthesis/crds.js';
import { type Json, output, PROJECT_ROOT, tool } from '../../support/index.js';

const CHART = `${PROJECT_ROOT}charts/slipway`;
const REQUIRED = { image: { repository: 'registry.example.com/slipway' }, temporal: { address: 'temporal:7233' } };
const secret = (...keys: string[]) => ({ secret: { name: 'settings', keys } });

async function render(values: object): Promise<Json[]> {
  const input = JSON.stringify({ ...REQUIRED, ...values });
  return parseAllDocuments(await output(tool('helm'), ['template', 'slipway', CHART, '--values=-'], { input })).map(
    (one) => one.toJS(),
  );
}
const kindsOf = (objects: Json[]): string[] => objects.map(({ kind }) => kind).sort();
const podOf = (objects: Json[]): Json => objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;

describe('the Helm chart', () => {
  it('holds the CRDs that `slipway crds` prints', () => {
    const help = 'Run: node dist/bin.cjs crds > charts/slipway/crds/slipway.yaml';
    assert.equal(readFileSync(`${CHART}/crds/slipway.yaml`, 'utf8').trimEnd(), crdsYaml().trimEnd(), help);
  });

  it("has the package's version", () => {
    const { version } = JSON.parse(readFileSync(`${PROJECT_ROOT}package.json`, 'utf8'));
    assert.equal(parse(readFileSync(`${CHART}/Chart.yaml`, 'utf8')).appVersion, version);
  });

  it('gives secrets as files, and other settings as the text that they are', async () => {
    const env = {
      SLIPWAY_GIT_COMMIT_NAME: 'a: "b" $(HOME)\n- c',
      SLIPWAY_SYNTHESIS_CONCURRENCY: 4,
      SKIP_TLS_VERIFY: false,
    };
    const [worker] = podOf(await render({ ...secret('SLIPWAY_GIT_PASSWORD', 'SLIPWAY_GIT_SSH_KEY'), env })).containers;
    const given = Object.fromEntries(worker.env.map(({ name, value }: Json) => [name, value]));
    assert.deepEqual(given, {
      ...given,
      SLIPWAY_GIT_PASSWORD_FILE: '/etc/slipway/SLIPWAY_GIT_PASSWORD',
      SLIPWAY_GIT_SSH_KEY: '/etc/slipway/SLIPWAY_GIT_SSH_KEY',
      SLIPWAY_GIT_COMMIT_NAME: 'a: "b" $$(HOME)\n- c',
      SLIPWAY_SYNTHESIS_CONCURRENCY: '4',
      SKIP_TLS_VERIFY: 'false',
    });
  });

  it("needs no rights and no volume with Argo CD's API and PostgreSQL", async () => {
    const objects = await render({
      replicas: 2,
      argo: { url: 'https://argo' },
      ...secret('ARGO_TOKEN', 'SLIPWAY_DATABASE_URL'),
    });
    assert.deepEqual(kindsOf(objects), ['Deployment', 'PodDisruptionBudget', 'Service', 'ServiceAccount']);
    assert.equal(podOf(objects).automountServiceAccountToken, false);
  });

  describe('with a configuration file', () => {
    const config = {
      repositories: [
        { url: 'https://github.com/acme', githubApp: { id: 12345678, privateKey: { file: '/secrets/a.b/key' } } },
      ],
      checks: [{ name: 'no', prometheus: { query: 'sum(\n  errors{app="${app}"}\n) # {{ x }}\n', max: 0.01 } }],
    };

    /** The volume in which the worker finds this path. */
    function volumeAt(pod: Json, path: string): Json {
      const mount = pod.containers[0].volumeMounts.find(({ mountPath }: Json) => mountPath === dirname(path));
      assert.equal(mount.subPath, undefined);
      return pod.volumes.find(({ name }: Json) => name === mount.name);
    }
    const configPathOf = (pod: Json): string =>
      pod.containers[0].env.find(({ name }: Json) => name === 'SLIPWAY_CONFIG').value;

    it('mounts the file as it was given, and its secrets', async () => {
      const objects = await render({ config, configSecrets: ['other', 'a.b'], ...secret('SLIPWAY_DEPLOY_TOKEN') });
      const pod = podOf(objects);
      const { metadata, data } = objects.find(({ kind }) => kind === 'ConfigMap');
      assert.equal(volumeAt(pod, configPathOf(pod)).configMap.name, metadata.name);
      assert.deepEqual(parse(data[basename(configPathOf(pod))]), config);
      assert.match(data['slipway.yaml'], /id: 12345678$/m);
      assert.equal(volumeAt(pod, '/secrets/a.b/key').secret.secretName, 'a.b');
    });

    it('leaves the Deployment as it is when the file changes', async () => {
      const renders = await Promise.all([render({ config }), render({ config: { registries: [] } })]);
      const [before, after] = renders.map((objects) => objects.find(({ kind }) => kind === 'Deployment'));
      assert.deepEqual(after, before);
    });

    it('has none under values that lack its keys, as after `helm upgrade --reuse-values`', async () => {
      const pod = podOf(await render({ config: null, configMap: null, configSecrets: null }));
      assert.deepEqual(pod, podOf(await render({})));
    });

    it('takes a ConfigMap that exists', async () => {
      const objects = await render({ configMap: 'ours' });
      assert.equal(volumeAt(podOf(objects), configPathOf(podOf(objects))).configMap.name, 'ours');
      assert.ok(!kindsOf(objects).includes('ConfigMap'));
    });
  });

  const patchable: [string[], (string | undefined)[]][] = [
    [[], ['argocd']],
    [
      ['team-a', 'argocd'],
      ['argocd', 'team-a'],
    ],
    [['*'], [undefined]],
  ];
  for (const [applicationNamespaces, expected] of patchable) {
    it(`may patch Applications only where applicationNamespaces says: [${applicationNamespaces}]`, async () => {
      const objects = await render({ argo: { applicationNamespaces } });
      const roles = objects.filter(({ rules }) => rules?.some(({ verbs }: Json) => verbs.includes('patch')));
      assert.deepEqual(
        roles.map(({ metadata }) => metadata.namespace),
        expected,
      );
    });
  }

  const refusals: [string, object, RegExp][] = [
    ['no image', { image: {} }, /Set image\.repository/],
    ['no Temporal', { temporal: {} }, /Set temporal\.address/],
    ['two replicas on SQLite', { replicas: 2 }, /add SLIPWAY_DATABASE_URL/],
    ["Argo CD's API without a token", { argo: { url: 'https://argo' } }, /add ARGO_TOKEN/],
    ['two configuration files', { config: { registries: [] }, configMap: 'ours' }, /keep one of the two/],
    ['a misspelt value', { replicaCount: 2 }, /replicaCount/],
  ];
  for (const [title, values, says] of refusals) it(`refuses ${title}`, () => assert.rejects(render(values), says));
});
