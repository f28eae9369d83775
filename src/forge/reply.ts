// A reply of a forge's API, and how long it asks its caller to wait.
import type { Headers } from 'undici';
import { MINUTE, SECOND } from '../domain/common/duration.js';

/** What GitHub asks for when it names no time. */
const DEFAULT_RATE_LIMIT_PAUSE = MINUTE;

export interface Reply {
  status: number;
  headers: Headers;
  text: string;
}

export function retryAfter(headers: Headers, now: number): number | undefined {
  const value = headers.get('retry-after') ?? '';
  const milliseconds = /^\d+$/.test(value) ? Number(value) * SECOND : Date.parse(value) - now;
  return Number.isNaN(milliseconds) ? undefined : milliseconds;
}

/** How long to wait, if the reply is that of a rate limit. GitHub also uses 403 for one, and 422 for new content. */
export function rateLimitPause({ status, headers, text }: Reply, now: number): number | undefined {
  // A reset time is by the forge's clock.
  const forgeNow = Date.parse(headers.get('date') ?? '') || now;
  const askedMs = retryAfter(headers, forgeNow);
  const isSpent = (headers.get('x-ratelimit-remaining') ?? headers.get('ratelimit-remaining')) === '0';
  const isLimited =
    status === 429 ||
    (status === 403 && (askedMs !== undefined || isSpent || /rate limit/i.test(text))) ||
    (status === 422 && /submitted too quickly/i.test(text));
  if (!isLimited) return undefined;
  const resetAt = Number(headers.get('x-ratelimit-reset') ?? headers.get('ratelimit-reset')) * SECOND;
  return askedMs ?? (isSpent && resetAt > 0 ? resetAt - forgeNow + SECOND : DEFAULT_RATE_LIMIT_PAUSE);
}
