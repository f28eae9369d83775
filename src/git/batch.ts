// The commits of one push, and the outcome of each update if that push is accepted.
import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../async.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Files, OpenFiles } from '../domain/common/files.js';
import type { BranchTarget, CommitBase, Heads } from './branch-target.js';
import { Draft } from './draft.js';
import { isDenial } from './failure.js';
import type { Commit } from './history.js';
import { isSameStep } from './message.js';
import type { PendingUpdate } from './pending-update.js';
import { signerFor } from './signing.js';
import { treeFiles } from './tree-files.js';
import type { Committer, Edit, UpdateOutcome } from './types.js';

/** How long an update's `edit` and `stillWanted` may hold up the others. Each doubles with each postponement. */
const FIRST_EDIT_TIMEOUT = 2 * SECOND;
const FIRST_STILL_WANTED_TIMEOUT = 5 * SECOND;
const MAX_CALLBACK_TIMEOUT = 80 * SECOND;
/** After that an edit is waited for. Otherwise one whose files keep changing meanwhile would never be pushed. */
const MAX_STEPS_ASIDE = 2;

/** The edit that each update was last postponed for. It goes on outside the queue, and serves if the tree is still the same. */
const slowEdits = new WeakMap<PendingUpdate, { tree: string; work: Promise<Edit> }>();

interface BatchOptions {
  committer: Committer;
  open: OpenFiles;
  /** Takes the update out of the queue until `until` settles. */
  postpone(pending: PendingUpdate, until: Promise<unknown>): void;
}

/** Settles one update, given where the branch that is pushed to is now. */
type Settlement = (tip: string | undefined) => void;

class SlowCallbackError extends Error {
  constructor(readonly work: Promise<unknown>) {
    super('it took too long');
  }
}

/** An edit may render a slow chart, or read another repository that is unavailable. Neither must stall this queue. */
function withCallbackTimeout<T>(
  { postponements }: PendingUpdate,
  firstTimeoutMs: number,
  work: Promise<T>,
): Promise<T> {
  const timeoutMs = Math.min(firstTimeoutMs * 2 ** postponements, MAX_CALLBACK_TIMEOUT);
  return within(timeoutMs, work, new SlowCallbackError(work));
}

export class Batch {
  readonly draft: Draft;
  /** The updates that have a commit in the draft. */
  readonly committed: PendingUpdate[] = [];
  /** These are right only if the heads are current and the push is accepted. */
  private readonly deferredSettlements: Settlement[] = [];

  constructor(
    private readonly target: BranchTarget,
    private readonly heads: Heads,
    private readonly base: CommitBase,
    private readonly options: BatchOptions,
  ) {
    const { mirror, pushTo } = target;
    this.draft = new Draft(
      base.parent,
      mirror.objectsOf(base.parent, pushTo),
      options.committer,
      signerFor(mirror.entry),
    );
  }

  async add(pending: PendingUpdate): Promise<void> {
    if (pending.isSettled) return;
    let settlement: Settlement;
    try {
      settlement = await this.apply(pending);
    } catch (error) {
      const isUnavailable = error instanceof Outage && error.code === 'git-unreachable';
      if (isUnavailable || error instanceof SlowCallbackError)
        return this.postpone(pending, 'The edit could not be made', error);
      if (isDenial(error)) settlement = () => pending.settle({ kind: 'rejected', message: error.message });
      else settlement = () => pending.fail(error);
    }
    const needsNoPush = this.draft.commits.length === 0 && this.heads.fetchedAt >= pending.needsFetchAfter;
    if (needsNoPush) settlement(this.heads.pushTip);
    else this.deferredSettlements.push(settlement);
  }

  /** Whether every commit is still wanted. An update that cannot say is postponed. */
  async isStillWanted(): Promise<boolean> {
    const answers = this.committed.map(async (pending) => {
      try {
        if (await withCallbackTimeout(pending, FIRST_STILL_WANTED_TIMEOUT, pending.update.stillWanted())) return true;
        pending.stop('withdrawn', { searchFirst: true });
      } catch (error) {
        this.postpone(pending, 'slipway could not check that the change is still wanted', error);
      }
      return false;
    });
    return (await Promise.all(answers)).every(Boolean);
  }

  get hasUnsettledUpdates(): boolean {
    return this.deferredSettlements.length > 0;
  }

  onPushAccepted(): void {
    for (const settlement of this.deferredSettlements) settlement(this.draft.tip.id);
  }

  /** Adds the update's commit to the draft, if it needs one. */
  private async apply(pending: PendingUpdate): Promise<Settlement> {
    const { update } = pending;
    const { draft, base, target } = this;
    const settleAs = (outcome: UpdateOutcome<Edit>): Settlement => pending.settle.bind(pending, outcome);
    const settleAt = (kind: 'pushed' | 'unchanged', { id }: Commit, edit: Edit): Settlement =>
      settleAs({ kind, commit: id, branch: target.branch, edit });
    const editAt = (commit: Commit): Promise<Edit> => this.edit(pending, commit, draft.filesAt(commit));

    const history = [...draft.commits.toReversed(), ...base.history];
    const earlierTry = history.findLast(({ trailers }) => isSameStep(trailers, update.trailers));
    if (earlierTry) return settleAt('pushed', earlierTry, await this.repeatEdit(earlierTry, history, pending));
    if (!pending.mayPush()) return (tip) => pending.giveUp({ tip });

    // Commit times have whole seconds.
    const started = Date.parse(update.trailers.startedAt) - SECOND;
    const newer = history.find(({ trailers, time }) => trailers && time > started && update.yieldsTo(trailers));
    if (newer?.trailers) return settleAs({ kind: 'overtaken', by: newer.trailers });

    const isOnUnmergedCommits = !target.isDirect && draft.tip !== base.targetHead;
    if (isOnUnmergedCommits) {
      const editOfTarget = await editAt(base.targetHead);
      if (editOfTarget.changes.length === 0) return settleAt('unchanged', base.targetHead, editOfTarget);
    }

    const edit = await editAt(draft.tip);
    const commit = await draft.commit(update, edit);
    if (commit) this.committed.push(pending);
    return settleAt(commit || isOnUnmergedCommits ? 'pushed' : 'unchanged', draft.tip, edit);
  }

  /** The edit that made `commit`, found by making it again on that commit's parent. */
  private async repeatEdit(commit: Commit, history: Commit[], pending: PendingUpdate): Promise<Edit> {
    const parent = history.find(({ id }) => id === commit.parents[0]) ?? commit;
    const files = this.draft.commits.includes(parent)
      ? this.draft.filesAt(parent)
      : treeFiles(this.target.mirror.objectsOf(parent, this.target.pushTo), parent.tree);
    return this.edit(pending, parent, files);
  }

  private async edit(pending: PendingUpdate, { tree }: Commit, files: Files): Promise<Edit> {
    const earlier = slowEdits.get(pending);
    if (earlier?.tree === tree) {
      slowEdits.delete(pending);
      return earlier.work;
    }
    let stepAside!: () => void;
    const askedToStepAside = new Promise<void>((resolve) => (stepAside = resolve));
    const work = pending.update.edit(files, this.options.open, stepAside);
    const steppedAside = askedToStepAside.then(() =>
      ++pending.stepsAside > MAX_STEPS_ASIDE ? work : Promise.reject(new SlowCallbackError(work)),
    );
    try {
      return await Promise.race([withCallbackTimeout(pending, FIRST_EDIT_TIMEOUT, work), steppedAside]);
    } catch (error) {
      if (error instanceof SlowCallbackError) slowEdits.set(pending, { tree, work });
      throw error;
    }
  }

  private postpone(pending: PendingUpdate, problem: string, error: unknown): void {
    pending.lastProblem = `${problem}: ${messageOf(error)}`;
    const delay = backoff(++pending.postponements, SECOND / 4, 5 * SECOND, Math.random());
    const until = error instanceof SlowCallbackError ? error.work : sleep(delay, undefined, { ref: false });
    this.options.postpone(pending, until);
  }
}
