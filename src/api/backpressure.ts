import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Ledger } from '../ledger/types.js';
import type { Rollouts } from './types.js';

const MAX_WAIT_MS = 3 * SECOND;

/**
 * `start` answers once a worker has recorded the rollout, or after a few seconds. Temporal accepts rollouts faster than
 * workers begin them, and a caller that is not slowed down builds a backlog whose tail ends as `no-worker`.
 */
export function withBackpressure(rollouts: Rollouts, ledger: Pick<Ledger, 'get'>): Rollouts {
  async function waitUntilRecorded(id: string): Promise<void> {
    async function check(): Promise<void> {
      // An unavailable ledger ends the wait: the rollout itself reports that.
      if (!(await ledger.get(id).catch(() => true))) throw new Error('No worker has recorded the rollout yet.');
    }
    await retry(check, { minTimeout: 25, maxTimeout: 200, maxRetryTime: MAX_WAIT_MS }).catch(() => undefined);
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
