// Reads that only the page needs. None of them asks a cluster.
import { z } from 'zod';
import { mapBounded } from '../../async.js';
import { may, mayForAllApps } from '../../auth/caller.js';
import { qualify } from '../../domain/common/app-id.js';
import { UsageError } from '../../domain/common/errors.js';
import { checkKnownId } from '../../domain/common/validation.js';
import { MAX_APPS_PER_STAGE, MAX_STAGES } from '../../domain/release/pipeline.js';
import { KIND_TRAITS, kindsWhere, NON_DRY_RUN_KINDS } from '../../domain/rollout/kinds.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { overviewOfApps } from '../../domain/synthesis/overview.js';
import type { Ledger } from '../../ledger/types.js';
import { defineInternalOperation } from '../operation.js';
import type { ServiceOutage } from '../outage-watch.js';
import { redactFor, redactReleaseFor } from '../redact.js';
import { release } from '../release-schemas.js';
import { appsOf, mayReadAll } from '../release-scope.js';
import * as schemas from '../schemas.js';
import { withUndoneBy } from '../undone-by.js';

/** Each app of a release may have a rollout and a rollback. */
const MAX_IDS = 2 * MAX_STAGES * MAX_APPS_PER_STAGE;
const CONCURRENCY = 8;

const APP_BRANCH_KINDS = kindsWhere(({ writes }) => writes === 'app-branch');

/** Anyone may start a watch, so one that fails must not hide the write that failed before it. */
async function lastFailuresIn(ledger: Ledger): Promise<RolloutResult[]> {
  const failures = await ledger.lastFailures(NON_DRY_RUN_KINDS);
  if (failures.every(({ kind }) => KIND_TRAITS[kind].writes === 'app-branch')) return failures;
  const writes = new Map((await ledger.lastFailures(APP_BRANCH_KINDS)).map((failure) => [failure.app, failure]));
  return failures.map((failure) => writes.get(failure.app) ?? failure);
}

export const pageOperations = {
  outages: defineInternalOperation({
    summary: 'Which services are unavailable, and since when. Not public, since a reason may name hosts',
    input: schemas.noInput,
    output: z.custom<ServiceOutage[]>(),
    permission: 'read',
    apps: () => 'filtered',
    handle: (_input, { outages }) => outages(),
  }),

  lastFailures: defineInternalOperation({
    summary: "Each app's last rollout, if that failed or was aborted. Dry runs and refusals do not count",
    input: schemas.noInput,
    output: z.array(schemas.rollout),
    permission: 'read',
    apps: () => 'filtered',
    async handle(_input, { caller, ledger }) {
      const failures = await lastFailuresIn(ledger);
      return failures.filter(({ app }) => may(caller, 'read', app)).map((failure) => redactFor(caller, failure));
    },
  }),

  readableRollouts: defineInternalOperation({
    summary: 'Those of these rollouts that the ledger has, and the caller may read',
    input: z.strictObject({ ids: z.array(z.string()).max(MAX_IDS) }),
    output: z.array(schemas.rollout),
    permission: 'read',
    apps: () => 'filtered',
    async handle({ ids }, { caller, ledger, registryProxy }) {
      const results = await mapBounded(ids, CONCURRENCY, async (id) => {
        const result = await ledger.get(checkKnownId(id));
        if (!result || !may(caller, 'read', result.app)) return [];
        return [redactFor(caller, await withUndoneBy({ ledger, registryProxy }, result))];
      });
      return results.flat();
    },
  }),

  readableRelease: defineInternalOperation({
    summary: 'One release as the ledger has it, or null unless the caller may read it',
    input: z.strictObject({ id: z.string() }),
    output: release.nullable(),
    permission: 'read',
    apps: () => 'filtered',
    async handle({ id }, context) {
      const found = await context.ledger.getRelease(checkKnownId(id));
      return found && mayReadAll(context.caller, appsOf(found, context))
        ? redactReleaseFor(context.caller, found)
        : null;
    },
  }),

  readableCompositions: defineInternalOperation({
    summary: 'The Compositions of one app, or of all that the caller may read. Null if the scheduler is off',
    input: z.strictObject({ app: z.string().describe('Its id.').optional() }),
    output: schemas.compositionsOverview.nullable(),
    permission: 'read',
    apps: () => 'filtered',
    async handle({ app }, { caller, scheduler, argoNamespaces }) {
      const overview = await scheduler?.overview().catch((error: unknown) => {
        // The CRDs are not installed.
        if (!(error instanceof UsageError)) throw error;
      });
      if (!overview) return null;
      if (app === undefined && mayForAllApps(caller, 'read')) return overview;
      return overviewOfApps(overview, (written) => {
        const id = qualify(written, argoNamespaces);
        return may(caller, 'read', id) && (app === undefined || id === app);
      });
    },
  }),
};
