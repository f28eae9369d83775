// Has a worker run an operation, through the `request` workflow.
import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { ApplicationFailure, type Client, WorkflowFailedError } from '@temporalio/client';
import type { Answer, ApiCall } from '../domain/common/api.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage, Refusal, UsageError } from '../domain/common/errors.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { ABORTED_CODES, REFUSED_CODES } from '../domain/rollout/result.js';
import type { Input } from './methods.js';
import { call } from './temporal-connection.js';
import type { ClientOperation } from './types.js';

/** Temporal ends the workflow then, so that a lock that no worker took is not set later by surprise. */
const WORKFLOW_TIMEOUT_MS = 30 * SECOND;
const RESULT_TIMEOUT_MS = WORKFLOW_TIMEOUT_MS + 10 * SECOND;

/** A positional field that stands alone is sent as its bare value, which is the only form that release 0.1.0 takes. */
export function apiCallOf({ name, positional }: ClientOperation, input: Input): ApiCall {
  if (!positional) return { ask: name, about: input };
  const { [positional]: value, ...others } = input;
  const standsAlone = Object.keys(others).length === 0 && typeof (value ?? '') === 'string';
  return { ask: name, about: standsAlone ? value : input };
}

function errorOf(failure: unknown): Error {
  if (!(failure instanceof Error)) {
    const waited = formatDuration(WORKFLOW_TIMEOUT_MS);
    return new Outage(
      'no-worker',
      `No worker answered within ${waited}: start "slipway worker" on this Temporal namespace.`,
    );
  }
  if (!(failure instanceof ApplicationFailure)) return errorOf(failure.cause);
  if (failure.type === 'invalid-request') return new UsageError(failure.message);
  const refused = REFUSED_CODES.find((code) => code === failure.type);
  if (refused) return new Refusal(refused, failure.message);
  return new Outage(ABORTED_CODES.find((code) => code === failure.type) ?? 'internal-error', messageOf(failure));
}

function decode(answer: Answer): unknown {
  return 'gzipped' in answer ? JSON.parse(gunzipSync(Buffer.from(answer.gzipped, 'base64')).toString()) : answer.value;
}

export async function askWorker(client: Client, apiCall: ApiCall): Promise<unknown> {
  const options = {
    taskQueue: TASK_QUEUE,
    workflowId: `slipway-${apiCall.ask}-${randomUUID()}`,
    workflowExecutionTimeout: WORKFLOW_TIMEOUT_MS,
    args: [apiCall],
  };
  try {
    const handle = await call(client, () => client.workflow.start('request', options));
    return decode((await call(client, () => handle.result(), RESULT_TIMEOUT_MS)) as Answer);
  } catch (error) {
    throw error instanceof WorkflowFailedError ? errorOf(error.cause) : error;
  }
}
