import type { FastifyInstance } from 'fastify';
import { UNIDENTIFIED_CALLER } from '../auth/caller.js';
import { identify } from '../auth/identify.js';
import type { HttpContext } from './types.js';

const UP = { status: 'up' };

/** No probe fails for Argo CD: restarting slipway would not bring it back. */
export function serveProbes(server: FastifyInstance, { api, settings }: HttpContext): void {
  server.get('/livez', () => UP);

  server.get('/readyz', async (_request, reply) => {
    const { reason } = await api.call(UNIDENTIFIED_CALLER, 'readiness');
    return reason === undefined ? UP : reply.code(503).send({ status: 'down', reason });
  });

  server.get('/healthz', async (_request, reply) => {
    const available = await api.call(UNIDENTIFIED_CALLER, 'availability');
    return available.ledger ? UP : reply.code(503).send({ status: 'down' });
  });

  server.get('/metrics', async ({ headers }, reply) => {
    const { contentType, text } = await api.call(await identify(headers, settings), 'metrics');
    return reply.type(contentType).send(text);
  });
}
