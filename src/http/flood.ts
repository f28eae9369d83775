// Anyone who can reach the port can submit a task that only watches, and each one is a workflow.
import { formatDuration, HOUR, parseDuration, SECOND } from '../domain/common/duration.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { Ledger } from '../ledger/types.js';
import { TooManyRequests } from './errors.js';

export const TOKENLESS = { burst: 100, perSecond: 2, waiting: 1000, waitingPerApp: 100 };

const WAY_OUT = 'try again later, or send a deploy token or a JWT.';

/** It only watches, and cannot hold its place for longer than an hour or the worker's own timeout. */
export function tokenless(request: RolloutRequest, defaultTimeout: number): RolloutRequest {
  const longest = Math.max(defaultTimeout, HOUR);
  const tooLong = (parseDuration(request.timeout ?? '') ?? 0) > longest;
  return { ...request, write: false, ...(tooLong && { timeout: formatDuration(longest) }) };
}

/** Returns a check that throws `TooManyRequests` for a task without a credential that is one too many. */
export function createFloodGate(
  ledger: Pick<Ledger, 'count'>,
  now = (): number => performance.now(),
): (app: string) => Promise<void> {
  let allowance = TOKENLESS.burst;
  let since = now();

  return async (app) => {
    const time = now();
    allowance = Math.min(TOKENLESS.burst, allowance + ((time - since) / SECOND) * TOKENLESS.perSecond);
    since = time;
    if (allowance < 1) throw new TooManyRequests(`Too many tasks came without a credential: ${WAY_OUT}`);
    allowance--;
    const waiting = await ledger.count({ statuses: ['running'], kinds: ['watch'] });
    if (waiting >= TOKENLESS.waiting)
      throw new TooManyRequests(`${waiting} rollouts that only watch are running already: ${WAY_OUT}`);
    const forApp = await ledger.count({ app, statuses: ['running'], kinds: ['watch'] });
    if (forApp >= TOKENLESS.waitingPerApp)
      throw new TooManyRequests(`${forApp} rollouts are watching ${app} already: ${WAY_OUT}`);
  };
}
