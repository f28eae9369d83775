import type { FileChange, Files, OpenFiles, Target } from '../domain/common/files.js';
import type { Log } from '../domain/common/log.js';
import type { Secret } from '../domain/common/secret.js';

export interface GitOptions {
  /** Where the mirrors live. */
  directory: string;
  /** URL prefixes of the repositories that slipway may use. */
  allowedUrls: string[];
  username?: string;
  password?: Secret;
  sshKeyPath?: string;
  sshKeyPassphrase?: Secret;
  knownHostsPath?: string;
  committer: { name: string; email: string };
  log: Log;
  /** For how many milliseconds a server may be silent. */
  patience?: number;
  /** Called after each successful push, with the number of updates in it. */
  onPush?: (updates: number) => void;
}

/** What a commit's trailers say of the rollout that made it. */
export interface CommitTrailers {
  rollout: string;
  /** Temporal's start time of the rollout, ISO 8601. With `rollout` and `step` it identifies the commit. */
  startedAt: string;
  /** `rollback` is a rollout's own undoing. */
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
  /** Commit on top of the target, but push to this branch; on top of this branch, if it has unmerged commits. */
  pushTo?: string;
  stamp: CommitTrailers;
  author?: string;
  /**
   * Runs again for each new head, and on the parent of a commit that an earlier try made. What it throws fails this update alone.
   * `open` gives any other source, fetched once for all the updates of a push.
   */
  edit(files: Files, open: OpenFiles): Promise<E>;
  /** Whether a commit made since this rollout started takes precedence over it. */
  yieldsTo(other: CommitTrailers): boolean;
  /** Asked just before each push. If it throws, it is asked again later. */
  stillWanted(): Promise<boolean>;
  /** Epoch milliseconds. No push starts later, and the answer comes soon after. */
  deadline: number;
  /** Takes the update out of the queue, but never interrupts a push. */
  signal: AbortSignal;
}

export type UpdateOutcome<E extends Edit> =
  /** `branch` is the target's, with `HEAD` resolved. `unchanged` has the head as its commit. */
  | { kind: 'pushed' | 'unchanged'; commit: string; branch: string; edit: E }
  | { kind: 'overtaken'; by: CommitTrailers }
  | { kind: 'withdrawn'; mayHaveLanded: boolean }
  /** The server said no, in these words. */
  | { kind: 'rejected'; message: string }
  | { kind: 'unreachable'; message: string; mayHaveLanded: boolean };

export interface Snapshot extends Files {
  commit: string;
}

/**
 * Reads throw an `Outage` when git does not answer ('git-unreachable') or turns slipway away ('git-rejected'),
 * and a `Refusal` for a forbidden repository or an unknown revision.
 */
export interface Repositories {
  allows(repoURL: string): boolean;
  /** A commit id is served from the mirror if it is there; a branch, tag or `HEAD` is fetched first. */
  snapshot(repoURL: string, revision: string): Promise<Snapshot>;
  /** The branch that `HEAD` means. */
  defaultBranch(repoURL: string): Promise<string | undefined>;
  /** Whether `commit` is `revision` or one of its ancestors. Both are commit ids of `target`. */
  contains(target: Target, revision: string, commit: string): Promise<boolean>;
  /** The stamped commits of `app` at or before `revision`, newest first, as far back as the mirror reaches. */
  stamps(target: Target, revision: string, app: string): Promise<(CommitTrailers & { commit: string })[]>;
  /** Joins the next push to the target, and keeps trying through outages and lost races until the deadline. */
  update<E extends Edit>(update: Update<E>): Promise<UpdateOutcome<E>>;
  /** The commit that an earlier `update` made, as of a fresh fetch. */
  find(target: Target, stamp: CommitTrailers): Promise<string | undefined>;
  /** Throws a `Refusal` if the target is a tag, which only git can tell from a branch. */
  checkBranch(target: Target): Promise<void>;
  /** Throws unless the credentials may push. Writes nothing. */
  checkPush(target: Target): Promise<void>;
  /** Lets running pushes end, and stops everything else: a waiting `update` throws an `Outage`. */
  close(): Promise<void>;
}
