// Layouts that real repositories have. Whatever is written with `rendered: true` must leave no workload behind.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { planCheckedImages, prepareSources } from '../../../src/manifests/index.js';
import { renderCached } from '../../../src/writeback/renderer.js';
import { concurrently, pathWithTools, scratchDir } from '../../support/index.js';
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
  type Tree,
  usual,
  values,
  WORKER,
} from '../../unit/manifests/fixture.js';

type Case = Layout & ({ writes: string[]; runs: string[] } | { refusal: RegExp });

const V2 = `${API}:v2`;
const NAME = '{{ .Values.image.repository }}';
const dependsOn = (...entries: string[]) =>
  `dependencies: [${entries.map((one) => `{version: 0.1.0, ${one}}`).join()}]\n`;
const umbrella = (text: string, ...entries: string[]): Tree => {
  const { 'app/templates/deployment.yaml': _none, ...files } = chart(text, [], 'app', dependsOn(...entries));
  return files;
};
const LOCAL_WEB = 'name: web, repository: "file://../web"';
const web = chart(values(), undefined, 'web');
const ownFile = { helm: { valueFiles: ['prod.yaml'] } };
const component = (body: string) => `apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n${body}`;

function packed(files: Tree, name: string): Buffer {
  const folder = scratchDir('chart');
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(`${folder}/${path}`), { recursive: true });
    writeFileSync(`${folder}/${path}`, String(text));
  }
  return execFileSync('tar', ['-czf', '-', '-C', folder, name]);
}

const cases = (): Record<string, Case> => ({
  'one subchart under two aliases': {
    files: { ...umbrella('', `${LOCAL_WEB}, alias: api`, `${LOCAL_WEB}, alias: jobs`), ...web, 'app/prod.yaml': '' },
    source: ownFile,
    writes: ['app/prod.yaml'],
    runs: [V2, V2],
  },
  'an alias that runs another image with a tag of its own': {
    files: {
      ...umbrella(
        `jobs:\n  image: {repository: ${WORKER}, tag: v1}\n`,
        `${LOCAL_WEB}, alias: api`,
        `${LOCAL_WEB}, alias: jobs`,
      ),
      ...web,
    },
    writes: ['web/values.yaml'],
    runs: [V2],
  },
  'a packed copy of a local dependency, which hides its source': {
    files: { ...umbrella('', LOCAL_WEB), ...web, 'app/charts/web-0.1.0.tgz': packed(web, 'web') },
    refusal: /with web\/values.yaml edited, the app would still render/,
  },
  "a packed copy of a local dependency, with a value file of the app's": {
    files: { ...umbrella('', LOCAL_WEB), ...web, 'app/charts/web-0.1.0.tgz': packed(web, 'web'), 'app/prod.yaml': '' },
    source: ownFile,
    writes: ['app/prod.yaml'],
    runs: [V2],
  },
  'a packed copy that is built again, since another dependency has none': {
    files: {
      ...umbrella('', LOCAL_WEB, 'name: web-db, repository: "file://../web-db"'),
      ...web,
      ...chart(values('v1', WORKER), undefined, 'web-db'),
      'app/charts/web-0.1.0.tgz': packed(web, 'web'),
    },
    writes: ['web/values.yaml'],
    runs: [V2],
  },
  "a library chart's template, with a global tag that wins over the image's": {
    files: {
      ...chart(
        `global: {appTag: v1}\n${values('v0')}`,
        ['{{ include `lib.image` . }}'],
        'app',
        dependsOn('name: lib, repository: "file://../lib"'),
      ),
      'lib/Chart.yaml': 'apiVersion: v2\nname: lib\nversion: 0.1.0\ntype: library\n',
      'lib/templates/_image.tpl': `{{ define "lib.image" }}${NAME}:{{ .Values.global.appTag | default .Values.image.tag }}{{ end }}`,
    },
    refusal: /slipway\/write-to to \S+#global.appTag$/,
  },
  'the name under global.imageRegistry': {
    files: chart('global: {imageRegistry: ghcr.io}\nimage: {registry: docker.io, repository: acme/api, tag: v1}\n', [
      `{{ .Values.global.imageRegistry }}/${NAME}:{{ .Values.image.tag }}`,
    ]),
    writes: ['app/values.yaml'],
    runs: [V2],
  },
  'the name that global.imageRegistry replaces': {
    files: chart(
      'global: {imageRegistry: mirror.example.com}\nimage: {registry: ghcr.io, repository: acme/api, tag: v1}\n',
      [`{{ .Values.global.imageRegistry }}/${NAME}:{{ .Values.image.tag }}`],
    ),
    refusal: /does not run.*mirror.example.com\/acme\/api:v1/,
  },
  'tag@digest in one value, and the bare tag in a second': {
    files: chart(`${values(`v1@${A}`)}jobTag: v1\n`, [usual('image'), `${NAME}:{{ .Values.jobTag }}`]),
    deploy: [`${V2}@${B}`],
    writes: ['app/values.yaml'],
    runs: [`${V2}@${B}`, `${V2}@${B}`],
  },
  'tag@digest in one value, and the bare tag in a literal': {
    files: chart(values(`v1@${A}`), [usual('image'), `${API}:v1`]),
    refusal: /api:v1 in Deployment\/xapp would stay behind/,
  },
  'a digest that would keep a second container on the old content': {
    files: chart(`${values()}jobPin: ${A}\n`, [usual('image'), `${usual('image')}@{{ .Values.jobPin }}`]),
    refusal: /api:v2@sha256:a+ in Deployment\/xapp would stay behind/,
  },
  'a value file from a second source, with a BOM and CRLF': {
    files: { ...chart(values('v0')), 'env/prod.yaml': `\ufeff---\n${values()}`.replaceAll('\n', '\r\n') },
    sources: [{ helm: { valueFiles: ['$values/env/prod.yaml'] } }, { ref: 'values', path: undefined }],
    writes: ['env/prod.yaml'],
    runs: [V2],
  },
  'a chart and plain manifests as two sources': {
    files: { ...chart(values()), 'jobs/job.yaml': deployment('job', `${API}:v1`) },
    sources: [{}, { path: 'jobs' }],
    writes: ['app/values.yaml', 'jobs/job.yaml'],
    runs: [V2, V2],
  },
  'a component that pins the image and adds a workload': {
    files: {
      'app/kustomization.yaml': 'resources: [web.yaml]\ncomponents: [../pin]\n',
      'app/web.yaml': deployment('web', `${API}:v0`),
      'pin/kustomization.yaml': component(
        `resources: [job.yaml]\nimages: [{name: ${API}, newTag: v1, digest: "${A}"}]\n`,
      ),
      'pin/job.yaml': deployment('job', API),
    },
    writes: ['app/kustomization.yaml'],
    runs: [V2, V2],
  },
  'a chart that Kustomize inflates, beside a manifest': {
    files: {
      'app/kustomization.yaml': 'resources: [job.yaml]\nhelmCharts: [{name: web, valuesInline: {image: {tag: v1}}}]\n',
      'app/job.yaml': deployment('job', `${API}:v1`),
      ...chart(values('v0'), undefined, 'app/charts/web'),
    },
    writes: ['app/job.yaml', 'app/kustomization.yaml'],
    runs: [V2, V2],
  },
});

async function assertOutcome(layout: Case): Promise<void> {
  const planning = planCheckedImages({ ...contextOf(layout), render: renderCached }, imagesOf(layout));
  if ('refusal' in layout) return assert.rejects(planning, { message: layout.refusal });
  const { rendered, whyNotRendered, changes } = await planning;
  assert.ok(rendered, whyNotRendered);
  assert.deepEqual(changes.map(({ path }) => path).sort(), layout.writes);

  const sources = await prepareSources(contextOf(committed(layout, changes)));
  const renderings = await Promise.all(sources.map(renderCached));
  const text = renderings.flatMap((one) => (one.kind === 'rendered' ? one.documents : [])).join('\n');
  assert.deepEqual(text.match(/ghcr.io\/acme\/api[^\s"]*/g), layout.runs);
}

describe('the render check on real layouts', () => {
  const path = process.env.PATH;
  before(() => void (process.env.PATH = pathWithTools()));
  after(() => void (process.env.PATH = path));

  const tests = Object.entries(cases()).map(([name, layout]) => [name, () => assertOutcome(layout)]);
  describe('decides for', () => concurrently(Object.fromEntries(tests), { atOnce: 3 }));
});
