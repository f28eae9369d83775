import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import type { SecretFile } from '../../../src/domain/common/secret.js';
import { createCredentials, defaultEntries } from '../../../src/git/credentials.js';
import { checkSigningKey } from '../../../src/git/signing.js';
import { concurrently, scratchDir } from '../../support/index.js';
import { expectKind, Fixture } from './fixture.js';

function newKey(...options: string[]) {
  const path = `${scratchDir('key')}/key`;
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', ...options, '-f', path]);
  const publicKey = readFileSync(`${path}.pub`, 'utf8').split(' ').slice(0, 2).join(' ');
  return { text: readFileSync(path, 'utf8'), publicKey };
}

const inVariable = (text: string): SecretFile => ({ kind: 'text', read: async () => text });

/** As Kubernetes mounts a Secret: readable by all, behind a symlink. */
function mounted(text: string): SecretFile {
  const folder = scratchDir('mount');
  writeFileSync(`${folder}/data`, text, { mode: 0o644 });
  symlinkSync('data', `${folder}/key`);
  return { kind: 'path', path: `${folder}/key` };
}

const entryWith = (signingKey?: SecretFile) => ({
  ...defaultEntries({ allowedUrls: ['https://git.example.com/acme'] })[0]!,
  signingKey,
});

function signingWorker(repo: Fixture, signingKey: SecretFile) {
  const { username, password } = repo.server.git;
  const entries = defaultEntries({ allowedUrls: [repo.url], username, password: async () => password });
  return repo.worker({ credentials: createCredentials(() => entries.map((entry) => ({ ...entry, signingKey }))) });
}

function verify(repo: Fixture, publicKey: string, ...commits: string[]): void {
  const allowed = `${scratchDir('signers')}/allowed`;
  writeFileSync(allowed, `slipway@example.com ${publicKey}\n`);
  repo.git('-c', `gpg.ssh.allowedSignersFile=${allowed}`, 'verify-commit', ...commits);
}

describe('signed commits', () => {
  concurrently({
    async 'git verifies each commit of a group, and one on a branch of its own'() {
      const [repo, key] = [await Fixture.start(), newKey()];
      const worker = signingWorker(repo, mounted(key.text));
      const updates = [
        repo.set('a.yaml', 'v2', { author: 'Zoë' }),
        repo.set('b.yaml', 'v2'),
        repo.set('c.yaml', 'v2', { pushTo: 'review' }),
      ];
      const outcomes = await Promise.all(updates.map((update) => worker.update(update)));
      const commits = outcomes.map((outcome) => expectKind(outcome, 'pushed').commit);
      assert.deepEqual(worker.pushes.toSorted(), [1, 2]);
      verify(repo, key.publicKey, ...commits);
      assert.throws(() => verify(repo, newKey().publicKey, commits[0]!));
      repo.git('fsck', '--strict');
      assert.equal(await repo.worker().find(repo.target, updates[0]!.trailers), commits[0]);
    },

    async 'a replaced key signs the next commit'() {
      const [repo, keys] = [await Fixture.start(), [newKey(), newKey('-t', 'ecdsa', '-m', 'PEM')]];
      let current = '';
      const worker = signingWorker(repo, { kind: 'text', read: async () => current });
      for (const [index, { text, publicKey }] of keys.entries()) {
        current = text;
        verify(repo, publicKey, expectKind(await worker.update(repo.set('a.yaml', `w${index}`)), 'pushed').commit);
      }
    },

    async 'a key that cannot sign pushes nothing, and is not quoted'() {
      const [repo, { text }] = [await Fixture.start(), newKey('-N', 'hunter2')];
      const [worker, head] = [signingWorker(repo, inVariable(text)), repo.head()];
      const { message } = expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'rejected');
      assert.match(message, /signingKey of http.*has a passphrase/);
      assert.equal(repo.head(), head);
      assert.ok(![message, ...worker.logged].join().includes(text.split('\n')[2]!));
      expectKind(await worker.update(repo.set('a.yaml', 'v1')), 'unchanged');
    },
  });

  it('takes a key as people save it', async () => {
    const { text, publicKey } = newKey();
    const files = [mounted(`\ufeff${text.replaceAll('\n', '\r\n')}`), mounted(text.trim()), inVariable(text.trim())];
    for (const file of files) assert.equal(await checkSigningKey(entryWith(file)), publicKey);
    assert.equal(await checkSigningKey(entryWith()), undefined);
  });

  it('says what is wrong with a key', async () => {
    const { text, publicKey } = newKey();
    const cases: [SecretFile, RegExp][] = [
      [mounted(publicKey), /not an SSH private key/],
      [mounted(text.slice(0, 200)), /not an SSH private key/],
      [mounted(''), /not an SSH private key/],
      [mounted(newKey('-t', 'ecdsa', '-m', 'PEM', '-N', 'hunter2').text), /has a passphrase/],
      [{ kind: 'path', path: `${scratchDir('none')}/key` }, /no such file/],
    ];
    for (const [file, message] of cases)
      await assert.rejects(checkSigningKey(entryWith(file)), { code: 'git-rejected', message });
  });

  it('names a missing ssh-keygen', async () => {
    const [entry, path] = [entryWith(inVariable(newKey().text)), process.env.PATH];
    process.env.PATH = scratchDir('empty');
    const checking = checkSigningKey(entry).finally(() => (process.env.PATH = path));
    await assert.rejects(checking, /no ssh-keygen on its PATH/);
  });
});
