// Reading the rollouts that the ledger has recorded.
import { z } from 'zod';
import { may } from '../../auth/caller.js';
import { checkKnownId } from '../../domain/common/validation.js';
import { DEFAULT_LIST_LIMIT, MAX_LIST_LIMIT, MAX_OFFSET } from '../../domain/rollout/list-filter.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import type { LedgerFilter } from '../../ledger/types.js';
import { optionalAppId } from '../input.js';
import { defineInternalOperation, defineOperation } from '../operation.js';
import * as paging from '../paging.js';
import { namedAppOrReadable, readableApps } from '../readable.js';
import { redactFor } from '../redact.js';
import * as schemas from '../schemas.js';
import type { CallContext } from '../types.js';
import { withUndoneBy } from '../undone-by.js';

const ledgerFilter = z.strictObject({
  app: z.string().describe('Its id.').optional(),
  statuses: z.array(schemas.status).optional(),
  kinds: z.array(schemas.kind).optional(),
  code: schemas.reasonCode.optional(),
  exceptCode: schemas.reasonCode.optional(),
  startedAfter: z.string().optional(),
  startedUntil: z.string().optional(),
  before: z.object({ id: z.string(), startedAt: z.string() }).optional(),
}) satisfies z.ZodType<LedgerFilter>;

/** A named app has passed the permission check. */
async function onlyReadable(context: CallContext, filter: LedgerFilter): Promise<LedgerFilter> {
  return filter.app === undefined ? { ...filter, apps: await readableApps(context) } : filter;
}

async function listReadable(
  context: CallContext,
  filter: LedgerFilter,
  limit: number,
  offset?: number,
): Promise<RolloutResult[]> {
  const results = await context.ledger.list(await onlyReadable(context, filter), limit, offset);
  return results.map((result) => redactFor(context.caller, result));
}

export const ledgerOperations = {
  list: defineOperation({
    summary: 'List rollouts, newest first',
    route: { method: 'GET', path: '/api/v1/rollouts', operationId: 'listRollouts' },
    // Not strict: release 0.1.0 ignored a parameter that it did not know.
    input: z.object({
      app: schemas.app.optional(),
      status: schemas.status.optional(),
      since: paging.since,
      until: paging.until,
      limit: paging.limit.default(DEFAULT_LIST_LIMIT),
      before: paging.beforeId,
    }),
    output: z.array(schemas.rollout),
    permission: 'read',
    apps: namedAppOrReadable,
    async handle({ app, status, limit, ...page }, context) {
      const { caller, ledger, argoNamespaces } = context;
      const started = await paging.startFilterOf(page, async (id) => {
        const row = await ledger.get(id);
        return row && may(caller, 'read', row.app) ? row : undefined;
      });
      const filter = { ...started, app: optionalAppId(app, argoNamespaces), statuses: status && [status] };
      return listReadable(context, filter, limit);
    },
  }),

  search: defineInternalOperation({
    summary: 'One page of the rollouts that match a filter, newest first',
    input: ledgerFilter.extend({
      limit: z.int().min(1).max(MAX_LIST_LIMIT),
      offset: z.int().min(0).max(MAX_OFFSET).default(0),
    }),
    output: z.array(schemas.rollout),
    permission: 'read',
    apps: namedAppOrReadable,
    handle: ({ limit, offset, ...filter }, context) => listReadable(context, filter, limit, offset),
  }),

  count: defineInternalOperation({
    summary: 'How many rollouts match, up to `atMost`',
    input: ledgerFilter.extend({ atMost: z.number().min(1) }),
    output: z.number(),
    permission: 'read',
    apps: namedAppOrReadable,
    handle: async ({ atMost, ...filter }, context) => context.ledger.count(await onlyReadable(context, filter), atMost),
  }),

  recorded: defineInternalOperation({
    summary:
      'One rollout or null, for a client on Temporal, which knows neither what undid it nor any past its retention',
    input: z.strictObject({ id: z.string() }),
    positional: 'id',
    output: schemas.rollout.nullable(),
    permission: 'read',
    apps: () => 'all',
    async handle({ id }, context) {
      const result = await context.ledger.get(checkKnownId(id));
      return result ? redactFor(context.caller, await withUndoneBy(context, result)) : null;
    },
  }),
};
