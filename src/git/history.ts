// The commits of a mirror, in memory, so that questions about ancestry cost no process.
import { stampOf } from './message.js';
import type { CommitTrailers } from './types.js';

export interface Commit {
  id: string;
  tree: string;
  /** None where the mirror's history is cut. */
  parents: string[];
  /** The committer's, in epoch milliseconds. */
  time: number;
  stamp?: CommitTrailers;
}

export interface Ancestry {
  /** A commit and its ancestors, children before parents. */
  commits: Commit[];
  /** The time of the newest commit whose parents are not known; `-Infinity` if all are. */
  horizon: number;
}

const MAX_COMMITS = 20_000;

export class History {
  /** `order` is greater in a child than in its parents. */
  private readonly nodes = new Map<string, { commit: Commit; order: number; isCut: boolean }>();
  private newest?: string;
  private lastWalk?: Ancestry;

  get(id: string): Commit | undefined {
    return this.nodes.get(id)?.commit;
  }

  /** Parents go first. */
  add(commit: Commit, isCut = false): void {
    if (this.nodes.has(commit.id)) return;
    this.nodes.set(commit.id, { commit, order: this.nodes.size, isCut });
    this.newest = commit.id;
  }

  /** The command whose output `addLog` reads. It prints nothing for a commit that the mirror lacks. */
  logArguments(tip: string): string[] {
    const options = ['-z', '--format=%H %T %ct %P%n%B', '--date-order', '--ignore-missing', `-n${MAX_COMMITS}`];
    return ['log', ...options, tip, ...(this.newest ? [`^${this.newest}`] : [])];
  }

  /** `shallow` is the text of git's file of that name. */
  addLog(log: string, shallow: string): void {
    const cut = new Set(shallow.split('\n'));
    for (const record of log.split('\0').slice(0, -1).reverse()) {
      const end = record.indexOf('\n');
      // Copied, or each substring would keep the whole log alive.
      const copy = (text: string): string => Buffer.from(text).toString();
      const [id = '', tree = '', seconds, ...parents] = copy(record.slice(0, end)).trim().split(' ');
      const stamp = record.includes('\nSlipway-') ? stampOf(copy(record.slice(end + 1))) : undefined;
      this.add({ id, tree, parents, time: Number(seconds) * 1000, stamp }, cut.has(id));
    }
  }

  /** Most questions are about the same head. */
  ancestry(tip: string): Ancestry {
    if (this.lastWalk?.commits[0]?.id !== tip) this.lastWalk = this.walk(tip);
    return this.lastWalk;
  }

  private walk(tip: string): Ancestry {
    const [reached, found] = [new Set([tip]), [] as { commit: Commit; order: number }[]];
    let horizon = -Infinity;
    for (const id of reached) {
      const node = this.nodes.get(id);
      if (!node) continue;
      const { parents, time } = node.commit;
      if (node.isCut || parents.some((parent) => !this.nodes.has(parent))) horizon = Math.max(horizon, time);
      for (const parent of parents) reached.add(parent);
      found.push(node);
    }
    return { commits: found.sort((a, b) => b.order - a.order).map(({ commit }) => commit), horizon };
  }
}
