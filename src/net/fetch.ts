import { Agent, fetch, type RequestInit, type Response } from 'undici';
import { createDispatcher, ProxyError } from './dispatcher.js';
import { systemCodeOf } from './errors.js';
import { type Env, proxyFor } from './proxy.js';

/** The standard `fetch`. It has no time limit of its own, so the `signal` is required. */
export type Fetch = (url: string | URL, init: RequestInit & { signal: AbortSignal }) => Promise<Response>;

/** A `fetch` that follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, also across redirects. Node's own ignores them. */
export function createFetch(env: Env = process.env): Fetch {
  const dispatcher = new Agent({ factory: (origin) => createDispatcher(proxyFor(new URL(origin), env)) });
  return (url, init) => fetch(url, { ...init, dispatcher });
}

/** Why a `Fetch` was rejected, in a few words that hold no part of its URL. */
export function fetchFailureOf(error: unknown): string | undefined {
  const { cause } = error as { cause?: unknown };
  if (cause instanceof ProxyError) return cause.message;
  // For plain HTTP, undici reports this answer as an invalid argument.
  const needsLogin = cause instanceof Error && cause.message.startsWith('Proxy Authentication Required');
  return needsLogin ? 'the proxy answered 407' : systemCodeOf(cause);
}

/** Throws what `tooLarge` gives as soon as the body passes the limit. */
export async function readBody({ body }: Response, maxMegabytes: number, tooLarge: () => Error): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > maxMegabytes * 2 ** 20) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
