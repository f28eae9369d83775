// Reads what decides whether a release may enter a stage.
import { groupBy } from '../domain/common/group-by.js';
import type { GateFacts } from '../domain/release/gate.js';
import type { ReleaseResult } from '../domain/release/result.js';
import type { Lock } from '../domain/rollout/locks.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Ledger, LedgerFilter } from './types.js';

export interface FactSources {
  ledger: Ledger;
  locks: () => Promise<Lock[]>;
  registryProxy?: string;
}

const MAX_RUNNING_RELEASES = 100_000;
const MAX_ROLLBACKS = 2000;

export function runningReleases(ledger: Ledger, service?: string): Promise<ReleaseResult[]> {
  return ledger.listReleases({ service, statuses: ['running'] }, MAX_RUNNING_RELEASES);
}

/** Each `slipway rollback`, and each deploy that may have rolled itself back. */
async function listRollbacks(ledger: Ledger, filter: LedgerFilter): Promise<RolloutResult[]> {
  const lists = await Promise.all([
    ledger.list({ ...filter, kinds: ['restore'] }, MAX_ROLLBACKS),
    ledger.list({ ...filter, kinds: ['deploy'], statuses: ['running', 'failed', 'cancelled'] }, MAX_ROLLBACKS),
  ]);
  return lists.flat();
}

export async function factsOfRelease(sources: FactSources, release: ReleaseResult): Promise<GateFacts> {
  const { ledger, registryProxy } = sources;
  const { service, stages, startedAt: startedAfter } = release;
  const apps = stages.flatMap((stage) => stage.apps);
  // In this order, since a release that ends in between has saved its marks by then.
  const running = await runningReleases(ledger, service);
  const [reached, locks, blocks, rollbacks] = await Promise.all([
    ledger.reachedStages(service),
    sources.locks(),
    ledger.blocks(),
    Promise.all(apps.map((app) => listRollbacks(ledger, { app, startedAfter }))),
  ]);
  return { running, reached, locks, blocks, rollbacks: rollbacks.flat(), registryProxy };
}

/** The facts for many releases, in as many queries as for one. `running` are those of `service`, or of all, newest first. */
export async function factsOfAll(
  sources: FactSources,
  running: ReleaseResult[],
  service?: string,
): Promise<(release: ReleaseResult) => GateFacts> {
  const { ledger, registryProxy } = sources;
  const [reached, locks, blocks, rollbacks] = await Promise.all([
    ledger.reachedStages(service),
    sources.locks(),
    ledger.blocks(),
    listRollbacks(ledger, { startedAfter: running.at(-1)?.startedAt }),
  ]);
  const runningOf = groupBy(running, (release) => release.service);
  const reachedOf = groupBy(reached, (mark) => mark.service);
  const rollbacksOf = groupBy(rollbacks, (rollout) => rollout.app);
  return (release) => ({
    running: runningOf.get(release.service) ?? [],
    reached: reachedOf.get(release.service) ?? [],
    rollbacks: release.stages.flatMap(({ apps }) => apps).flatMap((app) => rollbacksOf.get(app) ?? []),
    locks,
    blocks,
    registryProxy,
  });
}
