import { DAY, MINUTE } from '../domain/common/duration.js';
import type { Log } from '../domain/common/log.js';
import { removeOlderThan, removeUnknownAppTasks } from '../ledger/retention.js';
import type { Ledger } from '../ledger/types.js';
import { type Controller, repeat } from './controller.js';

interface Dependencies {
  ledger: Ledger;
  /** Milliseconds. Absent keeps everything. */
  retention?: number;
  log: Log;
}

const INTERVAL = 10 * MINUTE;
const RETENTION_INTERVAL = DAY;

/** Removes the tasks for apps that do not exist, and what is past the retention. */
export function ledgerPruner({ ledger, retention, log }: Dependencies): Controller {
  return (signal) => {
    let retentionAppliedAt = 0;
    return repeat('prune the ledger', INTERVAL, signal, log, async () => {
      const now = Date.now();
      const tasks = await removeUnknownAppTasks(ledger, now, signal);
      if (tasks > 0) log.info({ tasks }, 'removed the tasks for apps that do not exist');
      if (retention === undefined || now - retentionAppliedAt < RETENTION_INTERVAL) return;
      log.info(await removeOlderThan(ledger, now - retention, signal), 'removed what is past the retention');
      retentionAppliedAt = now;
    });
  };
}
