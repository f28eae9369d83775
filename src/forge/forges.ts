// The forge of each repository, from its entry in the configuration file. docs/forges.md describes how it behaves.
import { setMaxListeners } from 'node:events';
import { SECOND } from '../domain/common/duration.js';
import { quoted, Refusal } from '../domain/common/errors.js';
import { withoutCredentials } from '../domain/common/files.js';
import type { Log } from '../domain/common/log.js';
import {
  addressOf,
  apiSettingName,
  type Credentials,
  notAllowed,
  type PasswordLogin,
  type RepositoryEntry,
} from '../git/credentials.js';
import type { ForgeAddress, ForgeType } from '../git/forge-address.js';
import { basicAuthorization } from '../net/dispatcher.js';
import { createFetch } from '../net/fetch.js';
import type { Adapter } from './adapter.js';
import { ForgeApi } from './api.js';
import { Connection } from './connection.js';
import { Gitea } from './gitea.js';
import { GitHub, gitHubHeaders } from './github.js';
import { GitLab } from './gitlab.js';
import { Poll } from './poll.js';
import { RepositoryForge } from './repository-forge.js';
import { DEFAULT_PACE, type Pace } from './schedule.js';
import type { Forge, Forges } from './types.js';
import { WriteQueue } from './write-queue.js';

interface Kind {
  routeOf(path: string[]): string;
  headersFor(login: PasswordLogin): Record<string, string>;
  createAdapter(api: ForgeApi, path: string[]): Adapter;
}

const KINDS: Record<ForgeType, Kind> = {
  github: {
    routeOf: (path) => `/repos/${path.join('/')}`,
    headersFor: gitHubHeaders,
    createAdapter: (api, path) => new GitHub(api, path),
  },
  gitlab: {
    routeOf: (path) => `/projects/${path.join('%2F')}`,
    headersFor: ({ password }) => ({ authorization: `Bearer ${password}` }),
    createAdapter: (api) => new GitLab(api),
  },
  gitea: {
    routeOf: (path) => `/repos/${path.join('/')}`,
    // In this form Gitea takes a token as well as an account's password.
    headersFor: (login) => ({ authorization: basicAuthorization(login) }),
    createAdapter: (api) => new Gitea(api),
  },
};

export interface ForgesOptions {
  credentials: Credentials;
  log: Log;
  pace?: Pace;
  gitHubWriteIntervalMs?: number;
}

export function createForges(options: ForgesOptions): Forges {
  const { credentials, log, pace = DEFAULT_PACE, gitHubWriteIntervalMs = SECOND } = options;
  const fetch = createFetch();
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const connections = new Map<string, Connection>();
  const forges = new Map<string, Forge>();

  function createConnection(api: string, { forge }: RepositoryEntry): Connection {
    const writes = forge?.type === 'github' ? new WriteQueue(api, gitHubWriteIntervalMs, closing.signal) : undefined;
    return new Connection(api, fetch, closing.signal, writes);
  }

  function createForge(repoURL: string, entry: RepositoryEntry, kind: Kind, { api: root, path }: ForgeAddress): Forge {
    const key = `${entry.prefix.url} ${root}`;
    const connection = connections.get(key) ?? createConnection(root, entry);
    connections.set(key, connection);
    const presentEntry = (): RepositoryEntry => credentials.entryFor(repoURL) ?? entry;
    const api = new ForgeApi({
      connection,
      route: kind.routeOf(path),
      login: () => credentials.forApi(repoURL, root),
      headersFor: kind.headersFor,
      credentialSetting: () => apiSettingName(presentEntry()),
    });
    const adapter = kind.createAdapter(api, path);
    const poll = new Poll({ adapter, repository: withoutCredentials(repoURL), pace, log, closing: closing.signal });
    return new RepositoryForge(adapter, poll, () => presentEntry().forge?.mergeMethod);
  }

  return {
    for(repoURL) {
      const entry = credentials.entryFor(repoURL);
      if (!entry) throw notAllowed(repoURL);
      if (!entry.forge) throw noForge(repoURL, entry);
      const address = addressOf(repoURL, entry);
      if (!address)
        throw new Refusal(
          'cannot-write',
          `${quoted(withoutCredentials(repoURL))} names no owner and repository on a forge: check the repoURL.`,
        );
      const key = [entry.prefix.url, entry.forge.type, address.api, ...address.path].join(' ');
      const forge = forges.get(key) ?? createForge(repoURL, entry, KINDS[entry.forge.type], address);
      forges.set(key, forge);
      return forge;
    },
    close: () => closing.abort(),
  };
}

function noForge(repoURL: string, { origin, prefix }: RepositoryEntry): Refusal {
  const setting = 'forge: {type: github}, gitlab or gitea';
  const remedy =
    origin === 'file'
      ? `add ${setting} to the entry of ${prefix.url} in the configuration file's repositories`
      : `list it in the configuration file's repositories, with ${setting}`;
  return new Refusal(
    'cannot-write',
    `slipway cannot open a pull request in ${withoutCredentials(repoURL)}, since it knows no forge for it: ${remedy}.`,
  );
}
