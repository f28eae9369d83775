// The state of the worker, and of what it depends on.
import { z } from 'zod';
import type { ArgoConnections } from '../../argo/types.js';
import { orElse } from '../../async.js';
import { SECOND } from '../../domain/common/duration.js';
import { defineInternalOperation } from '../operation.js';
import * as schemas from '../schemas.js';

const PROBE_TIMEOUT_MS = 3 * SECOND;

/** One reason for each Argo CD that is unavailable. */
const outagesOf = (argo: ArgoConnections): string[] => argo.all().flatMap((each) => each.whyUnavailable() || []);

export const healthOperations = {
  readiness: defineInternalOperation({
    summary: 'Why the worker cannot take work, if it cannot',
    input: schemas.noInput,
    output: z.object({ reason: z.string().optional() }),
    permission: 'public',
    async handle(_input, { whyNotReady }) {
      return { reason: await orElse(whyNotReady(), PROBE_TIMEOUT_MS, 'state backend unreachable') };
    },
  }),

  availability: defineInternalOperation({
    summary: 'Whether the ledger and every Argo CD answer',
    input: schemas.noInput,
    output: z.object({ ledger: z.boolean(), argo: z.boolean() }),
    permission: 'public',
    async handle(_input, { ledger, argo }) {
      const pinged = ledger.ping().then(() => true);
      return { ledger: await orElse(pinged, PROBE_TIMEOUT_MS, false), argo: outagesOf(argo).length === 0 };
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
    permission: 'public',
    handle: async (_input, { publicSettings }) => publicSettings(),
  }),

  metrics: defineInternalOperation({
    summary: "The metrics, in Prometheus's text format",
    input: schemas.noInput,
    output: z.object({ contentType: z.string(), text: z.string() }),
    permission: 'public',
    handle: (_input, { metrics }) => metrics.scrape(),
  }),
};
