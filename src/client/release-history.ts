// Reads and follows a release through its workflow's memo and history, which needs no worker.
import type { Client } from '@temporalio/client';
import { pause } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { NO_WORKER_FOR_RELEASE, queuedReleaseFromInput } from '../domain/release/queued.js';
import { finishedRelease, releaseOutcomeFor, type ReleaseResult } from '../domain/release/result.js';
import { LATEST_START } from '../domain/rollout/queued.js';
import { describeWorkflow, isWaitingForWorker, resultInMemo } from './describe.js';
import { NO_WORKER_REASON, ResultReader } from './history.js';
import { withWarning } from './release-messages.js';
import type { FollowOptions } from './types.js';

class ReleaseReader extends ResultReader<ReleaseResult> {
  protected readonly workflowTypes = ['release'];

  protected queued(startedAt: Date): ReleaseResult {
    return queuedReleaseFromInput(this.id, this.input, startedAt);
  }

  protected closedEarly(release: ReleaseResult, cause: string, at: number): ReleaseResult {
    // Above version 0, a worker began it just before a follower ended it.
    if (cause === NO_WORKER_REASON && release.version === 0) return finishedRelease(release, NO_WORKER_FOR_RELEASE, at);
    const message = `The workflow was ended in Temporal (${cause}): "slipway apps" shows what runs in each stage.`;
    return finishedRelease(release, releaseOutcomeFor('terminated', message), at);
  }
}

/** Undefined if Temporal has no release of this id. */
export async function describeRelease(client: Client, id: string): Promise<ReleaseResult | undefined> {
  const workflow = await describeWorkflow(client, id);
  if (workflow?.type !== 'release') return undefined;
  const release = resultInMemo<ReleaseResult>(workflow) ?? (await new ReleaseReader(client, id).readAll());
  if (release?.status !== 'running' || !isWaitingForWorker(workflow)) return release;
  return withWarning(release, 'Its next step waits for a worker: all are busy, or no "slipway worker" runs.');
}

/** Undefined if Temporal has no such release. While the release waits, this costs one long poll of its history. */
export async function followReleaseHistory(
  client: Client,
  id: string,
  { onProgress, signal = new AbortController().signal }: FollowOptions<ReleaseResult> = {},
): Promise<ReleaseResult | undefined> {
  const history = new ReleaseReader(client, id);
  await history.readPage({ wait: true });
  let reportedVersion: number | undefined;
  let isUnavailable = false;

  while (history.result?.status === 'running' && !signal.aborted) {
    const release = history.result;
    if (history.isExhausted)
      throw new Outage(
        'temporal-unreachable',
        `Temporal has lost release ${id} before its end: "slipway apps" shows what runs.`,
      );
    if (!isUnavailable && reportedVersion !== release.version) {
      reportedVersion = release.version;
      onProgress?.(release);
    }
    if (!history.isTaken && Date.now() - Date.parse(release.startedAt) >= LATEST_START)
      await new ReleaseReader(client, id).terminateIfUntaken();
    try {
      await history.waitForEvents(signal);
      isUnavailable = false;
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof Outage)) throw error;
      if (!isUnavailable) onProgress?.(withWarning(release, 'Waiting for Temporal to answer.'));
      isUnavailable = true;
      reportedVersion = undefined;
      await pause(SECOND, signal);
    }
  }
  return history.result;
}
