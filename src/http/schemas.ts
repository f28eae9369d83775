// The shapes of the native API. They check requests, and make the OpenAPI document.
import { z } from 'zod';
import type * as overview from '../domain/observer/rows.js';
import { DEFAULT_LIST_LIMIT, MAX_LIST_LIMIT } from '../domain/rollout/list-filter.js';
import type * as locks from '../domain/rollout/locks.js';
import { MAX_IMAGES, type RolloutRequest } from '../domain/rollout/request.js';
import * as result from '../domain/rollout/result.js';
import type { CompositionsOverview } from '../domain/synthesis/overview.js';

const text = (description: string): z.ZodString => z.string().describe(description);
const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().describe(description).optional();
const texts = z.array(z.string());
const time = z.string().meta({ format: 'date-time' });
const app = text('An Argo CD Application: `name` or `namespace/name`.');
const status = z.enum(result.STATUSES);
const phase = z.enum(result.PHASES);
const stage = z.enum(['before-health-check-timeout', 'health-check-timeout', 'after-health-check-timeout']);

export const StartBody = z.strictObject({
  id: text('The same id again attaches to that rollout. The default is a new UUID.').optional(),
  app,
  images: texts.meta({ description: 'Each with a tag or a digest.', minItems: 1, maxItems: MAX_IMAGES }).optional(),
  restore: z
    .strictObject({ to: z.string().nullish() })
    .describe('In place of `images`: roll back to the previous good images, or to those of rollout `to`.')
    .optional(),
  timeout: text('Like `90s`, `15m` or `1h30m`.').optional(),
  soak: text('How long the new version must stay healthy.').optional(),
  rollback: flag('On failure, restore the previous images.'),
  write: flag('`false` only watches, until something else puts the images in git.'),
  sync: flag('Start the sync where auto-sync is off.'),
  dryRun: flag('Answer with the diff, and write nothing.'),
  branch: text('Push the edit to this branch, for a pull request.').optional(),
  breakGlass: text('Why this rollout may pass a lock.').optional(),
  author: z.string().optional(),
  project: text("argo-watcher's label for a task.").optional(),
} satisfies Record<Exclude<keyof RolloutRequest, 'subject'> | 'id', z.ZodType>);

export const CancelBody = z.strictObject({ rollback: flag('Also restore the previous images, if git was changed.') });

export const LockBody = z.strictObject({
  app: app.optional().describe('Without it, every app.'),
  reason: z.string(),
  for: text('Like `2h`. Without it, until it is unlocked.').optional(),
  author: z.string().optional(),
}) satisfies z.ZodType<locks.LockRequest>;

export const AppQuery = z.strictObject({ app: app.optional() });

export const ListQuery = z.object({
  app: app.optional(),
  status: status.optional(),
  limit: z.coerce.number().int().min(1).max(MAX_LIST_LIMIT).default(DEFAULT_LIST_LIMIT),
});

const MAX_WAIT_SECONDS = 60;
export const ReadQuery = z.object({
  wait: z.coerce.number().min(0).max(MAX_WAIT_SECONDS).describe('Seconds to wait for the verdict.').optional(),
  after: text("An earlier answer's `slipway-progress` header: any progress since then ends the wait too.").optional(),
});

const Evidence = z
  .object({
    resource: z.string(),
    pod: z.string(),
    container: z.string(),
    restarts: z.number(),
    exitCode: z.number(),
    stage,
    message: z.string(),
    logs: texts.describe('Only under `slipway/show-logs`, and for a caller who may deploy the app.'),
  })
  .partial();

const Reason = z.object({
  code: z.enum([...result.FAILED_CODES, ...result.ABORTED_CODES, ...result.REFUSED_CODES, 'cancelled', 'superseded']),
  message: z.string(),
  evidence: z.array(Evidence).optional(),
});

export const Rollout = z.object({
  id: z.string(),
  app,
  kind: z.enum(result.KINDS),
  status,
  phase,
  author: z.string().optional(),
  subject: text('The `sub` of the JWT that started it.').optional(),
  project: z.string().optional(),
  images: texts,
  previousImages: texts,
  commit: z.string().optional(),
  repository: z.string().optional(),
  pullRequest: z.object({ branch: z.string(), base: z.string(), url: z.string().optional() }).optional(),
  diff: z.string().optional(),
  breakGlass: z.string().optional(),
  waitingFor: z.string().optional(),
  reason: Reason.optional(),
  warnings: texts,
  rollback: z
    .object({
      status: status.exclude(['running']),
      reason: Reason.optional(),
      images: texts.optional(),
      commit: z.string().optional(),
    })
    .optional(),
  timeline: z.array(z.object({ phase, at: time })),
  startedAt: time,
  finishedAt: time.optional(),
}) satisfies z.ZodType<result.RolloutResult>;

const Instance = z.object({
  name: z.string(),
  state: z.enum(['starting', 'healthy', 'unhealthy', 'finished', 'failed', 'killed']),
  ip: z.string().optional(),
  images: texts,
  restarts: z.number(),
  lastExit: z
    .object({ container: z.string(), exitCode: z.number(), reason: z.string().optional(), stage, at: time.optional() })
    .optional(),
});

export const App = z.object({
  app,
  revision: z.string().nullable(),
  images: texts,
  rollout: text('The rollout that set the images.').nullable(),
  sync: z.string(),
  health: z.string(),
  workloads: z.array(
    z.object({
      kind: z.string(),
      name: z.string(),
      status: z.enum(['healthy', 'unhealthy', 'deleted']),
      replicas: z.number(),
      instances: z.array(Instance),
    }),
  ),
}) satisfies z.ZodType<overview.AppRow>;

export const Lock = z.object({
  app: app.optional().describe('Absent for the lock on every app.'),
  reason: z.string(),
  by: z.string(),
  since: time,
  until: time.optional(),
}) satisfies z.ZodType<locks.Lock>;

export const Unlocked = z.object({ removed: z.boolean(), remaining: z.array(Lock) });

export const Compositions = z.object({
  compositions: z.array(z.object({ name: z.string(), state: z.string(), error: z.string().nullable() })),
  pending: z.array(z.object({ composition: z.string(), reason: z.string(), waitingFor: z.string().nullable() })),
  total: z.object({ compositions: z.number(), pending: z.number() }).optional(),
}) satisfies z.ZodType<CompositionsOverview>;

export const Problem = z.object({ error: text('For people.'), code: text('For programs.') });
