import { heartbeating } from './heartbeat.js';

/** Work that only one worker may do. It runs until the signal fires. */
export type Controller = (signal: AbortSignal) => Promise<void>;

export interface LeadActivities {
  lead(): Promise<void>;
}

export function createLeadActivities(duties: Controller[]): LeadActivities {
  return {
    lead: () =>
      heartbeating(async (cancelled) => {
        // One duty's failure ends the others too, so that Temporal's retry never runs any of them twice at once.
        const failed = new AbortController();
        const signal = AbortSignal.any([cancelled, failed.signal]);
        await Promise.all(duties.map((duty) => duty(signal).catch((error: unknown) => failed.abort(error))));
        signal.throwIfAborted();
      }, 2000),
  };
}
