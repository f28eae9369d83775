import type { FileChange, Files, OpenFiles, Target } from '../domain/common/files.js';
import type { Log } from '../domain/common/log.js';
import type { Credentials } from './credentials.js';

export interface Committer {
  name: string;
  email: string;
}

export interface GitOptions {
  /** Where the mirrors live. */
  directory: string;
  credentials: Credentials;
  committer: Committer;
  log: Log;
  /** For how long a server may be silent. */
  timeoutMs?: number;
  /** Called after each successful push, with the number of updates in it. */
  onPush?: (updates: number) => void;
}

/** What a commit's trailers say of the rollout that made it. */
export interface CommitTrailers {
  rollout: string;
  /** Temporal's start time of the rollout, ISO 8601. With `rollout` and `step` it identifies the commit. */
  startedAt: string;
  /** `rollback` marks the commit by which a rollout rolls itself back. */
  step: 'change' | 'rollback';
  app: string;
  images: string[];
}

export interface Edit {
  /** None means that git already holds the change. */
  changes: FileChange[];
  /** Subject and body; the trailers are added. */
  message: string;
}

export interface Update<E extends Edit> {
  target: Target;
  /** Another branch to push to. The commit goes on top of the target, or of this branch if it has unmerged commits. */
  pushTo?: string;
  /**
   * Makes `pushTo` a branch with this commit alone on top of the target. It takes the place of `replaces`, under a lease.
   * If the branch is anywhere else, the update throws a `BranchMovedError`, unless an earlier try of it has put it there.
   */
  exclusive?: { replaces?: string };
  /** The trailers of the commit. */
  trailers: CommitTrailers;
  author?: string;
  /**
   * Runs again for each new head, and on the parent of a commit that an earlier try made. What it throws fails this update alone.
   * `open` gives any other repository or revision, fetched once for all the updates of a push.
   * An edit that is about to take long calls `stepAside`. It goes on while the others are pushed, and joins a later push.
   * After a few times the call does nothing.
   */
  edit(files: Files, open: OpenFiles, stepAside?: () => void): Promise<E>;
  /** Whether a commit made since this rollout started takes precedence over it. */
  yieldsTo(other: CommitTrailers): boolean;
  /** Asked just before each push. If it throws, it is asked again later. */
  stillWanted(): Promise<boolean>;
  /** Epoch milliseconds. No push starts later, and the outcome is known soon after. */
  deadline: number;
  /** Takes the update out of the queue, but never interrupts a push. */
  signal: AbortSignal;
}

export type UpdateOutcome<E extends Edit> =
  /** `branch` is the target's, with `HEAD` resolved. `unchanged` has the head as its commit. */
  | { kind: 'pushed' | 'unchanged'; commit: string; branch: string; edit: E }
  /** The branch has a commit that `yieldsTo` gives precedence. */
  | { kind: 'overtaken'; by: CommitTrailers }
  /** `signal` fired, or `stillWanted` said no. */
  | { kind: 'withdrawn'; mayHaveLanded: boolean }
  /** The server refused the push or the credentials. `message` quotes it. */
  | { kind: 'rejected'; message: string }
  /** The deadline passed. `mayHaveLanded` means that a push was sent, and its reply was lost. */
  | { kind: 'unreachable'; message: string; mayHaveLanded: boolean };

export interface Snapshot extends Files {
  commit: string;
  /** The first one. Absent where the mirror's history ends. */
  parent?: string;
}

/**
 * Reads throw an `Outage` when git does not answer ('git-unreachable') or denies access ('git-rejected'),
 * and a `Refusal` for a forbidden repository or an unknown revision.
 */
export interface Repositories {
  allows(repoURL: string): boolean;
  /**
   * A commit id is served from the mirror if it is there; a branch, tag or `HEAD` is fetched first.
   * `branch` is where to fetch a missing commit from, which is cheaper than by its id.
   */
  snapshot(repoURL: string, revision: string, branch?: string): Promise<Snapshot>;
  /** The branch that `HEAD` means. */
  defaultBranch(repoURL: string): Promise<string | undefined>;
  /** Whether `commit` is `revision` or one of its ancestors. Both are commit ids of `target`. */
  contains(target: Target, revision: string, commit: string): Promise<boolean>;
  /** The commits of the target, as of a fresh fetch, whose id is or starts with `id`. `time` is the committer's, in epoch milliseconds. */
  commitsMatching(target: Target, id: string): Promise<{ id: string; time: number }[]>;
  /** The trailers of slipway's commits for `app` at or before `revision`, newest first, as far back as the mirror reaches. */
  trailersFor(target: Target, revision: string, app: string): Promise<(CommitTrailers & { commit: string })[]>;
  /** Joins the next push to the target, and keeps trying through outages and lost races until the deadline. */
  update<E extends Edit>(update: Update<E>): Promise<UpdateOutcome<E>>;
  /** The commit that an earlier `update` made, as of a fresh fetch. */
  find(target: Target, trailers: CommitTrailers): Promise<string | undefined>;
  /** Throws a `Refusal` if the target is a tag or a range of tags, which only git can tell from a branch. */
  checkBranch(target: Target): Promise<void>;
  /** Throws unless the credentials may push. Writes nothing. */
  checkPush(target: Target): Promise<void>;
  /** Lets running pushes end, and stops everything else: a waiting `update` throws an `Outage`. */
  close(): Promise<void>;
}
