// What is the same on every forge: each write looks for its own earlier effect, before it and after a refusal.
import pLimit from 'p-limit';
import { truncate } from '../domain/common/text.js';
import type { MergeMethod } from '../git/forge-address.js';
import type { Adapter, Branches, Comment, MergeRefusal, Reading } from './adapter.js';
import { cannotMerge, ForgeDenial, ForgeUnavailable, hasStatus } from './errors.js';
import type { Poll } from './poll.js';
import type { CommitStatus, Forge, MergeOptions, MergeOutcome, PullRequest, SignatureRule } from './types.js';

/** GitHub refuses a description or a comment of over 65,536 characters. */
const MAX_TEXT_LENGTH = 65_000;

/** The outcome of a merge that the pull request itself shows. */
function evidentOutcome(pullRequest: PullRequest, head: string): MergeOutcome | undefined {
  if (pullRequest.state === 'merged') return { kind: 'merged', pullRequest };
  if (pullRequest.state === 'closed') return { kind: 'closed' };
  if (pullRequest.head !== head) return { kind: 'head-moved' };
  return pullRequest.mergeability === 'conflict' ? { kind: 'conflict' } : undefined;
}

/** Undefined if the write succeeded. Throws any other failure. */
async function denialOf(write: Promise<void>): Promise<ForgeDenial | undefined> {
  try {
    await write;
    return undefined;
  } catch (error) {
    if (error instanceof ForgeDenial) return error;
    throw error;
  }
}

export class RepositoryForge implements Forge {
  /** No forge refuses a second comment, so a retry must not look for the first while that is on its way. */
  private readonly oneCommentAtATime = pLimit(1);

  constructor(
    private readonly adapter: Adapter,
    private readonly poll: Poll,
    private readonly mergeMethod: () => MergeMethod | undefined,
  ) {}

  async find(branches: Branches): Promise<PullRequest | undefined> {
    const number = await this.adapter.find(branches);
    return number === undefined ? undefined : this.get(number);
  }

  async open(wanted: Branches & { title: string; body: string }): Promise<PullRequest> {
    const found = await this.adapter.find(wanted);
    return this.get(found ?? (await this.keepOldest(await this.create(wanted), wanted)));
  }

  /** Gitea accepts two pull requests for one branch if they come at once, as from a stalled worker and its retry. */
  private async keepOldest(created: number, branches: Branches): Promise<number> {
    const oldest = (await this.adapter.find(branches)) ?? created;
    if (oldest >= created) return created;
    await this.close(created);
    return oldest;
  }

  private async create(wanted: Branches & { title: string; body: string }): Promise<number> {
    try {
      return await this.adapter.create({ ...wanted, body: truncate(wanted.body, MAX_TEXT_LENGTH) }, this.mergeMethod());
    } catch (error) {
      if (!hasStatus(error, 409, 422)) throw error;
      const number = await this.adapter.find(wanted);
      if (number !== undefined) return number;
      // The forge's list may lag behind.
      throw /already exists/i.test(error.words) ? new ForgeUnavailable(error.message) : error;
    }
  }

  async get(number: number): Promise<PullRequest> {
    return (await this.adapter.read(number)).pullRequest;
  }

  watch(number: number, listener: (seen: PullRequest | Error) => void): () => void {
    return this.poll.watch(number, listener);
  }

  async merge(number: number, { head, message, mayMerge }: MergeOptions): Promise<MergeOutcome> {
    const before = await this.adapter.read(number);
    const { pullRequest } = before;
    const evident = evidentOutcome(pullRequest, head);
    if (evident) return evident;
    const method = await this.adapter.chooseMergeMethod(pullRequest.base, this.mergeMethod());
    if (before.obstacle) return this.notYet(before, 'blocked', before.obstacle);
    if (await this.adapter.isTooFarBehind?.(pullRequest, method)) return { kind: 'conflict' };
    if (!(await mayMerge())) return { kind: 'withheld' };

    const denial = await denialOf(this.adapter.merge(pullRequest, { head, message, method }));
    const after = await this.adapter.read(number);
    const outcome = evidentOutcome(after.pullRequest, head);
    if (outcome) return outcome;
    if (!denial) throw new ForgeUnavailable(`${pullRequest.url} does not show its merge yet.`);
    const refusal = this.adapter.classifyMergeRefusal(denial);
    switch (refusal) {
      case 'head-moved':
      case 'conflict':
        return { kind: refusal };
      case 'denied':
        throw cannotMerge(pullRequest.base, `the forge refuses (${denial.words})`, "check its account's rights");
      case 'blocked':
      case 'busy':
        return this.notYet(after, refusal, denial.words);
    }
  }

  /** The caller tries again when its watcher is told of a change, and the poll may miss a state that passes quickly. */
  private notYet(reading: Reading, refusal: MergeRefusal, message: string): MergeOutcome {
    if (refusal === 'busy' || this.poll.differsFrom(reading)) this.poll.repeat(reading.number);
    return { kind: 'not-yet', message };
  }

  async close(number: number): Promise<PullRequest> {
    const before = await this.get(number);
    if (before.state !== 'open') return before;
    const denial = await denialOf(this.adapter.close(number));
    const after = await this.get(number);
    if (after.state !== 'open') return after;
    throw denial ?? new ForgeUnavailable(`${after.url} is still open, and may be in the middle of a merge.`);
  }

  async deleteBranch(branch: string): Promise<void> {
    try {
      await this.adapter.deleteBranch(branch);
    } catch (error) {
      if (!hasStatus(error, 400, 404, 422) || (await this.adapter.hasBranch(branch))) throw error;
    }
  }

  comment(number: number, key: string, markdown: string): Promise<void> {
    // The marker comes first, where a reply that quotes the comment does not have it.
    const marker = `<!-- slipway:${encodeURIComponent(key)} -->`;
    const body = truncate(`${marker}\n\n${markdown}`.trim(), MAX_TEXT_LENGTH);
    return this.oneCommentAtATime(async () => {
      const marked = (await this.adapter.comments(number)).filter((comment) => comment.body.startsWith(marker));
      if (marked.some((comment) => comment.body === body)) return;
      await this.adapter.saveComment(number, body, await this.ownAmong(marked, number));
    });
  }

  /** Anyone can write a marker. slipway knows its account as the pull request's author, since not every token may ask whose it is. */
  private async ownAmong(comments: Comment[], number: number): Promise<Comment | undefined> {
    if (comments.length === 0) return undefined;
    const { author } = await this.adapter.read(number);
    return author === undefined ? undefined : comments.find((comment) => comment.author === author);
  }

  setStatus(commit: string, status: CommitStatus): Promise<void> {
    return this.adapter.setStatus(commit, status);
  }

  mayPush(branch: string): Promise<boolean | undefined> {
    return this.adapter.mayPush(branch);
  }

  signatureRule(branch: string): Promise<SignatureRule> {
    return this.adapter.signatureRule(branch);
  }

  async checkAccess(base: string, { willMerge }: { willMerge: boolean }): Promise<void> {
    await this.adapter.recentlyChanged();
    if (willMerge) await this.adapter.chooseMergeMethod(base, this.mergeMethod());
  }
}
