import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { optionalTsToDate } from '@temporalio/common/time';
import { RESULT_MEMO } from '../domain/common/temporal-names.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { decode, HistoryReader } from './history.js';
import { call } from './temporal-connection.js';

export interface Description {
  result: RolloutResult;
  /** How long a step has been waiting for a worker to take it, in milliseconds. */
  unattended: number;
}

/** Taking longer than this to be picked up means that something is wrong with the workers. */
const WORKER_PATIENCE = 5000;
const ACTIVITY_SCHEDULED = 1;

/** A rollout as Temporal has it now, with what it is waiting for. Needs no worker. */
export async function describeRollout(client: Client, id: string): Promise<Description | undefined> {
  const described = await call(client, () => client.workflow.getHandle(id).describe()).catch((error: unknown) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
  if (!described) return undefined;
  const shown = described.memo?.[RESULT_MEMO] as RolloutResult | undefined;
  const isCurrent = shown && (shown.status !== 'running' || described.status.name === 'RUNNING');
  const result = isCurrent ? shown : await new HistoryReader(client, id).readAll();
  if (result?.status !== 'running') return result && { result, unattended: 0 };

  const [activity] = described.raw.pendingActivities ?? [];
  const queuedSince =
    described.raw.pendingWorkflowTask?.scheduledTime ??
    (activity?.state === ACTIVITY_SCHEDULED ? (activity.nextAttemptScheduleTime ?? activity.scheduledTime) : undefined);
  const unattended = Date.now() - (optionalTsToDate(queuedSince)?.getTime() ?? Date.now());
  const progress = decode(activity?.heartbeatDetails?.payloads?.[0]) as { waitingFor?: string } | undefined;
  const outage = activity?.lastFailure?.applicationFailureInfo?.type?.endsWith('-unreachable')
    ? `an outage to end (${activity.lastFailure.message})`
    : undefined;
  const waitingFor =
    unattended > WORKER_PATIENCE
      ? 'a worker, but no worker has taken it: is "slipway worker" running?'
      : (progress?.waitingFor ?? outage);
  return { result: waitingFor ? { ...result, waitingFor } : result, unattended };
}
