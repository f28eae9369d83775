import { API, chart, deployment, type Layout, MAY_OVERRIDE, REPO, V2, values } from '../fixture.js';

const PROD = { helm: { valueFiles: ['prod.yaml'] } };
const helm = chart(values());
const plain = { 'app/api.yaml': deployment('api', `${API}:v1`) };
const overlay = { ...plain, 'app/kustomization.yaml': `resources: [api.yaml]\nimages: [{name: ${API}, newTag: v1}]\n` };
const shared = (
  files: Layout['files'],
  other: NonNullable<Layout['others']>[number],
  more?: Partial<Layout>,
): Layout => ({
  files,
  others: [other],
  refused: ['cannot-write', /is shared with argocd\/other-0/],
  ...more,
});
const alone = (other: NonNullable<Layout['others']>[number], files = {}, more?: Partial<Layout>): Layout => ({
  files: { ...helm, ...files },
  others: [other],
  edits: { 'app/values.yaml': V2 },
  ...more,
});

export const sharing: Record<string, Layout> = {
  'the same chart': shared(helm, {}),
  'the same chart, spelt otherwise': shared(helm, {
    repoURL: 'git@git.example.com:Acme/deploy',
    path: './app/',
    targetRevision: 'refs/heads/main',
  }),
  'the same chart at HEAD': shared(helm, { targetRevision: '' }),
  'the same chart, while this app is at HEAD': shared(helm, {}, { source: { targetRevision: 'HEAD' } }),
  'the same chart through a link': shared({ ...helm, other: { link: 'app' } }, { path: 'other' }),
  'a linked values.yaml': shared(
    { ...helm, ...chart('', [], 'other'), 'other/values.yaml': { link: '../app/values.yaml' } },
    { path: 'other' },
  ),
  "another chart's value file": shared(
    { ...helm, ...chart('', [], 'other') },
    { path: 'other', helm: { valueFiles: ['../app/*.yaml'] } },
  ),
  'a ref of a chart from a Helm repository': shared(helm, [
    { repoURL: 'https://charts.example.com', chart: 'x', helm: { valueFiles: ['$v/app/values.yaml'] } },
    { ref: 'v', path: undefined },
  ]),
  'a ref of a chart in another repository': shared(helm, [
    { repoURL: 'https://example.com/charts.git', helm: { valueFiles: ['$v/app/values.yaml'] } },
    { ref: 'v', path: undefined },
  ]),
  "a kustomization's value file": shared(
    { ...helm, 'other/kustomization.yaml': 'helmCharts: [{name: x, valuesFile: ../app/values.yaml}]' },
    { path: 'other' },
  ),
  "a plugin's folder": shared(helm, { plugin: { name: 'secrets' } }),
  'a shared file that wins over the own one': shared(
    { ...helm, 'app/prod.yaml': '', 'app/all.yaml': 'image: {tag: v1}' },
    { helm: { valueFiles: ['all.yaml'] } },
    { source: { helm: { valueFiles: ['prod.yaml', 'all.yaml'] } } },
  ),
  'a shared file below the own one': {
    files: { ...helm, 'app/prod.yaml': '', 'app/all.yaml': 'image: {tag: v1}', 'app/last.yaml': '' },
    source: { helm: { valueFiles: ['all.yaml', 'prod.yaml', 'last.yaml'] } },
    others: [{ helm: { valueFiles: ['all.yaml', 'last.yaml'] } }],
    edits: { 'app/prod.yaml': 'image:\n  tag: v2\n' },
    warns: /hides it in app\/all.yaml/,
  },
  'a value file for each environment': {
    files: { ...helm, 'app/prod.yaml': 'image: {tag: v1}', 'app/test.yaml': 'image: {tag: v1}' },
    source: PROD,
    others: [{ helm: { valueFiles: ['test.yaml'] } }],
    edits: { 'app/prod.yaml': V2 },
  },
  'a shared file that is set already': { files: helm, others: [{}], deploy: [`${API}:v1`] },
  'a directory': shared(plain, {}, { annotations: MAY_OVERRIDE }),
  'a directory below another': shared(plain, { path: '.', directory: { recurse: true } }),
  "a directory's file in a kustomization": shared(
    { ...plain, 'other/kustomization.yaml': 'resources: [../app/api.yaml]' },
    { path: 'other' },
  ),
  'an overlay that is the base of a base': shared(
    { ...overlay, 'mid/kustomization.yaml': 'resources: [../app]', 'other/kustomization.yaml': 'bases: [../mid]' },
    { path: 'other' },
  ),
  'a manifest that another overlay lists': {
    files: {
      ...plain,
      'app/kustomization.yaml': 'resources: [api.yaml]\n',
      'other/kustomization.yaml': 'resources: [../app/api.yaml]',
    },
    others: [{ path: 'other' }],
    edits: { 'app/kustomization.yaml': `resources: [api.yaml]\nimages:\n  - name: ${API}\n    newTag: v2\n` },
    warns: /hides/,
  },
  'not another branch': alone({ targetRevision: 'staging' }),
  'not HEAD, from a branch that is not the default': alone(
    { targetRevision: 'HEAD' },
    {},
    { source: { targetRevision: 'staging' } },
  ),
  'not a commit': alone({ targetRevision: 'a1'.repeat(20) }),
  'not another repository': alone({ repoURL: REPO.replace('deploy', 'deploy-2') }),
  'not a folder with a longer name': alone({ path: 'app-2' }, chart(values(), undefined, 'app-2')),
  'not a ref that names other files': alone({ ref: 'v', path: undefined }),
  'not a parent that reads only manifests': alone({ path: '.', directory: { recurse: true } }),
  'not a broken neighbour': alone({ path: 'other' }, { 'other/kustomization.yaml': 'resources: [' }),
  'not a parent that excludes the file': {
    files: plain,
    others: [{ path: '.', directory: { recurse: true, exclude: 'app/*' } }],
    edits: { 'app/api.yaml': [[':v1', ':v2']] },
  },
};
