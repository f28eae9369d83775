// One request to a registry or its token service. Every failure is a `RegistryError`.
import { STATUS_CODES } from 'node:http';
import type { RequestInit, Response } from 'undici';
import { createFetch, fetchFailureOf } from '../net/fetch.js';
import { bareHost, type Env, proxyFor } from '../net/proxy.js';
import { RegistryError } from './types.js';

/** What the distribution specification expects a client to take of a manifest. */
const MAX_BODY_MEGABYTES = 4;

export interface Reply extends Pick<Response, 'status' | 'headers'> {
  /** Where the answer came from, after any redirect. */
  url: URL;
  /** Read only for a 200. */
  body: Buffer;
}

export interface Request extends Pick<RequestInit, 'method' | 'body' | 'redirect'> {
  headers: Record<string, string>;
  signal: AbortSignal;
}

export type Send = (url: URL, request: Request) => Promise<Reply>;

/** `fetch` drops the Authorization header when it follows a redirect to another origin. */
export function createSend(env: Env): Send {
  const fetch = createFetch(env);
  return async (url, request) => {
    const proxy = proxyFor(url, env);
    try {
      const response = await fetch(url, { ...request, headers: { 'user-agent': 'slipway', ...request.headers } });
      const { status, headers } = response;
      return { status, headers, url: new URL(response.url), body: await bodyOf(response) };
    } catch (error) {
      if (error instanceof RegistryError) throw error;
      const cause = fetchFailureOf(error) ?? 'no whole answer';
      const route = proxy ? ` through the proxy of ${proxy.setting}` : '';
      throw new RegistryError('unavailable', `${bareHost(url)} could not be reached${route} (${cause})`);
    }
  };
}

async function bodyOf({ status, body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  if (status !== 200) await body?.cancel();
  else {
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      size += chunk.length;
      if (size > MAX_BODY_MEGABYTES * 2 ** 20)
        throw new RegistryError('failed', `its answer is over ${MAX_BODY_MEGABYTES} MB`);
      chunks.push(chunk);
    }
  }
  return Buffer.concat(chunks);
}

/** Undefined for a body that is not JSON. */
export function jsonOf({ body }: Reply): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

export const isDenied = ({ status }: Reply): boolean => status === 401 || status === 403;

/** `server` is the subject of the message, such as "it". */
export function errorFor(reply: Reply, server: string, hasCredentials: boolean): RegistryError {
  const { status } = reply;
  const answered = `${server} answered ${`${status} ${STATUS_CODES[status] ?? ''}`.trim()}`;
  if (!isDenied(reply)) return new RegistryError(status >= 500 ? 'unavailable' : 'failed', answered);
  const advice = hasCredentials
    ? 'check its credentials in "registries", and that the repository exists'
    : 'give it credentials in "registries", and check that the repository exists';
  return new RegistryError('denied', `${answered}; ${advice}`);
}
