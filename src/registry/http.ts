// One request to a registry or its token service. Every failure is a `RegistryError`.
import { STATUS_CODES } from 'node:http';
import type { RequestInit, Response } from 'undici';
import { parseJson } from '../domain/common/json.js';
import { createFetch, fetchFailureOf, readBody } from '../net/fetch.js';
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

async function bodyOf(response: Response): Promise<Buffer> {
  const tooLarge = (): Error => new RegistryError('failed', `its answer is over ${MAX_BODY_MEGABYTES} MB`);
  if (response.status === 200) return readBody(response, MAX_BODY_MEGABYTES, tooLarge);
  await response.body?.cancel();
  return Buffer.alloc(0);
}

/** Undefined for a body that is not JSON. */
export const jsonOf = ({ body }: Reply): unknown => parseJson(body.toString());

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
