import { within } from '../async.js';
import { qualify } from '../domain/common/app-id.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Ledger } from '../ledger/types.js';

interface Dependencies {
  ledger: Ledger;
  argoNamespace: string;
  /** Whether the namespace has slipway's search attributes. */
  searchable: boolean;
  notifies: boolean;
  onSaved: (result: RolloutResult) => void;
  log: Log;
}

/** Besides the write itself, what a workflow needs to know of the worker, handed over so that it replays. */
export interface Recorded {
  saved: boolean;
  app: string;
  searchable: boolean;
  notifies: boolean;
}

export interface StatusActivities {
  /** Never fails and never waits long: a slow ledger must not delay a verdict. */
  recordStatus(result: RolloutResult): Promise<Recorded>;
  /** Fails if the ledger does. */
  saveStatus(result: RolloutResult): Promise<void>;
  markStopping(id: string): Promise<void>;
}

const PATIENCE = 2000;

export function createStatusActivities({
  ledger,
  argoNamespace,
  searchable,
  notifies,
  onSaved,
  log,
}: Dependencies): StatusActivities {
  async function saveStatus(result: RolloutResult): Promise<void> {
    if (!(await ledger.save(result))) return;
    const { id, app, status, phase, images, commit, reason } = result;
    log.info(
      { rollout: id, app, status, phase, images, commit, reason: reason?.code },
      phase === 'done' ? status : phase,
    );
    onSaved(result);
  }

  async function succeedsSoon(rollout: string, write: Promise<void>): Promise<boolean> {
    return within(PATIENCE, write).then(
      () => true,
      (error: unknown) => (log.warn({ rollout, error: messageOf(error) }, 'could not write the status'), false),
    );
  }

  return {
    saveStatus,
    async recordStatus(result) {
      const app = qualify(result.app, argoNamespace);
      return { saved: await succeedsSoon(result.id, saveStatus({ ...result, app })), app, searchable, notifies };
    },
    async markStopping(id) {
      await succeedsSoon(id, ledger.markStopping(id));
    },
  };
}
