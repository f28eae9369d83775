// Hands a login to git and ssh, with no secret in their arguments.
import { mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { SecretFile } from '../domain/common/secret.js';
import type { Login } from './credentials.js';
import type { Command } from './process-group.js';

/** ssh takes a passphrase only from a terminal or from a program. Each mirror holds a copy of this one. */
export const ASKPASS = { name: 'ssh-askpass', text: `#!/bin/sh\nprintf '%s\\n' "$SSH_PASSPHRASE"\n` };

/** A command that outlives a killed worker ends by itself after this long a silence. */
const ORPHAN_TIMEOUT_SECONDS = 120;

const HTTP_TIMEOUT_ENV = { GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: `${ORPHAN_TIMEOUT_SECONDS}` };

const SSH_OPTIONS = [
  'StrictHostKeyChecking=yes',
  'UpdateHostKeys=no',
  'PreferredAuthentications=publickey',
  'ControlPath=none',
  'ForwardAgent=no',
  `ConnectTimeout=${ORPHAN_TIMEOUT_SECONDS}`,
  `ServerAliveInterval=${ORPHAN_TIMEOUT_SECONDS / 4}`,
];

export interface LoginEnvironment extends Pick<Command<unknown>, 'env' | 'secret'> {
  /** Texts that no message may hold. */
  redacted: string[];
}

/** Private copies of secrets, which last for one command. */
export class TemporaryFiles {
  private folder?: string;

  async write(name: string, text: string): Promise<string> {
    this.folder ??= await mkdtemp(join(tmpdir(), 'slipway-'));
    const path = join(this.folder, name);
    await writeFile(path, text, { mode: 0o600 });
    return path;
  }

  async remove(): Promise<void> {
    if (this.folder) await rm(this.folder, { recursive: true, force: true });
  }
}

export async function loginEnvironment(
  login: Login,
  mirrorDirectory: string,
  temporary: TemporaryFiles,
): Promise<LoginEnvironment> {
  switch (login.kind) {
    case 'anonymous':
      return { env: HTTP_TIMEOUT_ENV, redacted: [] };
    case 'password':
      return passwordEnvironment(login);
    case 'ssh':
      return sshEnvironment(login, mirrorDirectory, temporary);
  }
}

/** The header goes out with the first request, which saves the round trip of a 401. */
function passwordEnvironment({ username, password }: Login & { kind: 'password' }): LoginEnvironment {
  const encoded = Buffer.from(`${username}:${password}`).toString('base64');
  return {
    env: { ...HTTP_TIMEOUT_ENV, GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'http.extraHeader', GIT_CONFIG_VALUE_0: '' },
    secret: { variable: 'GIT_CONFIG_VALUE_0', value: `Authorization: Basic ${encoded}` },
    redacted: [encoded, password],
  };
}

async function sshEnvironment(
  { key, passphrase, knownHosts }: Login & { kind: 'ssh' },
  mirrorDirectory: string,
  temporary: TemporaryFiles,
): Promise<LoginEnvironment> {
  const options = [...SSH_OPTIONS, passphrase ? 'NumberOfPasswordPrompts=1' : 'BatchMode=yes'];
  if (key) {
    const path = await pathForSsh(key, 'key', temporary);
    options.push(`IdentityFile=${quoteForSsh(path)}`, 'IdentitiesOnly=yes', 'IdentityAgent=none');
  }
  if (knownHosts) {
    const path = await pathForSsh(knownHosts, 'known_hosts', temporary);
    options.push(`UserKnownHostsFile=${quoteForSsh(path)}`, 'GlobalKnownHostsFile=/dev/null');
  }
  const env = {
    GIT_SSH_COMMAND: ['ssh', ...options.map((option) => `-o ${quoteForShell(option)}`)].join(' '),
    GIT_SSH_VARIANT: 'ssh',
  };
  if (!passphrase) return { env, redacted: [] };
  return {
    env: { ...env, SSH_ASKPASS: join(mirrorDirectory, ASKPASS.name), SSH_ASKPASS_REQUIRE: 'force' },
    secret: { variable: 'SSH_PASSPHRASE', value: passphrase },
    redacted: [passphrase],
  };
}

/** ssh refuses a key that others may read, has CRLF or lacks its last newline, as a mounted Secret often does. */
async function pathForSsh(file: SecretFile, name: 'key' | 'known_hosts', temporary: TemporaryFiles): Promise<string> {
  const text = file.kind === 'path' ? await readFile(file.path, 'utf8') : await file.read();
  const normalized = `${text.replaceAll('\r', '').trim()}\n`;
  if (file.kind === 'text' || text !== normalized) return temporary.write(name, normalized);
  const isExposedKey = name === 'key' && ((await stat(file.path)).mode & 0o077) !== 0;
  return isExposedKey ? temporary.write(name, normalized) : file.path;
}

const quoteForShell = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
const quoteForSsh = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
