// GitHub, with Enterprise Server and ghe.com.
import { z } from 'zod';
import { truncate } from '../domain/common/text.js';
import type { PasswordLogin } from '../git/credentials.js';
import { MERGE_METHODS, type MergeMethod } from '../git/forge-address.js';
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
import { cannotMerge, type ForgeDenial, hasStatus } from './errors.js';
import { branchRules, mayPushToBranch, restrictsMerges, signatureRuleOf } from './github-protection.js';
import type { CommitStatus, PullRequest, SignatureRule } from './types.js';

/** Later versions of the API leave out a pull request's `merge_commit_sha`. */
const API_VERSION = '2022-11-28';
const FULL_PAGES = { per_page: 100 };
const MAX_TITLE_LENGTH = 256;
const MAX_DESCRIPTION_LENGTH = 140;

const user = z.object({ login: z.string() }).nullish();
const listedSchema = z.object({
  number: z.number(),
  state: z.enum(['open', 'closed']),
  updated_at: z.string(),
  head: z.object({ ref: z.string(), sha: z.string() }),
});
const pullSchema = listedSchema.extend({
  html_url: z.string(),
  user,
  base: z.object({ ref: z.string() }),
  draft: z.boolean().optional(),
  mergeable_state: z.string(),
  merged: z.boolean(),
  merged_at: z.string().nullish(),
  merged_by: user,
  merge_commit_sha: z.string().nullish(),
});
const reviewSchema = z.object({ user, state: z.string() });
const commentSchema = z.object({ id: z.number(), body: z.string().default(''), user });
const statusSchema = z.object({
  context: z.string(),
  state: z.string(),
  description: z.string().nullable(),
  target_url: z.string().nullable(),
});
/** GitHub leaves these out for a token that may not merge. */
const repositorySchema = z.object({
  allow_merge_commit: z.boolean().optional(),
  allow_squash_merge: z.boolean().optional(),
  allow_rebase_merge: z.boolean().optional(),
});

/** By `mergeable_state`, which covers the reviews and checks. `unstable` is a check that is not required. */
const MERGEABILITY: Record<string, PullRequest['mergeability']> = {
  clean: 'mergeable',
  has_hooks: 'mergeable',
  unstable: 'mergeable',
  blocked: 'blocked',
  draft: 'blocked',
  behind: 'conflict',
  dirty: 'conflict',
};

/** A token that may bypass the rules would merge without them, so a merge is tried only when GitHub says that they are met. */
const OBSTACLES: Partial<Record<PullRequest['mergeability'], string>> = {
  blocked: "The branch's rules are not met yet, or it is a draft.",
  unknown: 'GitHub is still checking whether it can be merged.',
};

const PERMANENT_REFUSAL =
  /not allowed on this repository|not authorized|can't be rebased|must not contain merge commits/i;
const MERGE_QUEUE = /merge queue/i;

function listed({ number, state, updated_at, head }: z.output<typeof listedSchema>): Listed {
  return { number, revision: [state, updated_at, head.sha].join(' ') };
}

/** Like an auto-merge, a place in the queue would outlive a lock. */
function hasMergeQueue(base: string): Error {
  return cannotMerge(base, 'it has a merge queue, which slipway does not use', 'turn the queue off');
}

export function gitHubHeaders({ password }: PasswordLogin): Record<string, string> {
  return {
    accept: 'application/vnd.github+json',
    'x-github-api-version': API_VERSION,
    authorization: `Bearer ${password}`,
  };
}

export class GitHub implements Adapter {
  constructor(
    private readonly api: ForgeApi,
    /** The owner and the name. */
    private readonly path: string[],
  ) {}

  async find({ branch, base }: Branches): Promise<number | undefined> {
    const query = { head: `${this.path[0]}:${branch}`, base, state: 'all', ...FULL_PAGES };
    const pulls = (await this.api.get('/pulls', z.array(listedSchema), query)).filter(
      ({ head }) => head.ref === branch,
    );
    const open = pulls.filter(({ state }) => state === 'open');
    return oldestOf(open.map(({ number }) => number)) ?? pulls[0]?.number;
  }

  async create({ branch, base, title, body }: Branches & { title: string; body: string }): Promise<number> {
    const wanted = { head: branch, base, title: truncate(title, MAX_TITLE_LENGTH), body };
    return (await this.api.post('/pulls', wanted, listedSchema)).number;
  }

  async read(number: number): Promise<Reading> {
    const pull = await this.api.get(`/pulls/${number}`, pullSchema);
    // Read second, so that a merged one has the approvals that let it merge.
    const reviews = await this.api.list(`/pulls/${number}/reviews`, reviewSchema, FULL_PAGES);
    const decisions = reviews
      .filter(({ state }) => state !== 'COMMENTED' && state !== 'PENDING')
      .flatMap(({ user, state }) => (user ? { user: user.login, isApproval: state === 'APPROVED' } : []));
    const reported = MERGEABILITY[pull.mergeable_state] ?? 'unknown';
    const mergeability = pull.draft && reported !== 'conflict' ? 'blocked' : reported;
    const pullRequest: PullRequest = {
      number,
      url: pull.html_url,
      branch: pull.head.ref,
      base: pull.base.ref,
      head: pull.head.sha,
      state: pull.merged ? 'merged' : pull.state,
      approvedBy: standingApprovals(decisions),
      mergeability,
      // Before the merge, `merge_commit_sha` is that of a trial.
      ...(pull.merged && {
        mergedCommit: pull.merge_commit_sha ?? undefined,
        mergedBy: pull.merged_by?.login,
        mergedAt: pull.merged_at ?? undefined,
      }),
    };
    const author = pull.user?.login;
    return { ...listed(pull), pullRequest, author, obstacle: OBSTACLES[mergeability], details: pull.mergeable_state };
  }

  async recentlyChanged(): Promise<Listed[]> {
    const query = { state: 'all', sort: 'updated', direction: 'desc', per_page: 50 };
    return (await this.api.get('/pulls', z.array(listedSchema), query)).map(listed);
  }

  async chooseMergeMethod(base: string, wanted: MergeMethod | undefined): Promise<string> {
    const [repository, rules] = await Promise.all([this.api.get('', repositorySchema), branchRules(this.api, base)]);
    if (rules.some(({ type }) => type === 'merge_queue')) throw hasMergeQueue(base);
    if (await restrictsMerges(this.api, rules))
      throw cannotMerge(base, 'a ruleset restricts updates', "make slipway's account exempt from that ruleset");
    const isLinear = rules.some(({ type }) => type === 'required_linear_history');
    const byRepository = {
      merge: repository.allow_merge_commit !== false && !isLinear,
      squash: repository.allow_squash_merge !== false,
      rebase: repository.allow_rebase_merge !== false,
    };
    const isAllowed = (method: MergeMethod): boolean =>
      byRepository[method] &&
      rules.every(({ parameters }) => parameters?.allowed_merge_methods?.includes(method) ?? true);
    // A squash comes first, since a classic protection rule may demand a linear history, and only an admin can read that.
    const method = (wanted ? [wanted] : ['squash' as const, ...MERGE_METHODS]).find(isAllowed);
    if (method) return method;
    throw cannotMerge(base, `the repository allows no ${wanted ?? 'merge'} there`, 'change that, or forge.mergeMethod');
  }

  async merge({ number, base }: PullRequest, { head, message, method }: MergeRequest): Promise<void> {
    const { title, body } = splitMessage(message);
    const request = { sha: head, merge_method: method, commit_title: title, commit_message: body };
    await this.api.write('PUT', `/pulls/${number}/merge`, request, { skipsQueue: true }).catch((error: unknown) => {
      const isQueueRequired = hasStatus(error, 405) && MERGE_QUEUE.test(error.words);
      throw isQueueRequired ? hasMergeQueue(base) : error;
    });
  }

  classifyMergeRefusal({ status, words }: ForgeDenial): MergeRefusal {
    // A 409 is also what GitHub answers while it catches up with a push. A head that has moved shows in the next reading.
    if (status === 409) return 'busy';
    return status === 405 && !PERMANENT_REFUSAL.test(words) ? 'busy' : 'denied';
  }

  close(number: number): Promise<void> {
    return this.api.write('PATCH', `/pulls/${number}`, { state: 'closed' });
  }

  deleteBranch(branch: string): Promise<void> {
    return this.api.write('DELETE', `/git/refs/heads/${inRoute(branch)}`);
  }

  hasBranch(branch: string): Promise<boolean> {
    return this.api.exists(`/branches/${inRoute(branch)}`);
  }

  async comments(number: number): Promise<Comment[]> {
    const comments = await this.api.list(`/issues/${number}/comments`, commentSchema, FULL_PAGES);
    return comments.map(({ id, body, user }) => ({ id, body, author: user?.login }));
  }

  saveComment(number: number, body: string, earlier?: Comment): Promise<void> {
    return earlier
      ? this.api.write('PATCH', `/issues/comments/${earlier.id}`, { body })
      : this.api.write('POST', `/issues/${number}/comments`, { body });
  }

  async setStatus(commit: string, { context, state, url, ...status }: CommitStatus): Promise<void> {
    // GitHub refuses a description with characters of four bytes, such as emoji.
    const description = truncate(status.description.replace(/[\u{10000}-\u{10FFFF}]/gu, '?'), MAX_DESCRIPTION_LENGTH);
    const newestFirst = await this.api.list(`/commits/${commit}/statuses`, statusSchema, FULL_PAGES);
    const present = newestFirst.find((other) => other.context === context);
    if (present?.state === state && present.description === description && (present.target_url ?? undefined) === url)
      return;
    await this.api.write('POST', `/statuses/${commit}`, { context, state, description, target_url: url });
  }

  mayPush(branch: string): Promise<boolean | undefined> {
    return mayPushToBranch(this.api, this.path, branch);
  }

  signatureRule(branch: string): Promise<SignatureRule> {
    return signatureRuleOf(this.api, this.path, branch);
  }
}
