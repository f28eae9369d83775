// Where a queue's commits start and where they go.
import { Outage, quoted, Refusal } from '../domain/common/errors.js';
import type { Commit } from './history.js';
import type { Mirror } from './mirror.js';
import type { Store } from './store.js';

/** The branches of a lane at one moment. */
export interface Heads {
  store: Store;
  /** When their fetch began, by `performance.now()`; `-Infinity` if they are only remembered. */
  asOf: number;
  /** Of the target branch. */
  base: string;
  /** Of the branch that is pushed to, if that exists. */
  tip: string | undefined;
}

export interface Footing {
  base: Commit;
  /** The parent of the first new commit. */
  start: Commit;
  /** The history of both branches. */
  earlier: Commit[];
}

export function notABranch(mirror: Mirror, name: string): Refusal {
  return new Refusal(
    'cannot-write',
    `${quoted(name)} is not a branch of ${mirror.remote.url}, and slipway cannot commit to a tag or a commit: set the source's targetRevision to a branch that exists.`,
  );
}

export class Lane {
  constructor(
    readonly mirror: Mirror,
    readonly branch: string,
    readonly pushTo = branch,
  ) {}

  /** The heads as last seen, if a push can prove them right; it proves only the branch that it goes to. */
  guess(): Promise<Heads | undefined> {
    return this.mirror.use(async (store) => {
      const base = this.pushTo === this.branch ? store.tips.get(`refs/heads/${this.branch}`) : undefined;
      return base ? { store, asOf: -Infinity, base, tip: base } : undefined;
    });
  }

  fetch(): Promise<Heads> {
    return this.mirror.use(async (store) => {
      const asOf = performance.now();
      const base = await store.fetch(`refs/heads/${this.branch}`);
      if (!base) throw notABranch(this.mirror, this.branch);
      const tip = this.pushTo === this.branch ? base : await store.fetch(`refs/heads/${this.pushTo}`);
      return { store, asOf, base, tip };
    });
  }

  /** A branch that holds unmerged commits is built upon, since nothing is ever forced. */
  async footing(heads: Heads, since: number): Promise<Footing> {
    const target = await this.mirror.ancestors(heads.base, this.branch, since).catch((error: unknown) => {
      // A new mirror cannot get a head that has been rewound since. That refuses no update.
      throw error instanceof Refusal ? new Outage('git-unreachable', error.message) : error;
    });
    const isApart = heads.tip !== undefined && !target.some(({ id }) => id === heads.tip);
    const proposed = heads.tip && isApart ? await this.mirror.ancestors(heads.tip, this.pushTo, since) : [];
    const base = target[0] as Commit;
    return { base, start: proposed[0] ?? base, earlier: [...proposed, ...target] };
  }
}
