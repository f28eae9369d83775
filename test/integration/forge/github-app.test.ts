import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { MINUTE } from '../../../src/domain/common/duration.js';
import { usePeriodOf } from '../../../src/forge/app-tokens.js';
import { createRepositories } from '../../../src/git/repositories.js';
import { createLog } from '../../../src/worker/log.js';
import { concurrently, pushFiles, scratchDir, startGitServer, stoppable, until } from '../../support/index.js';
import { connect } from './fixture.js';
import { APP_ID, appKeys, GitHubStandIn } from './github-stand-in.js';

const pem = (keys = appKeys()) => `${keys.privateKey.export({ type: 'pkcs1', format: 'pem' })}`;

async function start(settings: Partial<GitHubStandIn> = {}, key = pem()) {
  const server = Object.assign(await new GitHubStandIn().start(), settings);
  const entry = { url: `${server.origin}/acme`, githubApp: { id: APP_ID, privateKey: { env: 'KEY' } } };
  const { credentials, forges } = connect([entry], { KEY: key });
  async function withGit() {
    const gitServer = await startGitServer();
    pushFiles(gitServer, 'shop', { 'a.yaml': 'v1' });
    server.git = gitServer.git;
    const committer = { name: 'slipway', email: 'slipway@example.com' };
    const repositories = createRepositories({
      directory: scratchDir(),
      credentials,
      committer,
      log: createLog('silent'),
    });
    stoppable(() => repositories.close());
    return () => repositories.checkPush({ repoURL: server.url, branch: 'main' });
  }
  const tokenRequests = () => server.calls.filter(({ url }) => url.pathname.endsWith('/access_tokens'));
  return { server, credentials, withGit, tokenRequests, askApi: () => forges.for(server.url).mayPush('main') };
}

describe('a GitHub App, with a stand-in for GitHub', () => {
  concurrently({
    async 'gets one token for git and the API, for that repository and the rights that slipway uses'() {
      const { withGit, askApi, tokenRequests } = await start({}, `\uFEFF${pem().replaceAll('\n', '\r\n')}`);
      const push = await withGit();
      await Promise.all([push(), askApi(), askApi()]);
      const permissions = { contents: 'write', metadata: 'read', pull_requests: 'write' };
      assert.deepEqual(
        tokenRequests().map(({ body }) => body),
        [{ repositories: ['shop'], permissions }],
      );
    },

    async 'renews the token before it expires'() {
      const minutesOfUse = (lifeMinutes: number) => usePeriodOf(lifeMinutes * MINUTE) / MINUTE;
      assert.deepEqual([6, 60, 600].map(minutesOfUse), [5, 50, 50]);
      const { server, credentials } = await start({ tokenLifeSeconds: 1 });
      const token = async () => ((await credentials.for(server.url)) as any).password;
      const first = await token();
      await until('another token', async () => (await token()) !== first);
    },

    async 'tries a new token again that finds no repository yet'() {
      const forApi = await start({ newTokenMisses: 1 });
      const forGit = await start({ newTokenMisses: 1 });
      await Promise.all([forApi.askApi(), (await forGit.withGit())()]);
      assert.deepEqual([forApi.tokenRequests().length, forGit.tokenRequests().length], [1, 1]);
    },

    async 'replaces a token that was revoked'() {
      const { server, withGit, askApi, tokenRequests } = await start();
      const push = await withGit();
      await push();
      server.appTokens.clear();
      // A token counts as new for ten seconds, during which it is only tried again.
      await until('a push', () => push().then(() => true));
      assert.deepEqual([await askApi(), tokenRequests().length], [true, 2]);
    },

    async 'asks for no token during a rate limit, for any repository'() {
      const { server, credentials, askApi } = await start();
      server.intercept = () => server.rateLimited(600);
      const limit = { code: 'git-unreachable', message: /rate limit, and is not asked again for (9m|10m)/ };
      await assert.rejects(askApi(), limit);
      await assert.rejects(credentials.for(`${server.origin}/acme/other.git`), limit);
      assert.equal(server.calls.length, 1);
    },

    async 'names what is wrong with it'() {
      const otherKey = pem(generateKeyPairSync('rsa', { modulusLength: 2048 }));
      const cases: [Partial<GitHubStandIn>, string, string, RegExp][] = [
        [{}, 'not-a-key', 'git-rejected', /privateKey of GitHub App 1234 cannot be used.*\.pem/],
        [{}, otherKey, 'git-rejected', /answered 401.*githubApp's id and privateKey/],
        [{ isInstalled: false }, pem(), 'git-rejected', /no token for acme\/shop.*install the app/],
        [{ intercept: () => ({ status: 502 }) }, pem(), 'git-unreachable', /answered 502/],
        [
          { intercept: ({ headers }) => ({ status: 400, body: { message: headers.authorization } }) },
          pem(),
          'git-rejected',
          /Bearer \*\*\* /,
        ],
      ];
      for (const [settings, key, code, message] of cases)
        await assert.rejects((await start(settings, key)).askApi(), { code, message });
    },
  });
});
