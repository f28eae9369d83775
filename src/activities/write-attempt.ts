// What the activities that write to git share: any attempt may have been preceded by one that pushed and never reported.
import { activityInfo, cancellationDetails } from '@temporalio/activity';
import { orElse } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { notWritten, type WriteResult } from '../domain/rollout/write-result.js';
import { withHeartbeat } from './heartbeat.js';

export const COMMIT_SEARCH_TIMEOUT = 5 * SECOND;

/** Whether the workflow has cancelled the activity. The activity's signal also fires when the worker shuts down. */
const isCancelRequested = (): boolean => cancellationDetails()?.cancelRequested ?? false;

/** Runs one attempt of an activity that writes. If a retry writes nothing, `searchForCommit` looks for an earlier attempt's commit. */
export function attemptWrite(
  write: (signal: AbortSignal) => Promise<WriteResult>,
  searchForCommit?: () => Promise<WriteResult>,
): Promise<WriteResult> {
  return withHeartbeat(async (signal) => {
    const result = await write(signal);
    if (result.kind === 'written') return result;
    // A worker that shuts down fails the attempt, so that another worker makes the next.
    if (!isCancelRequested()) signal.throwIfAborted();
    if (activityInfo().attempt === 1 || !searchForCommit) return result;

    const earlier = await orElse(searchForCommit(), COMMIT_SEARCH_TIMEOUT, notWritten(undefined, true));
    if (earlier.kind === 'written') return earlier;
    return notWritten(result.outcome, result.mayHaveLanded || earlier.mayHaveLanded);
  });
}
