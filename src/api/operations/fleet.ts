// What runs where, and what the scheduler does next.
import { z } from 'zod';
import { appNotFound } from '../../argo/find-app.js';
import { may } from '../../auth/caller.js';
import { UsageError } from '../../domain/common/errors.js';
import { optionalAppId } from '../input.js';
import { defineOperation } from '../operation.js';
import * as schemas from '../schemas.js';

export const fleetOperations = {
  apps: defineOperation({
    summary: 'What runs where',
    route: { method: 'GET', path: '/api/v1/apps', operationId: 'listApps' },
    input: z.strictObject({
      app: schemas.app.optional(),
      after: z.string().optional().describe('Only the apps that sort after this id, such as the last one of a page.'),
      limit: z.coerce.number<number>().int().min(1).optional().describe('The most apps to list. All, by default.'),
    }),
    positional: 'app',
    output: z.array(schemas.appRow),
    permission: 'read',
    apps: ({ app }) => (app === undefined ? 'filtered' : [app]),
    async handle(input, { caller, appRows, argoNamespaces }) {
      const app = optionalAppId(input.app, argoNamespaces);
      const rows = await appRows(app);
      if (app && rows.length === 0) throw appNotFound(app);
      const { after = '', limit } = input;
      return rows.filter((row) => row.app > after && may(caller, 'read', row.app)).slice(0, limit);
    },
  }),

  compositions: defineOperation({
    summary: "Each Composition's state, and the scheduler's ops in dispatch order",
    route: { method: 'GET', path: '/api/v1/compositions', operationId: 'listCompositions' },
    input: schemas.noInput,
    output: schemas.compositionsOverview,
    permission: 'read',
    apps: () => 'all',
    async handle(_input, { scheduler }) {
      if (scheduler) return scheduler.overview();
      throw new UsageError('The scheduler is off: set SLIPWAY_FUNCTIONS_DIR or SLIPWAY_SYNTHESIS=true on the worker.');
    },
  }),
};
