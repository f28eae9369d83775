// The soak's reviewer, and what Gitea and its git say of the pull requests afterwards.
import { pause } from '../../src/async.js';
import type { Gitea, GiteaPullRequest, GiteaRepository } from '../rig/gitea.js';
import { scratchDir } from '../rig/lifetime.js';
import { git } from '../rig/repos.js';
import { until } from '../rig/wait.js';
import { changesOf } from './evidence.js';
import type { Commit, PullRequest } from './invariants.js';

const REVIEW_INTERVAL_MS = 3000;
const PAGE_SIZE = 50;
const MAX_DUPLICATE_LIFETIME_MS = 30_000;
/** `slipway/APP-ID-RUN`, and `-rollback` for one. */
const BRANCH = /^slipway\/.*-(soak-\d+)-[0-9a-f]{12}(-rollback)?$/;

export interface Forge {
  gitea: Gitea;
  repository: GiteaRepository;
}

/** Approves each version of each open pull request, until `signal` fires. */
export async function review({ repository }: Forge, signal: AbortSignal): Promise<void> {
  const approvedHeads = new Set<string>();
  for (; !signal.aborted; await pause(REVIEW_INTERVAL_MS, signal)) {
    for (const { number, head } of await repository.pullRequests()) {
      if (approvedHeads.has(head.sha)) continue;
      // It may have been closed since the list.
      await repository.approve(number).then(
        () => approvedHeads.add(head.sha),
        () => undefined,
      );
    }
  }
}

async function allPullRequests({ repository }: Forge): Promise<GiteaPullRequest[]> {
  const all: GiteaPullRequest[] = [];
  for (let page = 1; all.length === (page - 1) * PAGE_SIZE; page++)
    all.push(...(await repository.api<GiteaPullRequest[]>('GET', `/pulls?state=all&limit=${PAGE_SIZE}&page=${page}`)));
  return all;
}

/** Two attempts may both open one. The later closes its own at once unless it is killed first, which is worth a look. */
function isWithdrawnDuplicate(one: GiteaPullRequest, all: GiteaPullRequest[]): boolean {
  const lifetime = Date.parse(one.closed_at ?? '') - Date.parse(one.created_at);
  const hasOlder = all.some(({ number, head }) => number < one.number && head.label === one.head.label);
  return hasOlder && !one.merged && lifetime <= MAX_DUPLICATE_LIFETIME_MS;
}

function cloneOf({ gitea, repository }: Forge): string {
  const clone = scratchDir('reviewed');
  const login = `http.extraHeader=Authorization: Basic ${btoa(`${gitea.reviewer.name}:${gitea.reviewer.token}`)}`;
  git(clone, '-c', login, 'clone', '-q', '--bare', repository.url, '.');
  return clone;
}

export interface ForgeRecord {
  pullRequests: PullRequest[];
  /** The merges, oldest first. */
  commits: Commit[];
  /** Every commit message, diff, description and comment. */
  texts: string[];
}

/** Needs a worker, since pull requests are closed and commented on after their rollouts have ended. */
export async function readForge(forge: Forge): Promise<ForgeRecord> {
  const { repository } = forge;
  // What is left after this goes to the invariants.
  await until('the branches to be deleted', async () => (await repository.branches()).length === 1).catch(() => {});
  const branches = await repository.branches();
  const clone = cloneOf(forge);
  const texts = [git(clone, 'log', '-p', 'main')];
  const pullRequests: PullRequest[] = [];
  const all = await allPullRequests(forge);
  for (const one of all) {
    const { number, state, head, body, merged, merge_commit_sha } = one;
    const [, rollout, isRollback] = BRANCH.exec(head.label) ?? [];
    if (!rollout) throw new Error(`The pull request #${number} is from ${head.label}, which names no rollout.`);
    const comments = await repository.comments(number);
    texts.push(body, ...comments);
    if (isWithdrawnDuplicate(one, all)) continue;
    pullRequests.push({
      rollout,
      step: isRollback ? 'rollback' : 'change',
      commit: (merged && merge_commit_sha) || undefined,
      isLeftOver: state === 'open' || branches.includes(head.label),
      comments: comments.length,
    });
  }
  const history = git(clone, 'rev-list', '--reverse', '--first-parent', 'main').split('\n');
  const commits = history.flatMap((id) =>
    pullRequests
      .filter(({ commit }) => commit === id)
      .map(({ rollout, step }) => ({ id, rollout, step, ...changesOf(clone, id) })),
  );
  return { pullRequests, commits, texts };
}
