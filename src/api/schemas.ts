// Shapes that the operations share. One with an `id` is a named component of the OpenAPI document.
import { z } from 'zod';
import type { AppRow } from '../domain/observer/rows.js';
import type { Block } from '../domain/rollout/blocks.js';
import type { Lock } from '../domain/rollout/locks.js';
import { MAX_IMAGES } from '../domain/rollout/request.js';
import {
  ABORTED_CODES,
  CANCELLED_CODES,
  FAILED_CODES,
  KINDS,
  PHASES,
  REFUSED_CODES,
  type RolloutResult,
  STATUSES,
} from '../domain/rollout/result.js';
import type { CompositionsOverview } from '../domain/synthesis/overview.js';

const MAX_WAIT_SECONDS = 60;

export const optionalText = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().describe(description).optional();
export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().describe(description).optional();

export const noInput = z.object({});
export const app = z
  .string()
  .describe('An Argo CD Application: `name` or `namespace/name`, after `ARGO:` for another Argo CD.');
export const status = z.enum(STATUSES);
export const kind = z.enum(KINDS);
export const reasonCode = z.enum([
  ...FAILED_CODES,
  ...ABORTED_CODES,
  ...REFUSED_CODES,
  ...CANCELLED_CODES,
  'superseded',
]);

export const images = z
  .array(z.string())
  .meta({ description: 'Each with a tag or a digest.', minItems: 1, maxItems: MAX_IMAGES });
export const sourceInput = z
  .strictObject({ commit: z.string().nullish(), time: z.string().nullish(), url: z.string().nullish() })
  .describe("What the images were built from: a commit, its time in ISO 8601, and the CI run's URL.");
export const waitSeconds = z.coerce
  .number<number>()
  .min(0)
  .max(MAX_WAIT_SECONDS)
  .describe('Seconds to wait for its end.');

export const strings = z.array(z.string());
export const time = z.string().meta({ format: 'date-time' });
const phase = z.enum(PHASES);
const exitStage = z.enum(['before-health-check-timeout', 'health-check-timeout', 'after-health-check-timeout']);

export const evidence = z
  .object({
    resource: z.string(),
    pod: z.string(),
    container: z.string(),
    restarts: z.number(),
    exitCode: z.number(),
    stage: exitStage,
    message: z.string(),
    logs: strings.describe('Only under `slipway/show-logs`, and for a caller who may deploy the app.'),
  })
  .partial();

const reason = z.object({ code: reasonCode, message: z.string(), evidence: z.array(evidence).optional() });

export const source = z.object({ commit: z.string(), time: z.string(), url: z.string() }).partial();

const pullRequest = z.object({
  branch: z.string(),
  base: z.string(),
  url: z.string().optional(),
  number: z.number().optional(),
  state: z.enum(['open', 'merged', 'closed']).optional(),
  approvedBy: strings.optional(),
});

export const rollout: z.ZodType<RolloutResult> = z
  .object({
    id: z.string(),
    app,
    kind,
    status,
    phase,
    author: z.string().optional(),
    subject: z.string().describe('Who started it, as their credential proved.').optional(),
    project: z.string().optional(),
    images: strings,
    previousImages: strings,
    source: source.optional(),
    revision: z.string().describe('The commit that a rollout of the kind `verify` judges.').optional(),
    newImages: strings
      .describe('For a rollout without a commit: the images that the app did not have when it began.')
      .optional(),
    blocked: strings.describe('The versions that this rollback blocked.').optional(),
    rollbackReason: optionalText('Why a person asked for this rollback.'),
    cancelledBy: z.string().optional(),
    cancelReason: z.string().optional(),
    cancelledAt: time.optional(),
    undoneBy: z
      .object({
        how: z.enum(['rolled-back', 'replaced']),
        id: z.string().optional(),
        at: time.optional(),
        images: strings,
      })
      .describe('What has since taken its version away. Not set in lists.')
      .optional(),
    commit: z.string().optional(),
    repository: z.string().optional(),
    pullRequest: pullRequest.optional(),
    rollbackPullRequest: pullRequest.describe("While a rollback's own pull request is open.").optional(),
    release: z
      .object({
        id: z.string(),
        service: z.string().optional(),
        stage: z.string(),
        apps: strings,
        goesBack: z.object({ from: strings, to: strings }).optional(),
      })
      .describe('The stage that started it.')
      .optional(),
    diff: z.string().describe('Only for a caller who may deploy the app.').optional(),
    rendered: z.boolean().describe('For a write of images: whether a render of the app proved the edit.').optional(),
    whyNotRendered: z.string().optional(),
    workloads: z
      .array(z.object({ resource: z.string(), images: strings }))
      .describe('For a dry run: the resources that would have each image.')
      .optional(),
    breakGlass: z.string().optional(),
    unverified: z
      .literal(true)
      .describe('Set under `argo-watcher/fire-and-forget`, where `deployed` rests on no evidence.')
      .optional(),
    waitingFor: z.string().optional(),
    reason: reason.optional(),
    warnings: strings,
    rollback: z
      .object({
        status: status.exclude(['running']),
        reason: reason.optional(),
        images: strings.optional(),
        commit: z.string().optional(),
        pullRequest: pullRequest.optional(),
      })
      .optional(),
    timeline: z.array(z.object({ phase, at: time })),
    startedAt: time,
    finishedAt: time.optional(),
  })
  .meta({ id: 'Rollout' });

const exit = z.object({
  container: z.string(),
  exitCode: z.number(),
  reason: z.string().optional(),
  stage: exitStage,
  at: time.optional(),
});

const instance = z.object({
  name: z.string(),
  state: z.enum(['starting', 'healthy', 'unhealthy', 'finished', 'failed', 'killed']),
  ip: z.string().optional(),
  images: strings,
  restarts: z.number(),
  lastExit: exit.optional(),
});

const workload = z.object({
  kind: z.string(),
  name: z.string(),
  status: z.enum(['healthy', 'unhealthy', 'deleted']),
  replicas: z.number(),
  instances: z.array(instance),
});

export const appRow: z.ZodType<AppRow> = z
  .object({
    app,
    revision: z.string().nullable(),
    images: strings,
    rollout: z.string().describe('The rollout that set the images.').nullable(),
    sync: z.string(),
    health: z.string(),
    workloads: z.array(workload),
    unavailable: optionalText("Why the app's Argo CD does not answer. The row then shows nothing but its name."),
    missing: z
      .array(z.enum(['workloads', 'version']))
      .describe('What a list of all apps does not know of this one. Ask for the app by name to get it.')
      .optional(),
  })
  .meta({ id: 'App' });

export const lock: z.ZodType<Lock> = z
  .object({
    app: app.optional().describe('An app or a pattern. Absent for the lock on every app.'),
    reason: z.string(),
    by: z.string(),
    since: time,
    until: time.optional(),
  })
  .meta({ id: 'Lock' });

export const block: z.ZodType<Block> = z
  .object({ image: z.string(), reason: z.string(), by: z.string(), since: time })
  .meta({ id: 'Block' });

export const compositionsOverview: z.ZodType<CompositionsOverview> = z.object({
  compositions: z.array(
    z.object({
      name: z.string(),
      state: z.string(),
      error: z.string().nullable(),
      app: app.optional(),
      synthesizer: z.string().optional(),
    }),
  ),
  halted: z
    .array(z.object({ synthesizer: z.string(), generation: z.number(), failed: strings }))
    .describe('The Synthesizers whose generation goes no further. Absent if there is none.')
    .optional(),
  pending: z.array(z.object({ composition: z.string(), reason: z.string(), waitingFor: z.string().nullable() })),
  total: z.object({ compositions: z.number(), pending: z.number() }).optional(),
});
