import { setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { fastify, type FastifyInstance } from 'fastify';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, quoted, UsageError } from '../domain/common/errors.js';
import { MAX_BODY_BYTES, problemOf, sendProblem } from './errors.js';
import { serveNativeApi } from './native-api.js';
import { servePage } from './page/routes.js';
import { serveProbes } from './probes.js';
import { serveTasks } from './tasks-api.js';
import type { Services } from './types.js';
import { serveWatcherApi } from './watcher-api.js';

export interface HttpServer {
  /** The one that it listens on, which the system chooses when the setting is 0. */
  port: number;
  /** Answers those who wait, lets other requests finish for a moment, and stops. */
  close(): Promise<void>;
}

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

function parseBody(text: string): unknown {
  try {
    // Trimming also drops a byte order mark.
    return text.trim() === '' ? undefined : JSON.parse(text.trim());
  } catch {
    throw new UsageError('The body is not JSON: send one JSON object.');
  }
}

function createServer({ log, settings }: Services, closing: AbortSignal): FastifyInstance {
  const server = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 30 * SECOND,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 1000 },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, problemOf(error, log)),
  });
  // Whatever its content type: `curl -d` calls JSON a form, and argo-watcher accepts that.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, async (_request: unknown, text: string) => parseBody(text));
  server.addHook('onSend', async (_request, reply) => {
    // The version tells a client that this is slipway's answer, and not a proxy's.
    reply.headers({ ...HEADERS, 'slipway-version': settings.version, ...(closing.aborted && { connection: 'close' }) });
  });
  server.setErrorHandler((error, _request, reply) => sendProblem(reply, problemOf(error, log)));
  server.setNotFoundHandler(({ method, url }, reply) => {
    const error = `There is no route ${method} ${quoted(url.split('?')[0])}: see /api/v1/openapi.json.`;
    return sendProblem(reply, { status: 404, code: 'unknown-route', error });
  });
  return server;
}

export async function startHttp(services: Services): Promise<HttpServer> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const server = createServer(services, closing.signal);
  serveProbes(server, services);
  serveNativeApi(server, services, closing.signal);
  serveTasks(server, services);
  serveWatcherApi(server, services);
  await servePage(server, services);

  const { host, port } = services.settings.http;
  await server.ready();
  await server.listen({ host, port }).catch((error: unknown) => {
    throw new UsageError(
      `Cannot listen on ${host}:${port} (${messageOf(error)}): set SLIPWAY_LISTEN to a free address.`,
    );
  });
  return {
    port: (server.server.address() as AddressInfo).port,
    async close() {
      closing.abort();
      const impatient = setTimeout(() => server.server.closeAllConnections(), 2 * SECOND);
      await server.close();
      clearTimeout(impatient);
    },
  };
}
