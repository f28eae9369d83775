import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { output, run, scratchDir, stoppable } from '../../support/index.js';
import { expectKind, Fixture } from './fixture.js';

describe("git: the worker's environment", () => {
  const original = process.env;
  beforeEach(() => void (process.env = { ...original }));
  afterEach(() => void (process.env = original));

  it("gives the user's git configuration and hooks no say", async () => {
    const [repo, home] = [await Fixture.start(), scratchDir('home')];
    mkdirSync(`${home}/hooks`);
    writeFileSync(`${home}/hooks/pre-push`, `#!/bin/sh\ntouch ${home}/ran; exit 1\n`, { mode: 0o755 });
    writeFileSync(
      `${home}/.gitconfig`,
      `[core]\nhooksPath = ${home}/hooks\n[url "${home}/"]\ninsteadOf = ${repo.url}\n`,
    );
    Object.assign(process.env, {
      HOME: home,
      GIT_CONFIG_GLOBAL: `${home}/.gitconfig`,
      GIT_CONFIG_PARAMETERS: `'core.hooksPath=${home}/hooks'`,
      GIT_DIR: home,
      GIT_SSH_COMMAND: 'false',
      EDITOR: 'vi',
      PAGER: 'less',
    });
    expectKind(await repo.worker().update(repo.set('a.yaml', 'v2')), 'pushed');
    assert.equal(existsSync(`${home}/ran`), false);
  });

  it("keeps the password out of simple-git's debug log, which has every argument and variable", async () => {
    const repo = await Fixture.start();
    const { username, password } = repo.server.git;
    const program = `
      const { createRepositories } = await import('${new URL('../../../src/git/repositories.ts', import.meta.url)}');
      const { createCredentials, defaultEntries } = await import('${new URL('../../../src/git/credentials.ts', import.meta.url)}');
      const { URL: repoURL, DIRECTORY: directory, PASSWORD } = process.env;
      const login = { allowedUrls: [repoURL], username: '${username}', password: async () => PASSWORD };
      await createRepositories({ directory, credentials: createCredentials(() => defaultEntries(login)) }).checkPush({ repoURL, branch: 'HEAD' });
      // Each git command leaves a timer of OUTPUT_TIMEOUT.
      process.stderr.write('', () => process.exit());`;
    const env = {
      DEBUG: '*',
      PATH: process.env.PATH,
      URL: repo.url,
      DIRECTORY: scratchDir('mirrors'),
      PASSWORD: password,
    };
    const { code, stderr } = await run(process.execPath, ['--import=tsx', '--input-type=module', '-e', program], {
      env,
    });
    assert.equal(code, 0, stderr);
    assert.match(stderr, /GIT_CONFIG_KEY_0/);
    assert.doesNotMatch(stderr, /SIMPLE_GIT_UNLISTED_CONFIG/);
    for (const secret of [password, btoa(`${username}:${password}`)]) assert.ok(!stderr.includes(secret));
  });

  it('says so when git is not installed', async () => {
    const repo = await Fixture.start();
    const worker = repo.worker();
    process.env.PATH = scratchDir('empty');
    await assert.rejects(worker.snapshot(repo.url, 'main'), /ENOENT.*that git is installed/);
    assert.deepEqual(worker.folders(), []);
  });

  it("leaves the hooks of a repository on the worker's own disk in force", async () => {
    const repo = await Fixture.start();
    repo.hook('pre-receive', 'echo not today >&2; exit 1');
    repo.url = repo.bare;
    assert.match(expectKind(await repo.worker().update(repo.set('a.yaml', 'v2')), 'rejected').message, /not today/);
  });

  it('goes through a proxy', async () => {
    const repo = await Fixture.start();
    const [direct, proxied] = [repo.url, [] as string[]];
    const proxy = await repo.intercept((request, _, forward) => (proxied.push(request.url ?? ''), forward()));
    repo.url = direct;
    Object.assign(process.env, { http_proxy: proxy, no_proxy: '', NO_PROXY: '' });
    expectKind(await repo.worker().update(repo.set('a.yaml', 'v2')), 'pushed');
    assert.ok(proxied.includes(`${direct}/git-receive-pack`));
  });

  it('checks certificates against the authority that it names', async () => {
    const [repo, folder] = [await Fixture.start(), scratchDir('tls')];
    const [key, cert] = [`${folder}/key`, `${folder}/cert`];
    const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=git';
    await output('openssl', [
      ...request.split(' '),
      '-addext',
      'subjectAltName=IP:127.0.0.1',
      '-keyout',
      key,
      '-out',
      cert,
    ]);
    const front = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) => {
      pipeline(socket, connect(Number(new URL(repo.server.git.url).port), '127.0.0.1'), socket, () => {});
    }).listen(0, '127.0.0.1');
    await once(front, 'listening');
    stoppable(() => front.close());
    repo.url = `https://127.0.0.1:${(front.address() as AddressInfo).port}/repo.git`;

    const worker = repo.worker();
    assert.match(expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'rejected').message, /GIT_SSL_CAINFO/);
    process.env.GIT_SSL_CAINFO = cert;
    expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
  });
});
