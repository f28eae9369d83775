import { type Caller, may } from '../auth/caller.js';
import { type RolloutResult, withoutLogs } from '../domain/rollout/result.js';

/** A pod's logs, and a dry run's diff, are only for those who may deploy the app. */
export function redactFor(caller: Caller, result: RolloutResult): RolloutResult {
  if (may(caller, 'deploy', result.app)) return result;
  const { diff, ...rest } = withoutLogs(result);
  return rest;
}
