// The requests of one measurement: under one time limit, with the check's token, and to one origin.
import type { Response } from 'undici';
import { within } from '../async.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import type { Secret } from '../domain/common/secret.js';
import { systemCodeOf } from '../net/errors.js';
import { type Fetch, fetchFailureOf } from '../net/fetch.js';
import { type Env, proxyFor } from '../net/proxy.js';

export const MEASUREMENT_TIMEOUT_MS = 10 * SECOND;
const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const GATEWAY_STATUSES = [502, 503, 504];
const HEADER_VALUE = /^[\x20-\x7e]+$/;
const MAX_QUOTE_LENGTH = 300;
/** A URL, an IPv4 address, or any host with its port. */
const ADDRESS = /\w+:\/\/[^\s"']+|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?|(\[[\da-f:]+\]|\b[a-z][\w.-]*):\d{2,5}\b/gi;

/** Nothing was learned about the version. The message holds no address and no token. */
export class NoAnswer extends Error {
  override readonly name = 'NoAnswer';
}

export interface Connection {
  fetch: Fetch;
  env: Env;
  token?: Secret;
  signal?: AbortSignal;
  timeoutMs?: number;
}

export interface Session {
  get(url: URL): Promise<Response>;
  /** A server's own words, without the token and without addresses. */
  quote(text: string, server: URL): string;
}

/** Whatever `work` leaves open, such as a body that it did not read, is closed when it ends. */
export async function withSession<T>(connection: Connection, work: (session: Session) => Promise<T>): Promise<T> {
  const { timeoutMs = MEASUREMENT_TIMEOUT_MS } = connection;
  const ended = new AbortController();
  const end = (): void => ended.abort();
  connection.signal?.addEventListener('abort', end);
  try {
    const working = openSession(connection, ended.signal).then(work);
    return await within(timeoutMs, working, new NoAnswer(`no answer within ${formatDuration(timeoutMs)}`));
  } finally {
    connection.signal?.removeEventListener('abort', end);
    end();
  }
}

/** Other errors' messages may name the address, so only their code is passed on. */
export function whyNoAnswer(error: unknown): string {
  if (error instanceof NoAnswer) return error.message;
  const cause = fetchFailureOf(error) ?? systemCodeOf(error);
  return cause ? `no answer (${cause})` : 'no answer';
}

async function readToken(secret: Secret): Promise<string> {
  const token = await secret().catch((error: unknown) => {
    throw new NoAnswer(`its token cannot be read (${systemCodeOf(error) ?? 'no reason given'})`);
  });
  if (!HEADER_VALUE.test(token)) throw new NoAnswer('its token is not one line of ASCII text');
  return token;
}

async function openSession({ fetch, env, token: secret }: Connection, signal: AbortSignal): Promise<Session> {
  const token = secret && (await readToken(secret));
  const headers = { 'user-agent': 'slipway', ...(token && { authorization: `Bearer ${token}` }) };

  async function get(url: URL, redirects = 0): Promise<Response> {
    const response = await fetch(url, { headers, signal, redirect: 'manual' });
    const { status } = response;
    if (GATEWAY_STATUSES.includes(status) && isForwarded(url, env))
      throw new NoAnswer(`status ${status}, which may be the proxy's: add the host to NO_PROXY`);
    const location = REDIRECT_STATUSES.includes(status) && response.headers.get('location');
    if (!location) return response;

    await response.body?.cancel();
    const next = URL.canParse(location, url.href) ? new URL(location, url) : undefined;
    if (next?.origin !== url.origin) throw new NoAnswer('a redirect to another origin, which is not followed');
    if (redirects === MAX_REDIRECTS) throw new NoAnswer(`more than ${MAX_REDIRECTS} redirects`);
    return get(next, redirects + 1);
  }

  function quote(text: string, server: URL): string {
    const withoutToken = token ? text.replaceAll(token, '***') : text;
    const line = withoutToken.slice(0, 10 * MAX_QUOTE_LENGTH).replace(/[\s\p{Cc}]+/gu, ' ');
    return line.replace(ADDRESS, '…').replaceAll(server.hostname, '…').slice(0, MAX_QUOTE_LENGTH);
  }

  return { get, quote };
}

/** Such a proxy answers in the server's place when it cannot reach it. Any other only carries bytes. */
function isForwarded(url: URL, env: Env): boolean {
  return url.protocol === 'http:' && (proxyFor(url, env)?.url.protocol.startsWith('http') ?? false);
}
