// slipway's own API: one route for each operation that declares one.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { authorizeCaller } from '../../api/authorize.js';
import { type RoutedOperation, routedOperations } from '../../api/operation.js';
import type { Caller } from '../../auth/caller.js';
import { identify } from '../../auth/identify.js';
import type { HttpContext } from '../types.js';
import { routeSchemaOf, serveOpenApi } from './openapi.js';
import { inputReaderOf } from './request-input.js';

/** Aborts when the connection or the server closes. */
function disconnectSignal(reply: FastifyReply, serverClosing: AbortSignal): AbortSignal {
  const disconnected = new AbortController();
  function abort(): void {
    serverClosing.removeEventListener('abort', abort);
    disconnected.abort();
  }
  serverClosing.addEventListener('abort', abort);
  reply.raw.once('close', abort);
  if (serverClosing.aborted || reply.raw.closed) abort();
  return disconnected.signal;
}

export async function serveNativeApi(
  parent: FastifyInstance,
  { api, settings }: HttpContext,
  serverClosing: AbortSignal,
): Promise<void> {
  function addRoute(server: FastifyInstance, name: string, operation: RoutedOperation): void {
    const { route } = operation;
    const readInput = inputReaderOf(operation);
    server.route({
      method: route.method,
      url: route.path,
      schema: routeSchemaOf(name, operation),
      // Runs before the body is read, so that a caller without the permission cannot make the worker parse one.
      async onRequest(request: FastifyRequest) {
        const caller = await identify(request.headers, settings);
        authorizeCaller(operation, caller);
        request.setDecorator('caller', caller);
      },
      async handler(request, reply) {
        const caller = request.getDecorator<Caller>('caller');
        const output = await api.run(caller, operation, readInput(request), disconnectSignal(reply, serverClosing));
        reply.headers(route.responseHeaders?.(output) ?? {});
        return reply.code(route.status ?? 200).send(output);
      },
    });
  }

  // A plugin of its own keeps the server's other routes out of the OpenAPI document.
  await parent.register(async (server) => {
    // The routes' schemas serve only that document. Input is checked for every transport alike, by `api.run`.
    server.setValidatorCompiler(() => () => true);
    // Serializing by schema would drop a field that a newer worker stored, and fail on a value that it does not know.
    server.setSerializerCompiler(() => (output) => JSON.stringify(output));
    server.decorateRequest('caller', null);
    const operations = routedOperations(api.operations);
    await serveOpenApi(server, operations, settings.version);
    for (const [name, operation] of operations) addRoute(server, name, operation);
  });
}
