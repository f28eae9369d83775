// One JSON request to a worker, with its failures as slipway's errors.
import { SECOND } from '../domain/common/duration.js';
import {
  messageOf,
  NOT_COUNTED_CODES,
  NotCounted,
  Outage,
  Refusal,
  UnknownRelease,
  UnknownRollout,
  UsageError,
} from '../domain/common/errors.js';
import { checkKnownId } from '../domain/common/validation.js';
import { ABORTED_CODES, REFUSED_CODES } from '../domain/rollout/result.js';
import type { Credential } from './credentials.js';
import { requestJson } from './fetch-request.js';
import type { HttpAnswer } from './http-message.js';
import type { Input } from './methods.js';
import type { ClientOperation } from './types.js';

export type HttpSender = (operation: ClientOperation, input: Input, signal?: AbortSignal) => Promise<HttpAnswer>;

/** Longer than a long poll. */
const REQUEST_TIMEOUT_MS = 40 * SECOND;

export function parseBaseUrl(url: string): string {
  // Not quoted: a URL may hold a password.
  if (!/^https?:\/\/[^@?#]+$/i.test(url.trim()) || !URL.canParse(url))
    throw new UsageError('SLIPWAY_URL must be like https://slipway.example.com, with the token in SLIPWAY_TOKEN.');
  return url.trim().replace(/\/+$/, '');
}

async function authorizationHeader(token: Credential | undefined): Promise<{ authorization?: string }> {
  const text = ((await token?.()) ?? '').trim().replace(/^bearer\s+/i, '');
  if (/[^\x20-\x7e]/.test(text))
    throw new UsageError('SLIPWAY_TOKEN has a line break or a character outside ASCII: set it to the token alone.');
  return text ? { authorization: `Bearer ${text}` } : {};
}

/** Puts each field of the input where the route expects it: in the path, and else in the body or the query. */
function requestFor(base: string, { method, path }: ClientOperation, input: Input): { url: URL; body?: string } {
  const { id, ...withoutId } = input;
  const fields = path.includes(':id') ? withoutId : input;
  const url = new URL(base + path.replace(':id', () => checkKnownId(id)));
  if (method === 'POST') return { url, body: JSON.stringify(fields) };
  for (const [name, value] of Object.entries(fields))
    if (value !== undefined) url.searchParams.set(name, String(value));
  return { url };
}

/** `tokenSource` is absent if the request had no token. */
function errorOf(base: string, { status, headers, body }: HttpAnswer, input: Input, tokenSource?: string): Error {
  const { code, error } = (body ?? {}) as { code?: unknown; error?: unknown };
  if (status >= 300 && status < 400)
    return new UsageError(`${base} redirects to ${headers.location}: set SLIPWAY_URL to the worker's own address.`);
  // A proxy with no worker behind it answers in many ways.
  if (typeof code !== 'string' || typeof error !== 'string')
    return new Outage('no-worker', `${base} answered HTTP ${status}, and not as slipway does: check SLIPWAY_URL.`);
  if (code === 'unknown-rollout') return new UnknownRollout(String(input.id));
  if (code === 'unknown-release') return new UnknownRelease(String(input.id));
  const notCounted = NOT_COUNTED_CODES.find((known) => known === code);
  if (notCounted) return new NotCounted(notCounted, error);
  if (code === 'unknown-route')
    return new UsageError(`${base} has no such route: check the path in SLIPWAY_URL, or upgrade the worker.`);
  if (status === 401) {
    return new UsageError(
      tokenSource
        ? `${base} refused ${tokenSource}. ${error}`
        : `${base} needs a credential for this: set SLIPWAY_TOKEN, run "slipway login", or give a GitHub job "id-token: write".`,
    );
  }
  if (status === 429 || status >= 500)
    return new Outage(ABORTED_CODES.find((known) => known === code) ?? 'no-worker', error);
  const refused = REFUSED_CODES.find((known) => known === code && known !== 'invalid-request');
  return refused ? new Refusal(refused, error) : new UsageError(error);
}

/** A proxy's login page is a 200 too, but lacks the `slipway-version` header. */
function isSuccess({ status, headers, body }: HttpAnswer): boolean {
  return status >= 200 && status < 300 && body !== undefined && 'slipway-version' in headers;
}

export function createHttpSender(workerUrl: string, token?: Credential): HttpSender {
  const base = parseBaseUrl(workerUrl);
  return async (operation, input, signal) => {
    const { url, body } = requestFor(base, operation, input);
    const headers = { ...(await authorizationHeader(token)), ...(body && { 'content-type': 'application/json' }) };
    const request = { method: operation.method, headers, body, signal, timeoutMs: REQUEST_TIMEOUT_MS };
    const answer = await requestJson(url, request).catch((error: unknown) => {
      const cause = messageOf(error);
      throw new Outage('no-worker', `Cannot reach ${base} (${cause}): check SLIPWAY_URL, and that a worker runs.`);
    });
    const tokenSource = 'authorization' in headers ? (token?.source ?? 'SLIPWAY_TOKEN') : undefined;
    if (!isSuccess(answer)) throw errorOf(base, answer, input, tokenSource);
    return answer;
  };
}
