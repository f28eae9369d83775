// Which repositories slipway may use, and with which credentials.
import { messageOf, Outage, quoted, Refusal } from '../domain/common/errors.js';
import { REPOSITORY_SETTINGS, withoutCredentials } from '../domain/common/files.js';
import type { Secret, SecretFile } from '../domain/common/secret.js';
import { isUnder, parseRemote, type Remote } from './remote.js';

/** The settings of the repositories under one URL prefix. */
export interface RepositoryEntry {
  prefix: Remote;
  origin: 'variables' | 'file';
  username?: string;
  password?: Secret;
  sshKey?: SecretFile;
  sshKeyPassphrase?: Secret;
  knownHosts?: SecretFile;
  /** An SSH private key, which signs every commit. */
  signingKey?: SecretFile;
}

/** What the `SLIPWAY_GIT_*` variables say: one set of credentials, for every prefix that they list. */
export interface DefaultCredentials {
  allowedUrls: string[];
  username?: string;
  password?: Secret;
  sshKeyPath?: string;
  sshKeyPassphrase?: Secret;
  knownHostsPath?: string;
}

export type Login =
  | { kind: 'anonymous' }
  | { kind: 'password'; username: string; password: string }
  /** Without `key` or `knownHosts`, ssh uses those of the worker's account. */
  | { kind: 'ssh'; key?: SecretFile; passphrase?: string; knownHosts?: SecretFile };

export interface Credentials {
  /** The entry with the longest prefix of `url`. Undefined if slipway may not use that repository. */
  entryFor(url: string): RepositoryEntry | undefined;
  /** The login for one use, from the present settings and secrets. Throws an `Outage` if there is none to be had. */
  for(url: string): Promise<Login & { entry: RepositoryEntry }>;
}

const VARIABLES = {
  password: 'SLIPWAY_GIT_PASSWORD',
  sshKey: 'SLIPWAY_GIT_SSH_KEY',
  knownHosts: 'SLIPWAY_GIT_KNOWN_HOSTS',
};

/** `entries` is asked at each use, so that a change of the settings applies at once. */
export function createCredentials(entries: () => RepositoryEntry[]): Credentials {
  function entryFor(url: string): RepositoryEntry | undefined {
    const remote = parseRemote(url.trim());
    const matching = remote ? entries().filter(({ prefix }) => isUnder(remote, prefix)) : [];
    return matching.sort(longestPrefixFirst)[0];
  }

  return {
    entryFor,
    async for(url) {
      const entry = entryFor(url);
      // It was allowed when the work began, so a commit may have been pushed. A `Refusal` would say that none was.
      if (!entry) throw new Outage('git-rejected', notAllowed(url).message);
      const login = await loginOf(entry).catch((error: unknown) => {
        throw unreadableCredentials(entry, error);
      });
      return { ...login, entry };
    },
  };
}

/** Of two equally long SSH prefixes, one that names the account comes first. */
function longestPrefixFirst({ prefix: one }: RepositoryEntry, { prefix: other }: RepositoryEntry): number {
  return other.path.length - one.path.length || Number(other.user !== undefined) - Number(one.user !== undefined);
}

async function loginOf(entry: RepositoryEntry): Promise<Login> {
  const { prefix, username = 'git', sshKey: key, knownHosts } = entry;
  if (prefix.protocol === 'ssh') return { kind: 'ssh', key, knownHosts, passphrase: await entry.sshKeyPassphrase?.() };
  const password = prefix.protocol === 'file' ? undefined : await entry.password?.();
  return password ? { kind: 'password', username, password } : { kind: 'anonymous' };
}

export function defaultEntries(defaults: DefaultCredentials): RepositoryEntry[] {
  const { allowedUrls, username, password, sshKeyPassphrase } = defaults;
  const atPath = (path?: string): SecretFile | undefined => (path ? { kind: 'path', path } : undefined);
  const sshKey = atPath(defaults.sshKeyPath);
  const knownHosts = atPath(defaults.knownHostsPath);
  return allowedUrls
    .flatMap((url) => parseRemote(url) ?? [])
    .map((prefix) => ({ prefix, origin: 'variables', username, password, sshKey, sshKeyPassphrase, knownHosts }));
}

/** For a message: where this entry's setting is made. */
export function settingName({ origin, prefix }: RepositoryEntry, key: keyof typeof VARIABLES): string {
  return origin === 'variables' ? VARIABLES[key] : `the ${key} of ${prefix.url} in the configuration file`;
}

export function notAllowed(url: string): Refusal {
  return new Refusal(
    'cannot-write',
    `slipway may not use ${quoted(withoutCredentials(url))}: add it, or a prefix of it, to ${REPOSITORY_SETTINGS}.`,
  );
}

export function unreadableCredentials({ prefix }: RepositoryEntry, error: unknown): Outage {
  if (error instanceof Outage) return error;
  return new Outage('git-rejected', `slipway cannot read its git credentials for ${prefix.url}: ${messageOf(error)}`);
}
