// The shapes of the answers about releases.
import { z } from 'zod';
import type { ServiceBoard } from '../domain/release/board.js';
import type { Pipeline } from '../domain/release/pipeline.js';
import { RELEASE_CODES, RELEASE_STATUSES, type ReleaseResult, STAGE_STATUSES } from '../domain/release/result.js';
import { app, evidence, optionalText, reasonCode, source, strings, time } from './schemas.js';

export const service = z.string().describe('The name that picks a pipeline, and fills `${service}` in its apps.');
export const releaseStatus = z.enum(RELEASE_STATUSES);

const stageStatus = z.enum(STAGE_STATUSES);
const apps = z.array(app);

const decision = z.object({
  by: z.string(),
  verified: z.boolean().describe('Whether a credential proved `by`.'),
  at: time,
  reason: z.string().optional(),
});

const stage = z.object({
  name: z.string(),
  status: stageStatus,
  apps,
  rollouts: strings.describe('Their ids, in the order of `apps`, once they have started.'),
  rollbacks: strings.describe('The ids of the rollouts that took its apps back.').optional(),
  previousImages: strings.describe('What its apps had when the release started.').optional(),
  approvals: z.array(decision),
  approvalsNeeded: z.number().optional(),
  approveBy: time.describe('When the release ends, unless it has the approvals by then.').optional(),
  rejection: decision.optional(),
  production: z.literal(true).optional(),
  waitingFor: optionalText('While it is `waiting`: the lock, or the release that has the stage.'),
  diffs: z
    .array(z.object({ app, diff: z.string() }))
    .describe('For a dry run, and only of the apps that the caller may deploy or release.')
    .optional(),
  startedAt: time.optional(),
  finishedAt: time.optional(),
});

const reason = z.object({
  code: z.enum([...reasonCode.options, ...RELEASE_CODES]),
  message: z.string(),
  evidence: z.array(evidence).optional(),
});

export const release: z.ZodType<ReleaseResult> = z
  .object({
    id: z.string(),
    service,
    pipeline: z.string().describe('Null, and `stages` empty, until a worker has admitted the release.').nullable(),
    status: releaseStatus,
    images: strings,
    imagesWithDigests: strings.describe('With the digests that their tags named at the start.').optional(),
    reason: reason.nullable(),
    stages: z.array(stage),
    author: z.string().optional(),
    subject: optionalText('Who started it, as their credential proved.'),
    source: source.optional(),
    breakGlass: z.string().optional(),
    skip: strings.describe('The stages that it was asked to leave out.').optional(),
    dryRun: z.literal(true).optional(),
    cancelledBy: z.string().optional(),
    cancelReason: z.string().optional(),
    warnings: strings,
    version: z.number().describe('Grows with each change of this result.'),
    startedAt: time,
    finishedAt: time.optional(),
  })
  .meta({ id: 'Release' });

const boardEntry = z
  .object({
    id: z.string(),
    images: strings,
    status: stageStatus,
    author: z.string().optional(),
    subject: z.string().optional(),
    waitingFor: z.string().optional(),
    approvals: z.number().optional(),
    approvalsNeeded: z.number().optional(),
    startedAt: time.optional(),
    finishedAt: time.optional(),
  })
  .meta({ id: 'BoardEntry' });

const boardStage = z.object({
  name: z.string(),
  apps,
  production: z.literal(true).optional(),
  passed: boardEntry.optional().describe('The newest release that has passed the stage.'),
  latest: boardEntry.optional().describe('A newer one that runs in the stage now, or has failed there.'),
  waiting: z.array(boardEntry),
});

export const serviceBoard: z.ZodType<ServiceBoard> = z
  .object({ service, pipeline: z.string(), stages: z.array(boardStage) })
  .meta({ id: 'ServiceBoard' });

const pipelineStage = z.object({
  name: z.string(),
  apps,
  timeout: z.string().optional(),
  soak: z.string().optional(),
  checks: strings,
  approval: z
    .object({ count: z.number(), timeout: z.number().describe('Milliseconds.'), allowAuthor: z.boolean() })
    .optional(),
  rollback: z.boolean(),
  production: z.boolean(),
});

export const pipeline: z.ZodType<Omit<Pipeline, 'services'>> = z
  .object({ name: z.string(), pin: z.boolean(), stages: z.array(pipelineStage) })
  .meta({ id: 'Pipeline' });
