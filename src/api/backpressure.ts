import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, SECOND } from '../domain/common/duration.js';
import type { Ledger } from '../ledger/types.js';
import type { Rollouts } from './types.js';

const MAX_WAIT_MS = 3 * SECOND;

/**
 * `start` answers once a worker has recorded the rollout, or after a few seconds. Temporal accepts rollouts faster than
 * workers begin them, and a caller that is not slowed down builds a backlog whose tail ends as `no-worker`.
 */
export function withBackpressure(rollouts: Rollouts, ledger: Pick<Ledger, 'get'>): Rollouts {
  async function waitUntilRecorded(id: string): Promise<void> {
    const deadline = Date.now() + MAX_WAIT_MS;
    for (let attempt = 1; Date.now() < deadline; attempt++) {
      await sleep(backoff(attempt, 25, 200));
      // An unavailable ledger ends the wait: the rollout itself reports that.
      if (await ledger.get(id).catch(() => true)) return;
    }
  }

  return {
    ...rollouts,
    async start(request) {
      const started = await rollouts.start(request);
      if (started.phase === 'queued') await waitUntilRecorded(started.id);
      return started;
    },
  };
}
