// The state of the worker, and of what it depends on.
import { z } from 'zod';
import type { ArgoConnections } from '../../argo/types.js';
import { defineInternalOperation } from '../operation.js';
import * as schemas from '../schemas.js';

/** One reason for each Argo CD that is unavailable. */
const outagesOf = (argo: ArgoConnections): string[] => argo.all().flatMap((each) => each.whyUnavailable() || []);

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
      return { ledger: (await whyStateUnavailable()) === undefined, argo: outagesOf(argo).length === 0 };
    },
  }),

  argoOutages: defineInternalOperation({
    summary: 'Why Argo CD is unavailable. Not public, since a reason may name hosts',
    input: schemas.noInput,
    output: z.array(z.string()),
    permission: 'read',
    apps: () => 'filtered',
    handle: async (_input, { argo }) => outagesOf(argo),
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
