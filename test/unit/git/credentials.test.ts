import assert from 'node:assert/strict';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { chooseTargets } from '../../../src/doctor/git.js';
import { createCredentials } from '../../../src/git/credentials.js';

const FILE = `repositories:
  - {url: 'https://h/acme', username: team, password: {env: TEAM}}
  - {url: 'https://h/acme/public'}
  - {url: 'https://h/acme/shop.git', password: {env: SHOP}}
  - {url: 'https://same/', password: {env: SHOP}}
  - {url: 'ssh://h/acme', sshKey: {env: TEAM}, sshKeyPassphrase: {env: TEAM}}
  - {url: 'git@h:acme', sshKey: {env: SHOP}}
`;

describe('the credentials of a repository', () => {
  const env = {
    SLIPWAY_GIT_URL: 'https://h,https://h/acme/legacy,https://same,ssh://h',
    SLIPWAY_GIT_USERNAME: 'default',
    SLIPWAY_GIT_PASSWORD: 'default-secret',
    SLIPWAY_GIT_SSH_KEY: '/default-key',
    SLIPWAY_GIT_SSH_KEY_PASSPHRASE: 'default-passphrase',
    SLIPWAY_GIT_KNOWN_HOSTS: '/default-hosts',
    TEAM: 'team-secret',
    SHOP: 'shop-secret',
  };
  const { repositories } = parseSettings(env, parseConfigFile('/slipway.yaml', FILE));
  const credentials = createCredentials(() => repositories);

  async function loginFor(url: string): Promise<string> {
    const { kind, username, password, key, passphrase, knownHosts }: any = await credentials.for(url);
    const keyText = key?.path ?? (await key?.read());
    return [kind, username, password, keyText, passphrase, knownHosts?.path].filter(Boolean).join(' ');
  }

  const cases = {
    'https://h/other/x.git': 'password default default-secret',
    'https://h/acme/x.git': 'password team team-secret',
    'https://h/acme-labs/x.git': 'password default default-secret',
    'https://h/acme/public/x.git': 'anonymous',
    'https://h/acme/shop': 'password git shop-secret',
    'https://h/acme/shop2.git': 'password team team-secret',
    'https://h/acme/legacy/x': 'password default default-secret',
    'https://same/x': 'password git shop-secret',
    'git@h:other/x': 'ssh /default-key default-passphrase /default-hosts',
    'me@h:acme/x': 'ssh team-secret team-secret',
    'ssh://git@h/acme/x': 'ssh shop-secret',
  };
  for (const [url, login] of Object.entries(cases))
    it(`${url} gets ${login}`, async () => assert.equal(await loginFor(url), login));

  it('has none for a repository that no prefix allows', async () => {
    for (const url of [
      'http://h/acme/x',
      'https://h:8443/acme/x',
      'https://h/acme/public/../x',
      'https://other/acme',
    ]) {
      assert.equal(credentials.entryFor(url), undefined);
      await assert.rejects(credentials.for(url), /SLIPWAY_GIT_URL, or the repositories of its configuration file/);
    }
  });

  it('are each tried by the doctor, however many repositories come first', () => {
    const urls = [...Array.from({ length: 30 }, (_, i) => `https://h/acme/${i}`), 'https://other/x', 'https://same/x'];
    const targets = urls.map((repoURL) => ({ repoURL, branch: 'main' }));
    const chosen = chooseTargets(targets, credentials).map(({ repoURL }) => repoURL);
    assert.deepEqual([chosen.length, chosen.filter((url) => !url.includes('acme'))], [20, ['https://same/x']]);
  });
});
