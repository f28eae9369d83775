// What a rollout does next about its open pull request.
import { bareName } from '../common/app-id.js';
import { backoff, formatDuration, HOUR, MINUTE, SECOND } from '../common/duration.js';
import { type Block, describeBlock } from './blocks.js';
import { type ImageClaim, type Precedence, supersededBy, type WriteStep } from './claims.js';
import { describeLock, type Lock } from './locks.js';
import type { PullRequestMode } from './request.js';
import { type Outcome, outcomeFor, type PullRequestInfo } from './result.js';

/** A pull request as the forge shows it. */
export interface SeenPullRequest extends Required<PullRequestInfo> {
  head: string;
  mergeability: 'mergeable' | 'blocked' | 'conflict' | 'unknown';
  mergedCommit?: string;
  mergedBy?: string;
  mergedAt?: string;
}

/** What slipway has pushed, and how it is to be merged. Times are milliseconds. */
export interface Proposal {
  base: string;
  head: string;
  /** The commit that `head` replaced, which the forge may show for a while yet. */
  replacedHead?: string;
  mode: PullRequestMode;
  mergeTimeout: number;
  deadline: number;
  /** The edit is not made again before this time. */
  redoAfter: number;
}

/** The base branch, compared with the commit on which the pull request's edit was made. */
export type BaseState =
  /** `moved`: it needs the same edit still. `outdated`: it needs another. `unknown`: git or Argo CD did not answer. */
  | { kind: 'unmoved' | 'moved' | 'outdated' | 'holds-images' | 'unknown' }
  /** For a rollback: the version that it was to take out is gone. */
  | { kind: 'replaced' }
  | { kind: 'overtaken'; by: Pick<ImageClaim, 'id' | 'images'> }
  | { kind: 'unwritable'; message: string };

/** What the ledger holds against a merge. A lock or block that the rollout may pass is left out. */
export interface MergeGuards {
  isWanted: boolean;
  precedence: Precedence;
  lock?: Lock;
  block?: Block;
  /** Why the release that the rollout belongs to is withdrawn, if it is. */
  withdrawal?: string;
}

export interface MergeFacts {
  /** Absent while the forge does not answer, which `forgeProblem` then describes. */
  seen?: SeenPullRequest;
  forgeProblem?: string;
  base: BaseState;
  /** Absent while the ledger does not answer. */
  guards?: MergeGuards;
  /** The forge's words, while it is too early to try the merge again. */
  mergeRefusal?: string;
  now: number;
}

export type MergeStep =
  /** `in-git`: the base has got the images in another way. */
  | { kind: 'merged' | 'in-git' | 'redo' | 'merge' }
  | { kind: 'end'; outcome: Outcome }
  | { kind: 'wait'; waitingFor: string };

const MAX_SLUG_LENGTH = 40;
const RUN_SUFFIX_LENGTH = 12;
const PROMPT_REDOS = 3;

const slug = (text: string): string => text.replace(/[^\w-]+/g, '-').slice(0, MAX_SLUG_LENGTH);

/** An id may be used again, and need not be a valid ref, so the end of Temporal's run id makes the name unique. */
export function pullRequestBranch({ id, app }: Pick<ImageClaim, 'id' | 'app'>, runId: string, step: WriteStep): string {
  const parts = [slug(bareName(app)), slug(id), runId.slice(-RUN_SUFFIX_LENGTH), step === 'rollback' && step];
  return `slipway/${parts.filter(Boolean).join('-')}`;
}

/** Each redo adds events to the history, and a busy base that demands up-to-date branches asks for one at each commit. */
export function pauseAfterRedo(redos: number): number {
  return redos < PROMPT_REDOS ? 0 : backoff(redos - PROMPT_REDOS + 1, 10 * SECOND, HOUR);
}

/** `not-yet`: the pull request lacks a review or a check. */
export type RefusalKind = 'not-yet' | 'failed';

/** Until the next try to merge, unless the pull request changes first. Only a relaxed rule ends `not-yet` without such a change. */
export function pauseAfterRefusal(kind: RefusalKind, refusals: number): number {
  return kind === 'not-yet' ? backoff(refusals, 15 * SECOND, 30 * MINUTE) : backoff(refusals, 2 * SECOND, 2 * MINUTE);
}

export function pullRequestInfo({ branch, base, url, number, state, approvedBy }: SeenPullRequest): PullRequestInfo {
  return { branch, base, url, number, state, approvedBy };
}

const waitFor = (waitingFor: string): MergeStep => ({ kind: 'wait', waitingFor });

export function nextMergeStep(proposal: Proposal, facts: MergeFacts): MergeStep {
  const { seen, base, guards, now } = facts;
  if (seen?.state === 'merged') return { kind: 'merged' };
  const outcome = endOfWait(proposal, facts);
  if (outcome) return { kind: 'end', outcome };
  if (!seen) return waitFor(`the forge to answer${facts.forgeProblem ? ` (${facts.forgeProblem})` : ''}`);
  if (base.kind === 'holds-images') return { kind: 'in-git' };

  const { url, head, mergeability } = seen;
  if (head === proposal.replacedHead) return waitFor(`the forge to show the new commit of ${url}`);
  if (head !== proposal.head) return waitFor(`a person to merge ${url}, since somebody else has pushed to its branch`);
  if (seen.base !== proposal.base) return waitFor(`the base of ${url} to be ${proposal.base} again`);
  if (base.kind === 'unwritable') return waitFor(`${proposal.base} to take the edit again (${base.message})`);
  // A forge may call it a conflict while it is still checking a new head.
  const needsRedo = base.kind === 'outdated' || (mergeability === 'conflict' && base.kind === 'moved');
  if (needsRedo) return now < proposal.redoAfter ? waitFor(`its turn to update ${url} again`) : { kind: 'redo' };

  if (guards?.lock) return waitFor(`a lock to end, before ${url} is merged (${describeLock(guards.lock)})`);
  if (proposal.mode === 'wait')
    return waitFor(seen.approvedBy.length > 0 ? `a person to merge ${url}` : `review of ${url}`);
  // The base may have gained another place that sets the image, which a merge would leave at the old version.
  if (base.kind === 'unknown') return waitFor(`git and Argo CD to answer, before ${url} is merged`);
  if (!guards?.isWanted) return waitFor('the ledger to show this rollout as running');
  if (guards.precedence.kind === 'wait')
    return waitFor(`the newer rollout ${guards.precedence.newer.id} to finish its git step`);
  // Even one that is `blocked` is tried: the forge then says what it lacks.
  return facts.mergeRefusal ? waitFor(`review of ${url} (${facts.mergeRefusal})`) : { kind: 'merge' };
}

function endOfWait(proposal: Proposal, { seen, base, guards, now }: MergeFacts): Outcome | undefined {
  if (seen?.state === 'closed')
    return outcomeFor('pull-request-closed', `The pull request ${seen.url} was closed without being merged.`);
  if (guards?.precedence.kind === 'superseded') return supersededBy(guards.precedence.newer);
  if (base.kind === 'overtaken') return supersededBy(base.by);
  if (base.kind === 'replaced')
    return outcomeFor('superseded', `The version that this rollback was to take out is no longer on ${proposal.base}.`);
  if (guards?.block) {
    const message = `${describeBlock(guards.block)}. So its pull request is not merged: deploy another version.`;
    return outcomeFor('blocked', message);
  }
  // The release then looks for itself, and ends as `withdrawn`.
  if (guards?.withdrawal) return outcomeFor('superseded', `${guards.withdrawal} So its pull request is not merged.`);
  if (now < proposal.deadline) return undefined;
  const message = `The pull request was not merged within ${formatDuration(proposal.mergeTimeout)}: deploy again, with a longer --merge-timeout if need be.`;
  return outcomeFor('merge-timeout', message);
}

/** What is unusual about a merge. The guards are those in force when slipway saw it. */
export function mergeWarnings(
  { head, replacedHead }: Pick<Proposal, 'head' | 'replacedHead'>,
  merged: SeenPullRequest,
  { lock, block, precedence }: Partial<MergeGuards>,
): string[] {
  const who = merged.mergedBy ?? 'Somebody';
  // A forge's times have whole seconds.
  const mergedBy = merged.mergedAt ? Date.parse(merged.mergedAt) + SECOND : Infinity;
  const predatesMerge = (since: string): boolean => !(Date.parse(since) >= mergedBy);
  const newer = precedence?.kind === 'superseded' ? precedence.newer : undefined;
  return [
    lock && predatesMerge(lock.since) && `${who} merged the pull request during a lock. ${describeLock(lock)}`,
    block && predatesMerge(block.since) && `${who} merged a blocked version. ${describeBlock(block)}`,
    newer &&
      predatesMerge(newer.startedAt) &&
      `${who} merged the pull request, although the newer rollout ${newer.id} asks for ${newer.images.join(', ')}.`,
    ![head, replacedHead].includes(merged.head) && "The pull request was merged with commits that are not slipway's.",
  ].filter((warning) => typeof warning === 'string');
}
