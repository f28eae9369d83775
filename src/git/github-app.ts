// Installation tokens of a GitHub App, each for one repository.
import { createPrivateKey } from 'node:crypto';
import { SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { retry } from '../async.js';
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import { hasCode, HttpError } from '../net/errors.js';
import { HttpClient } from '../net/http-client.js';
import { proxyFor } from '../net/proxy.js';
import type { ForgeAddress } from './forge-address.js';

/** Later versions of the API leave out a pull request's `merge_commit_sha`. */
export const GITHUB_HEADERS = { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' };

/** A token gets those of these permissions that the installation has, and no others. */
const USED_PERMISSIONS = ['contents', 'metadata', 'pull_requests', 'statuses', 'workflows'];
const MAX_TOKENS = 1000;
/** A token lasts an hour, and is renewed when a sixth of that is left. */
const MAX_TOKEN_USE = 50 * MINUTE;
const SHARE_OF_LIFE_USED = 5 / 6;
/** For this long, some of GitHub's servers may not know a token yet. */
const NEW_TOKEN_PERIOD = 10 * SECOND;
/** Their pauses add up to 7.5 s. */
const UNKNOWN_TOKEN_RETRIES = 4;

export interface GitHubApp {
  /** The app's id, or its client id. */
  id: number | string;
  privateKey: Secret;
}

export interface AppToken {
  value: string;
  isNew(): boolean;
  /** For a token that GitHub no longer accepts: the next use gets another. */
  discard(): void;
}

const installationSchema = z.object({ id: z.number(), permissions: z.record(z.string(), z.string()) });
const tokenSchema = z.object({ token: z.string().min(1), expires_at: z.iso.datetime({ offset: true }) });

export class AppTokens {
  private readonly tokens = new LRUCache<string, AppToken, { app: GitHubApp; address: ForgeAddress }>({
    max: MAX_TOKENS,
    ttl: MAX_TOKEN_USE,
    fetchMethod: async (key, _expired, { context, options }) => {
      const { token: value, expires_at: expiresAt } = await createToken(context.app, context.address);
      const createdAt = Date.now();
      const use = Math.round((Date.parse(expiresAt) - createdAt) * SHARE_OF_LIFE_USED);
      options.ttl = Math.min(MAX_TOKEN_USE, Math.max(SECOND, use));
      return {
        value,
        isNew: () => Date.now() - createdAt < NEW_TOKEN_PERIOD,
        discard: () => {
          if (this.tokens.peek(key)?.value === value) this.tokens.delete(key);
        },
      };
    },
  });

  /** Throws an `Outage`. Callers that come while a token is being created share it. */
  for(app: GitHubApp, address: ForgeAddress): Promise<AppToken> {
    const key = [address.api, app.id, ...address.path].join(' ');
    return this.tokens.forceFetch(key, { context: { app, address } });
  }
}

class UnknownToken extends Error {}

/**
 * Runs `work` again while GitHub does not know its app token. A new token is given a few seconds to spread, and an
 * older one has been revoked and is replaced. The last result is returned, whatever it is.
 */
export function retryUnknownToken<T>(work: () => Promise<{ result: T; unknownToken?: AppToken }>): Promise<T> {
  const attempt = async (count: number): Promise<T> => {
    const { result, unknownToken } = await work();
    if (!unknownToken || count > UNKNOWN_TOKEN_RETRIES) return result;
    if (!unknownToken.isNew()) unknownToken.discard();
    throw new UnknownToken();
  };
  return retry(attempt, {
    minTimeout: SECOND / 2,
    randomize: false,
    shouldRetry: ({ error }) => error instanceof UnknownToken,
  });
}

async function createToken(app: GitHubApp, { api, path }: ForgeAddress): Promise<z.output<typeof tokenSchema>> {
  const headers = { ...GITHUB_HEADERS, authorization: `Bearer ${await signAppJwt(app)}` };
  const proxy = proxyFor(new URL(api), process.env);
  const github = new HttpClient({ name: api, url: api, proxy, credentials: () => Promise.resolve({ headers }) });
  const repository = path.join('/');
  try {
    const installation = installationSchema.parse(await github.json(`/repos/${repository}/installation`));
    const permissions = Object.entries(installation.permissions).filter(([name]) => USED_PERMISSIONS.includes(name));
    const body = JSON.stringify({ repositories: path.slice(-1), permissions: Object.fromEntries(permissions) });
    const route = `/app/installations/${installation.id}/access_tokens`;
    return tokenSchema.parse(await github.json(route, { method: 'POST', body }));
  } catch (error) {
    throw toOutage(error, app, repository);
  }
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

function toOutage(error: unknown, { id }: GitHubApp, repository: string): Outage {
  const cause = error instanceof z.ZodError ? "The answer is not GitHub's: check forge.api." : messageOf(error);
  const problem = `GitHub App ${id} got no token for ${repository}. ${cause}`;
  const isDenied = error instanceof HttpError && error.code < 500 && !hasCode(error, 408, 429);
  if (!isDenied || /rate limit/i.test(cause)) return new Outage('git-unreachable', problem);
  const advice = hasCode(error, 401)
    ? "check githubApp's id and privateKey, and the worker's clock"
    : "install the app on this repository, and check the repository's address";
  return new Outage('git-rejected', `${problem} (${advice})`);
}
