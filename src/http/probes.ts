import type { FastifyInstance } from 'fastify';
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Services } from './types.js';

const PATIENCE = 3 * SECOND;
const UP = { status: 'up' };

/** No probe looks at Argo CD: restarting slipway would not bring it back. */
export function serveProbes(server: FastifyInstance, { health, ledger, metrics }: Services): void {
  const ledgerAnswers = (): Promise<boolean> =>
    within(PATIENCE, ledger.ping()).then(
      () => true,
      () => false,
    );

  server.get('/livez', () => UP);

  server.get('/readyz', async (_request, reply) => {
    const reason = await within(PATIENCE, health.notReady()).catch(() => 'state backend unreachable');
    return reason === undefined ? UP : reply.code(503).send({ status: 'down', reason });
  });

  server.get('/healthz', async (_request, reply) =>
    (await ledgerAnswers()) ? UP : reply.code(503).send({ status: 'down' }),
  );

  server.get('/api/v1/reachability', async () => {
    const down = [health.argoTrouble() && 'argocd', !(await ledgerAnswers()) && 'database'].filter(Boolean);
    return { available: down.length === 0, reason: down.length > 1 ? 'both' : down[0] };
  });

  server.get('/metrics', async (_request, reply) => {
    const { contentType, text } = await metrics.scrape();
    return reply.type(contentType).send(text);
  });
}
