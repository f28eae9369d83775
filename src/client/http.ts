// slipway through a worker's HTTP API, for callers who have no access to Temporal.
import { formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { HttpAnswer } from './http-message.js';
import { httpReleases } from './http-releases.js';
import { POLL_SECONDS, retryOutages } from './http-retry.js';
import { createHttpSender } from './http-transport.js';
import { operationMethods, operationNamed } from './methods.js';
import { awaitsMerge } from './phase-deadline.js';
import type { FollowOptions, Slipway } from './types.js';

export interface HttpOptions {
  url: string;
  /** A deploy token or a JWT. Reads need none. */
  token?: Secret;
  /** For how long it tries again during an outage: in one request, and while following a rollout that awaits no merge. */
  retryTimeoutMs?: { request: number; following: number };
}

/** Differs from every real progress mark, so the first poll answers at once. */
const NO_PROGRESS_SEEN = 'nothing';

const STATUS_OPERATION = operationNamed('status');

export function connectHttp({
  url,
  token,
  retryTimeoutMs = { request: 5 * SECOND, following: 5 * MINUTE },
}: HttpOptions): Slipway {
  const send = createHttpSender(url, token);
  const methods = operationMethods(async (operation, input) => {
    const { body } = await retryOutages(() => send(operation, input), { maxRetryTime: retryTimeoutMs.request });
    return body;
  });

  /** Undefined once `signal` has fired. */
  async function longPoll(last: RolloutResult, after: string, signal?: AbortSignal): Promise<HttpAnswer | undefined> {
    const { id } = last;
    const input = { id, wait: POLL_SECONDS, after };
    // A pull request may stay open for days, and only the worker knows for how many.
    const timeoutMs = awaitsMerge(last) ? Infinity : retryTimeoutMs.following;
    try {
      return await retryOutages(() => send(STATUS_OPERATION, input, signal), { maxRetryTime: timeoutMs, signal });
    } catch (error) {
      if (signal?.aborted) return undefined;
      if (!(error instanceof Outage)) throw error;
      const silence = formatDuration(timeoutMs);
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
      const answer = await longPoll(result, seenMark, signal);
      if (!answer) break;
      const mark = String(answer.headers['slipway-progress'] ?? NO_PROGRESS_SEEN);
      result = answer.body as RolloutResult;
      if (mark !== seenMark && result.status === 'running') onProgress?.(result);
      seenMark = mark;
    }
    return result;
  }

  const deploy: Slipway['deploy'] = async (request, options) => followFrom(await methods.start(request), options);

  return {
    ...methods,
    ...httpReleases(send, methods),
    follow: async (id, options) => followFrom(await methods.status(id), options),
    deploy,
    verify: deploy,
    close: () => Promise.resolve(),
  };
}
