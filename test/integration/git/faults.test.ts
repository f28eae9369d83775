import assert from 'node:assert/strict';
import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { basename } from 'node:path';
import { concurrently, pushFiles, until } from '../../support/index.js';
import { expectKind, Fixture, isPush } from './fixture.js';

const filesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => `${folder}/${name}`)
    .filter((path) => statSync(path).isFile());

function overwrite(path: string, text: string): void {
  rmSync(path);
  writeFileSync(path, text);
}

const CORRUPTIONS: Record<string, (mirror: string) => void> = {
  'deleted objects': (mirror) => filesIn(`${mirror}/objects`).forEach((path) => rmSync(path)),
  'garbage in its objects': (mirror) => filesIn(`${mirror}/objects`).forEach((path) => overwrite(path, 'garbage')),
  'every file emptied': (mirror) => filesIn(mirror).forEach((path) => overwrite(path, '')),
  'garbage in its refs': (mirror) => filesIn(`${mirror}/refs`).forEach((path) => overwrite(path, 'garbage')),
  'stale locks': (mirror) =>
    [...filesIn(`${mirror}/refs`), `${mirror}/shallow`].forEach((path) => writeFileSync(`${path}.lock`, '')),
  'its whole directory gone': (mirror) => rmSync(`${mirror}/..`, { recursive: true }),
};

const healing = Object.entries(CORRUPTIONS).map(([name, corrupt]) => [
  `a mirror heals after ${name}`,
  async () => {
    const repo = await Fixture.start({ 'a.yaml': 'v1', 'deep/b.yaml': 'b' });
    const worker = await repo.warmWorker();
    const snapshot = await worker.snapshot(repo.url, repo.head());
    corrupt(worker.folders()[0]!);
    expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
    repo.commit({ 'c.yaml': 'v1' });
    expectKind(await worker.update(repo.set('a.yaml', 'v3')), 'pushed');
    await until('the old mirror to go', () => worker.folders().length === 1);
    corrupt(worker.folders()[0]!);
    assert.equal((await snapshot.read('deep/b.yaml'))?.toString(), 'b');
  },
]);

/** A server that holds every request for `repo.git` while `isSilent`. */
async function silence(repo: Fixture): Promise<{ origin: string; isSilent: boolean; held: ServerResponse[] }> {
  const state = { origin: '', isSilent: false, held: [] as ServerResponse[] };
  state.origin = await repo.intercept((request, response, forward) => {
    if (state.isSilent && request.url?.startsWith('/repo.git')) state.held.push(response);
    else forward();
  });
  return state;
}

const hungUp = (held: ServerResponse[]): Promise<unknown> =>
  until('git to hang up', () => held.every(({ socket }) => !socket || socket.destroyed));

describe('git: faults', () => {
  concurrently({
    ...Object.fromEntries(healing),

    async 'a silent server gets nothing after the deadline, and holds up no other repository'() {
      const repo = await Fixture.start();
      pushFiles(repo.server, 'other', { 'a.yaml': 'v1' });
      const server = await silence(repo);
      const [base, worker] = [repo.head(), await repo.warmWorker({ allowedUrls: [server.origin] })];
      server.isSilent = true;
      const target = { repoURL: `${server.origin}/other.git`, branch: 'main' };
      const [stuck, beside] = await Promise.all([
        worker.update(repo.set('a.yaml', 'v2', { deadline: Date.now() + 2000 })),
        worker.update(repo.set('a.yaml', 'v2', { target })),
      ]);
      assert.deepEqual([expectKind(stuck, 'unreachable').mayHaveLanded, beside.kind], [false, 'pushed']);
      await hungUp(server.held);

      server.isSilent = false;
      expectKind(await worker.update(repo.set('b.yaml', 'v2')), 'pushed');
      assert.equal(repo.git('rev-parse', 'main^'), base);
    },

    async 'a cancel while the server is silent writes nothing'() {
      const repo = await Fixture.start();
      const server = await silence(repo);
      const [worker, canceller] = [await repo.warmWorker(), new AbortController()];
      server.isSilent = true;
      const outcome = worker.update(repo.set('a.yaml', 'v2', { signal: canceller.signal }));
      await until('the request', () => server.held.length);
      canceller.abort();
      assert.deepEqual(await outcome, { kind: 'withdrawn', mayHaveLanded: false });
      await hungUp(server.held);
    },

    async 'a read from a silent server times out'() {
      const repo = await Fixture.start();
      const server = await silence(repo);
      server.isSilent = true;
      await assert.rejects(repo.worker({ timeoutMs: 500 }).snapshot(repo.url, 'main'), { code: 'git-unreachable' });
      await hungUp(server.held);
    },

    async 'an outage is waited out'() {
      const repo = await Fixture.start();
      let refusals = 3;
      await repo.intercept((_, response, forward) => (refusals-- > 0 ? response.writeHead(503).end() : forward()));
      const worker = repo.worker();
      expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
      assert.doesNotMatch(worker.logged.join('\n'), /replacing/);
    },

    async 'an outage is waited out while HEAD is being resolved'() {
      const repo = await Fixture.start();
      let refusals = 2;
      await repo.intercept((_, response, forward) => (refusals-- > 0 ? response.writeHead(503).end() : forward()));
      const target = { repoURL: repo.url, branch: 'HEAD' };
      expectKind(await repo.worker().update(repo.set('a.yaml', 'v2', { target })), 'pushed');
    },

    async 'a lost reply is made good from the trailer'() {
      const repo = await Fixture.start();
      await repo.intercept((request, _, forward) => forward(isPush(request)));
      const { commit, edit } = expectKind(await repo.worker().update(repo.set('a.yaml', 'v2')), 'pushed');
      assert.deepEqual([commit, edit.before, repo.git('rev-list', '--count', 'main')], [repo.head(), 'v1', '2']);
    },

    async 'a lost reply that git cannot explain is a warning'() {
      const repo = await Fixture.start();
      const canceller = new AbortController();
      await repo.intercept((request, response, forward) => {
        if (canceller.signal.aborted) return void response.writeHead(503).end();
        if (isPush(request)) response.on('close', () => canceller.abort());
        forward(isPush(request));
      });
      const outcome = await repo.worker().update(repo.set('a.yaml', 'v2', { signal: canceller.signal }));
      assert.deepEqual(outcome, { kind: 'withdrawn', mayHaveLanded: true });
    },

    async 'a push that hangs past its deadline is answered, with a warning'() {
      const repo = await Fixture.start();
      await repo.intercept((request, _, forward) => isPush(request) || forward());
      const worker = await repo.warmWorker();
      const outcome = await worker.update(repo.set('a.yaml', 'v2', { deadline: Date.now() + 10_000 }));
      assert.equal(expectKind(outcome, 'unreachable').mayHaveLanded, true);
    },

    async 'a ref that is locked on the server is tried again'() {
      const repo = await Fixture.start();
      const lock = `${repo.bare}/refs/heads/main.lock`;
      writeFileSync(lock, '');
      let pushes = 0;
      await repo.intercept((request, _, forward) => (isPush(request) && ++pushes === 2 && rmSync(lock), forward()));
      expectKind(await repo.worker().update(repo.set('a.yaml', 'v2')), 'pushed');
    },

    async 'an update that comes after its deadline pushes nothing'() {
      const repo = await Fixture.start();
      const [base, worker] = [repo.head(), await repo.warmWorker()];
      expectKind(await worker.update(repo.set('a.yaml', 'v2', { deadline: Date.now() - 1 })), 'unreachable');
      assert.equal(repo.head(), base);
    },

    async "a new worker takes over the last one's mirror, but not a living process's, and expired ones go"() {
      const repo = await Fixture.start();
      const first = await repo.warmWorker();
      await first.close();
      const second = await repo.warmWorker({ directory: first.directory });
      await second.close();
      const [mirror, ...more] = second.folders();
      assert.deepEqual(more, []);

      const theirs = mirror!.replace(`.${process.pid}.`, `.${process.ppid}.`);
      renameSync(mirror!, theirs);
      const third = await repo.warmWorker({ directory: first.directory });
      assert.ok(third.folders().includes(theirs) && third.folders().length === 2);

      await third.close();
      for (const path of third.folders()) renameSync(path, path.replace(/\.\d{13}\./, '.1000.'));
      const fourth = await repo.warmWorker({ directory: first.directory });
      assert.match(
        fourth
          .folders()
          .map((path) => basename(path))
          .join(),
        /^repo-\w+\.\d{13}\.\d+\.\w+\.git$/,
      );
    },

    async 'the password is read at each use, a wrong one is rejected at once, and none is stored'() {
      const repo = await Fixture.start();
      let password = 'expired-token';
      const worker = repo.worker({ password: async () => password });
      const { message } = expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'rejected');
      assert.match(message, /did not accept the credentials/);
      await assert.rejects(worker.checkPush(repo.target), { code: 'git-rejected' });

      password = repo.server.git.password;
      expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
      const kept = [
        message,
        ...worker.logged,
        ...filesIn(worker.directory).map((path) => readFileSync(path, 'latin1')),
      ];
      for (const secret of ['expired-token', password, btoa(`rig:${password}`)])
        assert.ok(!kept.join().includes(secret));
    },

    async 'a read-only account is rejected in the words of the server, less any secret'() {
      const repo = await Fixture.start();
      const base = repo.head();
      await repo.worker().checkPush(repo.target);
      await repo.intercept(({ url, headers }, response, forward) => {
        if (!url?.includes('git-receive-pack')) return forward();
        response.writeHead(403, { 'content-type': 'text/plain' }).end(`${headers.authorization} may only read`);
      });
      const worker = repo.worker();
      const words = /Basic \*\*\* may only read/;
      assert.match(expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'rejected').message, words);
      await assert.rejects(worker.checkPush(repo.target), words);
      assert.equal(repo.head(), base);
    },

    async 'no redirect is followed, but an address may lack its .git'() {
      const repo = await Fixture.start();
      const origin = await repo.intercept(({ url = '' }, response, forward) => {
        if (url.startsWith('/repo.git/')) return forward();
        response.writeHead(301, { location: repo.server.git.url + url.replace(/^\/[^/]+/, '/repo.git') }).end();
      });
      const worker = repo.worker({ allowedUrls: [origin] });
      const to = (name: string) =>
        repo.set('a.yaml', 'v2', { target: { repoURL: `${origin}/${name}`, branch: 'main' } });
      assert.match(expectKind(await worker.update(to('moved')), 'rejected').message, /redirects/);
      assert.deepEqual(repo.server.requests, []);
      expectKind(await worker.update(to('repo')), 'pushed');
    },
  });
});
