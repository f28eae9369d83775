// Every way into the YAML parser gives the same answer for a large file, from a thread.
import assert from 'node:assert/strict';
import { mock } from 'node:test';
import {
  changedResources,
  diffOf,
  imagesRenderedOrSetBy,
  imagesSetBy,
  locateGenerated,
  planCheckedImages,
  prepareSources,
} from '../../../src/manifests/index.js';
import { generatedFile, imagesInFile, parseOutput } from '../../../src/render/off-thread.js';
import { TaskThread } from '../../../src/threads/task-thread.js';
import { renderCached } from '../../../src/writeback/renderer.js';
import { pathWithTools } from '../../support/index.js';
import { API, chart, contextOf, deployment, type Layout, REPO, values } from '../../unit/manifests/fixture.js';

const PADDING = '# A long comment is quick to parse, and counts as much as anything.\n'.repeat(1100);
const V2 = [`${API}:v2`];
const context = (layout: Layout, more = {}) => ({ ...contextOf(layout), render: renderCached, ...more });
const largeChart = { files: chart(values() + PADDING) };
const largeOverride = { 'app/.argocd-source.yaml': `${PADDING}directory: {recurse: false}\n` };

describe('a large file', () => {
  const path = process.env.PATH;
  let threadRuns;
  before(() => void (process.env.PATH = pathWithTools()));
  after(() => void (process.env.PATH = path));
  beforeEach(() => void (threadRuns = mock.method(TaskThread.prototype, 'run').mock));
  afterEach(() => threadRuns.restore());

  async function fromThread<T>(work: () => Promise<T>): Promise<T> {
    const before = threadRuns.callCount();
    return work().finally(() => assert.equal(threadRuns.callCount(), before + 1));
  }

  it('is what a thread takes: a small one needs none', async () => {
    assert.ok((await planCheckedImages(context({ files: chart(values()) }), V2)).rendered);
    assert.equal(threadRuns.callCount(), 0);
  });

  it('of values is edited and rendered, once for all commits that leave it alone', async () => {
    const plan = await fromThread(() => planCheckedImages(context(largeChart), V2));
    assert.deepEqual([plan.rendered, String(plan.changes[0]?.after)], [true, values('v2') + PADDING]);
    const later = { files: { ...largeChart.files, 'other/values.yaml': 'a: 1' } };
    assert.deepEqual(await planCheckedImages(context(later), V2), plan);
    assert.equal(threadRuns.callCount(), 1);
  });

  it('is refused if it is shared, or not YAML', async () => {
    const other = { ...contextOf(largeChart).app, metadata: { name: 'twin', namespace: 'argocd' } };
    const shared = context(largeChart, { others: [other], argoNamespaces: () => 'argocd' });
    await assert.rejects(
      fromThread(() => planCheckedImages(shared, V2)),
      { name: 'Refusal', message: /shared with argocd\/twin/ },
    );
    await assert.rejects(
      fromThread(() => planCheckedImages(context({ files: chart(`${PADDING}a: [`) }), V2)),
      { code: 'cannot-write', message: /values.yaml is not valid YAML/ },
    );
  });

  it('that only a render makes is checked', async () => {
    const template = `${deployment('job', `${API}:{{ .Values.image.tag }}`)}{{ repeat 20000 "# a\\n" }}last: 1\n`;
    const files = { ...chart(values()), 'app/templates/job.yaml': template };
    const { workloads } = await fromThread(() => planCheckedImages(context({ files }), V2));
    assert.ok(workloads.some(({ resource }) => resource === 'Deployment/job'));
  });

  it('gives its version', async () => {
    for (const lookUp of [imagesSetBy, imagesRenderedOrSetBy])
      assert.deepEqual(await fromThread(() => lookUp(context(largeChart))), [`${API}:v1`]);
  });

  it('of settings is read for a render, with its commit, and for a generated file', async () => {
    const source = { helm: { parameters: [{ name: 'commit', value: '$ARGOCD_APP_REVISION' }] } };
    const layout = { files: { ...chart(values()), ...largeOverride }, source };
    const [prepared] = await fromThread(() => prepareSources(context(layout, { commitOf: () => 'c0ffee' })));
    assert.ok(prepared?.kind === 'job');
    assert.ok([...prepared.job.files.values()].some((content) => content.toString() === 'c0ffee'));
    assert.deepEqual(await fromThread(() => locateGenerated(context({ files: largeOverride }), 'a.yaml')), {
      target: { repoURL: REPO, branch: 'main' },
      path: 'app/a.yaml',
    });
  });

  it('is compared', async () => {
    const [old, next] = ['v1', 'v2'].map((tag) => [deployment('web', `${API}:${tag}`) + PADDING]);
    const changed = await fromThread(() => changedResources([old, old], [next, next]));
    assert.deepEqual(changed?.resources, ['Deployment/web']);
    const [before, after] = ['v1', 'v2'].map((tag) => Buffer.from(values(tag) + PADDING.repeat(8)));
    assert.match(await fromThread(() => diffOf([{ path: 'a.yaml', before, after }])), /^\+ {2}tag: v2$/m);
  });

  it('of a synthesis is parsed and printed', async () => {
    const [web] = await fromThread(() => parseOutput(Buffer.from(deployment('web', V2[0]) + PADDING), 'helm'));
    const file = await fromThread(() => generatedFile('team/web', [{ ...web, notes: PADDING }]));
    assert.deepEqual(await fromThread(() => imagesInFile(file)), V2);
    await assert.rejects(parseOutput(Buffer.from(`${PADDING}a: [`), 'helm'), { name: 'RenderError' });
  });
});
