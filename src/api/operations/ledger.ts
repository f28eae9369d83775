// Reading the rollouts that the ledger has recorded.
import { z } from 'zod';
import { checkKnownId } from '../../domain/common/validation.js';
import { DEFAULT_LIST_LIMIT, MAX_LIST_LIMIT } from '../../domain/rollout/list-filter.js';
import type { LedgerFilter } from '../../ledger/types.js';
import { optionalAppId } from '../input.js';
import { defineInternalOperation, defineOperation, namedAppOrAll } from '../operation.js';
import { redactFor } from '../redact.js';
import * as schemas from '../schemas.js';
import { withUndoneBy } from '../undone-by.js';

const ledgerFilter = z.strictObject({
  app: z.string().describe('Its id.').optional(),
  statuses: z.array(schemas.status).optional(),
  kinds: z.array(schemas.kind).optional(),
  code: schemas.reasonCode.optional(),
  exceptCode: schemas.reasonCode.optional(),
  startedAfter: z.string().optional(),
  startedUntil: z.string().optional(),
}) satisfies z.ZodType<LedgerFilter>;

export const ledgerOperations = {
  list: defineOperation({
    summary: 'List rollouts, newest first',
    route: { method: 'GET', path: '/api/v1/rollouts', operationId: 'listRollouts' },
    input: z.object({
      app: schemas.app.optional(),
      status: schemas.status.optional(),
      limit: z.coerce.number<number>().int().min(1).max(MAX_LIST_LIMIT).default(DEFAULT_LIST_LIMIT),
    }),
    output: z.array(schemas.rollout),
    permission: 'read',
    apps: namedAppOrAll,
    async handle({ app, status, limit }, { caller, ledger, argoNamespaces }) {
      const filter = { app: optionalAppId(app, argoNamespaces), statuses: status && [status] };
      return (await ledger.list(filter, limit)).map((result) => redactFor(caller, result));
    },
  }),

  search: defineInternalOperation({
    summary: 'One page of the rollouts that match a filter, newest first',
    input: ledgerFilter.extend({ limit: z.int().min(1).max(MAX_LIST_LIMIT), offset: z.int().min(0).default(0) }),
    output: z.array(schemas.rollout),
    permission: 'read',
    apps: namedAppOrAll,
    async handle({ limit, offset, ...filter }, { caller, ledger }) {
      return (await ledger.list(filter, limit, offset)).map((result) => redactFor(caller, result));
    },
  }),

  count: defineInternalOperation({
    summary: 'How many rollouts match, up to `atMost`',
    input: ledgerFilter.extend({ atMost: z.number().min(1) }),
    output: z.number(),
    permission: 'read',
    apps: namedAppOrAll,
    handle: ({ atMost, ...filter }, { ledger }) => ledger.count(filter, atMost),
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
