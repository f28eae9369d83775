import assert from 'node:assert/strict';
import { unifiedDiff } from '../../../src/manifests/diff.js';
import { imagesSetBy, writeTargets } from '../../../src/manifests/index.js';
import { planImages } from '../../../src/manifests/plan.js';
import { A, API, chart, contextOf, deployment, type Layout, plan, REPO, values, WORKER } from './fixture.js';

const ENV = 'https://git.example.com/acme/env.git';
const CHART = { repoURL: 'https://charts.example.com', chart: 'shop' };
const writeTo = (entry: string) => ({ 'slipway/write-to': `${API}=${entry}` });

describe('writeTargets', () => {
  const targets = (layout: Partial<Layout>): string[] =>
    writeTargets(contextOf({ files: {}, ...layout }).app, [`${API}:v2`]).map((one) => `${one.repoURL} ${one.branch}`);
  const cases: [string, Partial<Layout>, string[]][] = [
    ['HEAD for no revision', { source: { targetRevision: '' } }, [`${REPO} HEAD`]],
    ['a branch named like a range', { source: { targetRevision: '1.x' } }, [`${REPO} 1.x`]],
    [
      'one for two spellings',
      { sources: [{}, { repoURL: REPO.slice(0, -4), targetRevision: 'refs/heads/main' }] },
      [`${REPO} main`],
    ],
    ['each git source', { sources: [CHART, {}, { repoURL: ENV }] }, [`${REPO} main`, `${ENV} main`]],
    ["a source's branch for its repository", { annotations: writeTo(`${REPO}//a#b`) }, [`${REPO} main`]],
    ['HEAD of another repository', { source: CHART, annotations: writeTo(`${ENV}//a#b`) }, [`${ENV} HEAD`]],
    [
      'an ssh:// URL',
      { annotations: writeTo('ssh://git@h:2222/a/b.git//c/d.yaml#e') },
      ['ssh://git@h:2222/a/b.git HEAD'],
    ],
  ];
  for (const [name, layout, expected] of cases) it(`gives ${name}`, () => assert.deepEqual(targets(layout), expected));

  for (const targetRevision of [
    'a1'.repeat(20),
    'a1b2c3d',
    '1.*',
    '>=1.0.0 <2',
    '^1.2',
    'refs/tags/v1',
    'refs/pull/1/head',
  ]) {
    it(`refuses ${targetRevision}`, () =>
      assert.throws(() => targets({ source: { targetRevision } }), { code: 'cannot-write', message: /not a branch/ }));
  }
  it('refuses an app without a git source', () => {
    for (const source of [CHART, { repoURL: 'oci://ghcr.io/acme/manifests' }]) {
      assert.throws(() => targets({ source }), { code: 'cannot-write', message: /no git source.*slipway\/write-to/ });
    }
  });
  it('keeps a password in a malformed entry to itself', () =>
    assert.throws(
      () => targets({ annotations: writeTo('https://me:secret@example.com/a.git//b') }),
      (error: Error) => /write it as/.test(error.message) && !error.message.includes('secret'),
    ));
});

describe('imagesSetBy', () => {
  const cases: [string, Layout, string[]][] = [
    [
      'no part of an image for a whole one',
      { files: chart(`image: {registry: "r.io:5000", repository: api, tag: "v1@${A}", digest: "${A}"}\ndb: db:5432`) },
      [`r.io:5000/api:v1@${A}`],
    ],
    [
      'what the spec sets, for a chart from a Helm repository',
      { files: {}, source: { ...CHART, helm: { values: values(), parameters: [{ name: 'image.tag', value: 'v3' }] } } },
      [`${API}:v3`],
    ],
    [
      'a named place rather than the detected one',
      { files: { ...chart(values()), 'a.yaml': 'b: v2' }, annotations: writeTo('a.yaml#b') },
      [`${API}:v2`],
    ],
    [
      'a named place beside a broken file',
      { files: { ...chart('['), 'a.yaml': 'b: v2' }, annotations: writeTo('a.yaml#b') },
      [`${API}:v2`],
    ],
    ['no password for an image', { files: chart('imagePullSecret: me:pw\nimageCredentials: {auth: me:pw}') }, []],
    ['nothing without access', { files: {}, source: { repoURL: ENV } }, []],
  ];
  for (const [name, layout, expected] of cases) {
    it(`gives ${name}`, async () => assert.deepEqual(await imagesSetBy(contextOf(layout)), expected));
  }
  it('refuses to call a broken file empty', () =>
    assert.rejects(imagesSetBy(contextOf({ files: chart('[') })), /not valid YAML/));
});

describe('planImages', () => {
  it('leaves to others an image that argo-watcher/managed-images lacks', async () => {
    const annotations = { 'argo-watcher/managed': 'true', 'argo-watcher/managed-images': `worker=${WORKER}` };
    const watched = await plan({ files: chart(values()), annotations });
    assert.deepEqual([watched.changes, watched.unwritten], [[], [`${API}:v2`]]);
    const managed = await plan({ files: chart(values()), annotations: { ...annotations, 'slipway/managed': 'true' } });
    assert.deepEqual([managed.changes.length, managed.unwritten], [1, []]);
  });

  it("reads none of its neighbours' values or manifests, and opens its repository once", async () => {
    const files = {
      ...chart(values()),
      ...chart(values(), undefined, 'a'),
      'b/kustomization.yaml': 'resources: [api.yaml]',
      'b/api.yaml': deployment('b', API),
      'c/api.yaml': deployment('c', API),
    };
    const [reads, opened]: [string[], string[]] = [[], []];
    const context = contextOf(
      { files, others: [{ path: 'a' }, { path: 'b' }, { path: 'c' }, { repoURL: ENV }] },
      reads,
    );
    await planImages({ ...context, open: (url, revision) => (opened.push(url), context.open(url, revision)) }, [
      `${API}:v2`,
    ]);
    assert.deepEqual(reads, ['app/Chart.yaml', 'app/values.yaml', 'a/Chart.yaml', 'b/kustomization.yaml']);
    assert.deepEqual(opened, [REPO]);
  });

  it('names the repository that has the image, also when nothing changes', async () => {
    const layout = { files: {}, elsewhere: { [ENV]: chart(values('v2')) }, sources: [{}, { repoURL: ENV }] };
    assert.deepEqual((await plan(layout)).target, { repoURL: ENV, branch: 'main' });
  });
});

describe('unifiedDiff', () => {
  it('prints a change and a new file as git does', () => {
    const diff = unifiedDiff([
      { path: 'a.yaml', before: Buffer.from('a: 1\ntag: v1'), after: Buffer.from('a: 1\ntag: v2') },
      { path: 'b.yaml', after: Buffer.from('b: 1\n') },
    ]);
    const unended = '\\ No newline at end of file';
    assert.deepEqual(diff.split('\n'), [
      ...['diff --git a/a.yaml b/a.yaml', '--- a/a.yaml', '+++ b/a.yaml', '@@ -1,2 +1,2 @@'],
      ...[' a: 1', '-tag: v1', unended, '+tag: v2', unended],
      ...[
        'diff --git a/b.yaml b/b.yaml',
        'new file mode 100644',
        '--- /dev/null',
        '+++ b/b.yaml',
        '@@ -0,0 +1 @@',
        '+b: 1',
        '',
      ],
    ]);
  });

  it('stays small', () => {
    const diff = unifiedDiff([{ path: 'a', after: Buffer.from(`${'x'.repeat(5000)}\n`.repeat(200)) }]);
    assert.ok(diff.length < 66_000 && diff.endsWith('left out\n'));
  });
});
