import assert from 'node:assert/strict';
import { prepareSources } from '../../../src/manifests/index.js';
import { runJob } from '../../../src/render/job.js';
import { render } from '../../../src/writeback/renderer.js';
import { concurrently, pathWithTools } from '../../support/index.js';
import { API, chart, contextOf, deployment, type Layout, values } from '../../unit/manifests/fixture.js';

const rendering = async (layout: Layout) => render((await prepareSources(contextOf(layout)))[0]!);
const printing = (expression: string, defaults = '') => ({
  ...chart(defaults, []),
  'app/templates/deployment.yaml': `kind: ConfigMap\ntext: |\n  ${expression}\n`,
});
const overlay = (text: string) => ({ 'app/kustomization.yaml': text, 'app/web.yaml': deployment('web', `${API}:v1`) });
const withParameters = (parameters: Record<string, string>) => ({
  helm: { parameters: Object.entries(parameters).map(([name, value]) => ({ name, value })) },
});

const rendered: Record<string, [Layout, ...RegExp[]]> = {
  "a chart under the app's name and namespace": [
    { files: printing('{{ .Release.Name }} {{ .Release.Namespace }}') },
    /shop prod/,
  ],
  "a chart with the source's release name, namespace and capabilities": [
    {
      files: printing(
        '{{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "a/v1" }}',
      ),
      source: { helm: { releaseName: 'web', namespace: 'edge', kubeVersion: '1.29.0', apiVersions: ['a/v1'] } as any },
    },
    /web edge 29 true/,
  ],
  'values in their order, with their types': [
    {
      files: {
        ...printing('{{ toJson .Values }}', 'a: 0\nb: 0\n'),
        'env/prod.yaml': 'a: 1\nb: 1\nc: 1\n---\nb: 2\n',
        'app/note.txt': 'hello',
        'app/.argocd-source-shop.yaml': 'helm:\n  valuesObject: {d: 4}\n',
      },
      source: {
        helm: {
          valueFiles: ['/env/prod.yaml'],
          valuesObject: { c: true, d: 3, e: 3 },
          parameters: [
            { name: 'e', value: '5' },
            { name: 'f', value: '6', forceString: true },
            { name: 'g', value: '$ARGOCD_APP_NAME,x' },
            { name: 'h', value: '{x,y}' },
          ],
          fileParameters: [{ name: 'i', path: 'note.txt' }],
        } as any,
      },
    },
    /\{"a":1,"b":2,"c":true,"d":4,"e":5,"f":"6","g":"shop,x","h":\["x","y"\],"i":"hello"\}/,
  ],
  'parameters as numbers, lists and strings, as --set reads them': [
    {
      files: printing('{{ toJson .Values }}', 'gone: 1\n'),
      source: withParameters({
        a: '0',
        b: '-12',
        c: '007',
        d: '1.10',
        e: 'TRUE',
        f: '{1,x,false}',
        g: '{}x',
        gone: 'null',
      }),
    },
    /\{"a":0,"b":-12,"c":"007","d":"1.10","e":true,"f":\[1,"x",false\],"g":"\{\}x"\}/,
  ],
  'a list that is forced to hold strings': [
    {
      files: printing('{{ toJson .Values }}'),
      source: { helm: { parameters: [{ name: 'a', value: '{1,true}', forceString: true }] } },
    },
    /\{"a":\["1","true"\]\}/,
  ],
  'the files that a template reads': [
    { files: { ...printing('{{ .Files.Get "conf/a" }}'), 'app/conf/a': 'hello' } },
    /hello/,
  ],
  'a dependency elsewhere in the repository': [
    {
      files: {
        ...chart('', [], 'app', 'dependencies: [{name: web, version: 0.1.0, repository: "file://../web"}]\n'),
        ...chart(values(), undefined, 'web'),
      },
    },
    /api:v1/,
  ],
  'a chart without the schema that refers to another file': [
    { files: { ...chart(values()), 'app/values.schema.json': '{"$ref": "other.json"}' } },
    /api:v1/,
  ],
  "a kustomization with the source's options": [
    {
      files: {
        ...overlay('resources: [web.yaml]\n'),
        'extra/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnameSuffix: -x\n',
      },
      source: {
        kustomize: {
          namePrefix: 'p-',
          images: [`${API}:v7`],
          commonLabels: { app: '$ARGOCD_APP_NAME' },
          components: ['../extra'],
          patches: [{ target: { kind: 'Deployment' }, patch: '- {op: add, path: /spec/paused, value: true}' }],
        } as any,
      },
    },
    /name: p-web-x/,
    /api:v7/,
    /app: shop/,
    /paused: true/,
  ],
  "a linked base, a generator's files and a transformer's": [
    {
      files: {
        'app/kustomization.yaml':
          'resources: [base]\ntransformers: [t.yaml]\nconfigMapGenerator: [{name: c, files: [k=a.txt], literals: ["u=https://example.com"]}]\n',
        'app/a.txt': 'hello',
        'app/t.yaml': 'apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: p.yaml\n',
        'app/p.yaml': deployment('web', `${API}:v3`),
        'app/base': { link: '../lib/web' },
        'lib/web/kustomization.yaml': 'resources: [../web.yaml]\n',
        'lib/web.yaml': deployment('web', `${API}:v1`),
      },
    },
    /k: hello/,
    /api:v3/,
  ],
  'a chart in git that Kustomize inflates': [
    {
      files: {
        'app/kustomization.yaml': 'helmCharts: [{name: web}]\n',
        ...chart(values(), undefined, 'app/charts/web'),
      },
    },
    /api:v1/,
  ],
  'plain manifests': [{ files: { 'app/web.yaml': deployment('web', `${API}:v1`) } }, /api:v1/],
};

const unrenderable: Record<string, [Layout, RegExp]> = {
  'a chart from a Helm repository': [{ files: {}, source: { chart: 'web' } }, /not in git/],
  'a fetched dependency': [
    { files: chart('', [], 'app', 'dependencies: [{name: db, repository: "@x"}]\n') },
    /db is not in git/,
  ],
  'a plugin': [{ files: chart(''), source: { plugin: { name: 'x' } } }, /plugin/],
  Jsonnet: [{ files: { 'app/main.jsonnet': '{}' } }, /Jsonnet/],
  'a link out of the repository': [{ files: { ...chart(''), 'app/templates/x': { link: '../../../x' } } }, /outside/],
  'a parameter with two names': [
    { files: chart(''), source: { helm: { parameters: [{ name: 'a=b,c' }] } } },
    /plain name/,
  ],
  'a remote base': [{ files: overlay('resources: ["https://git.example.com/base"]\n') }, /remote/],
  'a remote patch': [{ files: overlay('patches: [{path: "https://git.example.com/p.yaml"}]\n') }, /remote/],
  'a path above the repository': [{ files: overlay('resources: [../../x.yaml]\n') }, /outside/],
  'an absolute path': [{ files: overlay('configMapGenerator: [{name: c, files: [k=/x]}]\n') }, /outside/],
  'a key in another case': [{ files: overlay('Transformers: [web.yaml]\n') }, /setting/],
  'a Kustomize plugin': [{ files: overlay('generators: [web.yaml]\n') }, /plugin/],
  'a chart that Kustomize would fetch': [{ files: overlay('helmCharts: [{name: db}]\n') }, /not in git/],
};

describe('the renderer', () => {
  const path = process.env.PATH;
  before(() => void (process.env.PATH = pathWithTools()));
  after(() => void (process.env.PATH = path));

  const renders = Object.entries(rendered).map(([name, [layout, ...patterns]]) => [
    `renders ${name}`,
    async () => {
      const result = await rendering(layout);
      assert.ok(result.kind === 'rendered', JSON.stringify(result));
      for (const pattern of patterns) assert.match(result.documents.join('\n'), pattern);
    },
  ]);
  describe('with the real programs', () => concurrently(Object.fromEntries(renders), { atOnce: 3 }));

  for (const [name, [layout, reason]] of Object.entries(unrenderable)) {
    it(`starts no program for ${name}`, async () => {
      const [source] = await prepareSources(contextOf(layout));
      assert.ok(source?.kind === 'unrenderable');
      assert.match(source.reason, reason);
    });
  }

  it('passes no text of a parameter as an argument', async () => {
    const source = withParameters({ password: 'hunter2', url: 'db://u:hunter2@h/a,b', json: '["hunter2"]' });
    const [prepared] = await prepareSources(contextOf({ files: chart(''), source }));
    assert.ok(prepared?.kind === 'job');
    assert.doesNotMatch(JSON.stringify(prepared.job.commands), /hunter2/);
    assert.equal([...prepared.job.files.values()].filter((content) => content.includes('hunter2')).length, 3);
  });

  it('starts no program for a JSON parameter, which Helm would take as a list among its arguments', async () => {
    for (const forceString of [false, true]) {
      const parameters = [{ name: 'key', value: '{\n  "private_key": "hunter2"\n}', forceString }];
      const prepared = await prepareSources(contextOf({ files: chart(''), source: { helm: { parameters } } }));
      assert.deepEqual(prepared, [{ kind: 'unrenderable', reason: 'a Helm parameter holds JSON' }]);
    }
  });

  it('says where a chart fails, without what the chart says', async () => {
    assert.deepEqual(await rendering({ files: printing('{{ fail "hunter2" }}') }), {
      kind: 'failed',
      reason: 'helm fails in templates/deployment.yaml:3',
    });
  });

  it('cuts off a render that goes on and on', async () => {
    const files = printing('{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}');
    const [source] = await prepareSources(contextOf({ files }));
    assert.ok(source?.kind === 'job');
    assert.match(JSON.stringify(await runJob(source.job, 300)), /cut-off.*cut off at its limit/);
  });

  it('names a missing program', async () => {
    process.env.PATH = '';
    const result = await rendering({ files: chart(values()) }).finally(() => (process.env.PATH = pathWithTools()));
    assert.deepEqual(result, { kind: 'unrenderable', reason: 'the worker has no helm on its PATH' });
  });
});
