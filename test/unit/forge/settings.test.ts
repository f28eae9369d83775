import assert from 'node:assert/strict';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { createCredentials } from '../../../src/git/credentials.js';
import { forgeAddress, type ForgeType } from '../../../src/git/forge-address.js';
import { parseRemote } from '../../../src/git/remote.js';

describe("the address of a repository's forge", () => {
  const cases: [type: ForgeType, url: string, expected: string | undefined, api?: string][] = [
    ['github', 'https://github.com/acme/shop.git', 'https://api.github.com acme/shop'],
    ['github', 'git@github.com:acme/shop.git', 'https://api.github.com acme/shop'],
    ['github', 'ssh://git@ssh.github.com:443/acme/shop', 'https://api.github.com acme/shop'],
    ['github', 'https://git.example.com:8443/acme/shop/', 'https://git.example.com:8443/api/v3 acme/shop'],
    ['github', 'octo@octo.ghe.com:acme/shop.git', 'https://api.octo.ghe.com acme/shop'],
    ['github', 'https://github.com/acme', undefined],
    ['gitlab', 'https://gitlab.com/acme/team/shop.git', 'https://gitlab.com/api/v4 acme/team/shop'],
    ['gitlab', 'ssh://git@altssh.gitlab.com:443/acme/shop.git', 'https://gitlab.com/api/v4 acme/shop'],
    ['gitlab', 'https://h/gitlab/acme/shop', 'https://h/gitlab/api/v4 acme/shop', 'https://h/gitlab/api/v4'],
    ['gitlab', 'git@h:gitlab/acme/shop', 'https://h/gitlab/api/v4 gitlab/acme/shop', 'https://h/gitlab/api/v4'],
    ['gitea', 'http://127.0.0.1:3000/acme/shop.git', 'http://127.0.0.1:3000/api/v1 acme/shop'],
    ['gitea', 'https://h/git/acme/shop.git', 'https://h/git/api/v1 acme/shop'],
    ['gitea', 'ssh://git@h:2222/acme/my.git.shop.git', 'https://h/api/v1 acme/my.git.shop'],
    ['gitea', 'https://h/caf%C3%A9/café', 'https://h/api/v1 caf%C3%A9/caf%C3%A9'],
  ];
  for (const [type, url, expected, api] of cases) {
    it(`${type} ${url}: ${expected}`, () => {
      const address = forgeAddress(parseRemote(url)!, { type, api });
      assert.equal(address && `${address.api} ${address.path.join('/')}`, expected);
    });
  }
});

describe("an entry's forge and GitHub App", () => {
  const parse = (entry: string) =>
    parseSettings({ A: 'a', B: 'b' }, parseConfigFile('/slipway.yaml', `repositories:\n  - {${entry}}\n`)).repositories;
  const https = "url: 'https://h/acme', password: {env: A}";
  const app = 'githubApp: {id: 1, privateKey: {env: B}}';

  const mistakes: [string, RegExp][] = [
    [`${https}, forge: {type: bitbucket}`, /forge\.type must be github or gitlab or gitea/],
    [`${https}, forge: {type: gitea, api: 'https://me:secret@h/api/v1'}`, /forge\.api must be a URL [^@]*$/],
    [`${https}, forge: {type: gitea, api: h/api/v1}`, /forge\.api must be a URL/],
    [`${https}, forge: {type: gitea, token: inline}`, /forge\.token must be \{file: PATH\}/],
    [`${https}, forge: {type: gitlab, mergeMethod: rebase}`, /forge\.mergeMethod must be merge or squash/],
    [`${https}, ${app}`, /githubApp takes the place of password/],
    ["url: 'git@h:acme', forge: {type: github}", /forge needs a token for the API: give it token\./],
    ["url: 'https://h/acme', forge: {type: github}", /give it token, or set password/],
    [`url: 'https://h/acme', ${app}, forge: {type: gitea}`, /githubApp does not go with a gitea forge/],
    ["url: 'https://h/acme', githubApp: {id: 'my app', privateKey: {env: B}}", /githubApp\.id must be the app's id/],
    ['url: /srv/git, forge: {type: gitea, token: {env: B}}', /forge needs api/],
  ];
  for (const [entry, message] of mistakes) it(`refuses ${entry}`, () => assert.throws(() => parse(entry), message));

  it('gives the API forge.token, and git the password', async () => {
    const entries = parse(`${https}, forge: {type: gitea, api: 'https://api.h/v1/', token: {env: B}}`);
    const credentials = createCredentials(() => entries);
    const forGit: any = await credentials.for('https://h/acme/shop');
    const forApi = await credentials.forApi('https://h/acme/shop', 'https://api.h/v1');
    assert.deepEqual([forGit.password, forApi.password], ['a', 'b']);
  });

  it('leaves git over SSH to its key, beside a GitHub App', async () => {
    const entries = parse(`url: 'git@h:acme', ${app}`);
    const login = await createCredentials(() => entries).for('git@h:acme/shop');
    assert.deepEqual([login.kind, login.entry.forge], ['ssh', { type: 'github' }]);
  });
});
