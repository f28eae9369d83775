import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { ReloadingConfig } from '../../../src/config/live.js';
import { createCredentials } from '../../../src/git/credentials.js';
import { concurrently, scratchDir, until } from '../../support/index.js';
import { expectKind, Fixture } from './fixture.js';

/** A git server with a password of its own, and the logins that reach it. */
async function startServer() {
  const repo = await Fixture.start();
  const { username, password } = repo.server.git;
  const passwordFile = `${scratchDir('secret')}/password`;
  writeFileSync(passwordFile, `${password}\n`);
  const server = {
    repo,
    passwordFile,
    login: `${username}:${password}`,
    received: new Set<string>(),
    /** Set to answer every request with this status. */
    answer: undefined as { status: number; redirectTo?: string } | undefined,
    entry: (url = origin) => ({ url, username, password: { file: passwordFile } }),
    origin: () => origin,
  };
  const origin: string = await repo.intercept((request, response, forward) => {
    server.received.add(atob(request.headers.authorization?.replace('Basic ', '') ?? ''));
    if (!server.answer) return forward();
    const { status, redirectTo } = server.answer;
    response.writeHead(status, redirectTo ? { location: redirectTo + request.url } : {}).end();
  });
  return server;
}

function workerWith(repo: Fixture, repositories: object[], env = {}) {
  const path = `${scratchDir('config')}/slipway.yaml`;
  writeFileSync(path, JSON.stringify({ repositories }));
  const log = { debug() {}, info() {}, warn() {}, error: ({ error }) => assert.fail(error) };
  const config = new ReloadingConfig({ SLIPWAY_CONFIG: path, ...env }, log);
  return Object.assign(repo.worker({ credentials: createCredentials(() => config.current().repositories) }), {
    reconfigure(entries: object[]): void {
      writeFileSync(path, JSON.stringify({ repositories: entries }));
      config.poll();
      config.poll();
    },
  });
}

const twoServers = () => Promise.all([startServer(), startServer()]);

describe('git: credentials by repository', () => {
  concurrently({
    async "each of two servers gets its own password, and never the other's or the variables'"() {
      const servers = await twoServers();
      const variables = { SLIPWAY_GIT_URL: servers[0].origin(), SLIPWAY_GIT_PASSWORD: 'for-other-repositories' };
      const worker = workerWith(
        servers[0].repo,
        [servers[0].entry(servers[0].repo.url), servers[1].entry()],
        variables,
      );
      await Promise.all(
        servers.map(async ({ repo }) => {
          const target = { repoURL: repo.url, branch: 'HEAD' };
          await worker.checkPush(target);
          expectKind(await worker.update(repo.set('a.yaml', 'v2', { target })), 'pushed');
        }),
      );
      for (const { received, login } of servers) assert.deepEqual([...received], [login]);
    },

    async 'a longer prefix without credentials gets none, and the message names it'() {
      const { repo, entry, received } = await startServer();
      const worker = workerWith(repo, [entry(), { url: repo.url }]);
      const { message } = expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'rejected');
      assert.ok(message.includes(`the password of ${repo.url} in the configuration file`), message);
      assert.deepEqual([...received], ['']);
    },

    async "a redirect to another entry's server is not followed"() {
      const [moved, other] = await twoServers();
      const worker = workerWith(moved.repo, [moved.entry(), other.entry()]);
      await worker.snapshot(moved.repo.url, 'main');
      for (const status of [301, 307]) {
        moved.answer = { status, redirectTo: other.origin() };
        assert.match(expectKind(await worker.update(moved.repo.set('a.yaml', 'v2')), 'rejected').message, /redirects/);
        await assert.rejects(worker.snapshot(moved.repo.url, 'main'), /redirects/);
      }
      assert.deepEqual([...other.received], []);
    },

    async 'a reload and a rotated secret apply to the next push from the same mirror'() {
      const { repo, entry, passwordFile } = await startServer();
      const worker = workerWith(repo, [], { WRONG: 'expired' });
      const deploy = (version: string) => worker.update(repo.set('a.yaml', version));
      await assert.rejects(deploy('v2'), { code: 'cannot-write' });
      worker.reconfigure([entry()]);
      expectKind(await deploy('v2'), 'pushed');
      const folders = worker.folders();

      worker.reconfigure([{ ...entry(), password: { env: 'WRONG' } }]);
      expectKind(await deploy('v3'), 'rejected');
      worker.reconfigure([entry()]);
      writeFileSync(passwordFile, 'expired');
      expectKind(await deploy('v3'), 'rejected');
      rmSync(passwordFile);
      assert.match(expectKind(await deploy('v3'), 'rejected').message, /cannot read its git credentials for http/);
      writeFileSync(passwordFile, repo.server.git.password);
      expectKind(await deploy('v3'), 'pushed');
      assert.deepEqual(worker.folders(), folders);

      worker.reconfigure([]);
      await assert.rejects(worker.snapshot(repo.url, repo.head()), { code: 'cannot-write' });
    },

    async 'an update that waits out an outage ends when its entry is removed'() {
      const server = await startServer();
      const { repo } = server;
      const worker = workerWith(repo, [server.entry()]);
      server.answer = { status: 503 };
      const outcome = worker.update(repo.set('a.yaml', 'v2'));
      await until('a failed try', () => worker.logged.length > 0);
      worker.reconfigure([]);
      assert.match(expectKind(await outcome, 'rejected').message, /may not use/);
    },
  });
});
