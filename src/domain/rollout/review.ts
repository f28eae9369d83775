// How a rollout's pull request is shown to people, in the CLI, the page and Slack alike.
import type { PullRequestInfo, RolloutResult } from './result.js';

const WAITING_FOR_REVIEW = 'waiting for review';

/** A forge's answer gave the URL, so it is passed on only if it is that of a web page. */
export function pullRequestLink(pullRequest: PullRequestInfo | undefined): string | undefined {
  const url = pullRequest?.url;
  return url && /^https?:\/\/[^\s\p{Cc}]+$/iu.test(url) ? url : undefined;
}

/** The open pull request that a rollout waits for: its own, or its rollback's. Under `--branch` slipway opens none. */
export function awaitedPullRequest(result: RolloutResult): PullRequestInfo | undefined {
  const { status, phase, pullRequest, rollbackPullRequest } = result;
  const awaited = rollbackPullRequest ?? (phase === 'awaiting-merge' ? pullRequest : undefined);
  return status === 'running' && (awaited?.state ?? 'open') === 'open' ? awaited : undefined;
}

/** The phase of a running rollout, in words. */
export function describePhase(result: RolloutResult): string {
  if (!awaitedPullRequest(result)) return result.phase;
  return result.rollbackPullRequest ? `rollback ${WAITING_FOR_REVIEW}` : WAITING_FOR_REVIEW;
}

/** Such as "#12 merged, approved by ada". */
export function describePullRequest({ number, branch, state, approvedBy = [] }: PullRequestInfo): string {
  const name = [number === undefined ? branch : `#${number}`, state].filter(Boolean).join(' ');
  return approvedBy.length > 0 ? `${name}, approved by ${approvedBy.join(', ')}` : name;
}

/** False for the branch of `--branch`, for which a person has yet to open one. */
export function isOpenedBySlipway(
  pullRequest: PullRequestInfo | undefined,
): pullRequest is PullRequestInfo & { number: number } {
  return pullRequest?.number !== undefined;
}
