// GitLab, whose pull requests are merge requests.
import { z } from 'zod';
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
} from './adapter.js';
import type { ForgeApi } from './api.js';
import { cannotMerge, type ForgeDenial, ForgeUnavailable, hasStatus, ignoring } from './errors.js';
import type { CommitStatus, PullRequest, SignatureRule } from './types.js';

const FULL_PAGES = { per_page: 100 };
const MAX_TEXT_LENGTH = 255;

const user = z.object({ username: z.string() });
const listedSchema = z.object({
  iid: z.number(),
  /** `locked` is an open one that is being merged. */
  state: z.enum(['opened', 'locked', 'closed', 'merged']),
  updated_at: z.string(),
  /** Null until GitLab has prepared a new one. */
  sha: z.string().nullable(),
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
});
const mergeRequestSchema = listedSchema.extend({
  web_url: z.string(),
  author: user.nullish(),
  source_branch: z.string(),
  target_branch: z.string(),
  detailed_merge_status: z.string(),
  has_conflicts: z.boolean(),
  merge_commit_sha: z.string().nullish(),
  squash_commit_sha: z.string().nullish(),
  merge_user: user.nullish(),
  merged_at: z.string().nullish(),
});
const approvalsSchema = z.object({ approved_by: z.array(z.object({ user })) });
const noteSchema = z.object({ id: z.number(), body: z.string(), author: user.nullish() });
/** A project that never had a push rule answers with no object. */
const pushRuleSchema = z.object({ reject_unsigned_commits: z.boolean().nullish() }).catch({});
const statusSchema = z.object({
  id: z.number(),
  status: z.string(),
  description: z.string().nullable(),
  target_url: z.string().nullable(),
});
const projectSchema = z.object({
  squash_option: z.string().optional(),
  merge_pipelines_enabled: z.boolean().nullish(),
  merge_trains_enabled: z.boolean().nullish(),
});

const STATES = { opened: 'open', locked: 'open', closed: 'closed', merged: 'merged' } as const;
const STATUS_STATES = { pending: 'pending', success: 'success', failure: 'failed', error: 'failed' } as const;
const STILL_CHECKING = ['preparing', 'unchecked', 'checking', 'approvals_syncing'];

function listed({ iid, state, updated_at, sha }: z.output<typeof listedSchema>): Listed {
  return { number: iid, revision: [state, updated_at, sha].join(' ') };
}

/** `detailed_merge_status` names only the first obstacle, so a missing approval hides a conflict. */
function mergeabilityOf(request: z.output<typeof mergeRequestSchema>): PullRequest['mergeability'] {
  const status = request.detailed_merge_status;
  if (STILL_CHECKING.includes(status) || request.state === 'locked') return 'unknown';
  if (request.has_conflicts || status === 'conflict' || status === 'need_rebase') return 'conflict';
  return status === 'mergeable' ? 'mergeable' : 'blocked';
}

/** GitLab runs a line such as `/merge` as a command, and users' text may hold one. */
const withoutQuickActions = (markdown: string): string => markdown.replace(/^([ \t]*)\//gm, '$1\\/');

export class GitLab implements Adapter {
  constructor(private readonly api: ForgeApi) {}

  async find({ branch, base }: Branches): Promise<number | undefined> {
    const query = { source_branch: branch, target_branch: base, state: 'all', ...FULL_PAGES };
    const requests = await this.api.list('/merge_requests', listedSchema, query);
    // A fork may have a branch of the same name.
    const own = requests.filter((request) => request.source_project_id === request.target_project_id);
    const open = own.filter(({ state }) => STATES[state] === 'open');
    return oldestOf(open.map(({ iid }) => iid)) ?? own[0]?.iid;
  }

  async create(wanted: Branches & { title: string; body: string }, method?: MergeMethod): Promise<number> {
    const request = {
      source_branch: wanted.branch,
      target_branch: wanted.base,
      title: truncate(wanted.title, MAX_TEXT_LENGTH),
      description: withoutQuickActions(wanted.body),
      // The merge itself can turn a squash on, but not off.
      squash: method && method === 'squash',
    };
    return (await this.api.post('/merge_requests', request, listedSchema)).iid;
  }

  async read(number: number): Promise<Reading> {
    const request = await this.api.get(`/merge_requests/${number}`, mergeRequestSchema);
    const approvals = await this.api.get(`/merge_requests/${number}/approvals`, approvalsSchema);
    const mergeability = mergeabilityOf(request);
    const head = request.sha ?? (await this.branch(request.source_branch)).commit.id;
    const pullRequest: PullRequest = {
      number,
      url: request.web_url,
      branch: request.source_branch,
      base: request.target_branch,
      head,
      state: STATES[request.state],
      approvedBy: approvals.approved_by.map(({ user }) => user.username),
      mergeability,
      ...(request.state === 'merged' && {
        // A fast-forward makes no merge commit.
        mergedCommit: request.merge_commit_sha ?? request.squash_commit_sha ?? head,
        mergedBy: request.merge_user?.username,
        mergedAt: request.merged_at ?? undefined,
      }),
    };
    const obstacle = mergeability === 'mergeable' ? undefined : `Its merge status is ${request.detailed_merge_status}.`;
    return { ...listed(request), pullRequest, author: request.author?.username, obstacle };
  }

  async recentlyChanged(): Promise<Listed[]> {
    const query = { state: 'all', order_by: 'updated_at', sort: 'desc', per_page: 50 };
    return (await this.api.get('/merge_requests', z.array(listedSchema), query)).map(listed);
  }

  async chooseMergeMethod(base: string, wanted: MergeMethod | undefined): Promise<string> {
    const project = await this.api.get('', projectSchema);
    // A plain merge would go past the train, and a place on the train would outlive a lock.
    if (project.merge_trains_enabled && project.merge_pipelines_enabled)
      throw cannotMerge(base, 'the project has merge trains, which slipway does not use', 'turn them off');
    const method = wanted ?? (['always', 'default_on'].includes(project.squash_option ?? '') ? 'squash' : 'merge');
    if (project.squash_option === (method === 'squash' ? 'never' : 'always'))
      throw cannotMerge(
        base,
        `the project's squash option is "${project.squash_option}"`,
        'change that, or forge.mergeMethod',
      );
    return method;
  }

  merge({ number }: PullRequest, { head, message, method }: MergeRequest): Promise<void> {
    const messages = { merge_commit_message: message, squash_commit_message: message };
    const request = { sha: head, squash: method === 'squash', ...messages };
    return this.api.write('PUT', `/merge_requests/${number}/merge`, request, { skipsQueue: true });
  }

  classifyMergeRefusal({ status }: ForgeDenial): MergeRefusal {
    if (status === 409) return 'head-moved';
    // GitLab has just called it mergeable, and these name no cause.
    return [405, 406, 422].includes(status) ? 'busy' : 'denied';
  }

  close(number: number): Promise<void> {
    return this.api.write('PUT', `/merge_requests/${number}`, { state_event: 'close' });
  }

  deleteBranch(branch: string): Promise<void> {
    return this.api.write('DELETE', `/repository/branches/${encodeURIComponent(branch)}`);
  }

  hasBranch(branch: string): Promise<boolean> {
    return this.api.exists(`/repository/branches/${encodeURIComponent(branch)}`);
  }

  async comments(number: number): Promise<Comment[]> {
    const notes = await this.api.list(`/merge_requests/${number}/notes`, noteSchema, FULL_PAGES);
    return notes.map(({ id, body, author }) => ({ id, body, author: author?.username }));
  }

  saveComment(number: number, text: string, earlier?: Comment): Promise<void> {
    const note = { body: withoutQuickActions(text) };
    return earlier
      ? this.api.write('PUT', `/merge_requests/${number}/notes/${earlier.id}`, note)
      : this.api.write('POST', `/merge_requests/${number}/notes`, note);
  }

  async setStatus(commit: string, status: CommitStatus): Promise<void> {
    const name = status.context;
    const state = STATUS_STATES[status.state];
    const description = truncate(status.description, MAX_TEXT_LENGTH);
    const url = status.url && status.url.length <= MAX_TEXT_LENGTH ? status.url : null;
    const statuses = await this.api.list(`/repository/commits/${commit}/statuses`, statusSchema, {
      name,
      ...FULL_PAGES,
    });
    const [present] = statuses.sort((one, other) => other.id - one.id);
    if (present?.status === state && present.description === description && present.target_url === url) return;
    try {
      await this.api.write('POST', `/statuses/${commit}`, { name, state, description, target_url: url ?? undefined });
    } catch (error) {
      // Another update of this commit's statuses is under way.
      if (hasStatus(error, 409)) throw new ForgeUnavailable(error.message);
      const isPendingAlready = hasStatus(error, 400) && /cannot transition/i.test(error.words);
      if (!isPendingAlready) throw error;
    }
  }

  async mayPush(branch: string): Promise<boolean> {
    return (await this.branch(branch)).can_push;
  }

  /** Only a maintainer may read the push rule (403), and the free edition has none (404). */
  async signatureRule(): Promise<SignatureRule> {
    try {
      const rule = await this.api.get('/push_rule', pushRuleSchema).catch(ignoring(404));
      return rule?.reject_unsigned_commits ? 'repository' : 'none';
    } catch (error) {
      if (hasStatus(error, 403)) return 'unknown';
      throw error;
    }
  }

  private branch(name: string): Promise<{ can_push: boolean; commit: { id: string } }> {
    const schema = z.object({ can_push: z.boolean(), commit: z.object({ id: z.string() }) });
    return this.api.get(`/repository/branches/${encodeURIComponent(name)}`, schema);
  }
}
