import { type Caller, may } from '../auth/caller.js';
import { type RolloutResult, withoutLogs } from '../domain/rollout/result.js';

/** A pod's logs, and the lines of a file around a change, are only for those who may deploy the app. */
export function redactFor(caller: Caller, result: RolloutResult): RolloutResult {
  if (may(caller, 'deploy', result.app)) return result;
  const changedLines = result.diff?.split('\n').filter((line) => !line.startsWith(' '));
  return { ...withoutLogs(result), diff: changedLines?.join('\n') };
}
