import assert from 'node:assert/strict';
import { Refusal } from '../../../src/domain/common/errors.js';
import { resourcesChangedBy } from '../../../src/writeback/changed-resources.js';
import { pathWithTools } from '../../support/index.js';
import { API, chart, contextOf, deployment, filesOf, REPO, type Tree, values } from '../../unit/manifests/fixture.js';

/** What the commit of `changes` on top of `files` does. */
function changedBy(files: Tree, changes: Tree, commit = 'child') {
  const trees: Record<string, Tree> = { parent: files, child: { ...files, ...changes } };
  const repositories = {
    async snapshot(_url: string, id: string) {
      if (!trees[id]) throw new Refusal('cannot-write', 'No such commit.');
      return { commit: id, parent: id === 'child' ? 'parent' : undefined, ...filesOf(trees[id]) };
    },
  };
  const dependencies: any = { repositories, argoNamespaces: () => 'argocd' };
  return resourcesChangedBy(dependencies, contextOf({ files }).app, { repoURL: REPO, branch: 'main' }, commit);
}

const secret = (more = '') => `kind: Secret\nmetadata: {name: key}\ndata: {a: {{ randAlpha 20 }}, b: "${more}"}\n`;
const job = (name: string, annotation: string) =>
  `kind: Job\nmetadata:\n  name: ${name}\n  annotations: {${annotation}}\nspec: {tag: {{ .Values.image.tag }} }\n`;
const V2 = { 'app/values.yaml': values('v2') };
const withTemplate = (text: string): Tree => ({ ...chart(values()), 'app/templates/more.yaml': text });
const plain = { 'app/a.yaml': deployment('a', `${API}:v1`), 'app/b.yaml': deployment('b', `${API}:v1`) };

const cases: Record<string, [Tree, Tree, string[] | undefined, boolean?]> = {
  'a changed value': [chart(values()), V2, ['Deployment/xapp']],
  'a commit elsewhere': [withTemplate(secret()), { 'other/a.yaml': 'a: 1\n' }, []],
  'a random value beside the change': [withTemplate(secret()), V2, ['Deployment/xapp']],
  'a change beside a random value': [
    withTemplate(secret('{{ .Values.image.tag }}')),
    V2,
    ['Deployment/xapp', 'Secret/key'],
  ],
  "Helm's hook with a random name": [
    withTemplate(job('j{{ randAlpha 9 }}', 'helm.sh/hook: pre-upgrade')),
    V2,
    ['Deployment/xapp'],
    true,
  ],
  "Argo CD's hook": [withTemplate(job('j', 'argocd.argoproj.io/hook: PreSync')), V2, ['Deployment/xapp'], true],
  'a Helm test, which Argo CD never runs': [withTemplate(job('j', 'helm.sh/hook: test')), V2, ['Deployment/xapp']],
  'a kustomization that swaps a resource': [
    { ...plain, 'app/kustomization.yaml': 'resources: [a.yaml]\n' },
    { 'app/kustomization.yaml': 'resources: [b.yaml]\n' },
    ['Deployment/a', 'Deployment/b'],
  ],
  'plain manifests, of which one only gets a comment': [
    plain,
    { 'app/a.yaml': `# note\n${plain['app/a.yaml']}`, 'app/b.yaml': deployment('b', `${API}:v2`) },
    ['Deployment/b'],
  ],
  'a commit that breaks the chart': [chart(values()), { 'app/templates/more.yaml': '{{ nope }}' }, undefined],
  'a commit that breaks a manifest': [plain, { 'app/a.yaml': 'apiVersion: v1\nkind: [' }, undefined],
};

describe('the resources that a commit changes', () => {
  const path = process.env.PATH;
  before(() => void (process.env.PATH = pathWithTools()));
  after(() => void (process.env.PATH = path));

  for (const [name, [files, changes, resources, changesHooks = false]] of Object.entries(cases)) {
    it(`for ${name}`, async () =>
      assert.deepEqual(await changedBy(files, changes), resources && { resources, changesHooks }));
  }

  it('are unknown for a first commit, and for one that git lacks', async () => {
    assert.equal(await changedBy(plain, {}, 'parent'), undefined);
    assert.equal(await changedBy(plain, {}, 'other'), undefined);
  });
});
