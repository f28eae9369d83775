// Installation tokens of a GitHub App, each for one repository.
import { createPrivateKey } from 'node:crypto';
import { SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { ForgeAddress } from '../git/forge-address.js';
import type { AppToken, AppTokens, GitHubApp } from '../git/github-app.js';
import { createFetch } from '../net/fetch.js';
import { ForgeApi } from './api.js';
import { Connection } from './connection.js';
import { ForgeDenial, ForgeUnavailable } from './errors.js';
import { gitHubHeaders } from './github.js';

/** A token gets those of these permissions that the installation has, and no others. */
const USED_PERMISSIONS = ['contents', 'metadata', 'pull_requests', 'statuses', 'workflows'];
const MAX_TOKENS = 1000;
/** A token lasts an hour, and is renewed when a sixth of that is left. */
const MAX_TOKEN_USE = 50 * MINUTE;
const SHARE_OF_LIFE_USED = 5 / 6;
const NEW_TOKEN_PERIOD = 10 * SECOND;

const installationSchema = z.object({ id: z.number(), permissions: z.record(z.string(), z.string()) });
const tokenSchema = z.object({ token: z.string().min(1), expires_at: z.iso.datetime({ offset: true }) });

/** For how long a token is used that expires after `lifeMs`, by the worker's clock. */
export function usePeriodOf(lifeMs: number): number {
  return Math.min(MAX_TOKEN_USE, Math.max(SECOND, Math.round(lifeMs * SHARE_OF_LIFE_USED)));
}

export function createAppTokens(): AppTokens {
  const fetch = createFetch();
  /** By API and app. The rate limit on these requests is the app's own, apart from those of its tokens. */
  const connections = new Map<string, Connection>();

  function apiOf(app: GitHubApp, root: string): ForgeApi {
    const key = `${root} ${app.id}`;
    const connection = connections.get(key) ?? new Connection(root, fetch);
    connections.set(key, connection);
    return new ForgeApi({
      connection,
      route: '',
      login: async () => ({ kind: 'password', username: `${app.id}`, password: await signAppJwt(app) }),
      headersFor: gitHubHeaders,
      credentialSetting: () => 'githubApp',
    });
  }

  const tokens = new LRUCache<string, AppToken, { app: GitHubApp; address: ForgeAddress }>({
    max: MAX_TOKENS,
    ttl: MAX_TOKEN_USE,
    async fetchMethod(key, _expired, { context: { app, address }, options }): Promise<AppToken> {
      const created = await createToken(apiOf(app, address.api), address.path).catch((error: unknown) => {
        throw gotNoToken(app, address, error);
      });
      const createdAt = Date.now();
      options.ttl = usePeriodOf(Date.parse(created.expires_at) - createdAt);
      return {
        value: created.token,
        isNew: () => Date.now() - createdAt < NEW_TOKEN_PERIOD,
        discard() {
          if (tokens.peek(key)?.value === created.token) tokens.delete(key);
        },
      };
    },
  });

  return {
    for(app, address) {
      const key = [address.api, app.id, ...address.path].join(' ');
      return tokens.forceFetch(key, { context: { app, address } });
    },
  };
}

async function createToken(api: ForgeApi, path: string[]): Promise<z.output<typeof tokenSchema>> {
  const installation = await api.get(`/repos/${path.join('/')}/installation`, installationSchema);
  const permissions = Object.entries(installation.permissions).filter(([name]) => USED_PERMISSIONS.includes(name));
  const wanted = { repositories: path.slice(-1), permissions: Object.fromEntries(permissions) };
  return api.post(`/app/installations/${installation.id}/access_tokens`, wanted, tokenSchema);
}

async function signAppJwt({ id, privateKey }: GitHubApp): Promise<string> {
  const now = Math.floor(Date.now() / SECOND);
  try {
    // GitHub takes at most ten minutes, by its own clock.
    return await new SignJWT({ iss: String(id), iat: now - 60, exp: now + 8 * 60 })
      .setProtectedHeader({ alg: 'RS256', typ: 'JWT' })
      .sign(createPrivateKey(await privateKey()));
  } catch (error) {
    const problem = `The privateKey of GitHub App ${id} cannot be used (${messageOf(error)})`;
    throw new Outage('git-rejected', `${problem}: give the .pem file from the app's settings.`);
  }
}

/** Never a `ForgeDenial`, whose status the caller would take for the answer to its own request. */
function gotNoToken({ id }: GitHubApp, { api, path }: ForgeAddress, error: unknown): unknown {
  const problem = `GitHub App ${id} got no token for ${path.join('/')}`;
  if (error instanceof ForgeUnavailable)
    return new ForgeUnavailable(`${problem}: ${error.message}`, error.retryAfterMs);
  if (!(error instanceof ForgeDenial)) return error;
  const advice =
    error.status === 401
      ? "check githubApp's id and privateKey, and the worker's clock"
      : "install the app on this repository, and check the repository's address";
  return new Outage('git-rejected', `${problem}: ${api} answered ${error.status}: ${error.words} (${advice})`);
}
