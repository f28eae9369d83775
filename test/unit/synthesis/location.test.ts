import assert from 'node:assert/strict';
import type { Application, Source } from '../../../src/domain/common/application.js';
import type { Files } from '../../../src/domain/common/files.js';
import { checkAccepts } from '../../../src/domain/synthesis/tenancy.js';
import { locateGenerated } from '../../../src/manifests/index.js';

const TREE: Record<string, string> = {
  'apps/shop/about.yaml': '',
  'chart/Chart.yaml': 'name: web',
  'overlay/kustomization.yaml': 'resources: [../apps/shop/shop.generated.yaml]',
  'plugged/.argocd-source.yaml': 'plugin: {name: cue}',
};

const files: Files = {
  read: async (path) => (path in TREE ? Buffer.from(TREE[path]!) : undefined),
  realPath: async (path) => (path === 'linked/shop.generated.yaml' ? 'apps/shop/about.yaml' : path),
  async list(directory) {
    const prefix = directory && `${directory}/`;
    const below = Object.keys(TREE).flatMap((path) =>
      path.startsWith(prefix) ? [path.slice(prefix.length).split('/')] : [],
    );
    return [...new Map(below.map(([name = '', ...rest]) => [name, { name, isDirectory: rest.length > 0 }])).values()];
  },
};

function app(name: string, sources: Partial<Source>[], annotations = {}): Application {
  const defaults = { repoURL: 'https://git.example.com/deploy.git', targetRevision: 'main', path: 'apps/shop' };
  return {
    metadata: { name, namespace: 'argocd', annotations },
    spec: { sources: sources.map((source) => ({ ...defaults, ...source })) },
  };
}

describe("the place of a Composition's file", () => {
  const cases: [string, Partial<Source>[], Partial<Source>[], string | RegExp][] = [
    ['a plain directory', [{}], [], 'apps/shop'],
    ['a directory that is not there yet', [{ path: './new/shop/' }], [], 'new/shop'],
    ['the one directory among charts', [{ path: 'chart' }, { chart: 'redis', path: undefined }, {}], [], 'apps/shop'],
    ['a directory whose pattern takes it in', [{ directory: { include: '{*.yaml,*.yml}' } }], [], 'apps/shop'],
    ['a directory that another app reads on another branch', [{}], [{ targetRevision: 'staging' }], 'apps/shop'],
    ['a chart', [{ path: 'chart' }], [], /no plain directory/],
    ['a kustomization', [{ path: 'overlay' }], [], /no plain directory/],
    ['a directory that an override file gives to a plugin', [{ path: 'plugged' }], [], /no plain directory/],
    ['a directory that leaves it out', [{ directory: { exclude: '*.generated.yaml' } }], [], /directory.exclude/],
    ['two directories', [{}, { path: 'more' }], [], /several sources/],
    ['a pinned commit', [{ targetRevision: 'a1'.repeat(20) }], [], /not a branch/],
    ['a symlink', [{ path: 'linked' }], [], /symlink/],
    ['a directory that another app reads', [{}], [{ targetRevision: 'HEAD' }], /shared with argocd\/other/],
    [
      "a new directory below another app's",
      [{ path: 'new/shop' }],
      [{ path: '.', directory: { recurse: true } }],
      /shared/,
    ],
  ];
  for (const [what, own, other, expected] of cases) {
    it(`${typeof expected === 'string' ? 'may' : 'may not'} be ${what}`, async () => {
      const context = { app: app('shop', own), others: [app('other', other)], argoNamespace: 'argocd' };
      const place = locateGenerated(
        { ...context, open: async () => files, defaultBranch: async () => 'main' },
        'shop.generated.yaml',
      );
      if (typeof expected === 'string') assert.equal((await place).path, `${expected}/shop.generated.yaml`);
      else await assert.rejects(place, { name: 'Refusal', message: expected });
    });
  }

  it('is in a managed Application that names this very Composition', () => {
    const accepts =
      (owner?: string, managed = 'true') =>
      () =>
        checkAccepts(app('shop', [{}], { 'slipway/managed': managed, 'slipway/composition': owner }), 'team/shop');
    assert.doesNotThrow(accepts('team/shop'));
    for (const check of [accepts(), accepts('shop'), accepts('other/shop'), accepts('team/shop', 'false')])
      assert.throws(check, /does not accept/);
  });
});
