import { A, API, B, chart, type Layout, V2, values, WORKER } from '../fixture.js';

const FILE = 'apps/shop.yaml';
const ENV = 'https://git.example.com/acme/env.git';
const REMOTE = { repoURL: 'https://charts.example.com', chart: 'shop', path: undefined, targetRevision: '1.0.0' };
const writeTo = (...entries: string[]) => ({ 'slipway/write-to': entries.join(',\n') });
const at = (key: string, text: string, edits = V2, more: Partial<Layout> = {}): Layout => ({
  files: { [FILE]: text },
  annotations: writeTo(`${API}=${FILE}#${key}`),
  edits: { [FILE]: edits },
  ...more,
});
const TEMPLATE = 'app/templates/web.yaml';
const inFile = (path: string, key: string, text: string): Layout => ({
  files: { [path]: text },
  annotations: writeTo(`${API}=${path}#${key}`),
  edits: { [path]: V2 },
});
const refusedAt = (key: string, text: string, message: RegExp): Layout =>
  at(key, text, V2, { edits: undefined, refused: ['cannot-write', message] });
const child = (name: string, tag: string) => `metadata: {name: ${name}}\nspec: {tag: ${tag}}\n`;

const application = (name: string, repoURL: string): string =>
  `kind: Application\nmetadata: {name: ${name}}\nspec:\n  repoURL: ${repoURL}\n  tag: v1 # ${name}\n`;
const twoApplications = (own: string, repoURL: string): Layout => ({
  ...inFile(TEMPLATE, 'spec.tag', `${application('other', repoURL)}---\n${application(own, repoURL)}`),
  edits: { [TEMPLATE]: [['v1 # shop', 'v2 # shop']] },
});
const onlyOtherHasKey = (path: string, own: string, repoURL = '"{{ .Values.repo }}"'): Layout =>
  inFile(
    path,
    'spec.tag',
    `${application('other', repoURL)}---\n${application(own, repoURL).replace(/ +tag.*\n/, '')}`,
  );

export const writeToLayouts: Record<string, Layout> = {
  "not another Application's key, in a template that is YAML": {
    ...onlyOtherHasKey(TEMPLATE, 'shop'),
    edits: undefined,
    refused: ['cannot-write', /several Applications/],
  },
  "not another Application's key, beside one whose name is computed": {
    ...onlyOtherHasKey(TEMPLATE, '"{{ .Values.name }}"'),
    edits: undefined,
    refused: ['cannot-write', /several Applications/],
  },
  "a new key of the app's own, and not another Application's, in a plain file": {
    ...onlyOtherHasKey(FILE, 'shop', 'x'),
    edits: { [FILE]: [['shop}\nspec:\n  repoURL: x\n', 'shop}\nspec:\n  repoURL: x\n  tag: v2\n']] },
    previous: [],
    warns: /has been added/,
  },
  "an Application whose name is only part of the app's": {
    ...inFile(FILE, 'spec.tag', `${application('other', 'x')}---\n${application('sho', 'x')}`),
    edits: undefined,
    refused: ['cannot-write', /several documents/],
  },
  "the one parent with the key, in a file that lacks the app's own Application": onlyOtherHasKey(FILE, 'root', 'x'),
  'the Application whose computed name can be that of the app': {
    ...twoApplications('"{{ .Values.prefix }}shop"', 'x'),
    edits: { [TEMPLATE]: [['v1 # "', 'v2 # "']] },
  },
  "only the app's own Application in a template that is YAML": twoApplications('shop', '"{{ .Values.repo }}"'),
  "only the app's own Application in a template that is not": twoApplications('shop', '{{ .Values.repo }}/x'),
  'no Application of a template in which the own one cannot be told': {
    ...twoApplications('third', '{{ .Values.repo }}/x'),
    edits: undefined,
    refused: ['cannot-write', /several Applications/],
  },
  'no Application of a template in which two may be the own one': {
    ...inFile(
      TEMPLATE,
      'spec.tag',
      ['"{{ .a }}"', '"{{ .b }}"'].map((name) => application(name, '{{ .c }}/x')).join('---\n'),
    ),
    edits: undefined,
    refused: ['cannot-write', /several Applications/],
  },
  'a tag and the digest beside it in a template that is YAML': {
    ...inFile(TEMPLATE, 'image.tag', `repo: "{{ .Values.repo }}"\nimage:\n  tag: v1\n  digest: "${A}"\n`),
    edits: { [TEMPLATE]: [...V2, [A, '']] },
    previous: [`${API}:v1@${A}`],
  },
  appVersion: at('appVersion', 'appVersion: v1\n', [['v1', '"2.0"']], { deploy: [`${API}:2.0`] }),
  'YAML in a literal string': at(
    'spec.sources[0].helm.values.image.tag',
    'spec:\r\n  sources:\r\n  - helm:\r\n      values: |\r\n\r\n        old: v1\r\n\r\n        image:\r\n          tag: v1 # CI\r\n',
    [['tag: v1', 'tag: "1.10"']],
    { deploy: [`${API}:1.10`] },
  ),
  'YAML in a double-quoted string': at(
    'values.image.tag',
    'values: "old: v1\\nimage:\\n  tag: v1\\n"',
    [['tag: v1', 'tag: \\"1.10\\"']],
    {
      deploy: [`${API}:1.10`],
    },
  ),
  'YAML in a single-quoted string': at('values.tag', "values: '{old: v1, tag: ''v1''}'", [["''v1", "''v2"]]),
  'YAML in a folded string': at('values.image.tag', 'values: >-\n  image:\n    old: v1\n    tag: v1\n', [
    ['tag: v1', 'tag: v2'],
  ]),
  'an empty tag in a literal string': at('values.tag', 'values: |\n  tag:\n  a: 1\n', [['tag:', 'tag: v2']], {
    previous: [],
  }),
  'a parameter by its name': at(
    'p[name=image.tag].value',
    'p:\n- {name: a, value: v0}\n- {name: image.tag, value: v1}\n',
  ),
  'a key with dots': at('labels.example\\.com/version', 'labels: {example.com/version: v1}'),
  'a whole image': at('images[0]', `images: ["app=${API}:v1"]`),
  "a generator's literal": at('literals[0]', 'literals:\n- TAG=v1\n'),
  "a plugin's arguments": at('args', 'args: -f env/prod.yaml --set image.tag=v1'),
  'a tag that is the name of the image': at('tag', 'tag: redis', [['redis', 'v2']], {
    annotations: writeTo(`redis=${FILE}#tag`),
    deploy: ['redis:v2'],
    previous: ['redis:redis'],
  }),
  'a repository that needs a registry': at('image.tag', values('v1', 'acme/api')),
  'a stale digest beside the tag': at('image.tag', `${values()}  digest: ${A}\n`, [...V2, [A, '""']], {
    previous: [`${API}:v1@${A}`],
  }),
  'a stale sha beside the tag': at('image.tag', `${values()}  sha: ${A.slice(7)}\n`, [...V2, [A.slice(7), '""']], {
    previous: [`${API}:v1@${A}`],
  }),
  'a tag and a digest, both named': at('', `version: v1\npinnedDigest: ${A}\n`, [...V2, [A, B]], {
    annotations: writeTo(`${API}=${FILE}#version`, `${API}=${FILE}#pinnedDigest`),
    deploy: [`${API}:v2@${B}`],
    previous: [`${API}:v1@${A}`],
  }),
  'one image listed twice, at two tags': at('', 'a: v1\nb: v0\n', [...V2, ['v0', 'v2']], {
    annotations: writeTo(`${API}=${FILE}#a`, `${API}=/${FILE}#b`),
  }),
  "the app's own document": at('spec.tag', `${child('other', 'v0')}---\n${child('shop', 'v1')}`),
  'a shared file': at('tag', 'tag: v1', V2, { others: [{ path: 'apps' }] }),
  'one image named and one detected': {
    files: { ...chart(values()), [FILE]: 'worker: w1\n' },
    annotations: writeTo(`${WORKER}=${FILE}#worker`),
    deploy: [`${API}:v2`, `${WORKER}:w2`],
    previous: [`${API}:v1`, `${WORKER}:w1`],
    edits: { 'app/values.yaml': V2, [FILE]: [['w1', 'w2']] },
  },
  "a fault in another image's entry": {
    files: chart(values()),
    annotations: writeTo(`${WORKER}=gone.yaml#tag`),
    edits: { 'app/values.yaml': V2 },
  },
  'another repository, for a chart from a Helm repository': {
    files: {},
    source: REMOTE,
    elsewhere: { [`${ENV} HEAD`]: { [FILE]: 'tag: v1' } },
    annotations: writeTo(`${API}=${ENV}//${FILE}#tag`),
    edits: { [FILE]: V2 },
  },
  'a branch of a repository over SSH': {
    files: {},
    source: REMOTE,
    elsewhere: { 'git@example.com:env.git live/eu': { [FILE]: 'tag: v1' } },
    annotations: writeTo(`${API} = git@example.com:env.git//${FILE}?ref=live/eu#tag`),
    edits: { [FILE]: V2 },
  },
  'a missing key, which is added': at('image.tag', 'a: 1\n', [['1\n', '1\nimage:\n  tag: v2\n']], {
    previous: [],
    warns: /has been added/,
  }),
  'a missing key below a scalar': refusedAt('image.tag.x', values(), /no such key/),
  'a tag in an .env file': inFile('app/.env', 'TAG', '# CI\r\nOLD_TAG=v0\r\nexport TAG="v1" # now\r\n'),
  'an image in an .env file': inFile('app/prod.env', 'IMAGE', `IMAGE=${API}:v1`),
  'a line that an .env file lacks': {
    ...inFile('app/.env', 'TAG', 'A=1'),
    edits: { 'app/.env': 'A=1\nTAG=v2\n' },
    previous: [],
    warns: /has been added/,
  },
  'the named one of two literals in a template': inFile(
    TEMPLATE,
    'c[0].image',
    `{{- if .Values.on }}\nname: {{ .Release.Name }}-x\nc:\n  - image: "${API}:v1"\n  - image: ${API}:v0\n{{- end }}\n`,
  ),
  "a child's inline values in a parent's template": inFile(
    TEMPLATE,
    'helm.values.image.tag',
    'name: {{ .Values.env }}-shop\nhelm:\n  values: |\n    env: {{ .Values.env }}\n    image:\n      tag: v1\n',
  ),
  'a literal tag after a computed name': inFile(TEMPLATE, 'image', 'image: {{ .Values.repository }}:v1\n'),
  'a literal in a template whose shape is computed': inFile(
    TEMPLATE,
    'image',
    `{{ define "x" }}a: b: ${API}:v1{{ end }}\n`,
  ),
  "a template's expression": {
    ...inFile(TEMPLATE, 'image', 'image: {{ .Values.image }}\n'),
    refused: ['cannot-write', /name the value that it reads/],
  },
  'a map': refusedAt('image', values(), /a map or a list/),
  'a tag among other settings': refusedAt('args', 'args: --set image.tag=v1,replicas=2', /more than a version/),
  "another image's string": refusedAt('image', `image: ${WORKER}:v1`, /neither a tag nor that image/),
  'several documents': refusedAt('spec.tag', `${child('a', 'v1')}---\n${child('b', 'v1')}`, /several documents/),
  'an anchor that another image uses': refusedAt(
    'values.version',
    `values: |\n  version: &v v1\n  image: {repository: ${WORKER}, tag: *v}\n`,
    /worker.*would change too/,
  ),
  'an anchor that another named image uses': {
    ...refusedAt('', 'a: &v v1\nb: *v\n', /worker.*would change too/),
    annotations: writeTo(`${API}=${FILE}#a`, `${WORKER}=${FILE}#b`),
  },
  'a missing file': { ...refusedAt('tag', '', /that file is not in https:\/\/git.example.com/), files: {} },
  'a path out of the repository': {
    files: {},
    annotations: writeTo(`${API}=a/../../x#tag`),
    refused: ['cannot-write', /outside/],
  },
  'a malformed entry': {
    files: {},
    annotations: writeTo(`${API}=${FILE}`),
    refused: ['invalid-request', /IMAGE=\[REPO_URL/],
  },
};

const OVERRIDE = 'app/.argocd-source-shop.yaml';
const WATCHED = {
  'argo-watcher/managed': 'true',
  'argo-watcher/managed-images': `api=${API}`,
  'argo-watcher/api.helm.image-tag': 'image.tag',
};
const parameter = (name: string) => `    - name: ${name}\n      value: v2\n      forceString: true\n`;
const WRITTEN = `helm:\n  parameters:\n${parameter('image.tag')}`;
const files = chart(values());
const SEVERAL = { files, sources: [{ targetRevision: 'HEAD' }, { ref: 'x', path: undefined }], annotations: WATCHED };

export const argoWatcher: Record<string, Layout> = {
  'a new override file': { files, annotations: WATCHED, edits: { [OVERRIDE]: WRITTEN } },
  'a file that argo-watcher wrote': {
    files: {
      ...chart(values('v0')),
      [OVERRIDE]:
        'helm:\n    parameters:\n        - name: image.tag\n          value: v1\n          forceString: true\n',
    },
    annotations: WATCHED,
    edits: { [OVERRIDE]: V2 },
  },
  'two aliases of one image': {
    files,
    annotations: {
      ...WATCHED,
      'argo-watcher/managed-images': ` api=${API} , job=${API}`,
      'argo-watcher/job.helm.image-tag': 'job.tag',
    },
    edits: { [OVERRIDE]: WRITTEN + parameter('job.tag') },
  },
  "the spec's parameters": {
    files,
    annotations: WATCHED,
    source: { helm: { parameters: [{ name: 'size', value: 'v2', forceString: true }] } },
    edits: { [OVERRIDE]: `helm:\n  parameters:\n${parameter('size')}${parameter('image.tag')}` },
    warns: /hides helm.parameters/,
  },
  'another file name': {
    files,
    annotations: { ...WATCHED, 'argo-watcher/write-back-filename': '.argocd-source.yaml' },
    edits: { 'app/.argocd-source.yaml': WRITTEN },
  },
  'a file name out of the repository': {
    files,
    annotations: { ...WATCHED, 'argo-watcher/write-back-filename': '../../x.yaml' },
    refused: ['cannot-write', /outside the repository/],
  },
  'several sources': {
    ...SEVERAL,
    annotations: {
      ...WATCHED,
      'argo-watcher/write-back-repo': 'https://git.example.com/acme/deploy.git',
      'argo-watcher/write-back-branch': 'main',
      'argo-watcher/write-back-path': 'app',
    },
    edits: { [OVERRIDE]: WRITTEN },
  },
  'several sources and no place to write': { ...SEVERAL, refused: ['cannot-write', /argo-watcher\/write-back-repo/] },
  'no parameter for an alias': {
    files,
    annotations: { ...WATCHED, 'argo-watcher/api.helm.image-tag': '' },
    refused: ['cannot-write', /argo-watcher\/api.helm.image-tag/],
  },
  'an entry without an alias': {
    files,
    annotations: { ...WATCHED, 'argo-watcher/managed-images': API },
    refused: ['invalid-request', /ALIAS=IMAGE/],
  },
  'no list of images': { files, annotations: { 'argo-watcher/managed': 'true' }, edits: { 'app/values.yaml': V2 } },
};
