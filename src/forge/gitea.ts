// Gitea and Forgejo.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { SECOND } from '../domain/common/duration.js';
import { truncate } from '../domain/common/text.js';
import type { MergeMethod } from '../git/forge-address.js';
import {
  type Adapter,
  type Branches,
  type Comment,
  type Listed,
  type MergeRefusal,
  type MergeRequest,
  oldestOf,
  type Reading,
  splitMessage,
  standingApprovals,
} from './adapter.js';
import { type ForgeApi, inRoute } from './api.js';
import { cannotMerge, type ForgeDenial, ignoring } from './errors.js';
import type { CommitStatus, PullRequest, SignatureRule } from './types.js';

const FIRST_PAGE = { page: 1, limit: 50 };
const MAX_TITLE_LENGTH = 255;
const MAX_DESCRIPTION_LENGTH = 255;
/** What Gitea is given to finish its check for conflicts. */
const CONFLICT_CHECK_TIME = 3 * SECOND;

const user = z.object({ login: z.string() }).nullish();
/** `label` is the branch's name. `ref` loses it when the branch is deleted. */
const side = z.object({ label: z.string(), sha: z.string(), repo_id: z.number() });
const pullSchema = z.object({
  number: z.number(),
  html_url: z.string(),
  user,
  state: z.enum(['open', 'closed']),
  draft: z.boolean().optional(),
  mergeable: z.boolean(),
  merged: z.boolean(),
  merged_at: z.string().nullish(),
  merged_by: user,
  merge_commit_sha: z.string().nullish(),
  updated_at: z.string(),
  head: side,
  base: side,
});
const reviewSchema = z.object({
  id: z.number(),
  user,
  state: z.string(),
  official: z.boolean(),
  stale: z.boolean(),
  dismissed: z.boolean(),
});
const statusSchema = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});
const commentSchema = z.object({ id: z.number(), body: z.string(), user });
const branchSchema = z.object({
  protected: z.boolean(),
  /** Empty for all but the repository's admins. */
  effective_branch_protection_name: z.string().optional(),
  user_can_push: z.boolean(),
  user_can_merge: z.boolean(),
});
const protectionSchema = z.object({ rule_name: z.string().optional(), require_signed_commits: z.boolean() });
const repositorySchema = z.object({
  default_merge_style: z.string(),
  allow_merge_commits: z.boolean(),
  allow_squash_merge: z.boolean(),
  allow_rebase: z.boolean(),
  allow_rebase_explicit: z.boolean(),
  allow_fast_forward_only_merge: z.boolean().optional(),
});

type Pull = z.output<typeof pullSchema>;

/** The first match decides. What none matches is a 405 for missing approvals or checks. */
const MERGE_REFUSALS: [MergeRefusal, RegExp][] = [
  ['head-moved', /head out of date/i],
  ['busy', /try again later|merge push out of date|checking is in progress/i],
  ['conflict', /behind the base branch/i],
  ['denied', /not allowed to merge|allowed merge style|PushRejected|wont sign: (?!approved)/i],
];

function listed({ number, state, updated_at, head }: Pull): Listed {
  return { number, revision: [state, updated_at, head.sha].join(' ') };
}

/** Gitea says the same of a conflict and of a check for one that is under way. */
const isUnmergeable = ({ state, draft, mergeable }: Pull): boolean => state === 'open' && !draft && !mergeable;

export class Gitea implements Adapter {
  constructor(private readonly api: ForgeApi) {}

  async find({ branch, base }: Branches): Promise<number | undefined> {
    const route = `/pulls/${encodeURIComponent(base)}/${inRoute(branch)}`;
    const oldest = await this.api.get(route, pullSchema).catch(ignoring(404));
    if (oldest?.state !== 'closed') return oldest?.number;
    const open = await this.api.list('/pulls', pullSchema, { state: 'open', base_branch: base, ...FIRST_PAGE });
    const isWanted = (pull: Pull): boolean =>
      pull.head.label === branch && pull.base.label === base && pull.head.repo_id === pull.base.repo_id;
    return oldestOf(open.filter(isWanted).map(({ number }) => number)) ?? oldest.number;
  }

  async create({ branch, base, title, body }: Branches & { title: string; body: string }): Promise<number> {
    const wanted = { head: branch, base, title: truncate(title, MAX_TITLE_LENGTH), body };
    return (await this.api.post('/pulls', wanted, pullSchema)).number;
  }

  async read(number: number): Promise<Reading> {
    const { pull, hasConflict } = await this.pullWithConflict(number);
    const isOpen = pull.state === 'open';
    const [reviews, statuses] = await Promise.all([
      this.api.list(`/pulls/${number}/reviews`, reviewSchema, FIRST_PAGE),
      isOpen ? this.statuses(pull.head.sha) : [],
    ]);
    const decisions = reviews
      .filter(({ state }) => state === 'APPROVED' || state === 'REQUEST_CHANGES')
      .sort((one, other) => one.id - other.id)
      .flatMap(({ user, state, official, stale, dismissed }) =>
        user ? { user: user.login, isApproval: state === 'APPROVED' && official && !stale && !dismissed } : [],
      );
    const pullRequest: PullRequest = {
      number,
      url: pull.html_url,
      branch: pull.head.label,
      base: pull.base.label,
      head: pull.head.sha,
      state: pull.merged ? 'merged' : pull.state,
      approvedBy: standingApprovals(decisions),
      // `mergeable` ignores reviews and checks, and only an admin may read the rules that ask for them.
      mergeability: hasConflict ? 'conflict' : pull.draft ? 'blocked' : 'unknown',
      ...(pull.merged && {
        mergedCommit: pull.merge_commit_sha ?? undefined,
        mergedBy: pull.merged_by?.login,
        mergedAt: pull.merged_at ?? undefined,
      }),
    };
    const obstacle = pull.draft ? 'It is marked as work in progress.' : undefined;
    const author = pull.user?.login;
    return { ...listed(pull), pullRequest, author, obstacle, details: [pull.mergeable, reviews, statuses] };
  }

  /** A conflict needs a change to the same file on the base branch, and outlasts the check. */
  private async pullWithConflict(number: number): Promise<{ pull: Pull; hasConflict: boolean }> {
    const first = await this.api.get(`/pulls/${number}`, pullSchema);
    if (!isUnmergeable(first) || !(await this.baseChangedSameFile(first))) return { pull: first, hasConflict: false };
    await sleep(CONFLICT_CHECK_TIME);
    const pull = await this.api.get(`/pulls/${number}`, pullSchema);
    return { pull, hasConflict: isUnmergeable(pull) && pull.head.sha === first.head.sha };
  }

  private async baseChangedSameFile({ number, base, head }: Pull): Promise<boolean> {
    const files = await this.api.list(`/pulls/${number}/files`, z.object({ filename: z.string() }), FIRST_PAGE);
    for (const { filename } of files) if (await this.isBehind(head.sha, base.label, filename)) return true;
    return false;
  }

  /** Whether `base` has a commit that `head` lacks. With `path`, one that changes this file. */
  private async isBehind(head: string, base: string, path = ''): Promise<boolean> {
    const query = { sha: base, not: head, path, limit: 1, stat: 'false', files: 'false', verification: 'false' };
    const commits = await this.api.get('/commits', z.array(z.unknown()), query).catch(ignoring(404));
    return Boolean(commits?.length);
  }

  async recentlyChanged(): Promise<Listed[]> {
    const query = { state: 'all', sort: 'recentupdate', ...FIRST_PAGE };
    return (await this.api.get('/pulls', z.array(pullSchema), query)).map(listed);
  }

  async chooseMergeMethod(base: string, wanted: MergeMethod | undefined): Promise<string> {
    const [repository, branch] = await Promise.all([this.api.get('', repositorySchema), this.branch(base)]);
    if (!branch.user_can_merge)
      throw cannotMerge(base, 'its account may not', "add it to the branch's merge allowlist");
    const styles = {
      merge: repository.allow_merge_commits,
      squash: repository.allow_squash_merge,
      rebase: repository.allow_rebase,
      'rebase-merge': repository.allow_rebase_explicit,
      'fast-forward-only': repository.allow_fast_forward_only_merge,
    };
    const allowed = Object.entries(styles).flatMap(([style, isAllowed]) => (isAllowed ? style : []));
    const candidates = wanted ? [wanted] : [repository.default_merge_style, ...allowed];
    const method = candidates.find((style) => allowed.includes(style));
    if (method) return method;
    throw cannotMerge(base, `the repository allows no ${wanted ?? 'merge'}`, 'change that, or forge.mergeMethod');
  }

  async isTooFarBehind({ head, base }: PullRequest, method: string): Promise<boolean> {
    return method === 'fast-forward-only' && this.isBehind(head, base);
  }

  merge({ number }: PullRequest, { head, message, method }: MergeRequest): Promise<void> {
    const { title, body } = splitMessage(message);
    const request = { Do: method, head_commit_id: head, MergeTitleField: title, MergeMessageField: body };
    return this.api.write('POST', `/pulls/${number}/merge`, request, { skipsQueue: true });
  }

  classifyMergeRefusal({ status, words }: ForgeDenial): MergeRefusal {
    if (status !== 405 && status !== 409) return 'denied';
    const [refusal] = MERGE_REFUSALS.find(([, pattern]) => pattern.test(words)) ?? [];
    // A conflict that the merge itself meets is a 409 without a message.
    return refusal ?? (status === 409 ? 'conflict' : 'blocked');
  }

  close(number: number): Promise<void> {
    return this.api.write('PATCH', `/pulls/${number}`, { state: 'closed' });
  }

  deleteBranch(branch: string): Promise<void> {
    return this.api.write('DELETE', `/branches/${inRoute(branch)}`);
  }

  hasBranch(branch: string): Promise<boolean> {
    return this.api.exists(`/branches/${inRoute(branch)}`);
  }

  async comments(number: number): Promise<Comment[]> {
    const comments = await this.api.list(`/issues/${number}/comments`, commentSchema);
    return comments.map(({ id, body, user }) => ({ id, body, author: user?.login }));
  }

  saveComment(number: number, body: string, earlier?: Comment): Promise<void> {
    return earlier
      ? this.api.write('PATCH', `/issues/comments/${earlier.id}`, { body })
      : this.api.write('POST', `/issues/${number}/comments`, { body });
  }

  async setStatus(commit: string, { context, state, url = '', ...status }: CommitStatus): Promise<void> {
    const description = truncate(status.description, MAX_DESCRIPTION_LENGTH).trim();
    const present = (await this.statuses(commit)).find((other) => other.context === context);
    if (present?.status === state && present.description === description && present.target_url === url) return;
    await this.api.write('POST', `/statuses/${commit}`, { context, state, description, target_url: url });
  }

  /** Newest first. */
  private async statuses(commit: string): Promise<z.output<typeof statusSchema>[]> {
    const statuses = await this.api.list(`/statuses/${commit}`, statusSchema, FIRST_PAGE);
    return statuses.sort((one, other) => other.id - one.id);
  }

  async mayPush(branch: string): Promise<boolean> {
    return (await this.branch(branch)).user_can_push;
  }

  async signatureRule(name: string): Promise<SignatureRule> {
    const { protected: isProtected, effective_branch_protection_name: ruleName } = await this.branch(name);
    if (!isProtected) return 'none';
    if (!ruleName) return 'unknown';
    const rules = await this.api.get('/branch_protections', z.array(protectionSchema)).catch(ignoring(403));
    const rule = rules?.find(({ rule_name }) => rule_name === ruleName);
    if (!rule) return 'unknown';
    return rule.require_signed_commits ? 'branch' : 'none';
  }

  private branch(name: string): Promise<z.output<typeof branchSchema>> {
    return this.api.get(`/branches/${inRoute(name)}`, branchSchema);
  }
}
