// argo-watcher's API. docs/argo-watcher.md says what differs.
import type { FastifyInstance, FastifyReply } from 'fastify';
import { UNIDENTIFIED_CALLER } from '../../auth/caller.js';
import { identify } from '../../auth/identify.js';
import { describeLock, type Lock } from '../../domain/rollout/locks.js';
import type { HttpContext } from '../types.js';
import { serveTasks } from './task-routes.js';

/** Fastify would send a string as plain text. */
const sendJsonString = (reply: FastifyReply, text: string): FastifyReply =>
  reply.type('application/json; charset=utf-8').send(JSON.stringify(text));

const holdsAllApps = ({ app }: Lock): boolean => !app;

/** argo-watcher has one lock, which is slipway's lock on all apps. */
function serveDeployLock(server: FastifyInstance, { api, settings }: HttpContext): void {
  server.get('/api/v1/deploy-lock', async ({ headers }) => {
    const locks = await api.call(await identify(headers, settings), 'locks');
    return locks.some(holdsAllApps);
  });

  server.post('/api/v1/deploy-lock', async ({ headers }, reply) => {
    await api.call(await identify(headers, settings), 'lock', { reason: 'the deploy lock was set' });
    return sendJsonString(reply, 'deploy lock is set');
  });

  server.delete('/api/v1/deploy-lock', async ({ headers }, reply) => {
    const { remaining } = await api.call(await identify(headers, settings), 'unlock');
    const freeze = remaining.find(holdsAllApps);
    if (!freeze) return sendJsonString(reply, 'deploy lock is released');
    const error = `${describeLock(freeze)}. A freeze cannot be lifted: pass it with "slipway deploy --break-glass".`;
    return reply.code(409).send({ status: 'rejected', code: 'locked', error });
  });
}

export function serveArgoWatcherApi(server: FastifyInstance, context: HttpContext): void {
  const { api, settings } = context;
  serveTasks(server, context);
  serveDeployLock(server, context);
  server.get('/api/v1/config', async ({ headers }) => api.call(await identify(headers, settings), 'config'));
  server.get('/api/v1/version', (_request, reply) => sendJsonString(reply, settings.version));

  server.get('/api/v1/reachability', async () => {
    const { argo, ledger } = await api.call(UNIDENTIFIED_CALLER, 'availability');
    if (argo && ledger) return { available: true };
    if (!argo && !ledger) return { available: false, reason: 'both' };
    return { available: false, reason: argo ? 'database' : 'argocd' };
  });
}
