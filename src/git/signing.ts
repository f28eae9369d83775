// SSH signatures for commits, made with ssh-keygen as git would make them.
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { SecretFile } from '../domain/common/secret.js';
import type { RepositoryEntry } from './credentials.js';

const TIMEOUT_MS = 10 * SECOND;
/** What git verifies a signature for. */
const NAMESPACE = 'git';

/** Returns the armored signature of a commit's text. Throws an `Outage` ('git-rejected') that names the way out. */
export type Sign = (commit: string) => Promise<string>;

/** ssh-keygen never prints a private key, so what it says may be shown. */
function describeFailure({ code, killed }: { code?: unknown; killed?: boolean }, stderr: string): string {
  if (code === 'ENOENT') return "the worker has no ssh-keygen on its PATH. Install OpenSSH's client";
  if (killed) return `ssh-keygen did not finish within ${formatDuration(TIMEOUT_MS)}`;
  if (/passphrase/i.test(stderr)) return 'the key has a passphrase. Remove it with ssh-keygen -p, or use another key';
  if (/^Load key/m.test(stderr)) return 'it is not an SSH private key. Give the whole private key, not the .pub file';
  return `ssh-keygen failed (${stderr.replace(/\s+/g, ' ').trim() || String(code)}). Signing needs OpenSSH 8.8 or later`;
}

function sshKeygen(directory: string, args: string[], input = ''): Promise<string> {
  // Without the worker's environment it finds no agent, and no program that would ask for a passphrase.
  const options = { cwd: directory, env: { PATH: process.env.PATH }, timeout: TIMEOUT_MS };
  return new Promise((resolve, reject) => {
    const child = execFile('ssh-keygen', args, options, (error, stdout, stderr) =>
      error ? reject(new Error(describeFailure(error, stderr))) : resolve(stdout),
    );
    // It exits without reading when it cannot load the key.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** ssh-keygen refuses a key that has CRLF or lacks its last newline. */
async function readKey(file: SecretFile): Promise<string> {
  const text = file.kind === 'path' ? await readFile(file.path, 'utf8') : await file.read();
  return `${text.replaceAll('\r', '').trim()}\n`;
}

/** Runs `work` in a private folder with a copy named `key`, since ssh-keygen also refuses a key that others may read. */
async function withKeyFile<T>(key: string, work: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(join(tmpdir(), 'slipway-signing-'));
  try {
    await writeFile(join(directory, 'key'), key, { mode: 0o600 });
    return await work(directory);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

interface KeyPair {
  privateKey: string;
  publicKey: string;
}

async function loadKeyPair(file: SecretFile): Promise<KeyPair> {
  const privateKey = await readKey(file);
  // The empty passphrase makes an encrypted key fail here, where signing would ask for one.
  const publicKey = await withKeyFile(privateKey, (directory) => sshKeygen(directory, ['-y', '-P', '', '-f', 'key']));
  return { privateKey, publicKey };
}

function signWith({ privateKey, publicKey }: KeyPair, text: string): Promise<string> {
  return withKeyFile(privateKey, async (directory) => {
    // A key in PEM format does not hold its public half in a form that signing can read.
    await writeFile(join(directory, 'key.pub'), publicKey);
    return sshKeygen(directory, ['-q', '-Y', 'sign', '-n', NAMESPACE, '-f', 'key'], text);
  });
}

function cannotSign({ prefix }: RepositoryEntry, error: unknown): Outage {
  const cause = messageOf(error).replace(/\.$/, '');
  return new Outage('git-rejected', `slipway cannot sign commits with the signingKey of ${prefix.url}: ${cause}.`);
}

/** Undefined for a repository without a `signingKey`. The key is read at the first signature, and kept for the others. */
export function signerFor(entry: RepositoryEntry | undefined): Sign | undefined {
  const file = entry?.signingKey;
  if (!file) return undefined;
  let keyPair: Promise<KeyPair> | undefined;
  return async (commit) => {
    try {
      return await signWith(await (keyPair ??= loadKeyPair(file)), commit);
    } catch (error) {
      throw cannotSign(entry, error);
    }
  };
}

/** Makes a signature and throws it away. Returns the public key, or undefined without a `signingKey`. Throws as `Sign` does. */
export async function checkSigningKey(entry: RepositoryEntry): Promise<string | undefined> {
  if (!entry.signingKey) return undefined;
  try {
    const keyPair = await loadKeyPair(entry.signingKey);
    await signWith(keyPair, 'Not a commit.\n');
    const [type, key] = keyPair.publicKey.trim().split(' ');
    return `${type} ${key}`;
  } catch (error) {
    throw cannotSign(entry, error);
  }
}
