// One interface for GitHub, GitLab and Gitea.
import type { PullRequestInfo } from '../domain/rollout/result.js';

export interface PullRequest extends Required<PullRequestInfo> {
  /** The commit at the head of `branch`. */
  head: string;
  /** For a merged one: the commit that the merge, squash or rebase left at the head of `base`. */
  mergedCommit?: string;
  mergedBy?: string;
  /** ISO 8601. */
  mergedAt?: string;
  /**
   * For an open one. `conflict`: it cannot merge until its edit is made again, which includes being behind a base that
   * demands an up-to-date branch. `blocked`: it waits for reviews or checks. `unknown`: only a try can tell.
   */
  mergeability: 'mergeable' | 'blocked' | 'conflict' | 'unknown';
}

export type MergeOutcome =
  /** Also if it was merged before. */
  | { kind: 'merged'; pullRequest: PullRequest }
  /** Reviews, checks or the forge's own checking are outstanding. `message` is the forge's. */
  | { kind: 'not-yet'; message: string }
  /** `withheld`: `mayMerge` said no. */
  | { kind: 'head-moved' | 'conflict' | 'closed' | 'withheld' };

export interface MergeOptions {
  head: string;
  /** For a squash or merge commit. */
  message: string;
  /** Asked last: no other request lies between its answer and the merge. */
  mayMerge(): Promise<boolean>;
}

/** Where the forge refuses slipway's unsigned commits. `repository` includes the branch of a pull request. */
export type SignatureRule = 'none' | 'branch' | 'repository' | 'unknown';

export interface CommitStatus {
  /** Such as `slipway/checkout`. */
  context: string;
  state: 'pending' | 'success' | 'failure' | 'error';
  description: string;
  url?: string;
}

/**
 * One repository on a forge. Every write finds its own earlier effect, so it can run twice.
 * A call throws `ForgeUnavailable` for an outage or a rate limit, and an `Outage` ('git-rejected') if the forge denies it.
 */
export interface Forge {
  /** The pull request of `branch` into `base`, in whatever state. */
  find(branches: { branch: string; base: string }): Promise<PullRequest | undefined>;
  /** Returns the one that `find` finds, if there is one. */
  open(wanted: { branch: string; base: string; title: string; body: string }): Promise<PullRequest>;
  get(number: number): Promise<PullRequest>;
  /**
   * Calls `listener` with the pull request as it is, and again whenever it, its reviews or its checks may have changed.
   * All watchers of a repository share one poll, which backs off and waits outages out. An `Error` is the forge's
   * denial, after which the poll goes on. Returns the way to stop.
   */
  watch(number: number, listener: (seen: PullRequest | Error) => void): () => void;
  /** Merges only `head`, now or not at all, by a method that the repository allows. */
  merge(number: number, options: MergeOptions): Promise<MergeOutcome>;
  /** Returns it as it then is: closed, or merged if somebody was quicker. */
  close(number: number): Promise<PullRequest>;
  deleteBranch(branch: string): Promise<void>;
  /** Adds the one comment that `key` stands for, or replaces its text. It changes no other account's comment. */
  comment(number: number, key: string, markdown: string): Promise<void>;
  setStatus(commit: string, status: CommitStatus): Promise<void>;
  /** Whether slipway's account may push straight to this branch. Undefined if the forge does not tell. */
  mayPush(branch: string): Promise<boolean | undefined>;
  signatureRule(branch: string): Promise<SignatureRule>;
  /** Throws what would stop a pull request into `base`, or with `willMerge` its merge, as far as reading can tell. */
  checkAccess(base: string, options: { willMerge: boolean }): Promise<void>;
}

export interface Forges {
  /** Throws a `Refusal` ('cannot-write') that names the setting, if the repository's entry has no `forge`. */
  for(repoURL: string): Forge;
  close(): void;
}
