// Apps whose files do not show what they render to, planned with the real Helm and Kustomize.
import assert from 'node:assert/strict';
import { checkRenderers } from '../../../src/doctor/renderers.js';
import { planCheckedImages } from '../../../src/manifests/index.js';
import { renderCached } from '../../../src/writeback/renderer.js';
import { concurrently, pathWithTools } from '../../support/index.js';
import {
  A,
  after as committed,
  API,
  B,
  chart,
  contextOf,
  deployment,
  imagesOf,
  type Layout,
  REPO,
  usual,
  V2,
  values,
  WORKER,
} from '../../unit/manifests/fixture.js';

interface Case extends Layout {
  whyNotRendered?: RegExp;
  /** The render cannot prove its rollback. */
  isOneWay?: boolean;
}

const plan = (layout: Layout, more = {}, images = imagesOf(layout)) =>
  planCheckedImages({ ...contextOf(layout), render: renderCached, ...more }, images);
const writeTo = (place: string) => ({ 'slipway/write-to': `${API}=${place}` });
const NAME = '{{ .Values.image.repository }}';
const VALUES = { 'app/values.yaml': V2 };
const web = (image = `${API}:v1`) => ({ 'app/web.yaml': deployment('web', image) });
const resource = (kind: string, body: string) =>
  `apiVersion: example.com/v1\nkind: ${kind}\nmetadata: {name: job}\n${body}\n`;
const either = JSON.stringify({
  properties: { image: { not: { properties: { tag: { minLength: 1 }, digest: { minLength: 1 } } } } },
});
const tagOrDigest = (tag: string, digest: string) => ({
  ...chart(`${values(tag)}  digest: "${digest}"\n`, [
    `${NAME}{{ with .Values.image.tag }}:{{ . }}{{ end }}{{ with .Values.image.digest }}@{{ . }}{{ end }}`,
  ]),
  'app/values.schema.json': either,
});

/** Git has the app's own Application at v2, and its parent has not passed that on yet. */
const laggingSpec = (files = chart(values('v0'))): Layout => ({
  files: {
    ...files,
    'apps/shop.yaml': 'kind: Application\nspec: {source: {helm: {valuesObject: {image: {tag: v2}}}}}\n',
  },
  source: { helm: { valuesObject: { image: { tag: 'v1' } } } },
  annotations: writeTo('apps/shop.yaml#spec.source.helm.valuesObject.image.tag'),
  deploy: [`${API}:v1`],
  edits: { 'apps/shop.yaml': [['v2', 'v1']] },
  previous: [`${API}:v2`],
});

const written: Record<string, Case> = {
  'the usual values': { files: chart(values()), edits: VALUES },
  'a tag that a second image follows, with a warning': {
    files: chart(values(), [usual('image'), `${WORKER}:{{ .Values.image.tag }}`]),
    edits: VALUES,
    warns: /also sets ghcr.io\/acme\/worker:v2 in Deployment\/xapp/,
  },
  'a tag that a variant follows, with a warning': {
    files: chart(values(), [usual('image'), `${usual('image')}-debug`]),
    edits: VALUES,
    warns: /api:v2-debug/,
  },
  'beside a literal that is pinned at another version': {
    files: chart(values(), [usual('image'), `${API}:v0`]),
    edits: VALUES,
  },
  'a second key that the values do not tie to the image': {
    files: chart(`${values()}jobVersion: v1\nschema: v1\n`, [usual('image'), `${NAME}:{{ .Values.jobVersion }}`]),
    edits: { 'app/values.yaml': [...V2, ...V2] },
  },
  'a tag whose name is only in the template': {
    files: chart('release: v1\n', [`${API}:{{ .Values.release }}`]),
    edits: VALUES,
  },
  'an image without a tag': {
    files: chart(`image: ${API}\n`, ['{{ .Values.image }}']),
    edits: { 'app/values.yaml': [[API, `${API}:v2`]] },
    previous: [],
  },
  "over a template's own default, which is the previous version": {
    files: chart(values('""'), [`${NAME}:{{ .Values.image.tag | default \`v1\` }}`]),
    edits: { 'app/values.yaml': [['""', '"v2"']] },
    warns: /appVersion/,
  },
  'a digest alone where a tag beside it breaks the schema': {
    files: tagOrDigest('v1', ''),
    deploy: [`${API}:v2@${B}`],
    edits: { 'app/values.yaml': `${values('""')}  digest: "${B}"\n` },
  },
  'a digest alone where the tag is empty on purpose': {
    files: tagOrDigest('""', A),
    deploy: [`${API}:v2@${B}`],
    edits: { 'app/values.yaml': [[A, B]] },
    previous: [`${API}@${A}`],
  },
  "a workflow's step that Kustomize's entry does not reach": {
    files: {
      ...web(`${API}:v0`),
      'app/flow.yaml': resource('Workflow', `spec: {script: {image: "${API}:v1"}}`),
      'app/kustomization.yaml': `resources: [web.yaml, flow.yaml]\nimages: [{name: ${API}, newTag: v1}]\n`,
    },
    edits: { 'app/kustomization.yaml': V2, 'app/flow.yaml': [[':v1', ':v2']] },
  },
  'the other fields of plain manifests, but for one that is pinned': {
    files: {
      ...web(),
      'app/db.yaml': resource('Cluster', `spec: {imageName: "${API}:v1", steps: [{image: "${API}:v0"}]}`),
      'app/pod.yaml': resource('ConfigMap', `data:\n  pod: |\n    image: ${API}:v1\n`),
    },
    edits: { 'app/web.yaml': [[':v1', ':v2']], 'app/db.yaml': [[':v1', ':v2']], 'app/pod.yaml': [[':v1', ':v2']] },
  },
  'beside a variable with the old image, with a warning': {
    files: { ...web(), 'app/env.yaml': resource('ConfigMap', `data: {RUNNER: "${API}:v1"}`) },
    edits: { 'app/web.yaml': [[':v1', ':v2']] },
    warns: /still mention/,
  },
  "the entry of the app's own subfolder": {
    files: {
      'app/kustomization.yaml': 'resources: [web]\n',
      'app/web/web.yaml': deployment('web', API),
      'app/web/kustomization.yaml': `resources: [web.yaml]\nimages: [{name: ${API}, newTag: v1}]\n`,
    },
    edits: { 'app/web/kustomization.yaml': V2 },
  },
  'a patch that selects by a pattern and a label': {
    files: {
      'app/all/web.yaml': deployment('web', `${API}:v0`),
      'app/all/kustomization.yaml': 'resources: [web.yaml]\nlabels: [{pairs: {tier: a}}]\n',
      'app/kustomization.yaml': `resources: [all]\npatches:\n  - target: {name: "web|db", labelSelector: "tier in (a, b)"}\n    patch: |\n      - {op: replace, path: /spec/template/spec/containers/0/image, value: "${API}:v1"}\n`,
    },
    edits: { 'app/kustomization.yaml': V2 },
  },
  "an operator's version, beside a literal that has the new one already": {
    files: {
      ...chart(values(), [`${API}:v2`]),
      'app/templates/db.yaml': resource('Db', `spec: {from: ${NAME}, version: {{ .Values.image.tag }} }`),
    },
    edits: VALUES,
    isOneWay: true,
  },
  'only the named place': {
    files: chart(values(), [usual('image'), `${API}:v1`]),
    annotations: writeTo('app/values.yaml#image.tag'),
    edits: VALUES,
  },
};

const unchecked: Record<string, Case> = {
  'a chart from a Helm repository': {
    files: { 'prod.yaml': values() },
    sources: [
      { chart: 'web', helm: { valueFiles: ['$v/prod.yaml'] } },
      { ref: 'v', path: undefined },
    ],
    edits: { 'prod.yaml': V2 },
    whyNotRendered: /not in git/,
  },
  'a chart that fails here before the edit': {
    files: chart(values(), ['{{ fail `no` }}']),
    edits: VALUES,
    whyNotRendered: /helm fails in templates/,
  },
  'an app that opts out': {
    files: chart(values(), [`${API}:v1`]),
    annotations: { 'slipway/check-render': 'false' },
    edits: VALUES,
    whyNotRendered: /check-render/,
  },
  "a parent's file, which acts through the spec": {
    files: { ...chart(values('v0')), 'app/config.json': '{"tag": "v1"}' },
    source: { helm: { parameters: [{ name: 'image.tag', value: 'v1' }] } },
    annotations: writeTo('app/config.json#tag'),
    edits: { 'app/config.json': V2 },
    whyNotRendered: /config.json does not reach the app/,
  },
  "a parent's file that is ahead of the live spec": {
    ...laggingSpec(),
    whyNotRendered: /shop.yaml does not reach the app/,
  },
  "a parent's file that is ahead of the live spec, beside a hidden image that is current": {
    ...laggingSpec(chart(`${values('v0')}release: v7\n`, [usual('image'), `${WORKER}:{{ .Values.release }}`])),
    deploy: [`${API}:v1`, `${WORKER}:v7`],
    previous: [`${API}:v2`, `${WORKER}:v7`],
    whyNotRendered: /shop.yaml does not reach the app/,
  },
  'an image that an operator puts together': {
    files: {
      ...chart(values(), []),
      'app/templates/db.yaml': resource('Db', `spec: {from: ${NAME}, version: {{ .Values.image.tag }} }`),
    },
    edits: VALUES,
    whyNotRendered: /as a whole image/,
  },
  'an image that the pods run and the render lacks': {
    files: chart(values(), [`${WORKER}:v1`]),
    running: [`${API}:v1`],
    edits: VALUES,
    whyNotRendered: /as a whole image/,
  },
};

const refused: Record<string, [Layout, RegExp, string?]> = {
  'a suffix that the tag has already': [
    { files: chart(values(), [usual('image'), `${usual('image')}-data`]), deploy: [`${API}:v2-data`] },
    /render as ghcr.io\/acme\/api:v2-data-data/,
  ],
  'a version that one place has, while nothing sets the other': [
    { files: chart('', [`${API}:v2`, `${API}:v{{ add 0 1 }}`]) },
    /no usual place sets it, and the app would still render ghcr.io\/acme\/api:v1 in Deployment\/xapp\. /,
  ],
  'a version that a literal and an unread key have, while nothing sets the other': [
    { files: chart(values('v2'), [`${API}:v2`, `${API}:v{{ add 0 1 }}`]) },
    /usual place has that version, but ghcr.io\/acme\/api:v1 in Deployment\/xapp would stay behind/,
  ],
  'a prefix from the template': [{ files: chart(values('1'), [`${NAME}:v{{ .Values.image.tag }}`]) }, /api:vv2/],
  'an edit that breaks the chart, without what the chart says': [
    {
      files: chart(values(), [`${usual('image')}{{ if eq .Values.image.tag \`v2\` }}{{ fail \`hunter2\` }}{{ end }}`]),
    },
    /^(?!.*hunter2).*no longer render, since helm fails in templates\/deployment.yaml/,
  ],
  'an image that is switched off': [
    { files: chart(values(), [`${WORKER}:v1`]) },
    /does not run.*worker:v1/,
    'image-not-found',
  ],
  'a named file that the app does not read': [
    { files: { ...chart(values()), 'app/prod.yaml': values() }, annotations: writeTo('app/prod.yaml#image.tag') },
    /still render/,
  ],
  "an alias to another image's tag": [
    {
      files: chart('a: &t v1\nb: *t\n', [`${API}:{{ .Values.b }}`, `${WORKER}:{{ .Values.a }}`]),
      annotations: writeTo('app/values.yaml#b'),
    },
    /alias would change a in app\/values.yaml/,
  ],
};

const remoteBase = (url: string, more = ''): Layout => ({
  files: { 'app/kustomization.yaml': `resources:\n  - ${url}\n${more}` },
  running: [`${API}:1.4.1`],
  deploy: [`${API}:1.5.0`],
});

/** Each is refused with entries for `slipway/write-to`, which then make these edits. */
const refusedWithWayOut: Record<string, Layout> = {
  'a tag that no template reads': {
    files: chart(`image:\n  repository: ${API}\n`, [`${NAME}:{{ .Chart.AppVersion }}`]),
    edits: { 'app/Chart.yaml': [['0.9', 'v2']] },
  },
  'a tag that has the version already, and that no template reads': {
    files: chart(values('v2'), [`${NAME}:{{ .Chart.AppVersion }}`]),
    edits: { 'app/Chart.yaml': [['0.9', 'v2']] },
  },
  'a literal that would stay behind': {
    files: chart(values(), [usual('image'), `${API}:v1`]),
    edits: { ...VALUES, 'app/templates/deployment.yaml': [[':v1', ':v2']] },
  },
  'a literal beside one that has the version already': {
    files: chart('', [`${API}:v2`, `${API}:v1`]),
    edits: { 'app/templates/deployment.yaml': [[':v1', ':v2']] },
  },
  'a literal alone': { files: chart('', [`${API}:v1`]), edits: { 'app/templates/deployment.yaml': [[':v1', ':v2']] } },
  'an image from an .env file': {
    files: {
      ...web('placeholder'),
      'app/.env': `IMAGE=${API}:v1\n`,
      'app/kustomization.yaml':
        'resources: [web.yaml]\nconfigMapGenerator: [{name: c, envs: [.env]}]\nreplacements:\n  - source: {kind: ConfigMap, fieldPath: data.IMAGE}\n    targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.image]}]\n',
    },
    edits: { 'app/.env': V2 },
  },
  "a remote base's ref, with the tag known only from the pods": {
    ...remoteBase('https://git.example.com/api//deploy?ref=v1.4.1'),
    edits: { 'app/kustomization.yaml': [['1.4.1\n', `1.5.0\nimages:\n  - name: ${API}\n    newTag: 1.5.0\n`]] },
  },
  "a version in a remote file's path": {
    ...remoteBase('https://git.example.com/v1.4.1/install.yaml', `images: [{name: ${API}, newTag: 1.4.1}]\n`),
    edits: {
      'app/kustomization.yaml': [
        ['1.4.1', '1.5.0'],
        ['1.4.1', '1.5.0'],
      ],
    },
  },
};

async function assertEdits(layout: Layout) {
  const result = await plan(layout);
  const expected = Object.entries(layout.edits ?? {}).map(([path, edit]) => [
    path,
    typeof edit === 'string'
      ? edit
      : edit.reduce((text, [from, to]) => text.replace(from, to), String(layout.files[path])),
  ]);
  assert.deepEqual(
    Object.fromEntries(result.changes.map(({ path, after }) => [path, String(after)])),
    Object.fromEntries(expected),
  );
  return result;
}

async function assertWrites(layout: Case): Promise<void> {
  const { changes, rendered, whyNotRendered, previousImages, warnings } = await assertEdits(layout);
  assert.match(whyNotRendered ?? '', layout.whyNotRendered ?? /^$/);
  assert.equal(rendered, !layout.whyNotRendered);
  assert.deepEqual(previousImages, layout.previous ?? [`${API}:v1`]);
  assert.match(warnings.join('\n'), layout.warns ?? /^$/);
  if (!rendered) return;
  const deployed = committed(layout, changes);
  assert.deepEqual((await plan(deployed)).changes, [], 'a second deploy changes something');
  if (previousImages.length === 0 || layout.isOneWay) return;
  const rollback = await plan(deployed, { isRollback: true }, previousImages);
  assert.ok(rollback.rendered && rollback.changes.length > 0, 'the rollback is unproven, or changes nothing');
}

async function assertWayOutWorks(layout: Layout): Promise<void> {
  const refusal = await plan(layout).then(
    () => assert.fail('it was written'),
    (error) => error,
  );
  assert.equal(refusal.code, 'cannot-write', refusal.message);
  const [, entries = ''] = /slipway\/write-to to (\S+)$/.exec(refusal.message) ?? assert.fail(refusal.message);
  await assertEdits({ ...layout, annotations: { 'slipway/write-to': entries } });
}

const tests = <T>(verb: string, table: Record<string, T>, test: (one: T) => Promise<void>) =>
  Object.fromEntries(Object.entries(table).map(([name, one]) => [`${verb} ${name}`, () => test(one)]));

describe('the render check', () => {
  const path = process.env.PATH;
  before(() => void (process.env.PATH = pathWithTools()));
  after(() => void (process.env.PATH = path));

  describe('with the real programs', () =>
    concurrently(
      {
        ...tests('writes', written, assertWrites),
        ...tests('writes unchecked', unchecked, assertWrites),
        ...tests('refuses', refused, ([layout, message, code = 'cannot-write']) =>
          assert.rejects(plan(layout), { code, message }),
        ),
        ...tests('gives a way out that works for', refusedWithWayOut, assertWayOutWorks),
      },
      { atOnce: 3 },
    ));

  it('lists the workloads that get each image', async () => {
    const { workloads } = await plan({ files: { ...web(), 'app/other.yaml': deployment('other', `${WORKER}:v1`) } });
    assert.deepEqual(workloads, [{ resource: 'Deployment/web', images: [`${API}:v2`] }]);
  });

  it('adds no key for a version that renders already', async () => {
    const files = chart(`image: {repository: ${API}}\nversion: v2\n`, [`${NAME}:{{ .Values.version }}`]);
    const { changes, rendered, previousImages } = await plan({ files });
    assert.deepEqual([changes, rendered, previousImages], [[], true, [`${API}:v2`]]);
  });

  it('changes nothing, with a warning, where its own place has the version and another is pinned', async () => {
    for (const [text, image] of [
      [values('v2'), usual('image')],
      ['release: v2\n', `${API}:{{ .Values.release }}`],
    ]) {
      const { changes, rendered, warnings } = await plan({ files: chart(text, [image, `${API}:v0`]) });
      assert.deepEqual([changes, rendered], [[], true]);
      assert.match(warnings.join(), /api:v0 in Deployment\/xapp stays as it is/);
    }
  });

  it('writes one image beside a hidden one that is current', async () => {
    const files = chart(`${values()}release: v7\n`, [usual('image'), `${WORKER}:{{ .Values.release }}`]);
    const { edited, previousImages } = await plan({ files }, {}, [`${API}:v2`, `${WORKER}:v7`]);
    assert.deepEqual([edited, previousImages], [[`${API}:v2`], [`${API}:v1`, `${WORKER}:v7`]]);
  });

  it('lets a rollback leave a place behind', async () => {
    const { changes, warnings } = await plan(
      { files: chart(values(), [usual('image'), `${API}:v1`]) },
      { isRollback: true },
    );
    assert.deepEqual(
      changes.map(({ after }) => String(after)),
      [values('v2')],
    );
    assert.match(warnings.join(), /rollback leaves/);
  });

  it("reads a value file's documents as the Helm of that Argo CD does", async () => {
    const layout = { files: chart(`${values('v3')}---\n${values('v4')}`) };
    for (const [merges, tag] of [
      [false, 'v3'],
      [true, 'v4'],
    ] as const) {
      const { rendered, previousImages } = await plan(layout, { mergesValueDocuments: async () => merges });
      assert.deepEqual([rendered, previousImages], [true, [`${API}:${tag}`]]);
    }
  });

  it('writes a hydrated app through its dry source, which it shares', async () => {
    const layout = { files: chart(values()) };
    const sourceHydrator = {
      drySource: { repoURL: REPO, path: 'app', targetRevision: 'main' },
      syncSource: { targetBranch: 'env/prod', path: 'out' },
    };
    const app = { metadata: { name: 'hydrated', namespace: 'argocd' }, spec: { sourceHydrator } };
    const { target, rendered } = await plan(layout, { app });
    assert.deepEqual([target.branch, rendered], ['main', true]);
    await assert.rejects(plan(layout, { others: [app] }), /shared with argocd\/hydrated/);
  });

  it("renders nothing again after a commit to another app's file in the chart's folder", async () => {
    const renderings = new Set();
    const render = (source) => renderCached(source).then((one) => (renderings.add(one), one));
    for (const text of ['a: 1', 'a: 2'])
      await plan({ files: { ...chart(values()), 'app/other.yaml': text } }, { render });
    assert.equal(renderings.size, 2);
  });

  it('has the doctor say which programs the worker has', async () => {
    assert.match(
      (await checkRenderers()).map(({ name, detail }) => `${name} ${detail}`).join(),
      /^helm v\d.*,kustomize v\d/,
    );
    process.env.PATH = '';
    const missing = await checkRenderers().finally(() => (process.env.PATH = pathWithTools()));
    assert.match(missing[1]?.detail ?? '', /no kustomize.*install it/);
  });
});
