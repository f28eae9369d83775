import assert from 'node:assert/strict';
import { chmodSync, symlinkSync, writeFileSync } from 'node:fs';
import { MAX_FILE_BYTES } from '../../../src/domain/common/files.js';
import { openFiles } from '../../../src/git/open-files.js';
import { concurrently, git, scratchDir } from '../../support/index.js';
import { expectKind, Fixture, manyCommits } from './fixture.js';

const refused = { name: 'Refusal', code: 'cannot-write' };
const ODD_NAMES = ['-rf', 'a b\t"c".yaml', 'line\nbreak', 'é/日本.yaml', ':(top)*'];

async function oddRepository(): Promise<Fixture> {
  const repo = await Fixture.start({
    'app/values.yaml': 'v1',
    'app/run.sh': 'v1',
    'app/large.bin': Buffer.alloc(MAX_FILE_BYTES + 1),
    'app/binary.json': Buffer.from([0, 255, 10, 13]),
    'app/empty.yaml': '',
    ...Object.fromEntries(ODD_NAMES.map((name) => [name, name])),
  });
  const work = scratchDir('work');
  git(work, 'clone', '-q', repo.bare, '.');
  const links = { current: 'app', 'app/link.yaml': '../current/values.yaml', out: '../x', root: '/x', loop: 'loop' };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, `${work}/${path}`);
  chmodSync(`${work}/app/run.sh`, 0o755);
  git(work, 'add', '-A');
  // Through the index, since not every file system takes a name that is not UTF-8.
  const entries = `100644 ${repo.git('rev-parse', 'main:app/run.sh')}\t"app/caf\\351"\n160000 ${repo.head()}\tmodule\n`;
  writeFileSync(`${work}/.git/entries`, entries);
  git(work, '-c', 'alias.take=!git update-index --index-info <.git/entries', 'take');
  git(work, 'commit', '-qm', 'Add odd files');
  git(work, 'push', '-q');
  return repo;
}

describe('git: reading', () => {
  concurrently({
    async 'files are read as a checkout has them, and no path leads outside'() {
      const repo = await oddRepository();
      const files = await repo.worker().snapshot(repo.url, 'main');
      for (const name of ODD_NAMES) assert.equal((await files.read(name))?.toString(), name);
      assert.deepEqual(await files.read('app/binary.json'), Buffer.from([0, 255, 10, 13]));
      assert.equal((await files.read('app/empty.yaml'))?.length, 0);
      assert.equal((await files.read('./current//link.yaml'))?.toString(), 'v1');
      assert.equal(await files.realPath('current/../current/new/file'), 'app/new/file');
      for (const path of ['', 'app', 'nothing', 'app/values.yaml/x', 'module', 'module/x'])
        assert.equal(await files.read(path), undefined, path);
      for (const path of ['..', 'app/../../x', '/app', 'out', 'root/x', 'loop', 'app/large.bin'])
        await assert.rejects(files.read(path), refused, path);

      const directories = (await files.list('')).filter(({ isDirectory }) => isDirectory).map(({ name }) => name);
      assert.deepEqual(directories, ['app', 'current', 'é']);
      assert.deepEqual([await files.list('nothing'), await files.list('current')], [[], await files.list('app')]);
    },

    async 'a write keeps modes, links and odd names, and makes trees that git accepts'() {
      const repo = await oddRepository();
      const [base, worker] = [repo.head(), repo.worker()];
      const paths = ['app/run.sh', 'app/link.yaml', 'app.yaml', 'app0/deep/new', 'app-/x', 'line\nbreak'];
      for (const outcome of await Promise.all(paths.map((path) => worker.update(repo.set(path, 'v2')))))
        expectKind(outcome, 'pushed');
      assert.deepEqual(
        repo
          .git('diff', '--raw', base, 'main')
          .replace(/ \w{7} \w{7}/g, '')
          .split('\n'),
        [
          ':000000 100644 A\tapp-/x',
          ':000000 100644 A\tapp.yaml',
          ':100755 100755 M\tapp/run.sh',
          ':100644 100644 M\tapp/values.yaml',
          ':000000 100644 A\tapp0/deep/new',
          ':100644 100644 M\t"line\\nbreak"',
        ],
      );
      assert.equal(repo.git('fsck', '--strict'), '');
      const unwritable = ['app', 'app/run.sh/x', 'module/x', '.git/config', 'out', ''];
      await Promise.all(unwritable.map((path) => assert.rejects(worker.update(repo.set(path, 'v2')), refused, path)));
    },

    async 'a revision is a branch, a tag, HEAD or a commit, and only a known commit needs no server'() {
      const repo = await Fixture.start();
      const [old, worker] = [repo.head(), await repo.warmWorker()];
      repo.git('tag', '-am', 'Release', 'v1');
      const now = repo.commit({ 'a.yaml': 'v2' });
      const revisions = { [now]: now, main: now, HEAD: now, v1: old, 'refs/tags/v1': old, [old.slice(0, 8)]: old };
      for (const [revision, commit] of Object.entries(revisions))
        assert.equal((await worker.snapshot(repo.url, revision)).commit, commit, revision);
      for (const revision of ['nothing', '1'.repeat(40), '--upload-pack=x', 'main:x'])
        await assert.rejects(worker.snapshot(repo.url, revision), refused, revision);
      await repo.server.stop();
      assert.equal((await (await worker.snapshot(repo.url, old)).read('a.yaml'))?.toString(), 'v1');
      await assert.rejects(worker.snapshot(repo.url, 'main'), { name: 'Outage', code: 'git-unreachable' });
      assert.deepEqual(worker.logged, []);
    },

    async 'ancestry reaches past the shallow history, and knows a rewritten one'() {
      const repo = await Fixture.start();
      const first = repo.head();
      manyCommits(repo, 300);
      const [last, worker] = [repo.head(), repo.worker()];
      assert.equal(await worker.contains(repo.target, last, first), true);
      assert.equal(await worker.contains(repo.target, first, last), false);
      assert.equal(await worker.contains(repo.target, last, '1'.repeat(40)), false);
      repo.git('update-ref', 'refs/heads/main', 'main^');
      assert.equal(await worker.contains(repo.target, repo.commit({ 'a.yaml': 'v2' }), last), false);
    },

    async 'a long history stays on the server'() {
      const repo = await Fixture.start();
      manyCommits(repo, 1000, 1.6e9);
      const worker = repo.worker();
      expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
      assert.equal(git(worker.folders()[0]!, 'rev-list', '--count', '--all').trim(), '200');
    },

    async 'openFiles opens each revision once, takes pins, and gives nothing of a forbidden repository'() {
      const repo = await Fixture.start();
      const [old, worker] = [repo.head(), repo.worker()];
      const open = openFiles(worker);
      const first = await open(repo.url, 'main');
      repo.commit({ 'a.yaml': 'v2' });
      assert.equal(await open(repo.url, 'main'), first);
      assert.equal(await openFiles(worker, () => first)(repo.url, 'main'), first);
      assert.equal(String(await (await openFiles(worker, () => old)(repo.url, 'main'))?.read('a.yaml')), 'v1');
      assert.equal(await open(`${repo.server.git.url}/other.git`, 'main'), undefined);
      await assert.rejects(worker.snapshot(`${repo.server.git.url}/other.git`, 'main'), /SLIPWAY_GIT_URL/);
    },
  });
});
