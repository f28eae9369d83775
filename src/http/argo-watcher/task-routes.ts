// Submitting, reading and listing argo-watcher's tasks. A task is a rollout.
import type { FastifyInstance } from 'fastify';
import { parseInput } from '../../api/input.js';
import { identify } from '../../auth/identify.js';
import { Refusal, Unauthorized } from '../../domain/common/errors.js';
import { describeLock } from '../../domain/rollout/locks.js';
import { problemOf, sendProblem } from '../problems.js';
import { queryOf } from '../query.js';
import type { HttpContext } from '../types.js';
import { forOldClients, requestOf, taskBody, taskOf } from './task.js';
import { parseTaskQuery } from './task-query.js';

/** Counting further would make a list as slow as the ledger is long. */
const MAX_TOTAL = 10_000;

/** The `status` that argo-watcher sends with each HTTP code. */
const STATUS_TEXT: Record<number, string> = {
  400: 'invalid payload',
  401: 'You are not authorized to perform this action',
  403: 'You are not authorized to perform this action',
  413: 'invalid payload',
  429: 'rejected',
};

function serveSubmit(server: FastifyInstance, { api, settings, log }: HttpContext): void {
  server.post('/api/v1/tasks', {
    // The checks come in argo-watcher's order: the payload, the lock, the credential, then Argo CD.
    async handler({ body, headers }, reply) {
      const task = parseInput('body', taskBody, body);
      if (task.images.length === 0) return reply.code(503).send({ status: 'down', error: 'A task needs an image.' });
      const request = requestOf(task);

      const caller = await identify(headers, settings);
      const lock = await api.call(caller, 'lockOn', { app: request.app });
      if (lock) throw new Refusal('locked', `lockdown is active, deployments are not accepted. ${describeLock(lock)}`);

      // Only watching would hide a wrong token until the task timed out.
      if (caller.kind === 'anonymous' && caller.rejection) throw new Unauthorized(caller.rejection);
      const { id } = await api.call(
        caller,
        caller.kind === 'anonymous' ? 'submitWatchOnlyTask' : 'submitTask',
        request,
      );
      return reply.code(202).send({ id, status: 'accepted' });
    },

    errorHandler(error, _request, reply) {
      const problem = problemOf(error, log);
      const status = problem.code === 'locked' ? 'rejected' : (STATUS_TEXT[problem.status] ?? 'down');
      return sendProblem(reply, { ...problem, status: problem.status === 400 ? 406 : problem.status }, { status });
    },
  });
}

export function serveTasks(server: FastifyInstance, context: HttpContext): void {
  const { api, settings, log } = context;
  const argoNamespaces = settings.argoNamespaces;
  serveSubmit(server, context);

  server.get<{ Params: { id: string } }>('/api/v1/tasks/:id', async ({ headers, params: { id } }, reply) => {
    try {
      const result = await api.call(await identify(headers, settings), 'status', { id });
      return forOldClients(taskOf(result, argoNamespaces));
    } catch (error) {
      const { status } = problemOf(error, log);
      if (status === 401 || status === 403) throw error;
      return status < 500
        ? reply.code(404).send({ id, error: 'task not found' })
        : reply.code(500).send({ id, error: 'internal server error' });
    }
  });

  server.get('/api/v1/tasks', async (request) => {
    const { filter, limit, offset } = parseTaskQuery(queryOf(request), argoNamespaces);
    if (filter.statuses?.length === 0) return { tasks: [] };
    const caller = await identify(request.headers, settings);
    const [results, total] = await Promise.all([
      api.call(caller, 'search', { ...filter, limit, offset }),
      api.call(caller, 'count', { ...filter, atMost: offset + MAX_TOTAL }),
    ]);
    return { tasks: results.map((result) => taskOf(result, argoNamespaces)), total: total || undefined };
  });
}
