import { isDeepStrictEqual } from 'node:util';
import type { WakeReleases } from '../../controllers/wake-releases.js';
import type { Log } from '../../domain/common/log.js';
import { type Gate, gateOf } from '../../domain/release/gate.js';
import { currentStage, type ReleaseResult } from '../../domain/release/result.js';
import type { AuditEvent } from '../../domain/rollout/events.js';
import { factsOfRelease, type FactSources } from '../../ledger/gate-facts.js';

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
  /** Set if the ledger holds something else under this `version` or a later one, from a task that Temporal discarded. */
  versionInLedger?: number;
}

export interface ReleaseRecordActivities {
  /** Saves the release and its new events, and wakes the service's releases that it concerns. */
  recordRelease(release: ReleaseResult, events: AuditEvent[]): Promise<ReleaseReceipt>;
  /** Whether the release may enter the stage now, apart from its approvals. */
  checkGate(release: ReleaseResult, stage: string): Promise<Gate>;
}

export function createReleaseRecordActivities(dependencies: ReleaseRecordDependencies): ReleaseRecordActivities {
  const { ledger, wakeReleases, searchable, notifies, log } = dependencies;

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
  };
}
