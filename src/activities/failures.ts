import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { messageOf, Outage, Refusal, UsageError } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

export type Activity = (...args: never[]) => Promise<unknown>;

const MAX_ATTEMPTS_AFTER_BUG = 5;

function asTemporalFailure(error: unknown): unknown {
  if (error instanceof Refusal) return ApplicationFailure.nonRetryable(error.message, error.code);
  if (error instanceof UsageError) return ApplicationFailure.nonRetryable(error.message, 'invalid-request');
  if (error instanceof Outage)
    return ApplicationFailure.create({
      message: error.message,
      type: error.code,
      nonRetryable: error.code === 'git-rejected',
    });
  const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
  if (isBug && activityInfo().attempt >= MAX_ATTEMPTS_AFTER_BUG)
    return ApplicationFailure.nonRetryable(error.message, 'internal-error');
  return error;
}

/** Makes what the activities throw retryable or not, with the reason's code as the failure's type. */
export function withTemporalFailures(activities: Record<string, Activity>, log: Log): Record<string, Activity> {
  const wrap =
    (activity: string, run: Activity): Activity =>
    async (...args) => {
      try {
        return await run(...args);
      } catch (error) {
        const { workflowExecution, attempt } = activityInfo();
        const fields = { rollout: workflowExecution?.workflowId, activity, attempt, error: messageOf(error) };
        if (error instanceof Outage) log.warn(fields, 'a step will be tried again');
        throw asTemporalFailure(error);
      }
    };
  return Object.fromEntries(Object.entries(activities).map(([name, run]) => [name, wrap(name, run)]));
}
