import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { userInfo } from 'node:os';
import { readConfig } from '../../../src/config.js';
import { createCredentials } from '../../../src/git/credentials.js';
import {
  concurrently,
  freePort,
  output,
  scratchDir,
  startDaemon,
  stoppable,
  tool,
  until,
} from '../../support/index.js';
import { expectKind, Fixture, type WorkerOptions } from './fixture.js';

const PASSPHRASE = `it's a "$ecret" \\ `.trim();

describe('git: SSH', () => {
  let folder: string;
  let port: number;

  before(async () => {
    [folder, port] = [`${scratchDir('ssh')}/it's 100% odd`, await freePort()];
    mkdirSync(folder);
    const keys = { host: '', plain: '', locked: PASSPHRASE, stranger: '' };
    for (const [name, passphrase] of Object.entries(keys))
      await output(tool('ssh-keygen'), ['-q', '-t', 'ed25519', '-a', '1', '-N', passphrase, '-f', `${folder}/${name}`]);
    const publicKey = (name: string): string => readFileSync(`${folder}/${name}.pub`, 'utf8');
    const server = scratchDir('sshd');
    writeFileSync(`${server}/authorized`, publicKey('plain') + publicKey('locked'));
    writeFileSync(`${folder}/known`, `[127.0.0.1]:${port} ${publicKey('host')}`);
    writeFileSync(`${folder}/changed`, `[127.0.0.1]:${port} ${publicKey('stranger')}`);
    writeFileSync(`${folder}/empty`, '');
    const mounted = readFileSync(`${folder}/plain`, 'utf8').trim().replaceAll('\n', '\r\n');
    writeFileSync(`${folder}/mounted`, mounted, { mode: 0o644 });

    const settings = [
      `ListenAddress=127.0.0.1:${port}`,
      `AuthorizedKeysFile=${server}/authorized`,
      'StrictModes=no',
      'PidFile=none',
      'AcceptEnv=GIT_PROTOCOL',
      'KexAlgorithms=curve25519-sha256',
      `SetEnv=HOME=${server}`,
    ];
    // Run by root, sshd insists on this folder.
    if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true });
    const args = ['-D', '-e', '-f', '/dev/null', '-h', `${folder}/host`, ...settings.flatMap((line) => ['-o', line])];
    const sshd = startDaemon(tool('sshd'), args, { logFile: `${server}/log` });
    await sshd.ready(() => sshd.log().includes('Server listening'));
  });

  async function deploy(options: WorkerOptions, name = 'repo') {
    const repo = await Fixture.start();
    repo.url = `ssh://${userInfo().username}@127.0.0.1:${port}${repo.bare.replace('repo.git', `${name}.git`)}`;
    const worker = repo.worker({ sshKeyPath: `${folder}/plain`, knownHostsPath: `${folder}/known`, ...options });
    const outcome = await worker.update(repo.set('a.yaml', 'v2', { target: { repoURL: repo.url, branch: 'HEAD' } }));
    assert.equal(repo.git('show', 'main:a.yaml'), outcome.kind === 'pushed' ? 'v2' : 'v1');
    return outcome;
  }
  const pushes = async (options: WorkerOptions) => expectKind(await deploy(options), 'pushed');
  const isRejected = async (options: WorkerOptions, words: RegExp, name?: string) =>
    assert.match(expectKind(await deploy(options, name), 'rejected').message, words);
  const locked = (passphrase: string) => ({ sshKeyPath: `${folder}/locked`, sshKeyPassphrase: async () => passphrase });

  /** The variables would do for every repository, but the file's entry is the one that counts. */
  function fromFile(entry: object, env = {}): WorkerOptions {
    const path = `${scratchDir('config')}/slipway.yaml`;
    const url = `ssh://127.0.0.1:${port}`;
    writeFileSync(path, JSON.stringify({ repositories: [{ url, ...entry }] }));
    const { repositories } = readConfig({
      SLIPWAY_CONFIG: path,
      SLIPWAY_GIT_URL: url,
      SLIPWAY_GIT_SSH_KEY: `${folder}/plain`,
      SLIPWAY_GIT_KNOWN_HOSTS: `${folder}/known`,
      ...env,
    });
    return { credentials: createCredentials(() => repositories) };
  }

  concurrently({
    'pushes with the key and host keys of an entry': () =>
      pushes(fromFile({ sshKey: { file: `${folder}/plain` }, knownHosts: `${folder}/known` })),
    'pushes with a key, passphrase and host keys from variables that an entry names': () =>
      pushes(
        fromFile(
          { sshKey: { env: 'KEY' }, sshKeyPassphrase: { env: 'PASSPHRASE' }, knownHosts: { env: 'HOSTS' } },
          { KEY: readFileSync(`${folder}/locked`, 'utf8'), PASSPHRASE, HOSTS: readFileSync(`${folder}/known`, 'utf8') },
        ),
      ),
    "an entry's unknown key is rejected, and the entry is named": () =>
      isRejected(
        fromFile({ sshKey: { file: `${folder}/stranger` }, knownHosts: { file: `${folder}/known` } }),
        /Permission denied.*check the sshKey of ssh:\S+ in the configuration file/,
      ),
    'pushes with a key': () => pushes({}),
    'pushes with a key and its passphrase': () => pushes(locked(PASSPHRASE)),
    'pushes with a key as a secret is often mounted': () => pushes({ sshKeyPath: `${folder}/mounted` }),
    'a wrong passphrase is rejected': () => isRejected(locked('wrong'), /Permission denied.*passphrase/),
    'an unknown key is rejected': () => isRejected({ sshKeyPath: `${folder}/stranger` }, /Permission denied/),
    'a missing key is rejected': () => isRejected({ sshKeyPath: `${folder}/nothing` }, /cannot read.*nothing/),
    'an unknown host is rejected': () => isRejected({ knownHostsPath: `${folder}/empty` }, /SLIPWAY_GIT_KNOWN_HOSTS/),
    'a changed host key is rejected': () => isRejected({ knownHostsPath: `${folder}/changed` }, /HAS CHANGED/),
    'a missing repository is rejected': () => isRejected({}, /does not appear to be a git repository/, 'nothing'),

    async 'a silent host times out, and ssh ends too'() {
      const sockets: Socket[] = [];
      const silent = createServer((socket) => sockets.push(socket.on('error', () => {}).resume())).listen(
        0,
        '127.0.0.1',
      );
      await once(silent, 'listening');
      stoppable(() => silent.close());
      const repo = await Fixture.start();
      repo.url = `ssh://git@127.0.0.1:${(silent.address() as AddressInfo).port}/repo.git`;
      const worker = repo.worker({ sshKeyPath: `${folder}/plain`, knownHostsPath: `${folder}/known`, timeoutMs: 1000 });
      await assert.rejects(worker.snapshot(repo.url, 'main'), { code: 'git-unreachable' });
      await until('ssh to hang up', () => sockets.every(({ destroyed }) => destroyed));
    },
  });
});
