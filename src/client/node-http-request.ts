// What the CLI's bundles have in place of fetch-request.ts: loading `fetch` would take longer than all the rest of their start.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { SECOND } from '../domain/common/duration.js';
import { parseJson } from '../domain/common/json.js';
import type { HttpAnswer, HttpRequest } from './http-message.js';

/** Short, so that an address that drops packets leaves time for another try. */
const CONNECT_TIMEOUT_MS = 10 * SECOND;

/** Like `requestJson` of fetch-request.ts. `connectTimeoutMs` is for a new connection, with its TLS handshake. */
export async function requestJson(url: URL, options: HttpRequest & { connectTimeoutMs?: number }): Promise<HttpAnswer> {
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
    return {
      status: response.statusCode ?? 0,
      headers: response.headers,
      body: parseJson(Buffer.concat(chunks).toString()),
    };
  } catch (error) {
    if (isLate) throw new Error('no answer in time', { cause: error });
    // The error for a host with several addresses has no message of its own.
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    clearTimeout(timer);
    clearTimeout(connectTimer);
  }
}
