// One HTTP request, by `node:http`. Loading `fetch` would take longer than all the rest of the CLI's start.
import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { SECOND } from '../domain/common/duration.js';

/** Short, so that an address that drops packets leaves time for another try. */
const CONNECT_TIMEOUT_MS = 10 * SECOND;

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** For the whole exchange, to the answer's last byte. */
  timeoutMs: number;
  /** For a new connection, with its TLS handshake. */
  connectTimeoutMs?: number;
  signal?: AbortSignal;
}

export interface HttpAnswer {
  /** Undefined if it is not JSON. */
  body: unknown;
  status: number;
  headers: IncomingHttpHeaders;
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

/** Follows no redirect, which would turn a POST into a GET or drop the token. It rejects only if no whole answer came. */
export async function requestJson(url: URL, options: HttpRequest): Promise<HttpAnswer> {
  const { method, headers, body, timeoutMs, connectTimeoutMs = CONNECT_TIMEOUT_MS, signal } = options;
  const client = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  signal?.throwIfAborted();
  const request = client.request(url, { method, headers: { 'user-agent': 'slipway', ...headers }, signal });
  let isLate = false;
  function giveUp(): void {
    isLate = true;
    request.destroy();
  }
  const timer = setTimeout(giveUp, timeoutMs);
  const connectTimer = setTimeout(giveUp, connectTimeoutMs);
  request.once('socket', (socket) => {
    const connected = (): void => clearTimeout(connectTimer);
    if (socket.connecting) socket.once(url.protocol === 'https:' ? 'secureConnect' : 'connect', connected);
    else connected();
  });
  // Once the answer has begun, reading it reports a broken connection.
  request.on('error', () => undefined);
  try {
    const [response] = (await once(request.end(body), 'response')) as [IncomingMessage];
    const chunks: Buffer[] = [];
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    await once(response, 'end');
    return { status: response.statusCode ?? 0, headers: response.headers, body: parseJson(Buffer.concat(chunks)) };
  } catch (error) {
    if (isLate) throw new Error('no answer in time', { cause: error });
    // The error for a host with several addresses has no message of its own.
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    clearTimeout(timer);
    clearTimeout(connectTimer);
  }
}
