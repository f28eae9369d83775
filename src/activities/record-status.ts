import { within } from '../async.js';
import { type ArgoNamespaces, qualify } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { type AuditEvent, eventsOf } from '../domain/rollout/events.js';
import { isUnadmittedAnonymousTask } from '../domain/rollout/notices.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { findEventsOf } from '../ledger/history.js';
import type { Ledger } from '../ledger/types.js';

interface Dependencies {
  ledger: Ledger;
  argoNamespaces: ArgoNamespaces;
  /** Whether the namespace has slipway's search attributes. */
  searchable: boolean;
  notifies: boolean;
  onSaved: (result: RolloutResult) => void;
  log: Log;
}

/** Also carries the worker's settings that a workflow needs, so that they are in its history when it replays. */
export interface StatusReceipt {
  saved: boolean;
  /** The app's qualified id. */
  app: string;
  searchable: boolean;
  notifies: boolean;
}

export interface StatusActivities {
  /** Never fails and never waits long: a slow ledger must not delay a verdict. */
  recordStatus(result: RolloutResult): Promise<StatusReceipt>;
  /** Fails if the ledger does. */
  saveStatus(result: RolloutResult): Promise<void>;
  /** Sets the ledger's `stopping` flag. Like `recordStatus`, it never fails. */
  markStopping(id: string, steps: number): Promise<void>;
}

const BEST_EFFORT_TIMEOUT = 2 * SECOND;

export function createStatusActivities({
  ledger,
  argoNamespaces,
  searchable,
  notifies,
  onSaved,
  log,
}: Dependencies): StatusActivities {
  async function saveStatus(result: RolloutResult): Promise<void> {
    if (await ledger.save(result)) reportSaved(result);
    // Also for a row that was saved already: an earlier attempt may have got no further.
    await ledger.addEvents(await eventsToStore(result));
  }

  /** Breaking glass is announced at once. The other events are stored at the end, when they no longer change. */
  async function eventsToStore(result: RolloutResult): Promise<AuditEvent[]> {
    if (result.finishedAt) return findEventsOf(ledger, result);
    return eventsOf(result).filter(({ action }) => action === 'break-glass');
  }

  function reportSaved(result: RolloutResult): void {
    const { id, app, status, phase, images, commit, reason } = result;
    log.info(
      { rollout: id, app, status, phase, images, commit, reason: reason?.code },
      phase === 'done' ? status : phase,
    );
    onSaved(result);
  }

  /** Whether `write` succeeded in time. */
  async function tryWrite(rollout: string, write: Promise<void>): Promise<boolean> {
    try {
      await within(BEST_EFFORT_TIMEOUT, write);
      return true;
    } catch (error) {
      log.warn({ rollout, error: messageOf(error) }, 'could not write the status');
      return false;
    }
  }

  return {
    saveStatus,
    async recordStatus(result) {
      const app = qualify(result.app, argoNamespaces);
      const saved = await tryWrite(result.id, saveStatus({ ...result, app }));
      return { saved, app, searchable, notifies: notifies && !isUnadmittedAnonymousTask(result) };
    },
    async markStopping(id, steps) {
      await tryWrite(id, ledger.markStopping(id, steps));
    },
  };
}
