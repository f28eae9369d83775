import assert from 'node:assert/strict';
import { renameSync } from 'node:fs';
import { mock } from 'node:test';
import type { ArgoConnections } from '../../../src/argo/types.js';
import type { Application, Source } from '../../../src/domain/common/application.js';
import { Outage } from '../../../src/domain/common/errors.js';
import type { Repositories } from '../../../src/git/types.js';
import { createVersions } from '../../../src/observer/versions.js';
import { appFiles, concurrently, imageOf, pushFiles, repoUrl, stoppable, until } from '../../support/index.js';
import { expectKind, Fixture } from '../git/fixture.js';

const VALUES = 'apps/shop/values.yaml';
const image = (tag: string): string => `${imageOf('shop')}:${tag}`;
const values = (tag: string): string => appFiles('shop', 'helm', tag)[VALUES]!;

function application(source: Source, revision: string, name = 'shop'): Application {
  const spec = { source: { path: 'apps/shop', targetRevision: 'main', ...source } };
  return { metadata: { name, namespace: 'argocd' }, spec, status: { sync: { revision } } };
}

function versionsOver(repositories: Repositories) {
  const rows = [];
  const [fleet, notified] = [[] as Application[], [] as string[]];
  let changed: (app: string) => void = () => {};
  const own = {
    applications: async () => fleet,
    onChange: (listener: typeof changed) => ((changed = listener), () => {}),
  };
  // A second Argo CD, whose changes must not evict the first one's apps.
  let otherChanged: typeof changed = () => {};
  const other = {
    applications: async () => [],
    onChange: (listener: typeof changed) => ((otherChanged = listener), () => {}),
  };
  const versions = createVersions({
    repositories,
    argoNamespaces: () => 'argocd',
    ledger: { list: async () => rows },
    argo: { for: () => own, all: () => [own, other], onChange: () => () => {} } as unknown as ArgoConnections,
    log: { debug() {}, info() {}, warn() {}, error() {} },
  });
  versions.onChange((app) => notified.push(app));
  stoppable(() => versions.stop());
  return { versions, fleet, rows, notified, changed: (app: string) => (otherChanged(app), changed(app)) };
}

async function setUp() {
  const repo = await Fixture.start(appFiles('shop'));
  const worker = repo.worker({ allowedUrls: [repo.server.git.url] });
  async function deploy(tag: string): Promise<{ rollout: string; commit: string }> {
    const update = repo.set(VALUES, values(tag));
    const trailers = { ...update.trailers, app: 'argocd/shop', images: [image(tag)] };
    return {
      rollout: trailers.rollout,
      commit: expectKind(await worker.update({ ...update, trailers }), 'pushed').commit,
    };
  }
  const at = (revision: string, name?: string): Application => application({ repoURL: repo.url }, revision, name);
  return { repo, deploy, at, ...versionsOver(worker) };
}

describe('versions', () => {
  concurrently({
    async 'gives a list the versions that git tells, and does not retry a failed look-up for a list alone'() {
      const { repo, deploy, at, versions } = await setUp();
      const { rollout, commit } = await deploy('v2');
      const unknown = at('f'.repeat(40), 'ahead');
      assert.deepEqual(await versions.ofMany([at(commit), unknown, at('', 'new')], 50_000), [
        { kind: 'known', version: { revisions: [commit], images: [image('v2')], rollout } },
        { kind: 'pending' },
        { kind: 'none' },
      ]);
      assert.equal(versions.backlog(), 0);
      repo.server.requests.length = 0;
      await versions.ofMany([at(commit), unknown], 50_000);
      assert.deepEqual(repo.server.requests, []);
      versions.current(unknown);
      await until('the retry', () => versions.backlog() === 1);
    },

    async 'tells the images of a revision, and the rollout for as long as they are its own'() {
      const { repo, deploy, at, versions } = await setUp();
      const base = repo.head();
      const { rollout, commit } = await deploy('v2');
      const unrelated = repo.commit({ 'README.md': 'Shop' });
      const byHand = repo.commit({ [VALUES]: values('v9') });
      const expected = {
        [byHand]: { images: [image('v9')] },
        [base]: { images: [image('v1')] },
        [commit]: { images: [image('v2')], rollout },
        [unrelated]: { images: [image('v2')], rollout },
      };
      for (const [revision, version] of Object.entries(expected))
        assert.deepEqual(await versions.resolve(at(revision)), { revisions: [revision], ...version });
    },

    async "names a pull request's rollout although its merge has no trailers"() {
      const { repo, at, rows, versions } = await setUp();
      rows.push(
        { id: 'closed', images: [image('v2')], pullRequest: { state: 'closed' } },
        { id: 'other', images: [image('v3')], pullRequest: { state: 'open' } },
        { id: 'squashed', images: [image('v2')], pullRequest: { state: 'merged' } },
      );
      assert.equal((await versions.resolve(at(repo.commit({ [VALUES]: values('v2') })))).rollout, 'squashed');
    },

    async 'looks up only what is asked for, once, and again when the source changes'() {
      const { repo, at, versions, notified, changed } = await setUp();
      changed('argocd/shop');
      assert.deepEqual(repo.server.requests, []);
      const app = at(repo.head());
      assert.equal(versions.current(app), undefined);
      await until('the answer', () => notified.length);
      const version = versions.current(app);
      assert.equal(versions.current({ ...app, status: { ...app.status, health: { status: 'Degraded' } } }), version);

      const helm = { parameters: [{ name: 'image.tag', value: 'pinned' }] };
      const overridden = await versions.resolve(application({ repoURL: repo.url, helm }, repo.head()));
      assert.deepEqual([version?.images, overridden?.images], [[image('v1')], [image('pinned')]]);
    },

    async 'pins each of several sources to its own revision'() {
      const { repo, versions } = await setUp();
      const revisions = [repo.head(), pushFiles(repo.server, 'settings', { 'shop.yaml': 'image:\n  tag: v7\n' })];
      pushFiles(repo.server, 'settings', { 'shop.yaml': 'image:\n  tag: v8\n' });
      const sources = [
        { repoURL: repo.url, path: 'apps/shop', helm: { valueFiles: ['$settings/shop.yaml'] } },
        { repoURL: repoUrl(repo.server, 'settings'), ref: 'settings', targetRevision: 'main' },
      ];
      const app = {
        metadata: { name: 'shop', namespace: 'argocd' },
        spec: { sources },
        status: { sync: { revisions } },
      };
      assert.deepEqual(await versions.resolve(app), { revisions, images: [image('v7')] });
    },

    async 'has no images for a forbidden repository, and no version without a commit'() {
      const { repo, at, versions } = await setUp();
      const forbidden = application({ repoURL: '/srv/git/other.git' }, repo.head());
      assert.deepEqual(await versions.resolve(forbidden), { revisions: [repo.head()] });
      assert.deepEqual([await versions.resolve(at('main')), await versions.resolve(at(''))], [undefined, undefined]);
      assert.equal(versions.backlog(), 0);
    },

    async 'keeps a revision that git lacks in the backlog, beside apps that resolve'() {
      const { repo, at, versions } = await setUp();
      const base = repo.head();
      const late = repo.commit({ [VALUES]: values('v2') });
      repo.git('update-ref', 'refs/heads/main', base);
      const objectFile = `${repo.bare}/objects/${late.slice(0, 2)}/${late.slice(2)}`;
      renameSync(objectFile, `${repo.bare}/away`);
      assert.deepEqual([await versions.resolve(at(late)), versions.backlog()], [undefined, 1]);
      assert.deepEqual((await versions.resolve(at(base, 'other')))?.images, [image('v1')]);

      renameSync(`${repo.bare}/away`, objectFile);
      repo.git('update-ref', 'refs/heads/main', late);
      assert.deepEqual((await until('the retry', () => versions.current(at(late)))).images, [image('v2')]);
      assert.equal(versions.backlog(), 0);
    },

    async 'looks a version up again once it is cleared'() {
      const { repo, at, versions } = await setUp();
      const first = await versions.resolve(at(repo.head()));
      versions.clear();
      assert.equal(versions.current(at(repo.head())), undefined);
      assert.deepEqual(await versions.resolve(at(repo.head())), first);
    },

    async 'discards an answer that comes after the app has moved on'() {
      const { repo, at, versions, notified } = await setUp();
      const [old, now] = [repo.head(), repo.commit({ [VALUES]: values('v2') })];
      const [stale, fresh] = await Promise.all([versions.resolve(at(old)), versions.resolve(at(now))]);
      assert.deepEqual([stale, fresh?.images, notified], [undefined, [image('v2')], ['argocd/shop']]);
      assert.equal(versions.current(at(now)), fresh);
    },

    async 'reports an outage, and drops a deleted app from the backlog'() {
      const { repo, at, versions, fleet, changed } = await setUp();
      await repo.server.stop();
      const [kept, deleted] = [at(repo.head(), 'kept'), at(repo.head(), 'deleted')];
      for (const app of [kept, deleted]) await assert.rejects(versions.resolve(app), { name: 'Outage' });
      assert.equal(versions.backlog(), 2);
      fleet.push(kept);
      changed('argocd/deleted');
      await until('the deletion', () => versions.backlog() === 1);
    },
  });
});

describe('the version of an app with a large file', () => {
  it('holds up no other app of its repository', async () => {
    const padding = Array.from({ length: 1000 }, (_, index) => `key${index}: ${'x'.repeat(70)}\n`).join('');
    const repo = await Fixture.start({ ...appFiles('shop'), [VALUES]: values('v1') + padding, ...appFiles('small') });
    const worker = repo.worker({ allowedUrls: [repo.server.git.url] });
    let [reads, smallVersion] = [0, undefined];
    const small = application({ repoURL: repo.url, path: 'apps/small' }, repo.head(), 'small');
    const { versions } = versionsOver({
      allows: () => true,
      trailersFor: async () => [],
      async snapshot(...args) {
        const files = await worker.snapshot(...args);
        // The first read finds the file too large. The second waits for the other app.
        async function read(path: string) {
          if (path === VALUES && ++reads === 2) smallVersion = await versions.resolve(small);
          return files.read(path);
        }
        return { ...files, read };
      },
    } as unknown as Repositories);

    const large = await versions.resolve(application({ repoURL: repo.url }, repo.head()));
    assert.deepEqual([large?.images, smallVersion?.images], [[image('v1')], [`${imageOf('small')}:v1`]]);
  });
});

describe('the backlog of versions', () => {
  afterEach(() => mock.timers.reset());

  it('waits longer after each failure, but never over five minutes', async () => {
    mock.timers.enable({ apis: ['setTimeout'] });
    let tries = 0;
    const trailersFor = () => (tries++, Promise.reject(new Outage('git-unreachable', 'Down.')));
    const { versions } = versionsOver({ allows: () => true, trailersFor } as unknown as Repositories);
    const app = application({ repoURL: '/srv/git/shop.git' }, 'a'.repeat(40));
    const pauses: number[] = [];
    for (versions.current(app); pauses.length < 14;) {
      let seconds = 0;
      for (const before = tries; tries === before; seconds++) {
        await new Promise(setImmediate);
        versions.current(app);
        mock.timers.tick(1000);
      }
      pauses.push(seconds);
    }
    assert.ok(pauses[0]! <= 1 && pauses.at(-1)! >= 150 && Math.max(...pauses) <= 300, pauses.join());
  });
});
