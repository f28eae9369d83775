// Anyone who can reach the port can submit a task that only watches, and each one is a workflow.
import { SECOND } from '../domain/duration.js';
import type { Ledger } from '../ledger/types.js';
import { TooManyRequests } from './errors.js';

export const TOKENLESS = { burst: 100, perSecond: 2, waiting: 1000 };

const WAY_OUT = 'try again later, or send a deploy token or a JWT.';

/** Returns a check that throws `TooManyRequests` for a task without a credential that is one too many. */
export function createFloodGate(
  ledger: Pick<Ledger, 'count'>,
  now = (): number => performance.now(),
): () => Promise<void> {
  let allowance = TOKENLESS.burst;
  let since = now();

  return async () => {
    const time = now();
    allowance = Math.min(TOKENLESS.burst, allowance + ((time - since) / SECOND) * TOKENLESS.perSecond);
    since = time;
    if (allowance < 1) throw new TooManyRequests(`Too many tasks came without a credential: ${WAY_OUT}`);
    allowance--;
    const waiting = await ledger.count({ statuses: ['running'], kinds: ['watch'] });
    if (waiting >= TOKENLESS.waiting)
      throw new TooManyRequests(`${waiting} rollouts that only watch are running already: ${WAY_OUT}`);
  };
}
