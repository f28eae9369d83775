// The branch that a queue's commits are for, and the branch that they are pushed to.
import { Outage, quoted, Refusal } from '../domain/common/errors.js';
import type { BareRepository } from './bare-repository.js';
import type { Commit } from './history.js';
import type { Mirror } from './mirror.js';
import type { Edit, Update } from './types.js';

/** Where both branches were at one moment. */
export interface Heads {
  /** The repository that has these commits. */
  bare: BareRepository;
  /** When their fetch began, by `performance.now()`; `-Infinity` if they are only remembered. */
  fetchedAt: number;
  /** The head of `branch`. */
  targetTip: string;
  /** The head of `pushTo`, if that branch exists. */
  pushTip: string | undefined;
}

/** What a batch of commits builds on. */
export interface CommitBase {
  /** The head of `branch`. */
  targetHead: Commit;
  /** The parent of the first new commit. */
  parent: Commit;
  /** The commits of both branches, newest first. */
  history: Commit[];
}

export function notABranch(mirror: Mirror, name: string): Refusal {
  return new Refusal(
    'cannot-write',
    `${quoted(name)} is not a branch of ${mirror.remote.url}, and slipway cannot commit to a tag or a commit: set the source's targetRevision to a branch that exists.`,
  );
}

/** Somebody else has pushed to, or deleted, a branch that is slipway's alone. */
export class BranchMovedError extends Refusal {
  constructor(branch: string) {
    super(
      'cannot-write',
      `Somebody else has changed the branch ${branch}, which slipway made for itself: deploy again.`,
    );
  }
}

export class BranchTarget {
  constructor(
    readonly mirror: Mirror,
    readonly branch: string,
    readonly pushTo = branch,
    readonly exclusive?: Update<Edit>['exclusive'],
  ) {}

  /** False if the commits go to another branch, to be merged later. */
  get isDirect(): boolean {
    return this.pushTo === this.branch;
  }

  /** Only for a direct push: an accepted push proves the head of the branch that it goes to, and of no other. */
  lastKnownHeads(): Promise<Heads | undefined> {
    return this.mirror.use(async (bare) => {
      const tip = this.isDirect ? bare.lastKnownTips.get(`refs/heads/${this.branch}`) : undefined;
      return tip ? { bare, fetchedAt: -Infinity, targetTip: tip, pushTip: tip } : undefined;
    });
  }

  fetchHeads(): Promise<Heads> {
    return this.mirror.use(async (bare) => {
      const fetchedAt = performance.now();
      const targetTip = await bare.fetch(`refs/heads/${this.branch}`);
      if (!targetTip) throw notABranch(this.mirror, this.branch);
      const pushTip = this.isDirect ? targetTip : await bare.fetch(`refs/heads/${this.pushTo}`);
      return { bare, fetchedAt, targetTip, pushTip };
    });
  }

  /** If `pushTo` has unmerged commits, new ones go on top of those, unless they are to replace them. */
  async commitBase({ targetTip, pushTip }: Heads, since: number): Promise<CommitBase> {
    const targetHistory = await this.mirror.ancestors(targetTip, this.branch, since).catch((error: unknown) => {
      // A new mirror cannot fetch a head that has been rewound since. The next try starts from the present head.
      throw error instanceof Refusal ? new Outage('git-unreachable', error.message) : error;
    });
    const targetHead = targetHistory[0] as Commit;
    if (this.exclusive && pushTip === this.exclusive.replaces)
      return { targetHead, parent: targetHead, history: targetHistory };

    const hasUnmergedCommits = pushTip !== undefined && !targetHistory.some(({ id }) => id === pushTip);
    const pushHistory = hasUnmergedCommits ? await this.mirror.ancestors(pushTip, this.pushTo, since) : [];
    // An earlier try leaves one commit with trailers, on top of the target.
    const [tip] = pushHistory;
    const mayBeEarlierTry = tip?.trailers && targetHistory.some(({ id }) => tip.parents.join() === id);
    if (this.exclusive && !mayBeEarlierTry) throw new BranchMovedError(this.pushTo);
    return { targetHead, parent: pushHistory[0] ?? targetHead, history: [...pushHistory, ...targetHistory] };
  }
}
