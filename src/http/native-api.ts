// slipway's own API, which is all that the CLI needs.
import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import { type Caller, demandAccess } from '../auth/access.js';
import { SECOND } from '../domain/common/duration.js';
import { UnknownRollout } from '../domain/common/errors.js';
import { checkId, MAX_TEXT } from '../domain/common/validation.js';
import { parseRequest } from '../domain/rollout/request.js';
import { createLongPoll, progressMark } from './long-poll.js';
import { openApiDocument } from './openapi.js';
import { type Operation, operation, serveOperation } from './operation.js';
import { readRollout } from './read-rollout.js';
import * as schemas from './schemas.js';
import type { Services } from './types.js';
import { visibleTo } from './visible.js';

/** Aborts when the connection or the server closes. */
function untilGone(reply: FastifyReply, closing: AbortSignal): AbortSignal {
  const gone = new AbortController();
  const abort = (): void => gone.abort();
  closing.addEventListener('abort', abort, { signal: gone.signal });
  reply.raw.once('close', abort);
  if (closing.aborted || reply.raw.closed) abort();
  return gone.signal;
}

function rolloutOperations(services: Services, closing: AbortSignal): Operation[] {
  const { slipway, desk, log } = services;
  const longPoll = createLongPoll(services);

  async function demandAccessToId(caller: Caller | undefined, id: string): Promise<void> {
    if (!caller?.mayTouch()) demandAccess(caller, (await readRollout(services, id)).app);
  }

  return [
    operation({
      name: 'startRollout',
      summary: 'Start a rollout or a rollback, or attach to the one with this id',
      method: 'POST',
      path: '/api/v1/rollouts',
      body: schemas.StartBody,
      status: 202,
      answer: schemas.Rollout,
      async handle({ caller, body: { id, ...fields } }) {
        const request = parseRequest({ ...fields, subject: caller?.subject });
        demandAccess(caller, request.app);
        if (id !== undefined) {
          await demandAccessToId(caller, checkId(id)).catch((error: unknown) => {
            if (!(error instanceof UnknownRollout)) throw error;
          });
        }
        const started = await slipway.start({ ...request, id });
        log.info({ rollout: started.id, app: request.app, subject: request.subject }, 'rollout accepted');
        return visibleTo(caller, started);
      },
    }),
    operation({
      name: 'listRollouts',
      summary: 'List rollouts, newest first',
      method: 'GET',
      path: '/api/v1/rollouts',
      query: schemas.ListQuery,
      answer: z.array(schemas.Rollout),
      handle: async ({ caller, query }) => (await desk.list(query)).map((result) => visibleTo(caller, result)),
    }),
    operation({
      name: 'getRollout',
      summary: 'Read one rollout, or wait for it',
      method: 'GET',
      path: '/api/v1/rollouts/:id',
      query: schemas.ReadQuery,
      answer: schemas.Rollout,
      async handle({ caller, id, query: { wait, after }, reply }) {
        const from = caller ? 'known' : 'anonymous';
        const result = wait
          ? await longPoll({ id, wait: wait * SECOND, after, from, gone: untilGone(reply, closing) })
          : await readRollout(services, id);
        reply.header('slipway-progress', progressMark(result));
        return visibleTo(caller, result);
      },
    }),
    operation({
      name: 'cancelRollout',
      summary: 'Ask a rollout to stop; a finished one stays as it is',
      method: 'POST',
      path: '/api/v1/rollouts/:id/cancel',
      body: schemas.CancelBody,
      status: 202,
      answer: schemas.Rollout,
      async handle({ caller, id, body }) {
        await demandAccessToId(caller, id);
        const result = await slipway.cancel(id, body);
        log.info({ rollout: id, subject: caller?.subject, ...body }, 'cancel accepted');
        return result;
      },
    }),
  ];
}

/** A JWT's `sub` comes first, where a long author cannot push it out. */
function lockAuthor(caller: Caller | undefined, author?: string): string | undefined {
  const subject = caller?.subject;
  return subject && author && author !== subject ? `${subject} (${author})`.slice(0, MAX_TEXT) : (subject ?? author);
}

function deskOperations({ desk }: Services): Operation[] {
  return [
    operation({
      name: 'listApps',
      summary: 'What runs where',
      method: 'GET',
      path: '/api/v1/apps',
      query: schemas.AppQuery,
      answer: z.array(schemas.App),
      handle: ({ query }) => desk.apps(query.app),
    }),
    operation({
      name: 'listLocks',
      summary: 'The locks in force, an open freeze window among them',
      method: 'GET',
      path: '/api/v1/locks',
      answer: z.array(schemas.Lock),
      handle: () => desk.locks(),
    }),
    operation({
      name: 'lock',
      summary: 'Refuse new rollouts of one app, or of all',
      method: 'POST',
      path: '/api/v1/locks',
      body: schemas.LockBody,
      answer: schemas.Lock,
      handle({ caller, body }) {
        demandAccess(caller, body.app);
        return desk.lock({ ...body, author: lockAuthor(caller, body.author) });
      },
    }),
    operation({
      name: 'unlock',
      summary: 'Lift the lock of one app; without `app`, the lock on all',
      method: 'DELETE',
      path: '/api/v1/locks',
      query: schemas.AppQuery,
      // Takes no field, so that an app named here by mistake does not lift the lock on all.
      body: z.strictObject({}),
      answer: schemas.Unlocked,
      handle({ caller, query }) {
        demandAccess(caller, query.app);
        return desk.unlock(query.app);
      },
    }),
    operation({
      name: 'listCompositions',
      summary: "Each Composition's state, and the scheduler's ops in dispatch order",
      method: 'GET',
      path: '/api/v1/compositions',
      answer: schemas.Compositions,
      handle: () => desk.compositions(),
    }),
  ];
}

export function serveNativeApi(server: FastifyInstance, services: Services, closing: AbortSignal): void {
  const operations = [...rolloutOperations(services, closing), ...deskOperations(services)];
  for (const each of operations) serveOperation(server, services.settings, each);
  server.get('/api/v1/openapi.json', () => openApiDocument(operations, services.settings.version));
}
