import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { SECOND } from '../domain/common/duration.js';

const CALL_TIMEOUT = 10 * SECOND;
const PAGE_SIZE = 1000;

/** Bounds the calls to Temporal that `work` makes, so that a silent server does not hold a controller up for ever. */
export function withCallTimeout<T>(temporal: Client, work: () => Promise<T>, timeoutMs = CALL_TIMEOUT): Promise<T> {
  return temporal.withDeadline(Date.now() + timeoutMs, work);
}

/** For the `catch` of a start that someone else, or an earlier try whose answer was lost, may have made. */
export function ignoreAlreadyStarted(error: unknown): void {
  if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
}

/** Temporal's list lags, so a workflow that is missing here may be running all the same. */
export async function runningWorkflowIds(temporal: Client, filter: string): Promise<Set<string>> {
  const { namespace } = temporal.options;
  const request = { namespace, query: `${filter} AND ExecutionStatus="Running"`, pageSize: PAGE_SIZE };
  const ids = new Set<string>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await temporal.workflowService.listWorkflowExecutions({ ...request, nextPageToken });
    for (const { execution } of page.executions) ids.add(execution?.workflowId ?? '');
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return ids;
}
