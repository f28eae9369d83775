// Installation tokens of a GitHub App, each for one repository.
import { createPrivateKey } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import { SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { retry } from '../async.js';
import { formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import { createFetch, type Fetch, fetchFailureOf } from '../net/fetch.js';
import type { ForgeAddress } from './forge-address.js';
import { MAX_RATE_LIMIT_PAUSE, parseJson, rateLimitPause, type Reply } from './forge-reply.js';

/** Later versions of the API leave out a pull request's `merge_commit_sha`. */
export const GITHUB_HEADERS = { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' };

/** A token gets those of these permissions that the installation has, and no others. */
const USED_PERMISSIONS = ['contents', 'metadata', 'pull_requests', 'statuses', 'workflows'];
const MAX_TOKENS = 1000;
const REQUEST_TIMEOUT = 10 * SECOND;
const MAX_MESSAGE_LENGTH = 500;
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
const errorSchema = z.object({ message: z.string() });

export class AppTokens {
  private readonly issuer = new TokenIssuer(createFetch());
  private readonly tokens = new LRUCache<string, AppToken, { app: GitHubApp; address: ForgeAddress }>({
    max: MAX_TOKENS,
    ttl: MAX_TOKEN_USE,
    fetchMethod: async (key, _expired, { context, options }) => {
      const { token: value, expires_at: expiresAt } = await this.issuer.createToken(context.app, context.address);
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

class TokenIssuer {
  /** By API and app. The limit on these requests is the app's own, apart from those of its tokens. */
  private readonly limitedUntil = new Map<string, number>();

  constructor(private readonly fetch: Fetch) {}

  async createToken(app: GitHubApp, address: ForgeAddress): Promise<z.output<typeof tokenSchema>> {
    const { path } = address;
    const installation = await this.call(app, address, `/repos/${path.join('/')}/installation`, installationSchema);
    const permissions = Object.entries(installation.permissions).filter(([name]) => USED_PERMISSIONS.includes(name));
    const wanted = { repositories: path.slice(-1), permissions: Object.fromEntries(permissions) };
    return this.call(app, address, `/app/installations/${installation.id}/access_tokens`, tokenSchema, wanted);
  }

  private async call<T>(
    app: GitHubApp,
    { api, path }: ForgeAddress,
    route: string,
    schema: z.ZodType<T>,
    body?: object,
  ): Promise<T> {
    const key = `${api} ${app.id}`;
    const problem = `GitHub App ${app.id} got no token for ${path.join('/')}: ${api}`;
    this.throwIfLimited(key, problem);
    const jwt = await signAppJwt(app);
    const reply = await this.send(api + route, jwt, body).catch((error: unknown) => {
      const cause = fetchFailureOf(error) ?? `silent for ${formatDuration(REQUEST_TIMEOUT)}`;
      throw new Outage('git-unreachable', `${problem} did not answer (${cause}).`);
    });
    const pauseMs = rateLimitPause(reply, Date.now());
    if (pauseMs !== undefined) {
      this.limitedUntil.set(key, Date.now() + Math.min(MAX_RATE_LIMIT_PAUSE, Math.max(SECOND, pauseMs)));
      this.throwIfLimited(key, problem);
    }
    if (reply.status >= 300) throw toOutage(reply, problem, jwt);
    const parsed = schema.safeParse(parseJson(reply.text));
    if (parsed.success) return parsed.data;
    throw new Outage('git-unreachable', `${problem} did not answer as GitHub does: check forge.api.`);
  }

  private throwIfLimited(key: string, problem: string): void {
    const leftMs = (this.limitedUntil.get(key) ?? 0) - Date.now();
    if (leftMs <= 0) return;
    const wait = formatDuration(Math.ceil(leftMs / SECOND) * SECOND);
    throw new Outage(
      'git-unreachable',
      `${problem} has reached the app's rate limit, and is not asked again for ${wait}.`,
    );
  }

  private async send(url: string, jwt: string, body?: object): Promise<Reply> {
    const response = await this.fetch(url, {
      method: body ? 'POST' : 'GET',
      headers: {
        ...GITHUB_HEADERS,
        'user-agent': 'slipway',
        'content-type': 'application/json',
        authorization: `Bearer ${jwt}`,
      },
      body: JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.timeout(REQUEST_TIMEOUT),
    });
    return { status: response.status, headers: response.headers, text: await response.text() };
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

function toOutage({ status, text }: Reply, problem: string, jwt: string): Outage {
  const words = errorSchema.safeParse(parseJson(text)).data?.message ?? STATUS_CODES[status] ?? '';
  // A server or proxy may quote the request's headers.
  const safeWords = words.replaceAll(jwt, '***').replace(/\s+/g, ' ').slice(0, MAX_MESSAGE_LENGTH);
  const message = `${problem} answered ${status}: ${safeWords}`;
  if (status >= 500 || status === 408) return new Outage('git-unreachable', message);
  const advice =
    status === 401
      ? "check githubApp's id and privateKey, and the worker's clock"
      : "install the app on this repository, and check the repository's address";
  return new Outage('git-rejected', `${message} (${advice})`);
}
