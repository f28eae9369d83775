// The git step of every change and rollback, which must know whether it committed even if it is cancelled or its worker dies.
import { ActivityCancellationType, ActivityFailure, CancellationScope } from '@temporalio/workflow';
import { SECOND } from '../../domain/common/duration.js';
import { writeHeartbeatTimeout } from '../../domain/rollout/queued.js';
import { outcomeFor, type RolloutResult } from '../../domain/rollout/result.js';
import { stepsOf } from '../../domain/rollout/steps.js';
import {
  notWritten,
  type RecordedWriteResult,
  type WriteResult,
  type Written,
} from '../../domain/rollout/write-result.js';
import { type Activities, activitiesUntil, isNonRetryable, localActivities } from './activities.js';
import { type Ended, ended } from './change.js';
import { outcomeOfFailure } from './failures.js';
import { readWriteResult } from './recorded-results.js';
import type { Run } from './run.js';

interface GitWrite {
  /** For the Temporal UI. */
  summary: string;
  deadline: number;
  push(activities: Activities): Promise<RecordedWriteResult>;
  /** Finds out what became of a `push` that never reported. */
  findCommit(activities: Activities): Promise<RecordedWriteResult>;
  /** Whether an interruption sets the ledger's `stopping` flag. Only old histories need it to be false. */
  marksStopping?: boolean;
}

/** A push that began just before the deadline may still finish. */
const DEADLINE_GRACE = 30 * SECOND;
const FIND_COMMIT_TIMEOUT = 15 * SECOND;

const NOT_RUNNING_IN_LEDGER = outcomeFor(
  'ledger-unreachable',
  'The ledger does not show this rollout as running, so nothing was pushed: deploy again.',
);

/** An interruption waits for a push that is under way, and a commit that it came too late for is returned as written. */
export async function writeToGit({ status, interruptions }: Run, write: GitWrite): Promise<Written | Ended> {
  const { id } = status.result;
  const result = await pushOrFindCommit(status.result, write);
  if (result.kind === 'written') return result;
  if (result.mayHaveLanded) {
    const warning = `Git gave no answer to the push, so the commit may have landed: look for ${id} in the branch's log.`;
    status.update({ warnings: [warning] });
  }
  return ended(interruptions.outcome ?? result.outcome ?? NOT_RUNNING_IN_LEDGER);
}

/** Puts a change's write into the rollout's result. */
export function reportWritten({ status }: Run, written: Written): void {
  const { change, previousImages, warnings, rendered, whyNotRendered } = written;
  status.update({ previousImages, warnings });
  if (rendered !== undefined) status.update({ rendered, whyNotRendered });
  if (change.committed) status.update({ commit: change.commit, repository: change.repoURL });
}

async function pushOrFindCommit(rollout: RolloutResult, write: GitWrite): Promise<WriteResult> {
  const { summary, deadline, marksStopping = true } = write;
  const cancellationType = ActivityCancellationType.WAIT_CANCELLATION_COMPLETED;
  const heartbeatTimeout = writeHeartbeatTimeout(rollout);
  const push = (): Promise<RecordedWriteResult> =>
    write.push(activitiesUntil(deadline + DEADLINE_GRACE, { cancellationType, heartbeatTimeout, summary }));
  try {
    return readWriteResult(await (marksStopping ? markingStoppingOnCancel(rollout, push) : push()));
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isNonRetryable(error)) throw error;
    // A worker may have died between its push and its report.
    const found = await findCommit(write);
    return found.kind === 'written' ? found : notWritten(outcomeOfFailure(error), found.mayHaveLanded);
  }
}

function findCommit(write: GitWrite): Promise<WriteResult> {
  const activities = activitiesUntil(Date.now() + FIND_COMMIT_TIMEOUT, { heartbeatTimeout: undefined });
  return CancellationScope.nonCancellable(() => write.findCommit(activities)).then(readWriteResult, () =>
    notWritten(undefined, true),
  );
}

/** An activity hears of a cancel only with its next heartbeat, but reads the ledger's `stopping` flag just before it pushes or merges. */
export async function markingStoppingOnCancel<T>(rollout: RolloutResult, push: () => Promise<T>): Promise<T> {
  let isPushing = true;
  CancellationScope.current().cancelRequested.catch(async () => {
    const mark = (): Promise<void> => localActivities.markStopping(rollout.id, stepsOf(rollout));
    if (isPushing) await CancellationScope.nonCancellable(mark).catch(() => undefined);
  });
  try {
    return await push();
  } finally {
    isPushing = false;
  }
}
