// Mirrors that fetch a file's content only when it is read.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { concurrently, git } from '../../support/index.js';
import { expectKind, Fixture, type Worker } from './fixture.js';

const NAMES = Array.from({ length: 40 }, (_, index) => `app-${index}`);
const FILES = Object.fromEntries([
  ...NAMES.flatMap((name) => [
    [`apps/${name}/Chart.yaml`, `name: ${name}`],
    [`apps/${name}/values.yaml`, `${name}: v1`],
    [`apps/${name}/templates/${name}.yaml`, `kind: ${name}`],
  ]),
  ['other/data.yaml', 'unrelated'],
  ['more/notes.md', 'unrelated too'],
]);
const VALUES = 'apps/app-0/values.yaml';

async function start(): Promise<Fixture> {
  const repo = await Fixture.start(FILES);
  repo.git('config', 'uploadpack.allowFilter', 'true');
  return repo;
}

const fetches = ({ server }: Fixture) => server.requests.filter((line) => line.endsWith('=git-upload-pack')).length;
const hasOnDisk = (repo: Fixture, worker: Worker, path: string) =>
  git(worker.folders()[0]!, 'cat-file', '--batch-all-objects', '--batch-check').includes(
    repo.git('rev-parse', `main:${path}`),
  );
/** A write that was using the replaced mirror may log its retry too. */
const replacements = ({ logged }: Worker) => logged.filter((line) => line.startsWith('replacing a mirror'));

async function assertWrites(repo: Fixture, worker: Worker, text = 'v2', path = VALUES): Promise<void> {
  expectKind(await worker.update(repo.set(path, text)), 'pushed');
  assert.equal(repo.git('show', `main:${path}`), text);
  assert.equal(repo.git('diff', '--name-only', 'main^', 'main'), path);
  repo.git('fsck', '--strict');
}

describe('git: a partial mirror', () =>
  concurrently({
    async "fetches an app's folder at once, and no unrelated file"() {
      const repo = await start();
      const worker = repo.worker();
      await assertWrites(repo, worker);
      const files = await worker.snapshot(repo.url, repo.head());
      assert.equal(String(await files.read('apps/app-0/templates/app-0.yaml')), 'kind: app-0');
      assert.deepEqual([fetches(repo), worker.logged], [2, []]);
      assert.ok(!hasOnDisk(repo, worker, 'other/data.yaml') && !hasOnDisk(repo, worker, 'apps/app-1/values.yaml'));
      assert.doesNotMatch(readFileSync(`${worker.folders()[0]}/config`, 'utf8'), /promisor|partial/i);
    },

    async 'reads the files of many apps with few fetches, one by one or all at once'() {
      for (const isAtOnce of [false, true]) {
        const repo = await start();
        const worker = repo.worker();
        const files = await worker.snapshot(repo.url, 'main');
        const texts = [];
        for (const name of NAMES) {
          const reading = files.read(`apps/${name}/Chart.yaml`).then(String);
          texts.push(isAtOnce ? reading : await reading);
        }
        assert.deepEqual(
          await Promise.all(texts),
          NAMES.map((name) => `name: ${name}`),
        );
        assert.equal(fetches(repo), isAtOnce ? 2 : 4);
        assert.ok(!hasOnDisk(repo, worker, 'other/data.yaml'));
      }
    },

    async 'asks the server for nothing that only an unpushed commit has'() {
      const repo = await start();
      const worker = repo.worker();
      const paths = NAMES.slice(0, 8).map((name) => `apps/${name}/values.yaml`);
      const outcomes = await Promise.all(paths.map((path) => worker.update(repo.set(path, `${path} v2`))));
      for (const outcome of outcomes) expectKind(outcome, 'pushed');
      assert.deepEqual(worker.logged, []);
      repo.git('fsck', '--strict');
    },

    async 'takes an outage during a read for an outage, and still reads what it has'() {
      const repo = await start();
      let isDown = false;
      await repo.intercept((_request, response, forward) => (isDown ? response.writeHead(503).end() : forward()));
      const worker = repo.worker();
      const files = await worker.snapshot(repo.url, 'main');
      await files.read(VALUES);
      isDown = true;
      await assert.rejects(files.read('other/data.yaml'), { name: 'Outage', code: 'git-unreachable' });
      assert.equal(String(await files.read('apps/app-0/Chart.yaml')), 'name: app-0');
      isDown = false;
      assert.equal(String(await files.read('other/data.yaml')), 'unrelated');
      assert.deepEqual(worker.logged, []);
    },

    async 'gives a read up when the server is silent'() {
      const repo = await start();
      let isSilent = false;
      await repo.intercept((_request, _response, forward) => isSilent || forward());
      const first = repo.worker();
      const { commit } = await first.snapshot(repo.url, 'main');
      await first.close();
      isSilent = true;
      const files = await repo.worker({ directory: first.directory, timeoutMs: 200 }).snapshot(repo.url, commit);
      await assert.rejects(files.read(VALUES), { code: 'git-unreachable' });
    },

    async 'fetches everything from a server that forbids the filter'() {
      const repo = await start();
      repo.git('config', 'uploadpackfilter.blob:none.allow', 'false');
      const worker = repo.worker();
      await assertWrites(repo, worker);
      await assertWrites(repo, worker, 'v3', 'other/data.yaml');
      assert.equal(replacements(worker).length, 1);
    },

    async 'fetches everything from a server that filters, but serves no blob by its id'() {
      const repo = await start();
      await repo.intercept((request, _response, forward) => {
        delete request.headers['git-protocol'];
        forward();
      });
      const worker = repo.worker();
      await assertWrites(repo, worker);
      assert.match(replacements(worker).join('\n'), /^replacing a mirror.*refused a partial fetch.*$/);
    },

    async 'goes on from a mirror that has everything'() {
      const repo = await Fixture.start(FILES);
      const first = repo.worker();
      await assertWrites(repo, first);
      await first.close();
      const packs = `${first.folders()[0]}/objects/pack`;
      for (const name of readdirSync(packs)) if (name.endsWith('.promisor')) rmSync(`${packs}/${name}`);

      repo.git('config', 'uploadpack.allowFilter', 'true');
      repo.commit({ [VALUES]: 'theirs', 'other/new.yaml': 'new' });
      const worker = repo.worker({ directory: first.directory });
      await assertWrites(repo, worker, 'v3');
      assert.ok(hasOnDisk(repo, worker, 'other/data.yaml') && !hasOnDisk(repo, worker, 'other/new.yaml'));
      assert.deepEqual(worker.logged, []);
    },

    async 'goes on after a repack'() {
      const repo = await start();
      const worker = repo.worker();
      await assertWrites(repo, worker);
      git(worker.folders()[0]!, '-c', 'repack.writeBitmaps=false', 'repack', '-d', '-q', '-n', '--geometric=1000');
      // The first fetch of another ref checks the whole history.
      await worker.snapshot(repo.url, 'HEAD');
      repo.commit({ [VALUES]: 'theirs' });
      await assertWrites(repo, worker, 'v3');
      assert.ok(!hasOnDisk(repo, worker, 'other/data.yaml'));
      assert.deepEqual(worker.logged, []);
    },

    async 'starts a branch from a head that the server has moved past'() {
      const repo = await start();
      const worker = repo.worker();
      const base = repo.head();
      const stillWanted = async () => Boolean(repo.commit({ 'other/new.yaml': 'new' }));
      expectKind(await worker.update(repo.set(VALUES, 'v2', { pushTo: 'review', stillWanted })), 'pushed');
      assert.equal(repo.git('rev-parse', 'review^'), base);
      assert.ok(!hasOnDisk(repo, worker, 'other/data.yaml'));
      assert.deepEqual(worker.logged, []);
      repo.git('fsck', '--strict');
    },
  }));
