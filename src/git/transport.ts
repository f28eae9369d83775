// Commands that talk to a server: credentials, proxies, host keys and time limits.
import { mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, Outage } from '../domain/common/errors.js';
import { type Command, type Ran, runGit } from './command.js';
import { causeOf } from './failure.js';
import type { Remote } from './remote.js';
import type { GitOptions } from './types.js';

/** ssh takes a passphrase only from a terminal or from a program. Each mirror holds this one. */
export const ASKPASS = { name: 'ssh-askpass', text: `#!/bin/sh\nprintf '%s\\n' "$SSH_PASSPHRASE"\n` };

const INHERITED = /^((https?|all|no)_proxy|GIT_(PROXY_)?SSL_\w+|SSL_CERT_(FILE|DIR)|SSH_AUTH_SOCK|TMPDIR)$/i;
/** A command that outlives a killed worker ends by itself after this long a silence. */
const ORPHAN_SECONDS = 120;

interface Access extends Pick<Command, 'env' | 'secret'> {
  /** Texts that no message may hold. */
  hidden: string[];
  release?: () => Promise<void>;
}

function inherited(): Record<string, string> {
  const entries = Object.entries(process.env).filter(([name, value]) => value && INHERITED.test(name));
  // Not every build of git reads the variables that other programs take their authorities from.
  const authorities = process.env.SSL_CERT_FILE || process.env.CURL_CA_BUNDLE;
  return { ...(authorities && { GIT_SSL_CAINFO: authorities }), ...(Object.fromEntries(entries) as object) };
}

async function httpAccess({ username = 'git', password }: GitOptions): Promise<Access> {
  const env = { GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: `${ORPHAN_SECONDS}` };
  const token = await password?.();
  if (!token) return { env, hidden: [] };
  const basic = Buffer.from(`${username}:${token}`).toString('base64');
  return {
    // Sent unasked, which saves the round trip of a 401. The mirror's configuration forbids redirects.
    env: { ...env, GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'http.extraHeader', GIT_CONFIG_VALUE_0: '' },
    secret: { variable: 'GIT_CONFIG_VALUE_0', value: `Authorization: Basic ${basic}` },
    hidden: [basic, token],
  };
}

/** ssh refuses a key that others may read, or with CRLF or no last newline, as mounted secrets often are. Those get a brief copy. */
async function usableKey(path: string): Promise<{ path: string; release?: () => Promise<void> }> {
  const [text, { mode }] = await Promise.all([readFile(path, 'utf8'), stat(path)]);
  const clean = `${text.replaceAll('\r', '').trim()}\n`;
  if (text === clean && !(mode & 0o077)) return { path };
  const folder = await mkdtemp(join(tmpdir(), 'slipway-'));
  await writeFile(join(folder, 'key'), clean, { mode: 0o600 });
  return { path: join(folder, 'key'), release: () => rm(folder, { recursive: true, force: true }) };
}

const forShell = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
const forSsh = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;

async function sshAccess(options: GitOptions, directory: string): Promise<Access> {
  const { sshKeyPath, knownHostsPath } = options;
  const passphrase = await options.sshKeyPassphrase?.();
  const key = sshKeyPath ? await usableKey(sshKeyPath) : undefined;
  const settings = [
    'StrictHostKeyChecking=yes',
    'UpdateHostKeys=no',
    'PreferredAuthentications=publickey',
    'ControlPath=none',
    'ForwardAgent=no',
    `ConnectTimeout=${ORPHAN_SECONDS}`,
    `ServerAliveInterval=${ORPHAN_SECONDS / 4}`,
    passphrase ? 'NumberOfPasswordPrompts=1' : 'BatchMode=yes',
    ...(key ? [`IdentityFile=${forSsh(key.path)}`, 'IdentitiesOnly=yes', 'IdentityAgent=none'] : []),
    ...(knownHostsPath ? [`UserKnownHostsFile=${forSsh(knownHostsPath)}`, 'GlobalKnownHostsFile=/dev/null'] : []),
  ];
  const env = {
    GIT_SSH_COMMAND: ['ssh', ...settings.map((setting) => `-o ${forShell(setting)}`)].join(' '),
    GIT_SSH_VARIANT: 'ssh',
    ...(passphrase && { SSH_ASKPASS: join(directory, ASKPASS.name), SSH_ASKPASS_REQUIRE: 'force' }),
  };
  const secret = passphrase ? { variable: 'SSH_PASSPHRASE', value: passphrase } : undefined;
  return { env, secret, hidden: passphrase ? [passphrase] : [], release: key?.release };
}

export class Transport {
  url: string;

  constructor(
    private readonly remote: Remote,
    private readonly options: GitOptions,
  ) {
    this.url = remote.url;
  }

  /** Runs the command that `make` gives for the repository's URL. Its stderr holds no secret. */
  async run(directory: string, make: (url: string) => Command): Promise<Ran> {
    const { url } = this;
    const ran = await this.runOnce(directory, make(url));
    if (ran.ok || causeOf(ran) !== 'redirect' || url.endsWith('.git')) return ran;
    // GitLab redirects an address without the suffix, and that is the one redirect known to lead to the same repository.
    const again = await this.runOnce(directory, make(`${url}.git`));
    if (!again.ok && causeOf(again) === 'denied') return ran;
    this.url = `${url}.git`;
    return again;
  }

  private async runOnce(directory: string, command: Command): Promise<Ran> {
    const { env, secret, hidden, release } = await this.access(directory).catch((error: unknown) => {
      throw new Outage('git-rejected', `slipway cannot read its git credentials: ${messageOf(error)}`);
    });
    const ran = await runGit(directory, {
      ...command,
      env: { ...inherited(), GIT_ALLOW_PROTOCOL: this.remote.protocol, ...env },
      secret,
    });
    await release?.();
    const stderr = hidden.reduce((text, word) => text.replaceAll(word, '***'), ran.stderr);
    return { ...ran, stderr: stderr.replace(/(:\/\/[^\s/:]*):[^\s/]*@/g, '$1:***@') };
  }

  private access(directory: string): Promise<Access> {
    if (this.remote.protocol === 'file') return Promise.resolve({ hidden: [] });
    return this.remote.protocol === 'ssh' ? sshAccess(this.options, directory) : httpAccess(this.options);
  }
}
