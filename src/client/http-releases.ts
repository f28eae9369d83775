// What a client over HTTP does for releases beyond sending one request.
import { MINUTE } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { POLL_SECONDS, retryOutages } from './http-retry.js';
import type { HttpSender } from './http-transport.js';
import { operationMethods, operationNamed } from './methods.js';
import { mayHaveCounted, withWarning } from './release-messages.js';
import type { FollowOptions, OperationMethods, ReleaseClient } from './types.js';

/** Enough for a worker's restart, and for asking again after a request that stayed silent. */
const DECISION_RETRIES = { retries: 15, maxRetryTime: 2 * MINUTE };

export function httpReleases(
  send: HttpSender,
  methods: OperationMethods,
): Pick<ReleaseClient, 'release' | 'followRelease' | 'approve' | 'reject'> {
  const { approve, reject } = operationMethods(async (operation, input) => {
    try {
      return (await retryOutages(() => send(operation, input), DECISION_RETRIES)).body;
    } catch (error) {
      throw error instanceof Outage ? mayHaveCounted(String(input.id), error) : error;
    }
  });

  async function followFrom(
    first: ReleaseResult,
    { onProgress, signal }: FollowOptions<ReleaseResult> = {},
  ): Promise<ReleaseResult> {
    let result = first;
    let reportedVersion: number | undefined;

    function reportOutage({ error, attemptNumber }: { error: Error; attemptNumber: number }): void {
      if (attemptNumber > 1 || !(error instanceof Outage) || signal?.aborted) return;
      reportedVersion = undefined;
      onProgress?.(withWarning(result, `Waiting for slipway to answer. ${error.message}`));
    }

    while (result.status === 'running' && !signal?.aborted) {
      if (result.version !== reportedVersion) onProgress?.(result);
      reportedVersion = result.version;
      const input = { id: result.id, wait: POLL_SECONDS, after: result.version };
      const poll = (): ReturnType<HttpSender> => send(operationNamed('releaseStatus'), input, signal);
      try {
        const answer = (await retryOutages(poll, { signal, onFailedAttempt: reportOutage })).body as ReleaseResult;
        // While Temporal is unavailable the answer is the ledger's row, which may lag.
        if (answer.status !== 'running' || answer.version >= result.version) result = answer;
      } catch (error) {
        if (!signal?.aborted) throw error;
      }
    }
    return result;
  }

  return {
    approve,
    reject,
    followRelease: async (id, options) => followFrom(await methods.releaseStatus(id), options),
    release: async (request, options) => followFrom(await methods.startRelease(request), options),
  };
}
