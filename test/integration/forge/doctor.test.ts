import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { checkGit } from '../../../src/doctor/git.js';
import { createRepositories } from '../../../src/git/repositories.js';
import { createLog } from '../../../src/worker/log.js';
import { type Gitea, type GiteaRepository, sharedGitea } from '../../support/gitea.js';
import { concurrently, scratchDir, stoppable } from '../../support/index.js';
import { Fixture } from '../git/fixture.js';
import { connect } from './fixture.js';

describe('a protected branch of real Gitea', function () {
  this.timeout(120_000);
  let gitea: Gitea;
  let repository: GiteaRepository;
  before(async () => {
    gitea = await sharedGitea();
    repository = await gitea.createRepository('protected');
    await repository.api('POST', '/branches', { new_branch_name: 'staging' });
    await repository.api('POST', '/branches', { new_branch_name: 'signed/prod' });
    await repository.protect();
    await repository.protect({ rule_name: 'signed/*', enable_push_whitelist: false, require_signed_commits: true });
  });

  function worker(settings: object) {
    const entry = { url: gitea.url, password: { env: 'TOKEN' }, ...settings };
    const { credentials } = connect([entry], {
      TOKEN: gitea.bot.token,
      ADMIN: gitea.admin.token,
      WRONG: 'not-the-token',
    });
    const committer = { name: 'slipway', email: 'slipway@example.com' };
    const repositories = createRepositories({
      directory: scratchDir(),
      credentials,
      committer,
      log: createLog('silent'),
    });
    stoppable(() => repositories.close());
    return { credentials, repositories };
  }

  function app(name: string, targetRevision: string, mode?: string): any {
    const annotations = { 'slipway/managed': 'true', ...(mode && { 'slipway/pull-request': mode }) };
    return {
      metadata: { name, namespace: 'argocd', annotations },
      spec: { source: { repoURL: repository.url, path: name, targetRevision } },
    };
  }

  async function diagnose(settings: object, ...apps: any[]): Promise<string> {
    const { credentials, repositories } = worker(settings);
    const diagnoses = await checkGit(apps, repositories, credentials);
    return diagnoses
      .map(({ ok, detail }) => `${ok ? 'ok' : 'FAILED'} ${detail}`)
      .sort()
      .join('\n');
  }

  const forge = { type: 'gitea' };
  concurrently({
    async 'fails the doctor for the apps that would push to it, and for no other branch'() {
      const apps = [app('shop', 'HEAD'), app('reviewed', 'HEAD', 'merge'), app('trial', 'staging')];
      assert.match(
        await diagnose({ forge }, ...apps),
        /^FAILED main of \S+ is protected, so slipway cannot push for argocd\/shop: add the annotation slipway\/pull-request.*\nok may push to staging of \S+$/,
      );
    },

    async "passes the doctor for pull requests only if the forge's API answers"() {
      const reviewed = app('reviewed', 'refs/heads/main', 'merge');
      assert.match(
        await diagnose({ forge }, reviewed),
        /^ok reaches the forge's API, for pull requests into main of \S+; [^;]*unsigned commits$/,
      );
      assert.match(
        await diagnose({ forge: { ...forge, token: { env: 'WRONG' } } }, reviewed),
        /^FAILED .*401.*forge\.token/,
      );
      assert.match(await diagnose({}, reviewed), /^FAILED .*add forge: \{type: github\}, gitlab or gitea to the entry/);
    },

    async 'makes the doctor claim no more than it knows'() {
      assert.match(await diagnose({}, app('shop', 'main')), /^ok may push to \S+, unless main is protected/);
      const ownToken = { forge: { ...forge, token: { env: 'TOKEN' } } };
      assert.match(
        await diagnose(ownToken, app('shop', 'main'), app('trial', 'staging')),
        /^ok main of \S+ is protected, and the forge does not tell.*\nok the API's account may push to staging .* does not tell/,
      );
    },

    async 'tells the doctor of a need for signed commits, which Gitea shows only to an admin'() {
      const [pusher, reviewed] = [app('shop', 'signed/prod'), app('reviewed', 'signed/prod', 'merge')];
      const asAdmin = { forge, password: { env: 'ADMIN' } };
      const key = `${scratchDir('key')}/key`;
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
      const cases: [object, object, RegExp][] = [
        [asAdmin, pusher, /^FAILED signed\/prod of \S+ takes only signed commits.*give the repository a signingKey/],
        [asAdmin, reviewed, /^ok .*without a signingKey the forge may refuse the merge$/],
        [asAdmin, app('shop', 'main'), /^ok may push to main of \S+$/],
        [{ ...asAdmin, signingKey: { file: key } }, pusher, /^ok may push .*must know the signingKey/],
        [{ forge }, pusher, /^ok may push .*does not tell slipway's account whether it takes unsigned commits$/],
      ];
      for (const [settings, writer, expected] of cases) assert.match(await diagnose(settings, writer), expected);
    },

    async 'rejects a push, which names the annotation'() {
      const update = (await Fixture.start()).set('a.yaml', 'v2', {
        target: { repoURL: repository.url, branch: 'main' },
      });
      const outcome: any = await worker({}).repositories.update(update);
      assert.equal(outcome.kind, 'rejected');
      assert.match(
        outcome.message,
        /protected branch main[^]*The branch is protected: add the annotation slipway\/pull-request/,
      );
    },
  });
});
