// Limits on tasks without a credential. Anyone who can reach the port can submit one, and each is a workflow.
import { formatDuration, HOUR, parseDuration, SECOND } from '../domain/common/duration.js';
import { TooManyRequests } from '../domain/common/errors.js';
import type { RolloutRequest } from '../domain/rollout/request.js';
import type { Ledger, LedgerFilter } from '../ledger/types.js';

export const ANONYMOUS_TASK_LIMITS = { burst: 100, perSecond: 2, running: 1000, runningPerApp: 100 };

const RUNNING_WATCHES: LedgerFilter = { statuses: ['running'], kinds: ['watch'] };

const tooMany = (what: string): TooManyRequests =>
  new TooManyRequests(`${what}: try again later, or send a deploy token or a JWT.`);

/** Makes a request only watch, and for no longer than an hour or the default timeout. */
export function watchOnly(request: RolloutRequest, defaultTimeoutMs: number): RolloutRequest {
  const maxTimeoutMs = Math.max(defaultTimeoutMs, HOUR);
  const isTooLong = (parseDuration(request.timeout ?? '') ?? 0) > maxTimeoutMs;
  return { ...request, write: false, ...(isTooLong && { timeout: formatDuration(maxTimeoutMs) }) };
}

/** Returns a check that throws `TooManyRequests` past any of `ANONYMOUS_TASK_LIMITS`. The rate is a token bucket. */
export function createAnonymousTaskLimit(
  ledger: Pick<Ledger, 'count'>,
  now = (): number => performance.now(),
): (app: string) => Promise<void> {
  const limits = ANONYMOUS_TASK_LIMITS;
  let tokens = limits.burst;
  let refilledAt = now();

  function takeToken(): void {
    const time = now();
    tokens = Math.min(limits.burst, tokens + ((time - refilledAt) / SECOND) * limits.perSecond);
    refilledAt = time;
    if (tokens < 1) throw tooMany('Too many tasks came without a credential');
    tokens--;
  }

  return async (app) => {
    takeToken();
    const running = await ledger.count(RUNNING_WATCHES);
    if (running >= limits.running) throw tooMany(`${running} rollouts that only watch are running already`);
    const runningForApp = await ledger.count({ ...RUNNING_WATCHES, app });
    if (runningForApp >= limits.runningPerApp) throw tooMany(`${runningForApp} rollouts are watching ${app} already`);
  };
}
