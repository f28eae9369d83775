// What must happen to a pull request however its rollout ends, and without delaying that end.
import {
  CancellationScope,
  ChildWorkflowCancellationType,
  condition,
  defineSignal,
  log,
  ParentClosePolicy,
  proxyActivities,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { PullRequestActivities } from '../../activities/pull-request/index.js';
import type { PullRequestRef } from '../../activities/pull-request/types.js';
import { messageOf } from '../../domain/common/errors.js';
import type { WriteStep } from '../../domain/rollout/claims.js';
import type { PullRequestEnding } from '../../domain/rollout/pull-request-text.js';
import { outcomeFor } from '../../domain/rollout/result.js';

type Rollout = Pick<PullRequestEnding, 'id' | 'app'>;
type Settlement = Pick<PullRequestEnding, 'outcome' | 'sawMerge'> & Pick<PullRequestRef, 'number'>;
export type Settle = (settlement: Settlement) => Promise<void>;

const settleSignal = defineSignal<[Settlement]>('settle');

const TERMINATED: Settlement = {
  outcome: outcomeFor('terminated', "The rollout's workflow was ended in Temporal."),
  sawMerge: false,
};

const { removePullRequest, setVerdictStatus, commentVerdict } = proxyActivities<PullRequestActivities>({
  scheduleToCloseTimeout: '7 days',
  heartbeatTimeout: '6s',
  retry: { initialInterval: '1s', backoffCoefficient: 1.5, maximumInterval: '1m' },
});

/** Waits for its rollout's signal, or its end. Then it closes the pull request, deletes the branch and posts the verdict. */
export async function settlePullRequest(pullRequest: PullRequestRef, rollout: Rollout): Promise<void> {
  let settlement = TERMINATED;
  setHandler(settleSignal, (sent) => void (settlement = sent));
  // Temporal cancels this workflow when the rollout's closes, even by termination.
  await condition(() => settlement !== TERMINATED).catch(() => undefined);

  await CancellationScope.nonCancellable(async () => {
    const { number, ...rest } = settlement;
    const seen = await removePullRequest({ ...pullRequest, number });
    if (!seen) return;
    const ending = { ...rollout, ...rest };
    const commit = seen.state === 'merged' ? seen.mergedCommit : undefined;
    const posts = [
      commit && setVerdictStatus(pullRequest.repoURL, commit, ending),
      commentVerdict(pullRequest.repoURL, seen, ending),
    ];
    // A failure ends the workflow, so it must wait until the other post is done.
    await Promise.allSettled(posts);
    await Promise.all(posts);
  });
}

/** Starts `settlePullRequest` for a branch that has been pushed, and returns the way to tell it how things ended. */
export async function startSettlement(pullRequest: PullRequestRef, rollout: Rollout, step: WriteStep): Promise<Settle> {
  const child = await CancellationScope.nonCancellable(() =>
    startChild(settlePullRequest, {
      workflowId: `slipway-pull-request-${workflowInfo().runId}-${step}`,
      args: [pullRequest, rollout],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
      staticSummary: 'Closes the pull request, and posts the verdict',
    }),
  );
  return async ({ outcome, ...rest }) => {
    const reason = outcome?.reason && { code: outcome.reason.code, message: outcome.reason.message };
    const withoutEvidence = { ...rest, outcome: outcome && { status: outcome.status, reason } };
    await CancellationScope.nonCancellable(() => child.signal(settleSignal, withoutEvidence)).catch((error: unknown) =>
      log.warn('could not settle a pull request', { branch: pullRequest.branch, error: messageOf(error) }),
    );
  };
}
