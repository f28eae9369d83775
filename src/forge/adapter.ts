// What each forge does in its own way. `RepositoryForge` builds the steps that can run twice from these.
import type { MergeMethod } from '../git/forge-address.js';
import type { ForgeDenial } from './errors.js';
import type { CommitStatus, PullRequest, SignatureRule } from './types.js';

export interface Branches {
  branch: string;
  base: string;
}

/** A pull request as a list shows it. */
export interface Listed {
  number: number;
  /** Changes with a push, a review, a comment or the state, but not with a check. */
  revision: string;
}

export interface Reading extends Listed {
  pullRequest: PullRequest;
  /** The account that opened it. */
  author?: string;
  /** Why no merge is to be tried now. */
  obstacle?: string;
  /** What else may decide whether a merge succeeds, such as the checks. */
  details?: unknown;
}

/** Why a merge was refused. `busy` passes by itself, with no change to the pull request. */
export type MergeRefusal = 'head-moved' | 'conflict' | 'blocked' | 'busy' | 'denied';

export interface Comment {
  id: number;
  body: string;
  author?: string;
}

export interface MergeRequest {
  head: string;
  message: string;
  /** From `chooseMergeMethod`. */
  method: string;
}

export interface Adapter {
  /** The number of the oldest open one, or else of an earlier one. */
  find(branches: Branches): Promise<number | undefined>;
  create(wanted: Branches & { title: string; body: string }, method?: MergeMethod): Promise<number>;
  read(number: number): Promise<Reading>;
  /** One page, in any state, the latest change first. */
  recentlyChanged(): Promise<Listed[]>;
  /** Throws if `wanted` is not allowed, or if no merge by slipway is. */
  chooseMergeMethod(base: string, wanted: MergeMethod | undefined): Promise<string>;
  /** Whether it is behind its base, and `method` cannot merge it so. For a forge whose readings do not show that. */
  isTooFarBehind?(pullRequest: PullRequest, method: string): Promise<boolean>;
  /** One request that waits behind no other, since the caller has just read the locks. */
  merge(pullRequest: PullRequest, request: MergeRequest): Promise<void>;
  classifyMergeRefusal(denial: ForgeDenial): MergeRefusal;
  close(number: number): Promise<void>;
  deleteBranch(branch: string): Promise<void>;
  hasBranch(branch: string): Promise<boolean>;
  comments(number: number): Promise<Comment[]>;
  /** Replaces the text of `earlier`, or else adds a comment. */
  saveComment(number: number, body: string, earlier?: Comment): Promise<void>;
  /** Does nothing if the commit has this status already. */
  setStatus(commit: string, status: CommitStatus): Promise<void>;
  mayPush(branch: string): Promise<boolean | undefined>;
  signatureRule(branch: string): Promise<SignatureRule>;
}

export function fingerprintOf({ pullRequest, revision, obstacle, details }: Reading): string {
  return JSON.stringify([pullRequest, revision, obstacle, details]);
}

/** GitHub and Gitea take the first line of a commit's message apart from the rest. */
export function splitMessage(message: string): { title: string; body: string } {
  const [title = '', ...rest] = message.trim().split('\n');
  return { title, body: rest.join('\n').trim() };
}

/** A forge numbers its pull requests in the order of their creation. */
export const oldestOf = (numbers: number[]): number | undefined => numbers.toSorted((a, b) => a - b)[0];

/** `decisions` are oldest first. A person's last one counts. */
export function standingApprovals(decisions: { user: string; isApproval: boolean }[]): string[] {
  const last = new Map(decisions.map(({ user, isApproval }) => [user, isApproval]));
  return [...last.keys()].filter((user) => last.get(user));
}
