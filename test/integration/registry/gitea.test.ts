import assert from 'node:assert/strict';
import { checkRegistries } from '../../../src/doctor/registries.js';
import { createRegistries } from '../../../src/registry/registries.js';
import { sharedGitea } from '../../support/gitea.js';
import { uniqueName } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { entriesOf, pushImage, sha256 } from './images.js';

describe("Gitea's registry", () => {
  const name = uniqueName('image');
  let entries, lookUp, single, index;

  before(async function () {
    this.timeout(120_000);
    const gitea = await sharedGitea();
    const { url, bot, organization } = gitea;
    single = await pushImage(gitea, name, 'v1');
    index = await pushImage(gitea, name, 'v2', ['amd64', 'arm64']);
    const listed = [
      { host: 'good.test', url, username: bot.name, password: { env: 'GOOD' } },
      { host: 'wrong.test', url, username: bot.name, password: { env: 'WRONG' } },
      { host: 'anonymous.test', url },
      { host: 'misplaced.test', url: `${url}/api/nothing` },
    ];
    entries = entriesOf(listed, { GOOD: bot.token, WRONG: 'not-the-password' });
    const registries = createRegistries(() => entries, recordingLog());
    lookUp = (host, rest) => registries.lookUp(`${host}/${organization}/${name}${rest}`);
  });

  it("gives a tag's digest, and for several platforms that of the index", async () => {
    assert.deepEqual(await lookUp('good.test', ':v1'), { kind: 'found', digest: single });
    assert.deepEqual(await lookUp('good.test', ':v2'), { kind: 'found', digest: index });
  });

  it('goes by the digest where one is given', async () => {
    assert.deepEqual(await lookUp('good.test', `:gone@${single}`), { kind: 'found', digest: single });
    assert.deepEqual(await lookUp('good.test', `:v1@${sha256('other')}`), { kind: 'missing' });
  });

  it('knows a mistyped tag or name', async () => {
    assert.deepEqual(await lookUp('good.test', ':v11'), { kind: 'missing' });
    assert.deepEqual(await lookUp('good.test', 'x:v1'), { kind: 'missing' });
  });

  it('takes no refusal, and no wrong address, for a missing image', async () => {
    assert.match((await lookUp('wrong.test', ':v1')).warning, /^The registry wrong\.test .*401.*check its credentials/);
    assert.match(
      (await lookUp('anonymous.test', ':v1')).warning,
      /^The registry anonymous\.test .*401.*give it credentials/,
    );
    assert.match((await lookUp('misplaced.test', ':v1')).warning, /does not answer as a registry/);
  });

  it('is tried by doctor', async () => {
    const lines = (await checkRegistries({ registries: entries })).map(({ ok, detail }) => `${ok} ${detail}`);
    assert.match(lines[0], /^true good\.test accepts the credentials/);
    assert.match(lines[1], /^false wrong\.test: its token service answered 401/);
    assert.match(lines[2], /^true anonymous\.test .*only its public images/);
    assert.match(lines[3], /^false misplaced\.test: it does not answer as a registry/);
  });
});
