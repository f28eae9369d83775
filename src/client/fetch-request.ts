// One HTTP request of the typed client. It uses `fetch`, so that a program's global dispatcher can set a proxy or a CA.
import { parseJson } from '../domain/common/json.js';
import type { HttpAnswer, HttpRequest } from './http-message.js';

/** Follows no redirect, which would turn a POST into a GET or drop the token. It rejects only if no whole answer came. */
export async function requestJson(url: URL, { timeoutMs, signal, ...init }: HttpRequest): Promise<HttpAnswer> {
  signal?.throwIfAborted();
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(new Error('no answer in time')), timeoutMs);
  const abort = (): void => request.abort(signal?.reason);
  signal?.addEventListener('abort', abort);
  try {
    const response = await fetch(url, { ...init, redirect: 'manual', signal: request.signal });
    const body = parseJson(await response.text());
    return { status: response.status, headers: Object.fromEntries(response.headers), body };
  } catch (error) {
    // The message of `fetch` is always "fetch failed", and that for a host with several addresses is empty.
    const cause = (error as Error).cause ?? error;
    throw cause instanceof AggregateError ? cause.errors[0] : cause;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}
