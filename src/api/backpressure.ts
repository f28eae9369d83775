import { setTimeout as sleep } from 'node:timers/promises';
import type { Slipway } from '../client/types.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import type { Ledger } from '../ledger/types.js';

const LONGEST_WAIT = 3 * SECOND;

/**
 * `start` answers once a worker has recorded the rollout, or after a few seconds. Temporal accepts rollouts faster than
 * workers begin them, and a caller that is not slowed down builds a backlog whose tail ends as `no-worker`.
 */
export function withBackpressure(slipway: Slipway, ledger: Pick<Ledger, 'get'>): Slipway {
  return {
    ...slipway,
    async start(request) {
      const started = await slipway.start(request);
      if (started.phase !== 'queued') return started;
      const until = Date.now() + LONGEST_WAIT;
      for (let tries = 1; Date.now() < until; tries++) {
        await sleep(backoff(tries, 25, 200));
        // A ledger that is away is for the rollout to report.
        if (await ledger.get(started.id).catch(() => true)) break;
      }
      return started;
    },
  };
}
