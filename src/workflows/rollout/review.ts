// From a branch that has been pushed to its merge, or to its end without one. A change and its rollback go the same way.
import { ActivityCancellationType, CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { MergeWaitResult, WaitEnd } from '../../activities/pull-request/await-merge.js';
import type { PullRequestActivities } from '../../activities/pull-request/index.js';
import type { MergeReading } from '../../activities/pull-request/read-merge.js';
import type { ProposedWrite, PullRequestRef } from '../../activities/pull-request/types.js';
import { MINUTE, SECOND } from '../../domain/common/duration.js';
import type { Baseline } from '../../domain/judge/baseline.js';
import type { RolloutOptions } from '../../domain/rollout/admission.js';
import type { KeptBaseline } from '../../domain/rollout/merge-baseline.js';
import { pauseAfterRedo, pullRequestInfo, type SeenPullRequest } from '../../domain/rollout/pull-request.js';
import { type Outcome, outcomeFor, type PullRequestInfo } from '../../domain/rollout/result.js';
import type { Written } from '../../domain/rollout/write-result.js';
import type { ImageWrite } from '../../writeback/image-update.js';
import { activitiesUntil } from './activities.js';
import { type Ended, ended, type ToVerify } from './change.js';
import { readWriteResult } from './recorded-results.js';
import type { Run } from './run.js';
import { type Settle, startSettlement } from './settle-pull-request.js';
import { markingStoppingOnCancel } from './write-to-git.js';

export interface PushedBranch {
  write: ImageWrite & { branch: string };
  written: Written;
  options: Required<Pick<RolloutOptions, 'pullRequest' | 'timeout'>>;
  /** From before the push. */
  baseline: Baseline;
}

/** `pullRequest` is absent if none was opened. */
export type Reviewed = (Ended | (ToVerify & { previousImages: string[]; isPartial?: boolean })) & {
  pullRequest?: PullRequestInfo;
};

type ReviewEnd = Extract<WaitEnd, { kind: 'end' }> | { kind: 'merged' | 'in-git' };

/** For how long the rollout waits for a forge to close its pull request. `settlePullRequest` goes on trying. */
const CLOSE_TIMEOUT = 15 * SECOND;
const READ_MERGE_TIMEOUT = MINUTE;
const WAIT_HEARTBEAT_TIMEOUT = 15 * SECOND;
/** For the wait's last look at the merge timeout. An attempt that takes longer is made again. */
const DEADLINE_GRACE = 5 * MINUTE;

/** Never throws once the branch has a `settlePullRequest`: whatever ends the review, a merge is still reported. */
export async function review(run: Run, pushed: PushedBranch): Promise<Reviewed> {
  const { write, written } = pushed;
  const { id, app } = write.rollout;
  const ref = { repoURL: written.change.repoURL, branch: write.branch, base: written.change.branch };
  const settle = await startSettlement(ref, { id, app }, write.step);

  let opened: SeenPullRequest;
  try {
    const { previousImages } = written;
    const wanted = { ...ref, write, previousImages, mode: pushed.options.pullRequest.mode };
    opened = await activitiesUntil(write.deadline, {
      summary: 'Open the pull request',
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    }).openPullRequest(wanted);
  } catch (error) {
    const outcome = run.interruptions.outcomeOf(error);
    await settle({ outcome, sawMerge: false });
    return ended(outcome);
  }
  return new Review(run, pushed, { ...ref, number: opened.number }, opened, settle).conclude();
}

class Review {
  private proposed: ProposedWrite;
  private kept: KeptBaseline;
  private isPartial: boolean;
  private redos = 0;

  constructor(
    private readonly run: Run,
    private readonly pushed: PushedBranch,
    private readonly ref: Required<PullRequestRef>,
    private seen: SeenPullRequest,
    private readonly settle: Settle,
  ) {
    const { write, written, options, baseline } = pushed;
    const { previousImages, change, partial = false } = written;
    const deadline = Date.now() + options.pullRequest.mergeTimeout;
    this.proposed = {
      ...ref,
      ...options.pullRequest,
      write,
      previousImages,
      head: change.commit,
      deadline,
      redoAfter: 0,
    };
    this.kept = { baseline, hasGap: true };
    this.isPartial = partial;
  }

  async conclude(): Promise<Reviewed> {
    const end = await this.untilMergedOrEnded().catch((error: unknown): ReviewEnd => ({
      kind: 'end',
      outcome: this.run.interruptions.outcomeOf(error),
    }));
    const result = await CancellationScope.nonCancellable(async () => {
      if (this.seen.state === 'open') await this.close();
      return this.seen.state === 'merged' ? this.afterMerge() : this.withoutMerge(end);
    });
    return { ...result, pullRequest: pullRequestInfo(this.seen) };
  }

  private async untilMergedOrEnded(): Promise<ReviewEnd> {
    const { status } = this.run;
    const { step } = this.proposed.write;
    await (step === 'change' ? status.enterPhase('awaiting-merge', this.shown()) : status.publish(this.shown()));
    await status.notify('awaiting-merge', step);

    for (;;) {
      const result = await markingStoppingOnCancel(status.result, () => this.awaitMerge());
      this.kept = result.kept;
      this.seen = result.seen ?? this.seen;
      if (result.kind === 'end') return { kind: 'end', outcome: result.outcome };
      if (result.kind === 'merged' || result.kind === 'in-git') return { kind: result.kind };
      const end = result.kind === 'redo' ? await this.redo() : undefined;
      if (end) return end;
      await status.publish(this.shown());
    }
  }

  private shown(): { pullRequest: PullRequestInfo } | { rollbackPullRequest: PullRequestInfo } {
    const info = pullRequestInfo(this.seen);
    return this.proposed.write.step === 'change' ? { pullRequest: info } : { rollbackPullRequest: info };
  }

  /** It has no timeout of Temporal's, so a worker that comes back late still finds out whether there was a merge. */
  private awaitMerge(): Promise<MergeWaitResult> {
    const { proposed, kept, seen } = this;
    const { WAIT_CANCELLATION_COMPLETED, TRY_CANCEL } = ActivityCancellationType;
    const activities = proxyActivities<PullRequestActivities>({
      summary: `Await the merge of pull request ${proposed.number}`,
      startToCloseTimeout: Math.max(0, proposed.deadline - Date.now()) + DEADLINE_GRACE,
      heartbeatTimeout: WAIT_HEARTBEAT_TIMEOUT,
      retry: { initialInterval: '500ms', maximumInterval: '10s' },
      // A merge that is under way must end before the pull request is closed.
      cancellationType: proposed.mode === 'merge' ? WAIT_CANCELLATION_COMPLETED : TRY_CANCEL,
    });
    return activities.awaitMerge({ proposed, baseline: kept.baseline, approvedBy: seen.approvedBy });
  }

  /** Makes the edit again on the base's present head, in place of slipway's own commit. */
  private async redo(): Promise<ReviewEnd | undefined> {
    const { write, head, deadline } = this.proposed;
    const activities = activitiesUntil(deadline + DEADLINE_GRACE, {
      summary: 'Make the edit again',
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    });
    const result = readWriteResult(await activities.updateGit({ ...write, deadline, pullRequest: { replaces: head } }));
    this.proposed = { ...this.proposed, redoAfter: Date.now() + pauseAfterRedo(++this.redos) };
    if (result.kind === 'not-written') {
      // The next wait finds out why: somebody has pushed to the branch, or the merge timeout has passed.
      const { outcome } = result;
      return outcome && Date.now() < deadline ? { kind: 'end', outcome } : undefined;
    }
    const { change, previousImages, partial = false, warnings } = result;
    if (!change.committed || change.commit === head) return undefined;
    this.proposed = { ...this.proposed, head: change.commit, replacedHead: head, previousImages };
    this.isPartial = partial;
    if (write.step === 'change') this.run.status.update({ previousImages, warnings });
    return undefined;
  }

  private async close(): Promise<void> {
    const activities = activitiesUntil(Date.now() + CLOSE_TIMEOUT, { summary: 'Close the pull request' });
    const closed = await activities.closePullRequest(this.ref).catch(() => undefined);
    if (closed) this.seen = closed;
    else {
      const warning = `The forge has not confirmed that ${this.seen.url} is closed. slipway goes on trying; if it is merged first, it ships unverified.`;
      this.run.status.update({ warnings: [warning] });
    }
  }

  private async withoutMerge(end: ReviewEnd): Promise<Reviewed> {
    const outcome = end.kind === 'end' ? end.outcome : undefined;
    await this.settle({ outcome, sawMerge: false, number: this.ref.number });
    if (outcome) return ended(outcome);
    // The judge finds the images wherever they came from, as for a rollout that only watches.
    const { images } = this.proposed.write;
    return { kind: 'to-verify', images, previousImages: images, since: this.startingNow(this.kept.baseline) };
  }

  private async afterMerge(): Promise<Reviewed> {
    const { repoURL, base, number } = this.ref;
    const { url, mergedCommit, head } = this.seen;
    const commit = mergedCommit ?? head;
    const { mayHoldImages, previousImages, warnings, baseline } = await this.readMerge(commit);
    const { images } = this.proposed.write;
    const report = (outcome: Outcome): Promise<void> => this.settle({ outcome, sawMerge: true, number });
    this.run.status.update({ warnings });

    if (!mayHoldImages) {
      const message = `${url} was merged as ${commit}, but that does not set ${images.join(', ')} in every place on ${base}, since somebody has changed the pull request or its base. What it does change ships unverified: deploy again, or see what runs with "slipway apps".`;
      const outcome = outcomeFor('superseded', message);
      await report(outcome);
      return ended(outcome);
    }
    const change = { repoURL, branch: base, commit, committed: true };
    const since = this.startingNow(baseline);
    return { kind: 'to-verify', images, previousImages, change, isPartial: this.isPartial, since, report };
  }

  private readMerge(commit: string): Promise<MergeReading> {
    const { proposed, kept, seen: merged } = this;
    const { previousImages } = proposed;
    return activitiesUntil(Date.now() + READ_MERGE_TIMEOUT, { summary: 'Read the merged commit' })
      .readMerge({ proposed, merged, commit, kept })
      .catch(() => ({ mayHoldImages: true, previousImages, warnings: [], baseline: kept.baseline }));
  }

  private startingNow(baseline: Baseline): ToVerify['since'] {
    return { baseline, deadline: Date.now() + this.pushed.options.timeout };
  }
}
