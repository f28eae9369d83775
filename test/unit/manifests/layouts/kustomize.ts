import { A, API, B, chart, deployment, type Layout, MAY_OVERRIDE, V2, values, WORKER } from '../fixture.js';

const OWN = 'app/kustomization.yaml';
const OVERRIDE = 'app/.argocd-source-shop.yaml';
const ENTRY = `images:\n  - name: ${API}\n    newTag: v1\n`;
const NEW_ENTRY = ENTRY.replace('v1', 'v2');
const ON_BASE = 'resources:\n  - ../base\n';
const HIDES = /hides its version in base\//;

const flat = (more: string, ...images: string[]) => ({
  [OWN]: `resources:\n  - api.yaml\n${more}`,
  'app/api.yaml': deployment('api', ...(images.length > 0 ? images : [API])),
});
const base = (more = '', image = `${API}:v1`) => ({
  'base/kustomization.yaml': `resources: [api.yaml]\n${more}`,
  'base/api.yaml': deployment('api', image),
});
const entry = (text: string, edits: [string, string][], more: Partial<Layout> = {}): Layout => ({
  files: flat(text),
  edits: { [OWN]: edits },
  ...more,
});
const addsEntry = (files: Layout['files'], warns = HIDES): Layout => ({
  files: { [OWN]: ON_BASE, ...files },
  edits: { [OWN]: `${files[OWN] ?? ON_BASE}${NEW_ENTRY}` },
  warns,
});
const indent = (text: string) => text.replace(/^(?=.)/gm, '      ');
const jsonPatch = `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "${API}:v1"}]`;

export const kustomize: Record<string, Layout> = {
  'an entry': entry(ENTRY, V2),
  'a tag that looks like a date': entry(ENTRY, [['v1', '"2024-01-01"']], { deploy: [`${API}:2024-01-01`] }),
  'a placeholder name': {
    files: flat(`images: [{name: app, newName: ${API}, newTag: v1}]`, 'app'),
    edits: { [OWN]: V2 },
  },
  'the name that an entry replaces': {
    files: flat(`images: [{name: ${API}, newName: mirror.example.com/api, newTag: v1}]`),
    refused: ['image-not-found', /It has mirror.example.com\/api:v1/],
  },
  'an entry with only a new name': {
    files: flat(`images:\n- name: app\n  newName: ${API}\n`, 'app:v1'),
    edits: { [OWN]: [[API, `${API}\n  newTag: v2`]] },
    warns: /hides its version in app\/api.yaml/,
  },
  'a tag inside newName': {
    files: flat(`images:\n- name: app\n  newName: ${API}:v1\n`, 'app'),
    edits: { [OWN]: V2 },
  },
  'two entries for one image': {
    files: flat(
      `images:\n- {name: a, newName: ${API}, newTag: v1}\n- {name: b, newName: ${API}, newTag: v1}\n`,
      'a',
      'b',
    ),
    edits: { [OWN]: [...V2, ...V2] },
  },
  'two entries at two tags': {
    files: flat(
      `images:\n- {name: a, newName: ${API}, newTag: v1}\n- {name: b, newName: ${API}, newTag: v0}\n`,
      'a',
      'b',
    ),
    refused: ['cannot-write', /pinned at v1 \(the entry a in app\/kustomization.yaml\) and at v0/],
  },
  'a stale digest': entry(`${ENTRY}    digest: ${A}\n`, [[`v1\n    digest: ${A}`, 'v2']], {
    previous: [`${API}:v1@${A}`],
  }),
  'a stale digest that opens its entry': entry(
    `images:\n- digest: ${A}\n  name: ${API}\n  newTag: v1\n`,
    [[`digest: ${A}\n  `, ''], ...V2],
    {
      previous: [`${API}:v1@${A}`],
    },
  ),
  'a stale digest with a comment': entry(`${ENTRY}    digest: ${A} # pinned\n`, [[`digest: ${A} `, ''], ...V2], {
    previous: [`${API}:v1@${A}`],
  }),
  'a stale digest in a flow map': entry(
    `images: [{name: ${API}, newTag: v1, digest: "${A}"}]`,
    [[`v1, digest: "${A}"`, 'v2']],
    {
      previous: [`${API}:v1@${A}`],
    },
  ),
  'a tag in the place of a digest': entry(
    `images:\n- digest: ${A} # CI\n  name: ${API}\n`,
    [[`digest: ${A}`, 'newTag: v2']],
    {
      previous: [`${API}@${A}`],
    },
  ),
  'a digest in the place of a tag': entry(ENTRY, [['newTag: v1', `digest: ${B}`]], { deploy: [`${API}@${B}`] }),
  'a tag and a digest': entry(ENTRY, [['v1', `v2\n    digest: ${B}`]], { deploy: [`${API}:v2@${B}`] }),
  'tag@digest in newTag': entry(ENTRY.replace('v1', `v1@${A}`), [[`v1@${A}`, `v2@${B}`]], {
    deploy: [`${API}:v2@${B}`],
    previous: [`${API}:v1@${A}`],
  }),
  'no entry, and a manifest of its own': {
    files: flat('', `${API}:v1`, `${WORKER}:w1`),
    edits: { 'app/api.yaml': [[':v1', ':v2']] },
  },
  'no entry, and a manifest without a tag': {
    files: flat(''),
    edits: { 'app/api.yaml': [[API, `${API}:v2`]] },
    previous: [],
  },
  'a file named kustomization.yml beside a chart': {
    files: {
      ...chart(values('v0')),
      'app/kustomization.yml': `resources: [api.yaml]\n${ENTRY}`,
      'app/api.yaml': deployment('api', API),
    },
    edits: { 'app/kustomization.yml': V2 },
  },
  'a base': addsEntry(base()),
  "a base's entry": addsEntry(base(`images: [{name: app, newName: ${API}, newTag: v1}]`, 'app')),
  'a base, and an entry of its own': {
    files: { ...base('', `${API}:v0`), [OWN]: ON_BASE + ENTRY },
    edits: { [OWN]: V2 },
  },
  'a base, and a list without indentation': {
    files: { ...base(), [OWN]: 'bases:\n- ../base\nimages:\n- name: other\n  newTag: o1\n\n# Last\nnamespace: a\n' },
    edits: { [OWN]: [['o1', `o1\n- name: ${API}\n  newTag: v2`]] },
    warns: HIDES,
  },
  'a base, and an empty list': {
    files: { ...base(), [OWN]: `${ON_BASE}images: []\n` },
    edits: { [OWN]: [['[]', `[{name: ${API}, newTag: v2}]`]] },
    warns: HIDES,
  },
  'a base, and a key without a list': {
    files: { ...base(), [OWN]: `images: # none yet\n${ON_BASE}` },
    edits: { [OWN]: [['yet', `yet\n  - name: ${API}\n    newTag: v2`]] },
    warns: HIDES,
  },
  'a base that spells a Docker Hub name short': {
    files: { ...base('', 'nginx:v1'), [OWN]: ON_BASE },
    deploy: ['docker.io/library/nginx:v2'],
    previous: ['docker.io/library/nginx:v1'],
    edits: { [OWN]: `${ON_BASE}${NEW_ENTRY.replace(API, 'nginx')}` },
    warns: HIDES,
  },
  'a base and a manifest of its own': addsEntry({
    ...base(),
    [OWN]: `${ON_BASE}  - job.yaml\n`,
    'app/job.yaml': deployment('job', `${API}:v1`),
  }),
  'a component': addsEntry(
    {
      ...base('', `${API}:v0`),
      [OWN]: `${ON_BASE}components: [../release]\n`,
      'release/kustomization.yaml': `apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n${ENTRY}`,
    },
    /hides its version in release\//,
  ),
  'a patch of its own over a renamed base': {
    files: {
      ...base('namePrefix: x-', `${API}:v0`),
      [OWN]: `${ON_BASE}patches: [{path: p.yaml}]`,
      'app/p.yaml': deployment('x-api', `${API}:v1`),
    },
    edits: { 'app/p.yaml': [[':v1', ':v2']] },
  },
  'an inline patch': {
    files: {
      ...base('', `${API}:v0`),
      [OWN]: `${ON_BASE}patches:\n  - patch: |-\n${indent(deployment('api', `${API}:v1`))}`,
    },
    edits: { [OWN]: [[':v1', ':v2']] },
  },
  'a JSON patch': {
    files: {
      ...base('', `${API}:v0`),
      [OWN]: `${ON_BASE}patches:\n  - target: {kind: Deployment, name: a.*}\n    patch: '${jsonPatch}'\n`,
    },
    edits: { [OWN]: V2 },
  },
  'a patch that deletes the old version': {
    files: {
      ...base('', `${API}:v0`),
      [OWN]: `${ON_BASE}  - new.yaml\npatchesStrategicMerge: [p.yaml]\n`,
      'app/new.yaml': deployment('new', `${API}:v1`),
      'app/p.yaml': 'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\n$patch: delete\n',
    },
    edits: { 'app/new.yaml': [[':v1', ':v2']] },
  },
  'inline values of a chart': {
    files: {
      ...chart(values('v0'), undefined, 'app/charts/web'),
      [OWN]: 'helmCharts:\n- name: web\n  valuesInline:\n    image: {tag: v1}\n',
    },
    edits: { [OWN]: V2 },
  },
  "a chart's defaults": addsEntry(
    { ...chart(values(), undefined, 'app/charts/web'), [OWN]: 'helmCharts:\n  - name: web\n' },
    /hides its version in app\/charts/,
  ),
  'a remote base with an entry': {
    files: { [OWN]: `resources: ["https://example.com/a/b//deploy?ref=v0"]\n${ENTRY}` },
    edits: { [OWN]: V2 },
    unrendered: 'it is fetched',
  },
  'a remote base whose image runs': {
    files: { [OWN]: 'resources:\n  - https://example.com/all.yaml\n' },
    running: [`${API}:v1`],
    edits: { [OWN]: [['all.yaml\n', `all.yaml\n${NEW_ENTRY}`]] },
    previous: [],
    unrendered: 'it is fetched',
  },
  'a remote base and no sign of the image': {
    files: { [OWN]: 'resources: [github.com/a/b/deploy]\n' },
    refused: ['image-not-found', /give the image an entry in app\/kustomization.yaml/],
  },
  'the old tag in the ref of a URL': {
    files: { [OWN]: `resources: ["https://me:secret@example.com/a/b//deploy?ref=v1"]\n${ENTRY}` },
    refused: ['cannot-write', /also in the resource https:\/\/example.com\/a\/b\/\/deploy\?ref=v1 /],
  },
  "the old tag in the path of a base's URL": {
    files: {
      [OWN]: ON_BASE + ENTRY.replace('v1', '1.2.3'),
      'base/kustomization.yaml': 'resources: [https://example.com/v1.2.3/all.yaml]',
    },
    refused: ['cannot-write', /old tag 1.2.3/],
  },
  'the old tag in the name of a remote file': {
    files: { [OWN]: `resources: [https://example.com/api-1.2.3.yaml]\n${ENTRY.replace('v1', 'v1.2.3')}` },
    refused: ['cannot-write', /old tag v1.2.3/],
  },
  'a URL that only resembles the old tag': {
    files: { [OWN]: `resources: [https://example.com/v1.4/crds-v1.yaml]\n${ENTRY}` },
    edits: { [OWN]: [['newTag: v1', 'newTag: v2']] },
    unrendered: 'needs the network',
  },
  'a base that includes itself': { files: { [OWN]: 'resources: [.]' }, refused: ['cannot-write', /includes itself/] },
  'an image in the spec': {
    files: flat(ENTRY.replace('v1', 'v0')),
    source: { kustomize: { images: [`${API}:v1`] } },
    refused: ['cannot-write', /own spec/],
  },
  'an image in the spec, with an override file allowed': {
    files: flat('images: [{name: app, newName: lost, newTag: v0}]', 'app', WORKER),
    source: { kustomize: { images: [`app=${API}:v1`, `${WORKER}:w1`] } },
    annotations: MAY_OVERRIDE,
    edits: { [OVERRIDE]: `kustomize:\n  images:\n    - app=${API}:v2\n    - ${WORKER}:w1\n` },
    warns: /hides kustomize.images/,
  },
  'another image in the spec': {
    files: flat(ENTRY, API, WORKER),
    source: { kustomize: { images: [`${WORKER}:w1`] } },
    edits: { [OWN]: V2 },
  },
  'an override file that sets the image': {
    files: { ...flat(ENTRY.replace('v1', 'v0')), [OVERRIDE]: `kustomize:\n  images:\n  - ${API}:v1\n` },
    edits: { [OVERRIDE]: V2 },
  },
  'a shared overlay, with an override file allowed': {
    files: flat(`images: [{name: app, newName: ${API}, newTag: v1}]`, 'app'),
    others: [{}],
    annotations: MAY_OVERRIDE,
    edits: { [OVERRIDE]: `kustomize:\n  images:\n    - app=${API}:v2\n` },
    warns: /shared with argocd\/other-0/,
  },
};
