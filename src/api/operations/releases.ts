// Starting, reading, deciding on and cancelling one release. A client on Temporal does these itself.
import { z } from 'zod';
import { SECOND } from '../../domain/common/duration.js';
import { checkId, checkText } from '../../domain/common/validation.js';
import { parseReleaseRequest, type ReleaseRequest } from '../../domain/release/request.js';
import { longPollRelease } from '../long-poll.js';
import { defineOperation } from '../operation.js';
import { readRelease } from '../read-release.js';
import { redactReleaseFor } from '../redact.js';
import { release, service } from '../release-schemas.js';
import { appsOfRelease, appsOfStart } from '../release-scope.js';
import { attachIfRecorded } from '../release-standing.js';
import { flag, images, optionalText, sourceInput, waitSeconds } from '../schemas.js';
import type { DecisionOptions } from '../types.js';

/** Only the shape: `parseReleaseRequest` checks the values, as it does for a workflow's input. */
const startInput = z.strictObject({
  id: optionalText('The same id again attaches to that release. The default is a new UUID.'),
  service,
  images,
  source: sourceInput.optional(),
  dryRun: flag("Answer with each app's diff, and write nothing."),
  skip: z.array(z.string()).describe('Stages to leave out. It needs `breakGlass`.').optional(),
  breakGlass: optionalText('Why this release may skip stages, and pass locks and blocks.'),
  author: z.string().optional(),
} satisfies Record<Exclude<keyof ReleaseRequest, 'subject'> | 'id', z.ZodType>);

const decisionInput = z.strictObject({
  id: z.string(),
  stage: optionalText('Count only for this stage. The default is the one that awaits approval now.'),
  reason: z.string().optional(),
  author: z.string().optional(),
  requestId: optionalText("Makes the call safe to repeat: the same call again gets the first one's answer."),
} satisfies Record<Exclude<keyof DecisionOptions, 'subject'> | 'id', z.ZodType>);

export const releaseOperations = {
  startRelease: defineOperation({
    summary: "Start a release through a service's pipeline, or attach to the one with this id",
    route: { method: 'POST', path: '/api/v1/releases', status: 202 },
    input: startInput,
    generates: 'id',
    output: release,
    permission: 'release',
    extraPermissions: ({ breakGlass, skip }) => (breakGlass !== undefined || skip?.length ? ['break-glass'] : []),
    apps: appsOfStart,
    async handle({ id, ...fields }, context) {
      const { caller, releases, log } = context;
      const request = parseReleaseRequest({ ...fields, subject: caller.subject });
      if (id !== undefined) checkId(id);
      const started = await releases.startRelease({ ...request, id });
      log.info({ release: started.id, service: request.service, subject: caller.subject }, 'release accepted');
      return redactReleaseFor(
        caller,
        started.version === 0 ? await attachIfRecorded(context, request, started) : started,
      );
    },
  }),

  releaseStatus: defineOperation({
    summary: 'Read one release, or wait for it',
    route: { method: 'GET', path: '/api/v1/releases/:id', operationId: 'getRelease' },
    input: z.strictObject({
      id: z.string(),
      wait: waitSeconds.optional(),
      after: z.coerce
        .number<number>()
        .int()
        .describe("An earlier answer's `version`: a higher one ends the wait too.")
        .optional(),
    }),
    positional: 'id',
    output: release,
    permission: 'read',
    // Whoever may start it may follow it.
    orPermission: 'release',
    apps: appsOfRelease,
    follows: ({ id }, services) => readRelease(services, id),
    async handle({ id, wait, after }, context) {
      const reading = wait
        ? longPollRelease(context, { id, timeoutMs: wait * SECOND, after })
        : readRelease(context, id);
      return redactReleaseFor(context.caller, await reading);
    },
  }),

  approve: defineOperation({
    summary: 'Approve the stage that a release waits for. Only an approval that counted is accepted',
    route: { method: 'POST', path: '/api/v1/releases/:id/approve', status: 202, operationId: 'approveRelease' },
    input: decisionInput,
    positional: 'id',
    generates: 'requestId',
    output: release,
    permission: 'approve',
    apps: appsOfRelease,
    async handle({ id, ...decision }, { caller, releases, log }) {
      const result = await releases.approve(id, { ...decision, subject: caller.subject });
      log.info({ release: id, subject: caller.subject, author: decision.author }, 'approval counted');
      return redactReleaseFor(caller, result);
    },
  }),

  reject: defineOperation({
    summary: 'End a release that waits for approval. Only a rejection that counted is accepted',
    route: { method: 'POST', path: '/api/v1/releases/:id/reject', status: 202, operationId: 'rejectRelease' },
    input: decisionInput.extend({ reason: z.string() }),
    positional: 'id',
    generates: 'requestId',
    output: release,
    permission: 'approve',
    apps: appsOfRelease,
    async handle({ id, ...decision }, { caller, releases, log }) {
      const result = await releases.reject(id, { ...decision, subject: caller.subject });
      log.info({ release: id, subject: caller.subject, author: decision.author }, 'rejection counted');
      return redactReleaseFor(caller, result);
    },
  }),

  cancelRelease: defineOperation({
    summary: 'Ask a release to stop; a finished one stays as it is',
    route: { method: 'POST', path: '/api/v1/releases/:id/cancel', status: 202 },
    input: z.strictObject({
      id: z.string(),
      rollback: flag('Also roll back the apps of the stage that is running.'),
      reason: optionalText('Goes into the result and the audit trail.'),
      author: z.string().optional(),
    }),
    positional: 'id',
    output: release,
    permission: 'release',
    // Whoever may cancel each of its rollouts may cancel the release.
    orPermission: 'deploy',
    apps: appsOfRelease,
    async handle({ id, ...options }, { caller, releases, log }) {
      const { subject } = caller;
      if (options.author !== undefined) checkText('author', options.author);
      if (options.reason !== undefined) checkText('reason', options.reason);
      const result = await releases.cancelRelease(id, { ...options, ...(subject && { subject }) });
      log.info({ release: id, subject, ...options }, 'cancel accepted');
      return redactReleaseFor(caller, result);
    },
  }),
};
