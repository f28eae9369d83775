// Which repositories slipway may use, and with which credentials.
import { messageOf, Outage, quoted, Refusal } from '../domain/common/errors.js';
import { REPOSITORY_SETTINGS, withoutCredentials } from '../domain/common/files.js';
import type { Secret, SecretFile } from '../domain/common/secret.js';
import { type ForgeAddress, forgeAddress, type ForgeSettings } from './forge-address.js';
import type { AppToken, AppTokens, GitHubApp } from './github-app.js';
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
  /** Set whenever `githubApp` is. */
  forge?: ForgeSettings;
  githubApp?: GitHubApp;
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

export interface PasswordLogin {
  kind: 'password';
  username: string;
  password: string;
  /** Set if the password is a GitHub App's token. */
  appToken?: AppToken;
}

export type Login =
  | { kind: 'anonymous' }
  | PasswordLogin
  /** Without `key` or `knownHosts`, ssh uses those of the worker's account. */
  | { kind: 'ssh'; key?: SecretFile; passphrase?: string; knownHosts?: SecretFile };

export interface Credentials {
  /** The entry with the longest prefix of `url`. Undefined if slipway may not use that repository. */
  entryFor(url: string): RepositoryEntry | undefined;
  /** The login for one use, from the present settings and secrets. Throws an `Outage` if there is none to be had. */
  for(url: string): Promise<Login & { entry: RepositoryEntry }>;
  /** Like `for`, for one call to the forge's API at `api`. Only the entry's own API gets a login. */
  forApi(url: string, api: string): Promise<PasswordLogin>;
}

const VARIABLES = {
  password: 'SLIPWAY_GIT_PASSWORD',
  sshKey: 'SLIPWAY_GIT_SSH_KEY',
  knownHosts: 'SLIPWAY_GIT_KNOWN_HOSTS',
};

/** `entries` is asked at each use, so that a change of the settings applies at once. Only a `githubApp` needs `appTokens`. */
export function createCredentials(entries: () => RepositoryEntry[], appTokens?: AppTokens): Credentials {
  function entryFor(url: string): RepositoryEntry | undefined {
    const remote = parseRemote(url.trim());
    const matching = remote ? entries().filter(({ prefix }) => isUnder(remote, prefix)) : [];
    return matching.sort(longestPrefixFirst)[0];
  }

  async function withEntry<T>(url: string, read: (entry: RepositoryEntry) => Promise<T>): Promise<T> {
    const entry = entryFor(url);
    // It was allowed when the work began, so a commit may have been pushed. A `Refusal` would say that none was.
    if (!entry) throw new Outage('git-rejected', notAllowed(url).message);
    return read(entry).catch((error: unknown) => {
      throw unreadableCredentials(entry, error);
    });
  }

  async function appLogin(app: GitHubApp, address: ForgeAddress | undefined): Promise<PasswordLogin> {
    if (!address) throw new Error('a GitHub App needs a URL that ends in OWNER/REPOSITORY.');
    if (!appTokens) throw new TypeError('createCredentials needs appTokens for a GitHub App.');
    const appToken = await appTokens.for(app, address);
    return { kind: 'password', username: 'x-access-token', password: appToken.value, appToken };
  }

  return {
    entryFor,
    for: (url) =>
      withEntry(url, async (entry) => {
        const app = entry.prefix.protocol === 'ssh' ? undefined : entry.githubApp;
        const login = await (app ? appLogin(app, addressOf(url, entry)) : loginOf(entry));
        return { ...login, entry };
      }),
    forApi: (url, api) =>
      withEntry(url, async (entry) => {
        const { forge, githubApp, username = 'git' } = entry;
        const address = addressOf(url, entry);
        // The settings may have changed since the caller read them.
        if (address?.api !== api) throw new Error(`its forge is no longer ${api}.`);
        if (githubApp && !forge?.token) return appLogin(githubApp, address);
        const password = await (forge?.token ?? entry.password)?.();
        if (!password) throw new Error("the token for its forge's API is empty.");
        return { kind: 'password', username, password };
      }),
  };
}

export function addressOf(url: string, { forge }: RepositoryEntry): ForgeAddress | undefined {
  const remote = parseRemote(url.trim());
  return remote && forge && forgeAddress(remote, forge);
}

/** Whether git and the forge's API get the same credential, so that what the API says of rights holds for a push. */
export function sharesLoginWithApi({ prefix, forge }: RepositoryEntry): boolean {
  return prefix.protocol !== 'ssh' && forge?.token === undefined;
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

/** For a message: the setting whose credential the forge's API gets. */
export function apiSettingName({ prefix, forge, githubApp }: RepositoryEntry): string {
  const key = forge?.token ? 'forge.token' : githubApp ? 'githubApp' : 'password';
  return `the ${key} of ${prefix.url} in the configuration file`;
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
