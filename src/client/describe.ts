import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { optionalTsToDate } from '@temporalio/common/time';
import { RESULT_MEMO } from '../domain/common/temporal-names.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { decodePayload, HistoryReader, ROLLOUT_WORKFLOW_TYPES } from './history.js';
import { call } from './temporal-connection.js';

export interface RolloutDescription {
  result: RolloutResult;
  /** How long the next step has been waiting for a worker to take it. */
  queuedMs: number;
}

/** A step that is queued for longer means that something is wrong with the workers. */
const MAX_NORMAL_QUEUED_MS = 5000;
/** `PENDING_ACTIVITY_STATE_SCHEDULED` in Temporal's API. */
const ACTIVITY_SCHEDULED = 1;

function queuedMsOf({ raw }: WorkflowExecutionDescription): number {
  const [activity] = raw.pendingActivities ?? [];
  const activityQueuedSince =
    activity?.state === ACTIVITY_SCHEDULED ? (activity.nextAttemptScheduleTime ?? activity.scheduledTime) : undefined;
  // A task that a worker has begun, however long it was queued before, counts from then.
  const task = raw.pendingWorkflowTask;
  const queuedSince = optionalTsToDate(task?.startedTime ?? task?.scheduledTime ?? activityQueuedSince);
  return queuedSince ? Date.now() - queuedSince.getTime() : 0;
}

/** What the running activity waits for, by its last heartbeat or else its last failure. */
function activityWaitingFor({ raw }: WorkflowExecutionDescription): string | undefined {
  const [activity] = raw.pendingActivities ?? [];
  const heartbeat = decodePayload(activity?.heartbeatDetails?.payloads?.[0]) as { waitingFor?: string } | undefined;
  const failure = activity?.lastFailure;
  const isOutage = failure?.applicationFailureInfo?.type?.endsWith('-unreachable');
  return heartbeat?.waitingFor ?? (isOutage ? `an outage to end (${failure?.message})` : undefined);
}

/** Undefined if the memo is not written yet, or still says `running` of a workflow that has closed. */
export function resultInMemo<Result extends { status: string }>({
  memo,
  status,
}: WorkflowExecutionDescription): Result | undefined {
  const result = memo?.[RESULT_MEMO] as Result | undefined;
  return result?.status === 'running' && status.name !== 'RUNNING' ? undefined : result;
}

/** Undefined if Temporal has no workflow of this id. */
export async function describeWorkflow(client: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await call(client, () => client.workflow.getHandle(id).describe());
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

export const isWaitingForWorker = (workflow: WorkflowExecutionDescription): boolean =>
  queuedMsOf(workflow) > MAX_NORMAL_QUEUED_MS;

/** A rollout as Temporal has it now, with what it is waiting for. Needs no worker. */
export async function describeRollout(client: Client, id: string): Promise<RolloutDescription | undefined> {
  const workflow = await describeWorkflow(client, id);
  return workflow && rolloutIn(client, workflow);
}

/** Undefined for a workflow that is no rollout. */
export async function rolloutIn(
  client: Client,
  workflow: WorkflowExecutionDescription,
): Promise<RolloutDescription | undefined> {
  if (!ROLLOUT_WORKFLOW_TYPES.includes(workflow.type)) return undefined;
  const result =
    resultInMemo<RolloutResult>(workflow) ?? (await new HistoryReader(client, workflow.workflowId).readAll());
  if (result?.status !== 'running') return result && { result, queuedMs: 0 };

  const queuedMs = queuedMsOf(workflow);
  const waitingFor = isWaitingForWorker(workflow)
    ? 'a worker: all are busy, or no "slipway worker" runs'
    : activityWaitingFor(workflow);
  return { result: waitingFor ? { ...result, waitingFor } : result, queuedMs };
}
