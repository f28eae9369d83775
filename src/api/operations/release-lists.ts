// Reading the releases that the ledger has recorded, and the pipelines that they go through.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { mayForAllApps } from '../../auth/caller.js';
import { checkKnownId } from '../../domain/common/validation.js';
import { checkService } from '../../domain/release/request.js';
import type { ReleaseResult } from '../../domain/release/result.js';
import { DEFAULT_LIST_LIMIT, MAX_LIST_LIMIT } from '../../domain/rollout/list-filter.js';
import type { ReleaseFilter } from '../../ledger/types.js';
import { defineInternalOperation, defineOperation } from '../operation.js';
import * as paging from '../paging.js';
import { redactReleaseFor } from '../redact.js';
import * as schemas from '../release-schemas.js';
import { appsIn, appsOf, mayReadAll } from '../release-scope.js';
import type { CallContext } from '../types.js';

const checkOptionalService = (service?: string): string | undefined =>
  service === undefined ? undefined : checkService(service);

const mayRead = (context: CallContext, release: ReleaseResult): boolean =>
  mayReadAll(context.caller, appsOf(release, context));

/** Those whose pipeline, as it is now or as their latest release had it, the caller may read. Undefined for all. */
async function readableServices(context: CallContext): Promise<string[] | undefined> {
  if (mayForAllApps(context.caller, 'read')) return undefined;
  const latest = await context.ledger.latestReleases();
  return latest
    .filter((release) => mayRead(context, release) || mayRead(context, { ...release, stages: [] }))
    .map(({ service }) => service);
}

/** A release keeps the apps that it started with, so each one is checked too. */
async function listReadable(context: CallContext, filter: ReleaseFilter, limit: number): Promise<ReleaseResult[]> {
  const services = filter.service === undefined ? await readableServices(context) : undefined;
  const found: ReleaseResult[] = [];
  let { before } = filter;
  for (let size = limit; ; size = MAX_LIST_LIMIT) {
    const page = await context.ledger.listReleases({ ...filter, services, before }, size);
    found.push(...page.filter((release) => mayRead(context, release)));
    if (page.length < size || found.length >= limit) return found.slice(0, limit);
    before = page.at(-1);
    await nextTurn();
  }
}

export const releaseListOperations = {
  releases: defineOperation({
    summary: 'List releases, newest first',
    route: { method: 'GET', path: '/api/v1/releases', operationId: 'listReleases' },
    input: z.strictObject({
      service: schemas.service.optional(),
      status: schemas.releaseStatus.optional(),
      since: paging.since,
      until: paging.until,
      limit: paging.limit.default(DEFAULT_LIST_LIMIT),
      before: paging.beforeId,
    }),
    output: z.array(schemas.release),
    permission: 'read',
    apps: () => 'filtered',
    async handle({ service, status, limit, ...page }, context) {
      const started = await paging.startFilterOf(page, async (id) => {
        const row = await context.ledger.getRelease(id);
        return row && mayRead(context, row) ? row : undefined;
      });
      const filter = { ...started, service: checkOptionalService(service), statuses: status && [status] };
      return (await listReadable(context, filter, limit)).map((release) => redactReleaseFor(context.caller, release));
    },
  }),

  board: defineOperation({
    summary: 'Which release is in each stage of each service, and which wait',
    route: { method: 'GET', path: '/api/v1/board', operationId: 'getBoard' },
    input: z.strictObject({ service: schemas.service.optional() }),
    positional: 'service',
    output: z.array(schemas.serviceBoard),
    permission: 'read',
    apps: () => 'filtered',
    async handle({ service }, { caller, ledger }) {
      return (await ledger.board(checkOptionalService(service))).filter((row) => mayReadAll(caller, appsIn(row)));
    },
  }),

  pipeline: defineOperation({
    summary: 'The stages that a new release of this service would go through, or null if no pipeline takes it',
    route: { method: 'GET', path: '/api/v1/pipeline', operationId: 'getPipeline' },
    input: z.strictObject({ service: schemas.service }),
    positional: 'service',
    output: schemas.pipeline.nullable(),
    permission: 'read',
    // `release --until` checks the stage's name here.
    orPermission: 'release',
    apps({ service }, { pipelineFor }) {
      const pipeline = pipelineFor(checkService(service));
      return pipeline ? appsIn(pipeline) : 'filtered';
    },
    async handle({ service }, { pipelineFor }) {
      const pipeline = pipelineFor(checkService(service));
      return pipeline ? { name: pipeline.name, pin: pipeline.pin, stages: pipeline.stages } : null;
    },
  }),

  recordedRelease: defineInternalOperation({
    summary: 'One release or null, for a client on Temporal, which knows none past its retention',
    input: z.strictObject({ id: z.string() }),
    positional: 'id',
    output: schemas.release.nullable(),
    permission: 'read',
    apps: () => 'all',
    async handle({ id }, { caller, ledger }) {
      const release = await ledger.getRelease(checkKnownId(id));
      return release ? redactReleaseFor(caller, release) : null;
    },
  }),
};
