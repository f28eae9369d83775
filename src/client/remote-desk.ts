import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { ApplicationFailure, type Client, WorkflowFailedError } from '@temporalio/client';
import type { Answer, Api, ApiCall } from '../domain/common/api.js';
import { messageOf, Outage, Refusal, UsageError } from '../domain/common/errors.js';
import { TASK_QUEUE } from '../domain/common/temporal-names.js';
import { ABORTED_CODES, REFUSED_CODES } from '../domain/rollout/result.js';
import { call } from './temporal-connection.js';

/** Temporal ends the request then, so that a lock nobody took is not set later by surprise. */
const ANSWER_TIMEOUT = 30_000;

function errorOf(failure: unknown): Error {
  if (!(failure instanceof Error))
    return new Outage('no-worker', 'No worker answered within 30s: start "slipway worker" on this Temporal namespace.');
  if (!(failure instanceof ApplicationFailure)) return errorOf(failure.cause);
  if (failure.type === 'invalid-request') return new UsageError(failure.message);
  const refused = REFUSED_CODES.find((code) => code === failure.type);
  if (refused) return new Refusal(refused, failure.message);
  return new Outage(ABORTED_CODES.find((code) => code === failure.type) ?? 'internal-error', messageOf(failure));
}

/** A worker's desk, reached through the `request` workflow. */
export function remoteDesk(client: Client): Api {
  async function ask<T>(question: ApiCall): Promise<T> {
    const options = {
      taskQueue: TASK_QUEUE,
      workflowId: `slipway-${question.ask}-${randomUUID()}`,
      workflowExecutionTimeout: ANSWER_TIMEOUT,
      args: [question],
    };
    try {
      const handle = await call(client, () => client.workflow.start('request', options));
      const answer = (await call(client, () => handle.result(), ANSWER_TIMEOUT + 10_000)) as Answer;
      return (
        'gzipped' in answer ? JSON.parse(gunzipSync(Buffer.from(answer.gzipped, 'base64')).toString()) : answer.value
      ) as T;
    } catch (error) {
      throw error instanceof WorkflowFailedError ? errorOf(error.cause) : error;
    }
  }
  return {
    recorded: (about) => ask({ ask: 'recorded', about }),
    list: (about) => ask({ ask: 'list', about }),
    apps: (about) => ask({ ask: 'apps', about }),
    locks: () => ask({ ask: 'locks' }),
    lock: (about) => ask({ ask: 'lock', about }),
    unlock: (about) => ask({ ask: 'unlock', about }),
    compositions: () => ask({ ask: 'compositions' }),
  };
}
