import { shortName } from '../../domain/common/app-id.js';
import { messageOf } from '../../domain/common/errors.js';
import type { Log } from '../../domain/common/log.js';
import { type Link, type LinkBases, rolloutLinks } from '../../domain/rollout/links.js';
import type { SeenPullRequest } from '../../domain/rollout/pull-request.js';
import {
  pullRequestBody,
  type PullRequestEnding,
  pullRequestTitle,
  verdictComment,
  verdictStatus,
} from '../../domain/rollout/pull-request-text.js';
import { queuedResult } from '../../domain/rollout/queued.js';
import { ForgeDenial } from '../../forge/errors.js';
import { commitSummaryOf } from '../../writeback/image-update.js';
import { withHeartbeat } from '../heartbeat.js';
import { awaitMerge, type MergeWait, type MergeWaitResult } from './await-merge.js';
import { SharedGuards } from './guards.js';
import { type MergedWrite, type MergeReading, readMerge } from './read-merge.js';
import type { ProposedWrite, PullRequestDependencies, PullRequestRef } from './types.js';

interface Dependencies extends PullRequestDependencies {
  config: { current(): Pick<LinkBases, 'publicUrl' | 'temporalUiUrl'> };
  log: Log;
}

export interface PullRequestActivities {
  openPullRequest(
    wanted: PullRequestRef & Pick<ProposedWrite, 'write' | 'previousImages' | 'mode'>,
  ): Promise<SeenPullRequest>;
  /** Waits until there is news for the workflow. Under `merge` it also merges. */
  awaitMerge(wait: MergeWait): Promise<MergeWaitResult>;
  readMerge(merge: MergedWrite): Promise<MergeReading>;
  /** Returns it as it then is, which may be merged. Undefined if it was never opened. */
  closePullRequest(pullRequest: PullRequestRef): Promise<SeenPullRequest | undefined>;
  /** Like `closePullRequest`, and deletes its branch. Even a denial to close is tried again, since a token can be mended. */
  removePullRequest(pullRequest: PullRequestRef): Promise<SeenPullRequest | undefined>;
  setVerdictStatus(repoURL: string, commit: string, ending: PullRequestEnding): Promise<void>;
  commentVerdict(repoURL: string, pullRequest: SeenPullRequest, ending: PullRequestEnding): Promise<void>;
}

export function createPullRequestActivities(dependencies: Dependencies): PullRequestActivities {
  const { forges, argoNamespaces, temporal, config, log } = dependencies;
  const sharedGuards = new SharedGuards(dependencies);

  function linksTo({ id, app }: Pick<PullRequestEnding, 'id' | 'app'>): Link[] {
    const { publicUrl, temporalUiUrl } = config.current();
    const bases = { publicUrl, temporalUiUrl, temporalNamespace: temporal.options.namespace };
    return rolloutLinks(queuedResult(id, { app }, new Date()), bases);
  }

  async function closePullRequest({
    repoURL,
    branch,
    base,
    number,
  }: PullRequestRef): Promise<SeenPullRequest | undefined> {
    const forge = forges.for(repoURL);
    const seen = number === undefined ? await forge.find({ branch, base }) : await forge.get(number);
    return seen?.state === 'open' ? forge.close(seen.number) : seen;
  }

  /** A rule may forbid every deletion, which must not keep the verdict from being posted. */
  async function deleteBranch({ repoURL, branch }: PullRequestRef): Promise<void> {
    try {
      await forges.for(repoURL).deleteBranch(branch);
    } catch (error) {
      if (!(error instanceof ForgeDenial)) throw error;
      log.warn({ branch, error: error.message }, "the forge refuses to delete a pull request's branch");
    }
  }

  return {
    openPullRequest: ({ repoURL, branch, base, write, previousImages, mode }) =>
      withHeartbeat(async () => {
        const forge = forges.for(repoURL);
        // Before anyone reviews what slipway could never merge.
        if (mode === 'merge') await forge.checkAccess(base, { willMerge: true });
        const summary = { ...commitSummaryOf(write, previousImages), id: write.rollout.id };
        const body = pullRequestBody(summary, mode === 'merge', linksTo(write.rollout));
        return forge.open({ branch, base, title: pullRequestTitle(summary), body });
      }),

    awaitMerge: (wait) => awaitMerge(dependencies, sharedGuards, wait),
    readMerge: (merge) => withHeartbeat(() => readMerge(dependencies, merge)),
    closePullRequest: (pullRequest) => withHeartbeat(() => closePullRequest(pullRequest)),

    removePullRequest: (pullRequest) =>
      withHeartbeat(async () => {
        try {
          const seen = await closePullRequest(pullRequest);
          await deleteBranch(pullRequest);
          return seen;
        } catch (error) {
          throw new Error(`Could not close and delete ${pullRequest.branch}: ${messageOf(error)}`, { cause: error });
        }
      }),

    setVerdictStatus: (repoURL, commit, ending) =>
      withHeartbeat(() => {
        const context = `slipway/${shortName(ending.app, argoNamespaces)}`;
        return forges
          .for(repoURL)
          .setStatus(commit, { ...verdictStatus(ending), context, url: linksTo(ending)[0]?.url });
      }),

    commentVerdict: (repoURL, { number, state }, ending) =>
      withHeartbeat(() =>
        forges.for(repoURL).comment(number, 'verdict', verdictComment(ending, state === 'merged', linksTo(ending))),
      ),
  };
}
