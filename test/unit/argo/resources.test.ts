import assert from 'node:assert/strict';
import { trimWorkload } from '../../../src/argo/fields.js';
import { globalProjectsOf } from '../../../src/argo/global-projects.js';
import { imagesInResource } from '../../../src/argo/resource-images.js';
import { Manifests } from '../../../src/argo/rest/manifests.js';
import { HttpError } from '../../../src/net/errors.js';

describe('globalProjectsOf', () => {
  const rows = [
    ['a label', { matchLabels: { tier: 'prod' } }, true],
    ['another value', { matchLabels: { tier: 'dev' } }, false],
    ['In', { matchExpressions: [{ key: 'tier', operator: 'In', values: ['prod'] }] }, true],
    [
      'NotIn, for a label that it lacks',
      { matchExpressions: [{ key: 'team', operator: 'NotIn', values: ['a'] }] },
      true,
    ],
    ['Exists', { matchExpressions: [{ key: 'team', operator: 'Exists' }] }, false],
    ['DoesNotExist', { matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] }, false],
    ['no selector, which matches every project', undefined, true],
  ] as const;
  for (const [title, labelSelector, inherits] of rows) {
    it(`says ${inherits} of ${title}`, () => {
      const setting = JSON.stringify([{ projectName: 'global', labelSelector }]);
      assert.deepEqual(globalProjectsOf(setting, { tier: 'prod' }), inherits ? ['global'] : []);
    });
  }
  it('finds none without the setting', () => assert.deepEqual(globalProjectsOf(undefined, {}), []));
});

describe('imagesInResource', () => {
  it('finds whole and split references in the spec, and nothing else', () => {
    const spec = {
      steps: [{ image: 'shop/a:1' }],
      baseImage: 'shop/b:2',
      image: { repository: 'shop/c', tag: 3 },
      db: 'user:password',
    };
    assert.deepEqual(imagesInResource({ spec, status: { image: 'shop/a:0' } } as any), [
      'shop/a:1',
      'shop/b:2',
      'shop/c:3',
    ]);
  });
});

describe('trimWorkload', () => {
  const hashOf = (spec) => trimWorkload('Deployment', { metadata: { name: 'web' }, spec }).templateHash;
  it('hashes the whole template, whatever the order of its keys', () => {
    const hash = hashOf({ replicas: 1, template: { spec: { a: 1, b: 2 } } });
    assert.equal(hashOf({ replicas: 2, template: { metadata: null, spec: { b: 2, a: 1 } } }), hash);
    assert.notEqual(hashOf({ replicas: 1, template: { spec: { a: 1, b: 3 } } }), hash);
  });
});

describe('Manifests', () => {
  const node = (kind, group, uid, parent?) => ({
    kind,
    group,
    uid,
    name: uid,
    namespace: 'shop',
    parentRefs: parent && [{ uid: parent }],
  });
  const tree = [
    node('Deployment', 'apps', 'web'),
    node('ReplicaSet', 'apps', 'web-1', 'web'),
    node('Pod', '', 'web-1-a', 'web-1'),
  ];
  async function viewWithout(forbidden: string, nodes = tree) {
    async function liveResource(_app, { kind, name, uid }) {
      if (kind === forbidden)
        throw new HttpError(403, `error getting resource: "${name}" is forbidden: User cannot get resource`);
      return { metadata: { name, uid } };
    }
    const app = { metadata: { name: 'web', namespace: 'argocd' }, spec: {}, status: { resources: [nodes[0]] } };
    const { workloads } = await new Manifests({ liveResource } as any).view(app, nodes, true);
    return workloads?.map(({ pods }) => pods.length);
  }

  for (const [forbidden, pods] of [
    ['nothing', [1]],
    ['Pod', [0]],
    ['ReplicaSet', [0]],
    ['Deployment', undefined],
  ] as const) {
    it(`shows what it can where ${forbidden} is forbidden`, async () =>
      assert.deepEqual(await viewWithout(forbidden), pods));
  }

  it("finds a Knative Service's pods through its revisions", async () => {
    const knative = ['Service', 'Configuration', 'Revision'].map((kind, i, all) =>
      node(kind, 'serving.knative.dev', kind, all[i - 1]),
    );
    assert.deepEqual(
      await viewWithout('nothing', [...knative, node('Deployment', 'apps', 'web', 'Revision'), ...tree.slice(1)]),
      [1],
    );
  });
});
