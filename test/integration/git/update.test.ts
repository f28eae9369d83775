import assert from 'node:assert/strict';
import { Refusal } from '../../../src/domain/common/errors.js';
import { concurrently, setGitLatency, until } from '../../support/index.js';
import { expectKind, Fixture, manyCommits } from './fixture.js';

const cannotWrite = { name: 'Refusal', code: 'cannot-write' };

describe('git: updates', () => {
  concurrently({
    async 'a warm update costs one push and no fetch, and its commit says who and what'() {
      const repo = await Fixture.start();
      const [base, worker] = [repo.head(), await repo.warmWorker()];
      const update = repo.set('a.yaml', 'v2', { author: 'Zoë <ceo@example.com>' });
      const { commit, branch, edit } = expectKind(await worker.update(update), 'pushed');

      assert.deepEqual([commit, branch, edit.before], [repo.head(), 'main', 'v1']);
      assert.deepEqual(repo.server.requests, [
        'GET /repo.git/info/refs?service=git-receive-pack',
        'POST /repo.git/git-receive-pack',
      ]);
      assert.equal(
        repo.git('log', '-1', '--format=%P|%an|%ae|%cn|%s|%(trailers:key=Slipway-Rollout,valueonly)'),
        `${base}|Zoë|slipway@example.com|slipway|Set a.yaml to v2|${update.trailers.rollout}`,
      );
      assert.deepEqual(await repo.worker().trailersFor(repo.target, commit, update.trailers.app), [
        { ...update.trailers, commit },
      ]);
    },

    async 'updates that arrive together share a push, each with a commit, and a bad one fails alone'() {
      const repo = await Fixture.start();
      const worker = repo.worker();
      const good = Array.from({ length: 20 }, (_, i) => repo.set(`apps/${i}/values.yaml`, `v${i}`));
      const bad = repo.set('a.yaml', 'v2', { edit: () => Promise.reject(new Refusal('image-not-found', 'No.')) });
      const head = repo.set('b.yaml', 'v2', { target: { repoURL: repo.url, branch: 'refs/heads/main' } });
      const [outcomes] = await Promise.all([
        Promise.all([...good, head].map((update) => worker.update(update))),
        assert.rejects(worker.update(bad), { code: 'image-not-found' }),
      ]);

      const commits = outcomes.map((outcome) => expectKind(outcome, 'pushed').commit);
      assert.deepEqual(worker.pushes, [21]);
      assert.deepEqual(repo.git('rev-list', '--reverse', 'main').split('\n').slice(1), commits);
      assert.equal(repo.git('diff-tree', '-r', '--name-only', '--no-commit-id', commits[7]!), 'apps/7/values.yaml');
      assert.equal(repo.git('fsck', '--strict'), '');
    },

    async 'the edits of one push share the fetch of another source'() {
      const repo = await Fixture.start();
      repo.git('branch', 'charts');
      const worker = await repo.warmWorker();
      // Not the server's requests: on a slow machine an edit is put off to a later push, which fetches again.
      const fetches = [];
      const readingCharts = (plain: ReturnType<typeof repo.set>): typeof plain => ({
        ...plain,
        async edit(files, open) {
          const charts = open(repo.url, 'charts');
          fetches.push(charts);
          await charts;
          return plain.edit(files, open);
        },
      });
      await Promise.all(['a', 'b', 'c'].map((name) => worker.update(readingCharts(repo.set(name, 'v2')))));
      const [first, second, third] = await Promise.all(fetches);
      assert.ok(first === second && second === third, 'each edit got a snapshot of its own');
      assert.notEqual(await worker.snapshot(repo.url, 'charts'), first);
    },

    async 'HEAD follows the default branch, and shares its queue'() {
      const repo = await Fixture.start();
      const worker = await repo.warmWorker();
      const target = { repoURL: repo.url, branch: 'HEAD' };
      const outcomes = await Promise.all([
        worker.update(repo.set('a.yaml', 'v2', { target })),
        worker.update(repo.set('b.yaml', 'v2')),
      ]);
      assert.deepEqual(
        outcomes.map((outcome) => expectKind(outcome, 'pushed').branch),
        ['main', 'main'],
      );
      assert.equal(
        repo.server.requests.filter((line) => line.endsWith('/git-receive-pack')).length,
        worker.pushes.length,
      );

      repo.git('branch', 'trunk', 'main');
      repo.git('symbolic-ref', 'HEAD', 'refs/heads/trunk');
      assert.equal(expectKind(await worker.update(repo.set('a.yaml', 'v3', { target })), 'pushed').branch, 'trunk');
    },

    async 'two workers that race lose nothing and double nothing'() {
      const repo = await Fixture.start({ 'count.txt': '0' });
      setGitLatency(repo.server, 10);
      const increment = (): ReturnType<typeof repo.set> =>
        repo.set('count.txt', 'next', {
          yieldsTo: () => false,
          async edit(files) {
            const after = Buffer.from(`${Number(await files.read('count.txt')) + 1}`);
            return { changes: [{ path: 'count.txt', after }], message: 'Count' };
          },
        });
      const first = repo.worker();
      await Promise.all(
        [first, repo.worker({ directory: first.directory })].map(async (worker) => {
          for (let i = 0; i < 4; i++) expectKind(await worker.update(increment()), 'pushed');
        }),
      );
      assert.deepEqual([repo.git('show', 'main:count.txt'), repo.git('rev-list', '--count', 'main')], ['8', '9']);
    },

    async 'a race lost on the server is retried, whatever its words'() {
      const repo = await Fixture.start();
      const worker = await repo.warmWorker();
      const theirs = repo.commit({ 'b.yaml': 'theirs' });
      repo.git('update-ref', 'refs/heads/main', 'main^');
      const move = `env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main ${theirs}`;
      repo.hook('pre-receive', `rm "$0"; ${move}; echo protected branch >&2; exit 1`);
      expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
      assert.equal(repo.git('rev-parse', 'main^'), theirs);
    },

    async 'a stale head answers nothing'() {
      const repo = await Fixture.start();
      const worker = await repo.warmWorker();
      repo.commit({ 'a.yaml': 'v5' });
      assert.equal(expectKind(await worker.update(repo.set('a.yaml', 'v1')), 'pushed').edit.before, 'v5');

      const added = repo.commit({ 'c.yaml': 'v1' });
      const plain = repo.set('c.yaml', 'v1');
      const needsFile: typeof plain.edit = async (files, open) => {
        if (!(await files.read('c.yaml'))) throw new Refusal('image-not-found', 'No such file.');
        return plain.edit(files, open);
      };
      assert.equal(expectKind(await worker.update({ ...plain, edit: needsFile }), 'unchanged').commit, added);
    },

    async 'a rewound branch does not get its commits back'() {
      const repo = await Fixture.start();
      const [base, worker] = [repo.head(), repo.worker()];
      const [older, removed] = [repo.set('a.yaml', 'v2'), repo.set('a.yaml', 'secret')];
      expectKind(await worker.update(removed), 'pushed');
      repo.git('update-ref', 'refs/heads/main', base);
      expectKind(await worker.update(repo.set('b.yaml', 'v2')), 'pushed');
      assert.equal(repo.git('rev-parse', 'main^'), base);
      expectKind(await worker.update(older), 'pushed');
    },

    async 'a retry finds its own commit and the old value, from a cold mirror and far behind the head'() {
      const repo = await Fixture.start();
      const update = repo.set('a.yaml', 'v2');
      const first = await repo.worker().update(update);
      repo.commit({ 'a.yaml': 'by hand' });
      manyCommits(repo, 450);
      const head = repo.head();

      assert.deepEqual(await repo.worker().update(update), first);
      assert.deepEqual(
        await repo.worker().update({ ...update, deadline: Date.now() + 60_000, stillWanted: async () => false }),
        first,
      );
      assert.equal(await repo.worker().find(repo.target, update.trailers), expectKind(first, 'pushed').commit);
      assert.equal(await repo.worker().find(repo.target, { ...update.trailers, step: 'rollback' }), undefined);
      assert.equal(repo.head(), head);
    },

    async 'a retry beside its first try makes no second commit'() {
      const repo = await Fixture.start();
      const [worker, update] = [repo.worker(), repo.set('a.yaml', 'v2')];
      const [first, second] = await Promise.all([worker.update(update), worker.update(update)]);
      assert.deepEqual([second, worker.pushes], [first, [1]]);
    },

    async "an older rollout stands down before a newer one's commit"() {
      const repo = await Fixture.start();
      const late = await repo.warmWorker();
      const [older, newer] = [repo.set('a.yaml', 'v2'), repo.set('a.yaml', 'v3')];
      await repo.worker().update(newer);
      assert.deepEqual(await late.update(older), { kind: 'overtaken', by: newer.trailers });
      assert.equal(repo.git('show', 'main:a.yaml'), 'v3');
    },

    async "a hook's objection to one commit spares the rest of its batch"() {
      const repo = await Fixture.start();
      repo.hook('pre-receive', 'read old new ref; ! git log --format=%s $old..$new | grep forbidden >&2');
      const worker = repo.worker();
      const texts = ['v1', 'v2', 'forbidden', 'v4', 'v5'];
      const outcomes = await Promise.all(texts.map((text, i) => worker.update(repo.set(`${i}.yaml`, text))));
      assert.deepEqual(
        outcomes.map(({ kind }) => kind),
        ['pushed', 'pushed', 'rejected', 'pushed', 'pushed'],
      );
      assert.match(
        expectKind(outcomes[2]!, 'rejected').message,
        /main: Set 2.yaml to forbidden \(pre-receive hook declined/,
      );
    },

    async 'a protected branch rejects a whole batch in one try, and spares what needs no commit'() {
      const repo = await Fixture.start();
      repo.hook('pre-receive', 'echo "GH006: Protected branch update failed" >&2; exit 1');
      const worker = repo.worker();
      const updates = [repo.set('c.yaml', 'v2'), repo.set('d.yaml', 'v2'), repo.set('a.yaml', 'v1')];
      const outcomes = await Promise.all(updates.map((update) => worker.update(update)));
      assert.deepEqual(
        outcomes.map(({ kind }) => kind),
        ['rejected', 'rejected', 'unchanged'],
      );
      assert.equal(repo.server.requests.filter((line) => line.endsWith('/git-receive-pack')).length, 1);
    },

    async 'a tag, a commit, and a missing or deleted branch are refused'() {
      const repo = await Fixture.start();
      repo.git('tag', 'v1');
      repo.git('branch', 'gone');
      const worker = repo.worker();
      await worker.snapshot(repo.url, 'gone');
      repo.git('branch', '-D', 'gone');
      await worker.checkBranch(repo.target);
      await assert.rejects(worker.checkBranch({ repoURL: repo.url, branch: 'v1' }), cannotWrite);
      for (const branch of ['v1', repo.head(), 'gone', '1.*'])
        await assert.rejects(
          worker.update(repo.set('a.yaml', 'v2', { target: { repoURL: repo.url, branch } })),
          cannotWrite,
        );
      assert.equal(repo.git('branch', '--format=%(refname)'), 'refs/heads/main');
    },

    async 'pushTo makes a branch, finds it again, adds to it, and moves it on once it is merged'() {
      const repo = await Fixture.start();
      const [base, worker, pushTo] = [repo.head(), repo.worker(), 'deploy/a'];
      const update = repo.set('a.yaml', 'v2', { pushTo });
      const first = expectKind(await worker.update(update), 'pushed');
      assert.deepEqual([repo.head(), repo.git('rev-parse', `${pushTo}^`), first.branch], [base, base, 'main']);
      assert.deepEqual(await repo.worker().update(update), first);
      assert.equal(expectKind(await worker.update(repo.set('a.yaml', 'v1', { pushTo })), 'unchanged').commit, base);

      expectKind(await worker.update(repo.set('a.yaml', 'v3', { pushTo })), 'pushed');
      assert.equal(repo.git('rev-parse', `${pushTo}^`), first.commit);

      repo.git('update-ref', 'refs/heads/main', pushTo);
      const later = repo.commit({ 'b.yaml': 'v2' });
      expectKind(await worker.update(repo.set('a.yaml', 'v4', { pushTo })), 'pushed');
      assert.equal(repo.git('rev-parse', `${pushTo}^`), later);
    },

    async 'an update that is no longer wanted leaves the batch, and one that cannot say is asked again'() {
      const repo = await Fixture.start();
      const worker = repo.worker();
      let asked = 0;
      const [unwanted, unsure] = await Promise.all([
        worker.update(repo.set('a.yaml', 'v2', { stillWanted: async () => false })),
        worker.update(repo.set('b.yaml', 'v2', { stillWanted: async () => ++asked > 2 || assert.fail('no ledger') })),
      ]);
      assert.deepEqual([unwanted, unsure.kind], [{ kind: 'withdrawn', mayHaveLanded: false }, 'pushed']);
      assert.deepEqual([repo.git('show', 'main:a.yaml'), repo.git('show', 'main:b.yaml')], ['v1', 'v2']);
    },

    async 'an edit that hangs holds up no other for good'() {
      const repo = await Fixture.start();
      const [worker, plain] = [repo.worker(), repo.set('a.yaml', 'v2')];
      const slow = worker.update({ ...plain, edit: (files, open) => quick.then(() => plain.edit(files, open)) });
      const quick = worker.update(repo.set('b.yaml', 'v2'));
      assert.deepEqual([(await quick).kind, (await slow).kind], ['pushed', 'pushed']);
    },

    async 'neither a cancel nor a shutdown interrupts a push that has reached the server'() {
      const repo = await Fixture.start();
      repo.hook(
        'pre-receive',
        'git config test.entered yes; until git config test.open >/dev/null; do sleep 0.1; done',
      );
      const [worker, canceller] = [repo.worker(), new AbortController()];
      const pushing = worker.update(repo.set('a.yaml', 'v2', { signal: canceller.signal }));
      await until('the hook', () => repo.git('config', 'test.entered'));
      const queued = assert.rejects(worker.update(repo.set('b.yaml', 'v2')), { name: 'Outage' });
      canceller.abort();
      const closed = worker.close();
      await queued;
      repo.git('config', 'test.open', 'yes');
      await closed;
      assert.equal(expectKind(await pushing, 'pushed').commit, repo.head());
    },
  });
});
