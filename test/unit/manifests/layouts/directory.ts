import { A, API, B, chart, deployment, type Layout, V2, values, WORKER } from '../fixture.js';

const FILE = 'app/api.yaml';
const OLD = deployment('api', `${API}:v1`);
const OTHER = deployment('api', `${API}:v0`);
const ONCE: [string, string][] = [[':v1', ':v2']];
const pod = { containers: [{ name: 'api', image: `${API}:v1` }] };
const json = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'api' }, spec: pod };
const cronJob = `apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  annotations: {image: "${API}:v0"}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          initContainers: [{name: migrate, image: "${API}:v1"}]
          containers:
          - image: '${API}:v1' # nightly
            env: [{name: image, value: "${API}:v0"}]
          - image: ${API}-extra:v0
`;
const one = (path: string, text: string, edits = ONCE): Layout => ({
  files: { [path]: text },
  edits: { [path]: edits },
});
const picks = (directory: object, path: string, ...ignored: string[]): Layout => ({
  files: { [path]: OLD, ...Object.fromEntries(ignored.map((other) => [other, OTHER])) },
  source: { directory },
  edits: { [path]: ONCE },
});

export const directory: Record<string, Layout> = {
  'a Deployment': one(FILE, OLD),
  'several documents, with a CronJob and an init container': one(
    FILE,
    `---\n# none\n---\n${OLD}...\n---\n${cronJob}---\n`,
    [...ONCE, ...ONCE, ...ONCE],
  ),
  JSON: one('app/api.json', JSON.stringify(json, null, '\t')),
  'JSON with escaped slashes': one('app/api.json', JSON.stringify(json).replaceAll('/', '\\/')),
  'a List': one('app/all.yml', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [json, json] }), [
    ...ONCE,
    ...ONCE,
  ]),
  'a folded image': one(FILE, deployment('api', `>\n            ${API}:v1`)),
  'an image on the next line': one(FILE, deployment('api', `\n            ${API}:v1`)),
  'an image and its alias': one(FILE, deployment('api', `&image ${API}:v1`, '*image')),
  'an image without a tag': { ...one(FILE, deployment('api', API), [[API, `${API}:v2`]]), previous: [] },
  'a stale digest': {
    ...one(FILE, deployment('api', `${API}:v1@${A}`), [[`v1@${A}`, 'v2']]),
    previous: [`${API}:v1@${A}`],
  },
  'a digest for tag@digest': {
    ...one(FILE, deployment('api', `${API}:v1@${A}`), [[A, B]]),
    deploy: [`${API}@${B}`],
    previous: [`${API}:v1@${A}`],
  },
  'two images in two files': {
    files: { [FILE]: OLD, 'app/worker.yaml': deployment('worker', `${WORKER}:w1`) },
    deploy: [`${API}:v2`, `${WORKER}:w2`],
    previous: [`${API}:v1`, `${WORKER}:w1`],
    edits: { [FILE]: ONCE, 'app/worker.yaml': [['w1', 'w2']] },
  },
  'one image at two tags': {
    files: { [FILE]: OLD, 'app/canary.yaml': OTHER },
    refused: ['cannot-write', /pinned at v1.*and at v0/],
  },
  'only the top folder': picks({}, FILE, 'app/old/api.yaml', 'app/api.yaml.bak', 'application/api.yaml'),
  recursion: picks({ recurse: true }, 'app/a/b/api.yaml'),
  'include, whose star crosses folders': picks(
    { recurse: true, include: '{*.prod.yaml,x.json}' },
    'app/a/api.prod.yaml',
    FILE,
  ),
  exclude: picks({ recurse: true, exclude: '{old/*}' }, FILE, 'app/old/a/api.yaml'),
  "the repository's root": { ...one('api.yaml', OLD), source: { path: '.' } },
  'files that are no manifests': {
    files: {
      [FILE]: OLD,
      'app/notes.yaml': 'containers: [',
      'app/skip.yaml': `# +argocd:skip-file-rendering\n${OTHER}`,
    },
    edits: { [FILE]: ONCE },
  },
  'a linked file, but no linked folder': {
    files: {
      'app/a.yaml': { link: '../lib/a.yaml' },
      'lib/a.yaml': OLD,
      'app/old': { link: '../old' },
      'old/a.yaml': OTHER,
    },
    source: { directory: { recurse: true } },
    edits: { 'lib/a.yaml': ONCE },
  },
  'a broken manifest': {
    files: { [FILE]: `${OLD}  password: [secret\n` },
    refused: ['cannot-write', /^app\/api.yaml is not valid YAML at line \d+ \([a-z ]+\)/],
  },
  Jsonnet: { files: { 'app/main.jsonnet': '{}' }, refused: ['image-not-found', /Jsonnet.*slipway\/write-to/] },
  'a plugin': { files: { [FILE]: OLD }, source: { plugin: { name: 'vault' } }, refused: ['image-not-found', /plugin/] },
  'two sources in one repository': {
    files: { [FILE]: OLD, ...chart(values(), undefined, 'web') },
    sources: [{}, { path: 'web' }],
    edits: { [FILE]: ONCE, 'web/values.yaml': V2 },
  },
  'two sources in two repositories': {
    files: { [FILE]: OLD },
    elsewhere: { 'https://example.com/jobs.git': { 'app/job.yaml': OLD } },
    sources: [{}, { repoURL: 'https://example.com/jobs.git' }],
    refused: ['cannot-write', /a rollout is one commit/],
  },
  'a source at a commit beside one on a branch': {
    files: { [FILE]: OLD },
    sources: [{ targetRevision: 'a1'.repeat(20) }, { path: 'more' }],
    refused: ['cannot-write', /a commit and not a branch/],
  },
};
