import { withAnySignal } from '../async.js';
import type { Controller } from '../controllers/controller.js';
import { SECOND } from '../domain/common/duration.js';
import { withHeartbeat } from './heartbeat.js';

export interface LeadActivities {
  /** Runs the controllers. The one worker that holds this activity is the leader. */
  lead(): Promise<void>;
}

const HEARTBEAT_INTERVAL = 2 * SECOND;

export function createLeadActivities(controllers: Controller[]): LeadActivities {
  return {
    lead: () =>
      withHeartbeat(async (cancelled) => {
        // One controller's failure stops the others too, so that Temporal's retry never runs any of them twice at once.
        const failed = new AbortController();
        await withAnySignal([cancelled, failed.signal], async (signal) => {
          await Promise.all(controllers.map((run) => run(signal).catch((error: unknown) => failed.abort(error))));
          signal.throwIfAborted();
        });
      }, HEARTBEAT_INTERVAL),
  };
}
