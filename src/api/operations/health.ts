// The state of the worker, and of what it depends on.
import { z } from 'zod';
import { defineInternalOperation } from '../operation.js';
import * as schemas from '../schemas.js';

export const healthOperations = {
  readiness: defineInternalOperation({
    summary: 'Why the worker cannot take work, if it cannot',
    input: schemas.noInput,
    output: z.object({ reason: z.string().optional() }),
    permission: 'public',
    async handle(_input, { whyNotReady, whyStateUnavailable }) {
      return { reason: (await whyNotReady()) ?? (await whyStateUnavailable()) };
    },
  }),

  availability: defineInternalOperation({
    summary: 'Whether the ledger and the data directory take writes, and every Argo CD answers',
    input: schemas.noInput,
    output: z.object({ ledger: z.boolean(), argo: z.boolean() }),
    permission: 'public',
    async handle(_input, { whyStateUnavailable, argo }) {
      return {
        ledger: (await whyStateUnavailable()) === undefined,
        argo: !argo.all().some((each) => each.whyUnavailable()),
      };
    },
  }),

  config: defineInternalOperation({
    summary: "The settings that argo-watcher's clients ask for",
    input: schemas.noInput,
    output: z.custom<object>(),
    permission: 'read',
    apps: () => 'filtered',
    handle: async (_input, { publicSettings }) => publicSettings(),
  }),

  metrics: defineInternalOperation({
    summary: "The metrics, in Prometheus's text format",
    input: schemas.noInput,
    output: z.object({ contentType: z.string(), text: z.string() }),
    permission: 'read',
    // They name every app.
    apps: () => 'all',
    handle: (_input, { metrics }) => metrics.scrape(),
  }),
};
