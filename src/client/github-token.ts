// The ID token of a GitHub job, which the runner hands out on request and which lasts five minutes.
import { SECOND } from '../domain/common/duration.js';
import { Outage, UsageError } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import { requestJson } from './fetch-request.js';

export interface TokenRequest {
  url: string;
  requestToken: string;
  audience: string;
}

const REQUEST_TIMEOUT_MS = 10 * SECOND;

/** By `iat` where there is one, so that a runner's wrong clock does not matter. Zero if the token does not tell. */
function lifetimeMs(token: string, now: number): number {
  try {
    const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
    const { exp, iat = now / SECOND } = JSON.parse(claims) as { exp: number; iat?: number };
    return (exp - iat) * SECOND || 0;
  } catch {
    return 0;
  }
}

async function requestIdToken({ url, requestToken, audience }: TokenRequest): Promise<string> {
  if (!URL.canParse(url)) throw new UsageError('ACTIONS_ID_TOKEN_REQUEST_URL is not a URL: leave it to the runner.');
  const target = new URL(url);
  target.searchParams.set('audience', audience);
  const response = await requestJson(target, {
    headers: { authorization: `Bearer ${requestToken}`, accept: 'application/json' },
    timeoutMs: REQUEST_TIMEOUT_MS,
  }).catch(() => {
    throw new Outage('no-worker', `Cannot reach ${target.host} for this job's ID token.`);
  });
  const body = response.body as { value?: unknown } | null | undefined;
  if (response.status === 200 && typeof body?.value === 'string') return body.value;

  const problem = `${target.host} answered HTTP ${response.status}, and gave this job no ID token`;
  if (response.status === 429 || response.status >= 500) throw new Outage('no-worker', `${problem}.`);
  throw new UsageError(`${problem}: give the job "id-token: write", or set SLIPWAY_TOKEN.`);
}

/** Renews the token at half of its life. */
export function githubJobToken(request: TokenRequest, now = Date.now): Secret {
  let latest: { token: string; renewAt: number } | undefined;
  return async () => {
    if (latest && now() < latest.renewAt) return latest.token;
    const askedAt = now();
    try {
      const token = await requestIdToken(request);
      latest = { token, renewAt: askedAt + lifetimeMs(token, askedAt) / 2 };
    } catch (error) {
      // The last token may still be good, and even an expired one can go on following.
      if (!latest) throw error;
    }
    return latest.token;
  };
}
