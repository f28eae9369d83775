import { isDeepStrictEqual } from 'node:util';
import type { WakeReleases } from '../../controllers/wake-releases.js';
import type { Log } from '../../domain/common/log.js';
import { type Gate, gateOf } from '../../domain/release/gate.js';
import { currentStage, type ReleaseOutcome, type ReleaseResult } from '../../domain/release/result.js';
import { undoneOutcome } from '../../domain/release/stage.js';
import { withdrawalOf } from '../../domain/release/withdrawal.js';
import type { AuditEvent } from '../../domain/rollout/events.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { factsOfRelease, type FactSources } from '../../ledger/gate-facts.js';
import { findUndoing } from '../../ledger/history.js';

export interface ReleaseRecordDependencies extends FactSources {
  wakeReleases: WakeReleases;
  /** Whether the namespace has slipway's search attributes. */
  searchable: boolean;
  notifies: boolean;
  log: Log;
}

/** Also carries the worker's settings that a workflow needs, so that they are in its history when it replays. */
export interface ReleaseReceipt {
  searchable: boolean;
  notifies: boolean;
  /** Set if the ledger holds something else under this `version` or a later one: Temporal has discarded that task, or this one. */
  versionInLedger?: number;
}

export interface ReleaseRecordActivities {
  /** Saves the release and its new events, and wakes the service's releases that it concerns. */
  recordRelease(release: ReleaseResult, events: AuditEvent[]): Promise<ReleaseReceipt>;
  /** Whether the release may enter the stage now, apart from its approvals. */
  checkGate(release: ReleaseResult, stage: string): Promise<Gate>;
  /** How the release ends if someone has blocked or rolled back its version. */
  findWithdrawal(release: ReleaseResult): Promise<ReleaseOutcome | undefined>;
  /** How the release ends if an app no longer has what one of these `deployed` rollouts gave it. */
  findUndoneApp(stage: string, rollouts: RolloutResult[]): Promise<ReleaseOutcome | undefined>;
}

export function createReleaseRecordActivities(dependencies: ReleaseRecordDependencies): ReleaseRecordActivities {
  const { ledger, wakeReleases, searchable, notifies, registryProxy, log } = dependencies;

  async function versionOfOtherRow(release: ReleaseResult): Promise<number | undefined> {
    const row = await ledger.getRelease(release.id);
    const isOwnRow = row?.status === 'running' && row.startedAt === release.startedAt;
    return isOwnRow && !isDeepStrictEqual(row, release) ? row.version : undefined;
  }

  function logSaved(release: ReleaseResult): void {
    const { id, service, status, images, reason } = release;
    const stage = currentStage(release);
    log.info({ release: id, service, images, stage: stage?.name, reason: reason?.code }, stage?.status ?? status);
  }

  return {
    async recordRelease(release, events) {
      await ledger.addEvents(events);
      const isSaved = await ledger.saveRelease(release);
      if (isSaved) logSaved(release);
      wakeReleases(release.service);
      return { searchable, notifies, versionInLedger: isSaved ? undefined : await versionOfOtherRow(release) };
    },

    checkGate: async (release, stage) => gateOf(release, stage, await factsOfRelease(dependencies, release)),

    findWithdrawal: async (release) => withdrawalOf(release, await factsOfRelease(dependencies, release)),

    async findUndoneApp(stage, rollouts) {
      for (const rollout of rollouts) {
        const undoneBy = await findUndoing(ledger, rollout, registryProxy);
        if (undoneBy) return undoneOutcome(stage, rollout.app, undoneBy);
      }
      return undefined;
    },
  };
}
