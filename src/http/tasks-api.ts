// argo-watcher's tasks. A task is a rollout; docs/argo-watcher.md says what differs.
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';
import { demandAccess, identify } from '../auth/access.js';
import { qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage, Refusal } from '../domain/common/errors.js';
import { describeLock, lockOn } from '../domain/rollout/locks.js';
import { checked, problemOf, sendProblem, Unauthorized } from './errors.js';
import { createFloodGate, tokenless } from './flood.js';
import { queryOf } from './query.js';
import { readRollout } from './read-rollout.js';
import { forAnyClient, requestOf, TaskBody, taskOf } from './task.js';
import { parseTaskQuery } from './task-query.js';
import type { Services } from './types.js';

/** Counting further would make a list as slow as the ledger is long. */
const MAX_TOTAL = 10_000;

/** The `status` that argo-watcher sends with each HTTP code. */
const STATUS_TEXT: Record<number, string> = {
  400: 'invalid payload',
  401: 'You are not authorized to perform this action',
  413: 'invalid payload',
  429: 'rejected',
};

/** A client submits only once, so a watch that is just starting or reconnecting must not fail its pipeline. */
async function demandArgo(health: Services['health']): Promise<void> {
  const deadline = Date.now() + 3 * SECOND;
  for (let trouble = health.argoTrouble(); trouble; trouble = health.argoTrouble()) {
    if (Date.now() > deadline) throw new Outage('argo-unreachable', `argocd is unavailable: ${trouble}`);
    await sleep(100);
  }
}

function serveSubmit(server: FastifyInstance, { settings, slipway, desk, ledger, health, log }: Services): void {
  const admitTokenless = createFloodGate(ledger);

  server.post('/api/v1/tasks', {
    // The checks come in argo-watcher's order.
    async handler({ body, headers }, reply) {
      const task = checked('body', TaskBody, body);
      if (task.images.length === 0) return reply.code(503).send({ status: 'down', error: 'A task needs an image.' });
      const request = requestOf(task);
      const app = qualify(request.app, settings.argo.namespace);
      const lock = lockOn(app, await desk.locks());
      if (lock) throw new Refusal('locked', `lockdown is active, deployments are not accepted. ${describeLock(lock)}`);
      const { caller, rejected } = await identify(headers, settings);
      if (rejected) throw new Unauthorized(rejected);
      if (caller) demandAccess(caller, request.app);
      if (!caller) await admitTokenless(app);
      await demandArgo(health);

      const { id } = await slipway.start(
        caller ? { ...request, subject: caller.subject } : tokenless(request, settings.rollouts.timeout),
      );
      log.info({ rollout: id, app: request.app, subject: caller?.subject, credential: !!caller }, 'task accepted');
      return reply.code(202).send({ id, status: 'accepted' });
    },

    errorHandler(error, _request, reply) {
      const problem = problemOf(error, log);
      const status = problem.code === 'locked' ? 'rejected' : (STATUS_TEXT[problem.status] ?? 'down');
      return sendProblem(reply, { ...problem, status: problem.status === 400 ? 406 : problem.status }, { status });
    },
  });
}

export function serveTasks(server: FastifyInstance, services: Services): void {
  const { settings, ledger, log } = services;
  const argoNamespace = settings.argo.namespace;
  serveSubmit(server, services);

  server.get<{ Params: { id: string } }>('/api/v1/tasks/:id', async ({ params: { id } }, reply) => {
    try {
      return forAnyClient(taskOf(await readRollout(services, id), argoNamespace));
    } catch (error) {
      return problemOf(error, log).status < 500
        ? reply.code(404).send({ id, error: 'task not found' })
        : reply.code(500).send({ id, error: 'internal server error' });
    }
  });

  server.get('/api/v1/tasks', async (request) => {
    const { filter, limit, offset } = parseTaskQuery(queryOf(request), argoNamespace);
    if (filter.statuses?.length === 0) return { tasks: [] };
    const [results, total] = await Promise.all([
      ledger.list(filter, limit, offset),
      ledger.count(filter, offset + MAX_TOTAL),
    ]);
    return { tasks: results.map((result) => taskOf(result, argoNamespace)), total: total || undefined };
  });
}
