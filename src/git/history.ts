// The commits of a mirror, in memory, so that questions about ancestry cost no process.
import { parseTrailers } from './message.js';
import type { CommitTrailers } from './types.js';

export interface Commit {
  id: string;
  tree: string;
  /** None where the mirror's history ends. */
  parents: string[];
  /** The committer's, in epoch milliseconds. */
  time: number;
  trailers?: CommitTrailers;
}

export interface Ancestry {
  /** A commit and its ancestors, children before parents. */
  commits: Commit[];
  /** No later ancestor is missing. It is the time of the newest commit whose parents are not known, or `-Infinity`. */
  completeSince: number;
}

const MAX_COMMITS = 20_000;

export class History {
  /** `order` is greater in a child than in its parents. */
  private readonly nodes = new Map<string, { commit: Commit; order: number; isShallow: boolean }>();
  private newest?: string;
  private lastAncestry?: Ancestry;

  get(id: string): Commit | undefined {
    return this.nodes.get(id)?.commit;
  }

  /** Add parents before their children. `isShallow` means that the mirror lacks this commit's parents. */
  add(commit: Commit, isShallow = false): void {
    if (this.nodes.has(commit.id)) return;
    this.nodes.set(commit.id, { commit, order: this.nodes.size, isShallow });
    this.newest = commit.id;
  }

  /** The command whose output `addLog` reads. simple-git's `log` is not used, since a message may hold its separators. */
  logArguments(tip: string): string[] {
    const options = ['-z', '--format=%H %T %ct %P%n%B', '--date-order', '--ignore-missing', `-n${MAX_COMMITS}`];
    return ['log', ...options, tip, ...(this.newest ? [`^${this.newest}`] : [])];
  }

  /** `shallow` is the text of git's file of that name. */
  addLog(log: string, shallow: string): void {
    const shallowIds = new Set(shallow.split('\n'));
    for (const record of log.split('\0').slice(0, -1).reverse()) {
      const end = record.indexOf('\n');
      // Copied, or each substring would keep the whole log alive.
      const copy = (text: string): string => Buffer.from(text).toString();
      const [id = '', tree = '', seconds, ...parents] = copy(record.slice(0, end)).trim().split(' ');
      const trailers = record.includes('\nSlipway-') ? parseTrailers(copy(record.slice(end + 1))) : undefined;
      this.add({ id, tree, parents, time: Number(seconds) * 1000, trailers }, shallowIds.has(id));
    }
  }

  /** Remembers its last answer, since most questions are about the same head. */
  ancestry(tip: string): Ancestry {
    if (this.lastAncestry?.commits[0]?.id !== tip) this.lastAncestry = this.walk(tip);
    return this.lastAncestry;
  }

  private walk(tip: string): Ancestry {
    const reached = new Set([tip]);
    const found: { commit: Commit; order: number }[] = [];
    let completeSince = -Infinity;
    for (const id of reached) {
      const node = this.nodes.get(id);
      if (!node) continue;
      const { parents, time } = node.commit;
      if (node.isShallow || parents.some((parent) => !this.nodes.has(parent)))
        completeSince = Math.max(completeSince, time);
      for (const parent of parents) reached.add(parent);
      found.push(node);
    }
    return { commits: found.sort((a, b) => b.order - a.order).map(({ commit }) => commit), completeSince };
  }
}
