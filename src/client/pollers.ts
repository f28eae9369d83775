import type { Client } from '@temporalio/client';
import { optionalTsToDate } from '@temporalio/common/time';
import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { call } from './temporal-connection.js';

/** A worker with a backlog asks for a task many times a second. Temporal lists one that is gone for five minutes more. */
const MAX_SILENCE_MS = 20 * SECOND;

/** In a burst Temporal may refuse the question for a while. */
const MAX_RETRY_MS = 20 * SECOND;

/**
 * Whether a worker has lately asked Temporal for a workflow task. Ask only while one is waiting to be taken.
 * It takes this machine's clock to agree with Temporal's. False if Temporal does not tell.
 */
export async function areWorkersPolling(client: Client): Promise<boolean> {
  const request = { namespace: client.options.namespace, taskQueue: { name: TASK_QUEUE } };
  const ask = async (): Promise<boolean> => {
    const { pollers } = await call(client, () => client.workflowService.describeTaskQueue(request));
    return pollers.some(({ lastAccessTime }) => Date.now() - Number(optionalTsToDate(lastAccessTime)) < MAX_SILENCE_MS);
  };
  return retry(ask, { maxRetryTime: MAX_RETRY_MS }).catch(() => false);
}
