// Group commit: the updates of one branch, pushed together.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { pause } from '../async.js';
import { backoff, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { OpenFiles } from '../domain/common/files.js';
import { isOlder } from '../domain/rollout/result.js';
import { Batch } from './batch.js';
import type { BranchTarget, Heads } from './branch-target.js';
import { CorruptMirrorError, isTransient } from './failure.js';
import { PushPace } from './pace.js';
import type { PendingUpdate } from './pending-update.js';
import { Push, type PushResult, type RejectedPush } from './push.js';
import type { GitOptions } from './types.js';

const MAX_BATCH_SIZE = 200;
/** How often a push is tried again that the server declines for a transient cause, such as a locked ref. */
const MAX_TRANSIENT_REJECTIONS = 4;
/** An update that is this close to its deadline does not wait for others. */
const URGENT_TIME_LEFT = 10 * SECOND;

export const FIRST_RETRY_DELAY = SECOND / 4;
export const MAX_RETRY_DELAY = 4 * SECOND;

/** Stopped updates come first, since their outcome is due. Then the oldest, so that the newest commit ends up on top. */
function inCommitOrder(one: PendingUpdate, other: PendingUpdate): number {
  if (Boolean(one.stopReason) !== Boolean(other.stopReason)) return one.stopReason ? -1 : 1;
  return Number(isOlder(rolloutOf(other), rolloutOf(one))) - Number(isOlder(rolloutOf(one), rolloutOf(other)));
}

function rolloutOf({ update: { trailers } }: PendingUpdate): { id: string; startedAt: string } {
  return { id: trailers.rollout, startedAt: trailers.startedAt };
}

export class PushQueue {
  private readonly updates = new Set<PendingUpdate>();
  private readonly pace = new PushPace();
  private running?: Promise<void>;
  /** Fetched after a rejected push, for the next batch. */
  private fetchedHeads?: Heads;
  private mustFetch = false;
  /** Both count since the last accepted push. */
  private failures = 0;
  private lostRaces = 0;
  /** Halved while the server declines, until the commit that it objects to is pushed alone. */
  private batchSize = MAX_BATCH_SIZE;

  constructor(
    private readonly target: BranchTarget,
    private readonly options: Pick<GitOptions, 'committer' | 'log' | 'onPush'>,
    private readonly closing: AbortSignal,
    /** Called for each batch, so that its edits see other repositories as they are then. */
    private readonly createOpenFiles: () => OpenFiles,
  ) {}

  add(pending: PendingUpdate): void {
    this.updates.add(pending);
    this.running ??= this.run();
  }

  async idle(): Promise<void> {
    await this.running;
  }

  private unsettled(): PendingUpdate[] {
    for (const pending of this.updates) if (pending.isSettled) this.updates.delete(pending);
    return [...this.updates];
  }

  private async run(): Promise<void> {
    await this.waitForMoreUpdates();
    while (!this.closing.aborted && this.unsettled().length > 0) {
      try {
        await this.processBatch();
      } catch (error) {
        await this.handleError(error);
      }
    }
    this.running = undefined;
    this.fetchedHeads = undefined;
    this.failures = 0;
    this.lostRaces = 0;
    this.batchSize = MAX_BATCH_SIZE;
  }

  private async processBatch(): Promise<void> {
    const heads = await this.currentHeads();
    const batch = await this.buildBatch(heads);
    if (batch.committed.length === 0) {
      // With no push to confirm the heads, only a fetch can.
      this.mustFetch = batch.hasUnsettledUpdates;
      return;
    }
    const result = await this.push(batch, heads);
    switch (result.kind) {
      case 'outdated':
        return;
      case 'accepted':
        return this.handleAcceptedPush(batch.committed.length);
      case 'stale':
      case 'declined':
        return this.handleRejectedPush(result, batch.committed, heads);
      case 'failed':
        if (result.error instanceof CorruptMirrorError) this.target.mirror.discard(heads.bare, result.error);
        throw result.error;
    }
  }

  /** Trying the last known heads first saves a fetch. That is safe: only an accepted push settles an update from them. */
  private async currentHeads(): Promise<Heads> {
    const fetched = this.fetchedHeads;
    this.fetchedHeads = undefined;
    const needsFetch = this.mustFetch || (!fetched && this.unsettled().some(({ stopReason }) => stopReason));
    const known = needsFetch ? undefined : (fetched ?? (await this.target.lastKnownHeads()));
    const heads = known ?? (await this.target.fetchHeads());
    this.mustFetch = false;
    return heads;
  }

  private async buildBatch(heads: Heads): Promise<Batch> {
    const updates = this.unsettled().sort(inCommitOrder).slice(0, this.batchSize);
    const earliestStart = Math.min(...updates.map((pending) => Date.parse(rolloutOf(pending).startedAt)));
    const batch = new Batch(this.target, heads, await this.target.commitBase(heads, earliestStart), {
      committer: this.options.committer,
      open: this.createOpenFiles(),
      postpone: (pending, until) => {
        this.updates.delete(pending);
        void Promise.allSettled([until]).then(() => this.add(pending));
      },
    });
    for (const pending of updates) {
      await batch.add(pending);
      // An edit that reads only cached files never waits, so a large batch would block everything else.
      await yieldToEventLoop();
    }
    return batch;
  }

  /** `outdated` means that one of the commits may no longer be pushed, so the batch must be built again. */
  private async push(batch: Batch, { bare, pushTip }: Heads): Promise<PushResult | { kind: 'outdated' }> {
    const { draft, committed } = batch;
    const push = new Push(this.target.pushTo, draft.tip.id, pushTip);
    let result: PushResult;
    try {
      const [isWanted] = await Promise.all([batch.isStillWanted(), bare.writeObjects(draft)]);
      if (!isWanted || !committed.every((pending) => pending.mayPush())) return { kind: 'outdated' };
      for (const pending of committed) pending.onPushStarted(push);
      result = await bare.push(push, draft);
    } catch (error) {
      result = { kind: 'failed', error: error as Error };
    }
    if (result.kind === 'accepted') batch.onPushAccepted();
    const isReplyLost = result.kind === 'failed' && push.mayHaveSent;
    for (const pending of committed) pending.onPushEnded({ isReplyLost });
    return result;
  }

  private async handleAcceptedPush(commits: number): Promise<void> {
    this.failures = 0;
    this.lostRaces = 0;
    const wasSplit = this.batchSize < MAX_BATCH_SIZE;
    this.batchSize = Math.min(MAX_BATCH_SIZE, this.batchSize * 2);
    this.options.onPush?.(commits);
    this.pace.recordPush(commits + this.unsettled().length, performance.now());
    if (!wasSplit) await this.waitForMoreUpdates();
  }

  /** Servers word a lost race in many ways, so only a moved head tells it from a refusal. */
  private async handleRejectedPush(result: RejectedPush, committed: PendingUpdate[], tried: Heads): Promise<void> {
    const { pushTo, mirror } = this.target;
    const message =
      result.kind === 'stale' ? `Other pushes to ${pushTo} of ${mirror.remote.url} kept coming first.` : result.message;
    for (const pending of committed) pending.lastProblem = message;
    // Two workers that retry in step would keep colliding.
    if (this.lostRaces > 1)
      await pause(backoff(this.lostRaces - 1, SECOND / 20, SECOND / 2) * Math.random(), this.closing);

    this.fetchedHeads = await this.target.fetchHeads();
    if (this.fetchedHeads.pushTip !== tried.pushTip) {
      this.lostRaces++;
    } else if (result.kind === 'stale' || (result.cause === 'transient' && this.failures < MAX_TRANSIENT_REJECTIONS)) {
      throw new Outage('git-unreachable', message);
    } else if (committed.length > 1 && result.cause !== 'branch') {
      this.batchSize = Math.ceil(committed.length / 2);
    } else {
      for (const pending of committed) pending.settle({ kind: 'rejected', message });
    }
  }

  /** Not `retry`: updates come and go between the tries, and each has a deadline of its own. */
  private async handleError(error: unknown): Promise<void> {
    this.mustFetch = true;
    if (this.closing.aborted) return;
    for (const pending of this.unsettled()) pending.onGitError(error);
    if (!isTransient(error)) return;
    const { url } = this.target.mirror.remote;
    this.options.log.warn({ repository: url, error: messageOf(error) }, 'git failed, and will be tried again');
    const earlierFailures = this.failures++;
    // The first retry is at once, since it may have to find out what became of a push.
    if (earlierFailures > 0)
      await pause(backoff(earlierFailures, FIRST_RETRY_DELAY, MAX_RETRY_DELAY, Math.random()), this.closing);
  }

  private async waitForMoreUpdates(): Promise<void> {
    const updates = this.unsettled();
    const isUrgent = updates.some(
      ({ stopReason, update }) => stopReason || update.deadline - Date.now() < URGENT_TIME_LEFT,
    );
    const delay = this.pace.nextDelay(performance.now());
    if (delay > 0 && updates.length > 0 && !isUrgent) await pause(delay, this.closing);
  }
}
