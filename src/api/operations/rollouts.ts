// Starting, reading and cancelling one rollout. A client on Temporal does these itself, so that it needs no worker.
import { z } from 'zod';
import { SECOND } from '../../domain/common/duration.js';
import { Outage, UnknownRollout, UsageError } from '../../domain/common/errors.js';
import { checkId, checkText } from '../../domain/common/validation.js';
import { whyNotTheSame } from '../../domain/rollout/queued.js';
import { parseRequest, PULL_REQUEST_MODES, type RolloutRequest } from '../../domain/rollout/request.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { resultForAttach } from '../../domain/rollout/undone.js';
import { longPoll, progressMark } from '../long-poll.js';
import { type AppScope, defineOperation, type Span } from '../operation.js';
import { readRelease } from '../read-release.js';
import { readRollout } from '../read-rollout.js';
import { redactFor } from '../redact.js';
import * as schemas from '../schemas.js';
import { flag, optionalText } from '../schemas.js';
import type { ApiServices, CallContext } from '../types.js';
import { withUndoneBy } from '../undone-by.js';

/** Only the shape: `parseRequest` checks the values, as it does for a workflow's input. */
const startInput = z.strictObject({
  id: optionalText('The same id again attaches to that rollout. The default is a new UUID.'),
  app: schemas.app,
  images: schemas.images.optional(),
  restore: z
    .strictObject({
      to: z.string().nullish(),
      from: optionalText("Refuse unless git still has this rollout's images.").nullable(),
      reason: z.string().nullish(),
    })
    .describe('In place of `images`: roll back to the previous good images, or to those of rollout `to`.')
    .optional(),
  block: optionalText('With `restore`: block the versions that it leaves, for this reason.'),
  revision: optionalText("In place of `images`: verify this commit of the app's branch, and write nothing."),
  source: schemas.sourceInput.optional(),
  timeout: optionalText('Like `90s`, `15m` or `1h30m`.'),
  soak: optionalText('How long the new version must stay healthy.'),
  rollback: flag('On failure, roll back to the previous images.'),
  write: flag('`false` only watches, until something else puts the images in git.'),
  sync: flag('Start the sync where auto-sync is off.'),
  dryRun: flag('Answer with the diff, and write nothing.'),
  branch: optionalText('Push the edit to this branch, for a pull request.'),
  pullRequest: z
    .enum(PULL_REQUEST_MODES)
    .describe('Write through a pull request, which slipway or a person merges.')
    .optional(),
  mergeTimeout: optionalText('For how long the pull request may stay open.'),
  pin: flag('Write `tag@digest`.'),
  checks: z.array(z.string()).describe("Checks of the worker's configuration file, which must pass.").optional(),
  breakGlass: optionalText('Why this rollout may pass a lock or a block.'),
  author: z.string().optional(),
  project: optionalText("argo-watcher's label for a task."),
} satisfies Record<Exclude<keyof RolloutRequest, 'subject'> | 'id', z.ZodType>);

async function appOfRollout({ id }: { id: string }, services: ApiServices): Promise<string[]> {
  return [(await readRollout(services, id)).app];
}

/** Whoever follows a release also follows its rollouts, which begin later, and first asks for its id as a rollout's. */
async function spanOfRollout({ id }: { id: string }, services: ApiServices): Promise<Span> {
  const rollout = await readRollout(services, id).catch((error: unknown) => {
    if (!(error instanceof UnknownRollout)) throw error;
  });
  if (!rollout) return readRelease(services, id);
  return rollout.release ? readRelease(services, rollout.release.id) : rollout;
}

/** A start with the id of an existing rollout attaches to that one, so it also concerns that one's app. */
async function appsOfStart({ id, ...fields }: z.output<typeof startInput>, services: ApiServices): Promise<AppScope> {
  const { app } = parseRequest(fields);
  if (id === undefined) return [app];
  try {
    return [app, ...(await appOfRollout({ id }, services))];
  } catch (error) {
    const isNoSuchRollout = error instanceof UsageError;
    if (isNoSuchRollout) return [app];
    throw error;
  }
}

/**
 * Temporal starts a new workflow for an id that is past its retention, but every read of that id answers with the
 * ledger's earlier row. So the start itself must say if that row is another rollout, or has been undone.
 */
async function attachIfRecorded(context: CallContext, started: RolloutResult): Promise<RolloutResult> {
  const earlier = await context.ledger.get(started.id).catch(() => undefined);
  if (earlier?.status !== 'deployed') return started;
  const mismatch = whyNotTheSame(started, earlier);
  if (mismatch) throw new UsageError(mismatch);
  return resultForAttach(await withUndoneBy(context, earlier));
}

async function readWithUndoneBy(context: CallContext, id: string): Promise<RolloutResult> {
  const result = await readRollout(context, id);
  // A caller without a credential must not be able to load Argo CD.
  const argo = context.caller.kind === 'anonymous' ? undefined : context.argo;
  try {
    return await withUndoneBy({ ...context, argo }, result);
  } catch (error) {
    if (error instanceof Outage) return result;
    throw error;
  }
}

export const rolloutOperations = {
  start: defineOperation({
    summary: 'Start a rollout, a rollback or a verification, or attach to the one with this id',
    route: { method: 'POST', path: '/api/v1/rollouts', status: 202, operationId: 'startRollout' },
    input: startInput,
    generates: 'id',
    output: schemas.rollout,
    permission: 'deploy',
    extraPermissions: ({ breakGlass }) => (breakGlass === undefined ? [] : ['break-glass']),
    // A block holds in every app.
    globalPermissions: ({ block }) => (block === undefined ? [] : ['lock']),
    apps: appsOfStart,
    async handle({ id, ...fields }, context) {
      const { caller, rollouts, log } = context;
      const request = parseRequest({ ...fields, subject: caller.subject });
      if (id !== undefined) checkId(id);
      const started = await rollouts.start({ ...request, id });
      log.info({ rollout: started.id, app: request.app, subject: caller.subject }, 'rollout accepted');
      return redactFor(caller, started.phase === 'queued' ? await attachIfRecorded(context, started) : started);
    },
  }),

  status: defineOperation({
    summary: 'Read one rollout, or wait for it',
    route: {
      method: 'GET',
      path: '/api/v1/rollouts/:id',
      operationId: 'getRollout',
      responseHeaders: (result) => ({ 'slipway-progress': progressMark(result) }),
    },
    input: z.object({
      id: z.string(),
      wait: schemas.waitSeconds.optional(),
      after: optionalText("An earlier answer's `slipway-progress` header: any progress since then ends the wait too."),
    }),
    positional: 'id',
    output: schemas.rollout,
    permission: 'read',
    // Whoever may start it, alone or in a release, may follow it.
    orPermission: ['deploy', 'release'],
    apps: appOfRollout,
    follows: spanOfRollout,
    async handle({ id, wait, after }, context) {
      const reading = wait ? longPoll(context, { id, timeoutMs: wait * SECOND, after }) : readWithUndoneBy(context, id);
      return redactFor(context.caller, await reading);
    },
  }),

  cancel: defineOperation({
    summary: 'Ask a rollout to stop; a finished one stays as it is',
    route: { method: 'POST', path: '/api/v1/rollouts/:id/cancel', status: 202, operationId: 'cancelRollout' },
    input: z.strictObject({
      id: z.string(),
      rollback: flag('Also roll back to the previous images, if git was changed.'),
      reason: optionalText('Goes into the result and the audit trail.'),
      author: z.string().optional(),
    }),
    positional: 'id',
    output: schemas.rollout,
    permission: 'deploy',
    // The CLI cancels a release once it has heard that no rollout has its id.
    lookUpPermission: 'release',
    apps: appOfRollout,
    async handle({ id, ...options }, { caller, rollouts, log }) {
      const { subject } = caller;
      if (options.author !== undefined) checkText('author', options.author);
      if (options.reason !== undefined) checkText('reason', options.reason);
      const result = await rollouts.cancel(id, { ...options, ...(subject && { subject }) });
      log.info({ rollout: id, subject, ...options }, 'cancel accepted');
      return redactFor(caller, result);
    },
  }),
};
