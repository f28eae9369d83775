// Starting a rollout for one of argo-watcher's clients.
import { z } from 'zod';
import type { ArgoCd } from '../../argo/types.js';
import { retry } from '../../async.js';
import { qualify } from '../../domain/common/app-id.js';
import { SECOND } from '../../domain/common/duration.js';
import { Outage } from '../../domain/common/errors.js';
import { parseRequest, type RolloutRequest } from '../../domain/rollout/request.js';
import { watchOnly } from '../anonymous-tasks.js';
import { defineInternalOperation } from '../operation.js';
import * as schemas from '../schemas.js';
import type { CallContext } from '../types.js';

const ARGO_TIMEOUT_MS = 3 * SECOND;

const taskInput = z.object({
  app: schemas.app,
  images: z.array(z.string()).optional(),
  timeout: z.string().optional(),
  author: z.string().optional(),
  project: z.string().optional(),
});

const acceptedTask = z.object({ id: z.string() });

/** A client submits only once, so a watch on Argo CD that is just starting or reconnecting must not fail its pipeline. */
function waitUntilAvailable(argo: ArgoCd): Promise<void> {
  async function check(): Promise<void> {
    const why = argo.whyUnavailable();
    if (why) throw new Outage('argo-unreachable', `argocd is unavailable: ${why}`);
  }
  return retry(check, { minTimeout: 100, maxTimeout: 100, maxRetryTime: ARGO_TIMEOUT_MS });
}

async function submit(request: RolloutRequest, context: CallContext): Promise<{ id: string }> {
  const { caller, rollouts, argo, argoNamespaces, log } = context;
  await waitUntilAvailable(argo.for(qualify(request.app, argoNamespaces)));
  const { id } = await rollouts.start(request);
  const credential = caller.kind !== 'anonymous';
  log.info({ rollout: id, app: request.app, subject: caller.subject, credential }, 'task accepted');
  return { id };
}

export const taskOperations = {
  submitTask: defineInternalOperation({
    summary: 'Start a task that came with a credential',
    input: taskInput,
    output: acceptedTask,
    permission: 'deploy',
    apps: ({ app }) => [app],
    handle: (task, context) => submit({ ...parseRequest(task), subject: context.caller.subject }, context),
  }),

  submitWatchOnlyTask: defineInternalOperation({
    summary: 'Start a task that came without a credential, and so only watches',
    input: taskInput,
    output: acceptedTask,
    permission: 'read',
    anonymousOnly: true,
    apps: ({ app }) => [app],
    async handle(task, context) {
      const request = watchOnly(parseRequest(task), context.defaultTimeoutMs);
      await context.limitAnonymousTasks(qualify(request.app, context.argoNamespaces));
      return submit(request, context);
    },
  }),
};
