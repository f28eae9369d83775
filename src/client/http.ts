// slipway through a worker's HTTP API, for callers who have no access to Temporal.
import { retry } from '../async.js';
import { formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { createHttpSender, type HttpAnswer } from './http-transport.js';
import { operationMethods } from './methods.js';
import { CLIENT_OPERATIONS } from './operations.js';
import type { ClientOperation, FollowOptions, Slipway } from './types.js';

export interface HttpOptions {
  url: string;
  /** A deploy token or a JWT. Reads need none. */
  token?: Secret;
  /** For how long it tries again during an outage: in one request, and while following. */
  retryTimeoutMs?: { request: number; following: number };
}

/** Below the 30 s after which many proxies cut a silent request. */
const POLL_SECONDS = 25;

/** Differs from every real progress mark, so the first poll answers at once. */
const NO_PROGRESS_SEEN = 'nothing';

const STATUS_OPERATION = CLIENT_OPERATIONS.find(({ name }) => name === 'status') as ClientOperation;

function retryOutages<T>(attempt: () => Promise<T>, timeoutMs: number, signal?: AbortSignal): Promise<T> {
  return retry(attempt, {
    shouldRetry: ({ error }) => error instanceof Outage,
    minTimeout: 100,
    maxTimeout: 2 * SECOND,
    maxRetryTime: timeoutMs,
    signal,
  });
}

export function connectHttp({
  url,
  token,
  retryTimeoutMs = { request: 5 * SECOND, following: 5 * MINUTE },
}: HttpOptions): Slipway {
  const send = createHttpSender(url, token);
  const methods = operationMethods(async (operation, input) => {
    const { body } = await retryOutages(() => send(operation, input), retryTimeoutMs.request);
    return body;
  });

  /** Undefined once `signal` has fired. */
  async function longPoll(id: string, after: string, signal?: AbortSignal): Promise<HttpAnswer | undefined> {
    const input = { id, wait: POLL_SECONDS, after };
    try {
      return await retryOutages(() => send(STATUS_OPERATION, input, signal), retryTimeoutMs.following, signal);
    } catch (error) {
      if (signal?.aborted) return undefined;
      if (!(error instanceof Outage)) throw error;
      const silence = formatDuration(retryTimeoutMs.following);
      throw new Outage(
        error.code,
        `No answer about rollout ${id} for ${silence}. It goes on: see "slipway status ${id}". ${error.message}`,
      );
    }
  }

  async function followFrom(first: RolloutResult, { onProgress, signal }: FollowOptions = {}): Promise<RolloutResult> {
    let result = first;
    let seenMark = NO_PROGRESS_SEEN;
    while (result.status === 'running') {
      const answer = await longPoll(first.id, seenMark, signal);
      if (!answer) break;
      const mark = answer.headers.get('slipway-progress') ?? NO_PROGRESS_SEEN;
      result = answer.body as RolloutResult;
      if (mark !== seenMark && result.status === 'running') onProgress?.(result);
      seenMark = mark;
    }
    return result;
  }

  const deploy: Slipway['deploy'] = async (request, options) => followFrom(await methods.start(request), options);

  return {
    ...methods,
    follow: async (id, options) => followFrom(await methods.status(id), options),
    deploy,
    verify: deploy,
    close: () => Promise.resolve(),
  };
}
