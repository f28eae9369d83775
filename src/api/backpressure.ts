// A start answers once a worker has recorded what it started, or after a few seconds. Temporal accepts workflows faster
// than workers begin them, and a caller that is not slowed down builds a backlog that others' rollouts wait behind.
import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Ledger } from '../ledger/types.js';
import type { Releases, Rollouts } from './types.js';

const MAX_WAIT_MS = 3 * SECOND;

async function waitUntilRecorded(readRow: () => Promise<unknown>): Promise<void> {
  async function check(): Promise<void> {
    // An unavailable ledger ends the wait: the workflow itself reports that.
    if (!(await readRow().catch(() => true))) throw new Error('No worker has recorded it yet.');
  }
  await retry(check, { minTimeout: 25, maxTimeout: 200, maxRetryTime: MAX_WAIT_MS }).catch(() => undefined);
}

export function withBackpressure(rollouts: Rollouts, ledger: Pick<Ledger, 'get'>): Rollouts {
  return {
    ...rollouts,
    async start(request) {
      const started = await rollouts.start(request);
      if (started.phase === 'queued') await waitUntilRecorded(() => ledger.get(started.id));
      return started;
    },
  };
}

export function releasesWithBackpressure(releases: Releases, ledger: Pick<Ledger, 'getRelease'>): Releases {
  return {
    ...releases,
    async startRelease(request) {
      const started = await releases.startRelease(request);
      if (started.version === 0) await waitUntilRecorded(() => ledger.getRelease(started.id));
      return started;
    },
  };
}
