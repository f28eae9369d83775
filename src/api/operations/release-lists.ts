// Reading the releases that the ledger has recorded, and the pipelines that they go through.
import { z } from 'zod';
import { checkKnownId } from '../../domain/common/validation.js';
import { checkService } from '../../domain/release/request.js';
import type { ReleaseResult } from '../../domain/release/result.js';
import { DEFAULT_LIST_LIMIT, MAX_LIST_LIMIT } from '../../domain/rollout/list-filter.js';
import type { ReleaseFilter } from '../../ledger/types.js';
import { defineInternalOperation, defineOperation } from '../operation.js';
import { redactReleaseFor } from '../redact.js';
import * as schemas from '../release-schemas.js';
import { appsIn, appsOf, mayReadAll } from '../release-scope.js';
import type { CallContext } from '../types.js';

/** How far back a list looks for releases that the caller may read. */
const MAX_RELEASES_SEARCHED = 10_000;

const checkOptionalService = (service?: string): string | undefined =>
  service === undefined ? undefined : checkService(service);

async function listReadable(context: CallContext, filter: ReleaseFilter, limit: number): Promise<ReleaseResult[]> {
  // By id, since a release that starts meanwhile moves the others on by one.
  const found = new Map<string, ReleaseResult>();
  for (let offset = 0; found.size < limit && offset < MAX_RELEASES_SEARCHED;) {
    const size = offset === 0 ? limit : MAX_LIST_LIMIT;
    const page = await context.ledger.listReleases(filter, size, offset);
    for (const release of page)
      if (mayReadAll(context.caller, appsOf(release, context))) found.set(release.id, release);
    if (page.length < size) break;
    offset += size;
  }
  return [...found.values()].slice(0, limit);
}

export const releaseListOperations = {
  releases: defineOperation({
    summary: 'List releases, newest first',
    route: { method: 'GET', path: '/api/v1/releases', operationId: 'listReleases' },
    input: z.strictObject({
      service: schemas.service.optional(),
      status: schemas.releaseStatus.optional(),
      limit: z.coerce.number<number>().int().min(1).max(MAX_LIST_LIMIT).default(DEFAULT_LIST_LIMIT),
    }),
    output: z.array(schemas.release),
    permission: 'read',
    apps: () => 'filtered',
    async handle({ service, status, limit }, context) {
      const filter = { service: checkOptionalService(service), statuses: status && [status] };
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
