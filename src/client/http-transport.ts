// One JSON request to a worker, with its failures as slipway's errors.
import { SECOND } from '../domain/common/duration.js';
import { messageOf, Outage, Refusal, UnknownRollout, UsageError } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import { ABORTED_CODES, REFUSED_CODES } from '../domain/rollout/result.js';

export interface HttpRequest {
  method: 'GET' | 'POST' | 'DELETE';
  /** Below `/api/v1/`. */
  path: string;
  query?: Record<string, string | number | undefined>;
  body?: object;
  /** The rollout that it is about. */
  id?: string;
  signal?: AbortSignal;
}

export type Send = <Value>(request: HttpRequest) => Promise<{ value: Value; headers: Headers }>;

/** Longer than a long poll. */
const REQUEST_TIMEOUT = 40 * SECOND;

function baseOf(url: string): string {
  // Not quoted: a URL may hold a password.
  if (!/^https?:\/\/[^@?#]+$/i.test(url.trim()) || !URL.canParse(url))
    throw new UsageError('SLIPWAY_URL must be like https://slipway.example.com, with the token in SLIPWAY_TOKEN.');
  return url.trim().replace(/\/+$/, '');
}

async function authorization(token: Secret | undefined): Promise<{ authorization?: string }> {
  const text = ((await token?.()) ?? '').trim().replace(/^bearer\s+/i, '');
  // fetch would refuse it too, but quote it in its error.
  if (/[^\x20-\x7e]/.test(text))
    throw new UsageError('SLIPWAY_TOKEN has a line break or a character outside ASCII: set it to the token alone.');
  return text ? { authorization: `Bearer ${text}` } : {};
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function errorOf(base: string, { status, headers }: Response, body: unknown, id: string, hasToken: boolean): Error {
  const { code, error } = (body ?? {}) as { code?: unknown; error?: unknown };
  if (status >= 300 && status < 400)
    return new UsageError(
      `${base} redirects to ${headers.get('location')}: set SLIPWAY_URL to the worker's own address.`,
    );
  // A proxy with no worker behind it answers in many ways.
  if (typeof code !== 'string' || typeof error !== 'string')
    return new Outage('no-worker', `${base} answered HTTP ${status}, and not as slipway does: check SLIPWAY_URL.`);
  if (code === 'unknown-rollout') return new UnknownRollout(id);
  if (code === 'unknown-route') return new UsageError(`${base} has no such route: check the path in SLIPWAY_URL.`);
  if (status === 401) {
    return new UsageError(
      hasToken
        ? `${base} refused SLIPWAY_TOKEN. ${error}`
        : `${base} needs a credential for this: set SLIPWAY_TOKEN to a deploy token or a JWT.`,
    );
  }
  if (status === 429 || status >= 500)
    return new Outage(ABORTED_CODES.find((known) => known === code) ?? 'no-worker', error);
  const refused = REFUSED_CODES.find((known) => known === code && known !== 'invalid-request');
  return refused ? new Refusal(refused, error) : new UsageError(error);
}

async function exchange(url: URL, init: RequestInit, signal?: AbortSignal): Promise<[Response, unknown]> {
  const request = new AbortController();
  const abort = (): void => request.abort(new Error('no answer in time'));
  const timer = setTimeout(abort, REQUEST_TIMEOUT);
  signal?.addEventListener('abort', abort);
  if (signal?.aborted) abort();
  try {
    // A redirect would turn a POST into a GET, or drop the token.
    const response = await fetch(url, { ...init, redirect: 'manual', signal: request.signal });
    return [response, parseJson(await response.text())];
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

export function createSend(url: string, token?: Secret): Send {
  const base = baseOf(url);
  return async <Value>({ method, path, query = {}, body, id = '', signal }: HttpRequest) => {
    const target = new URL(`${base}/api/v1/${path}`);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) target.searchParams.set(name, `${value}`);
    const headers = { ...(await authorization(token)), ...(body && { 'content-type': 'application/json' }) };
    const [response, value] = await exchange(target, { method, headers, body: JSON.stringify(body) }, signal).catch(
      (error: Error) => {
        const cause = messageOf(error.cause ?? error) || 'no connection';
        throw new Outage('no-worker', `Cannot reach ${base} (${cause}): check SLIPWAY_URL, and that a worker runs.`);
      },
    );
    if (!response.ok || value === undefined || !response.headers.has('slipway-version'))
      throw errorOf(base, response, value, id, 'authorization' in headers);
    return { value: value as Value, headers: response.headers };
  };
}
