import { setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { fastify, type FastifyInstance } from 'fastify';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, quoted, UsageError } from '../domain/common/errors.js';
import { serveArgoWatcherApi } from './argo-watcher/routes.js';
import { serveCli } from './cli.js';
import { requireCsrfToken } from './login/csrf.js';
import { serveLogin } from './login/routes.js';
import { serveNativeApi } from './native/routes.js';
import { servePage } from './page/routes.js';
import { serveProbes } from './probes.js';
import { MAX_BODY_BYTES, problemOf, sendProblem } from './problems.js';
import type { HttpContext } from './types.js';

export interface HttpServer {
  /** The port that it listens on, which the system chooses when the setting is 0. */
  port: number;
  /** Answers the long polls, gives other requests `DRAIN_TIMEOUT_MS` to finish, and stops. */
  close(): Promise<void>;
}

/** A busy worker accepts connections slowly. Past Node's default of 511, a burst of callers could not connect. */
const CONNECTION_BACKLOG = 4096;
const DRAIN_TIMEOUT_MS = 2 * SECOND;

const SECURITY_HEADERS = {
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

function createServer({ log, settings }: HttpContext, closing: AbortSignal): FastifyInstance {
  const server = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 30 * SECOND,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 1000 },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, problemOf(error, log)),
  });
  // A body is JSON whatever its content type: `curl -d` calls JSON a form, and argo-watcher accepts that.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, async (_request: unknown, text: string) => parseBody(text));
  server.addHook('onSend', async (_request, reply) => {
    // The version tells a client that this is slipway's answer, and not a proxy's.
    reply.headers({
      ...SECURITY_HEADERS,
      'slipway-version': settings.version,
      ...(closing.aborted && { connection: 'close' }),
    });
  });
  server.setErrorHandler((error, _request, reply) => sendProblem(reply, problemOf(error, log)));
  server.setNotFoundHandler(({ method, url }, reply) => {
    const error = `There is no route ${method} ${quoted(url.split('?')[0])}: see /api/v1/openapi.json.`;
    return sendProblem(reply, { status: 404, code: 'unknown-route', error });
  });
  return server;
}

export async function startHttp(context: HttpContext): Promise<HttpServer> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const server = createServer(context, closing.signal);
  requireCsrfToken(server, context);
  serveProbes(server, context);
  serveLogin(server, context);
  serveCli(server);
  await serveNativeApi(server, context, closing.signal);
  serveArgoWatcherApi(server, context);
  await servePage(server, context);

  const { host, port } = context.settings.http;
  await server.ready();
  await server.listen({ host, port, backlog: CONNECTION_BACKLOG }).catch((error: unknown) => {
    throw new UsageError(
      `Cannot listen on ${host}:${port} (${messageOf(error)}): set SLIPWAY_LISTEN to a free address.`,
    );
  });
  return {
    port: (server.server.address() as AddressInfo).port,
    async close() {
      closing.abort();
      const drainTimer = setTimeout(() => server.server.closeAllConnections(), DRAIN_TIMEOUT_MS);
      await server.close();
      clearTimeout(drainTimer);
    },
  };
}
