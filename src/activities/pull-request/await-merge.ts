// The wait for a review. It adds to the workflow's history only when somebody acts on the pull request.
import { isDeepStrictEqual } from 'node:util';
import { Context } from '@temporalio/activity';
import { orElse, pause } from '../../async.js';
import { backoff, MINUTE, SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import type { Baseline } from '../../domain/judge/baseline.js';
import type { KeptBaseline } from '../../domain/rollout/merge-baseline.js';
import {
  type BaseState,
  type MergeFacts,
  type MergeGuards,
  type MergeStep,
  nextMergeStep,
  pauseAfterRefusal,
  type RefusalKind,
  type SeenPullRequest,
} from '../../domain/rollout/pull-request.js';
import type { Outcome } from '../../domain/rollout/result.js';
import { ForgeUnavailable } from '../../forge/errors.js';
import type { Forge } from '../../forge/types.js';
import { withTrailers } from '../../git/message.js';
import { commitMessageOf, trailersOf } from '../../writeback/image-update.js';
import { readBaseState } from './base-state.js';
import { BaselineKeeper } from './baseline-keeper.js';
import { readGuards, type SharedGuards } from './guards.js';
import { mayHaveBeenStopped } from './pending-stop.js';
import type { ProposedWrite, PullRequestDependencies } from './types.js';

export interface MergeWait {
  proposed: ProposedWrite;
  baseline: Baseline;
  /** The wait returns when these change. */
  approvedBy: string[];
}

/** Why the wait returned. `reviewed` means that the approvals have changed. */
export type WaitEnd = { kind: 'merged' | 'in-git' | 'redo' | 'reviewed' } | { kind: 'end'; outcome: Outcome };

export type MergeWaitResult = WaitEnd & { kept: KeptBaseline; seen?: SeenPullRequest };

/** The CLI reads `waitingFor`. */
interface Heartbeat {
  waitingFor?: string;
  baseline?: Baseline;
}

/** How often it heartbeats, which brings a cancel, and looks at the shared reading of the ledger. */
const TICK = 4 * SECOND;
const LEDGER_TIMEOUT = 10 * SECOND;
const TEMPORAL_TIMEOUT = 10 * SECOND;
const BASE_TIMEOUT = 30 * SECOND;
/** The pauses before a base branch is fetched again that could not be read or edited. */
const FIRST_BASE_RETRY = 2 * SECOND;
const MAX_BASE_RETRY = MINUTE;
/** A forge moves the base a moment before it shows the pull request as merged. */
const FORGE_LAG = 3 * SECOND;
/** In characters of JSON. Temporal stores every heartbeat. */
const MAX_HEARTBEAT_BASELINE = 32_000;

const LACKS_IMAGES: BaseState['kind'][] = ['unmoved', 'moved', 'outdated'];
const UNREAD: BaseState['kind'][] = ['unknown', 'unwritable'];

class MergeWaiter {
  private readonly forge: Forge;
  private readonly keeper: BaselineKeeper;
  private forgeFacts: Pick<MergeFacts, 'seen' | 'forgeProblem'> = {};
  private base: BaseState = { kind: 'unknown' };
  /** When the base branch must be fetched again. */
  private baseDueAt = 0;
  private failedBaseReads = 0;
  private neighbours?: string;
  private refusal?: { message: string; count: number; retryAt: number };
  /** Whether the forge has reported a change since the last try to merge began. */
  private hasChangedSinceTry = false;
  private waitingFor?: string;
  /** Aborted by any news, even by some that comes before the pause begins. */
  private news = new AbortController();

  constructor(
    private readonly dependencies: PullRequestDependencies,
    private readonly sharedGuards: SharedGuards,
    private readonly wait: MergeWait,
    private readonly context: Context,
  ) {
    const resumed = context.info.heartbeatDetails as Heartbeat | undefined;
    this.forge = dependencies.forges.for(wait.proposed.repoURL);
    this.keeper = new BaselineKeeper(resumed?.baseline ?? wait.baseline);
  }

  async run(): Promise<MergeWaitResult> {
    const { number, write } = this.wait.proposed;
    const { app } = write.rollout;
    const heartbeats = setInterval(() => this.heartbeat(), TICK);
    const stopWatching = this.forge.watch(number, (seen) => this.onForge(seen));
    const stopFollowing = this.dependencies.argo.for(app).follow(app, (snapshot) => {
      this.keeper.observe(snapshot, Date.now());
      if (this.keeper.unconfirmed) this.news.abort();
    });
    this.context.cancellationSignal.addEventListener('abort', () => this.news.abort());
    try {
      while (!this.context.cancellationSignal.aborted) {
        this.news = new AbortController();
        const end = await this.takeStep();
        if (end) return { ...end, kept: this.keeper.kept, seen: this.forgeFacts.seen };
      }
      // For the worker that takes over, if this one is shutting down.
      this.heartbeat();
      return await this.context.cancelled;
    } finally {
      clearInterval(heartbeats);
      stopWatching();
      stopFollowing();
    }
  }

  private async takeStep(): Promise<WaitEnd | undefined> {
    const { approvedBy } = this.wait;
    const shared = await this.readSharedGuards();
    const isBaseFresh = await this.readBaseIfDue();
    const likely = this.nextStep(shared);
    // The shared reading is a little old and leaves things out, so it is good only for going on waiting.
    const step =
      likely.kind === 'wait' || likely.kind === 'merged' ? likely : this.nextStep(await this.readOwnGuards());

    if (step.kind === 'end') return step;
    if (step.kind === 'merged') return { kind: 'merged' };
    if (step.kind === 'in-git') return this.confirmInGit();
    if (step.kind === 'wait') {
      const { seen } = this.forgeFacts;
      if (seen && !isDeepStrictEqual(seen.approvedBy.toSorted(), approvedBy.toSorted())) return { kind: 'reviewed' };
      await this.pauseFor(step.waitingFor);
    } else if (!isBaseFresh) this.baseDueAt = 0;
    else if (step.kind === 'redo') return { kind: 'redo' };
    else await this.tryMerge();
    return undefined;
  }

  private nextStep(guards: MergeGuards | undefined): MergeStep {
    const now = Date.now();
    const { refusal, hasChangedSinceTry } = this;
    const mergeRefusal = refusal && !hasChangedSinceTry && now < refusal.retryAt ? refusal.message : undefined;
    return nextMergeStep(this.wait.proposed, { ...this.forgeFacts, base: this.base, guards, mergeRefusal, now });
  }

  private async readSharedGuards(): Promise<MergeGuards | undefined> {
    const shared = await orElse(this.sharedGuards.of(this.wait.proposed.write), LEDGER_TIMEOUT, undefined);
    if (!shared) return undefined;
    // One of them may have brought the same images, which neither the forge nor Argo CD need show soon.
    if (shared.neighbours !== this.neighbours) this.baseDueAt = 0;
    this.neighbours = shared.neighbours;
    return shared.guards;
  }

  private readOwnGuards(): Promise<MergeGuards | undefined> {
    return orElse(readGuards(this.dependencies, this.wait.proposed.write), LEDGER_TIMEOUT, undefined);
  }

  private onForge(seen: SeenPullRequest | Error): void {
    if (seen instanceof Error) this.forgeFacts = { forgeProblem: seen.message };
    else {
      if (!isDeepStrictEqual(seen, this.forgeFacts.seen)) this.baseDueAt = 0;
      this.forgeFacts = { seen };
      this.hasChangedSinceTry = true;
    }
    this.news.abort();
  }

  /** Whether it was due. */
  private async readBaseIfDue(): Promise<boolean> {
    const { seen } = this.forgeFacts;
    if (seen && seen.state !== 'open') return false;
    const sighting = this.keeper.unconfirmed;
    const canConfirm = sighting !== undefined && LACKS_IMAGES.includes(this.base.kind);
    if (!canConfirm && Date.now() < this.baseDueAt) return false;

    this.baseDueAt = Infinity;
    const reading = readBaseState(this.dependencies, this.wait.proposed);
    this.base = await orElse<BaseState>(reading, BASE_TIMEOUT, { kind: 'unknown' });
    if (UNREAD.includes(this.base.kind)) {
      const retryAt = Date.now() + backoff(++this.failedBaseReads, FIRST_BASE_RETRY, MAX_BASE_RETRY);
      this.baseDueAt = Math.min(this.baseDueAt, retryAt);
    } else this.failedBaseReads = 0;
    if (sighting && LACKS_IMAGES.includes(this.base.kind)) this.keeper.confirm(sighting);
    return true;
  }

  /** Mostly it is this very pull request that has brought the images. */
  private async confirmInGit(): Promise<WaitEnd | undefined> {
    for (const delay of [0, FORGE_LAG]) {
      await pause(delay, this.context.cancellationSignal);
      const seen = await this.readPullRequest();
      if (seen?.state !== 'open') return undefined;
    }
    return { kind: 'in-git' };
  }

  /** Asks the forge itself, whose shared poll may be behind. After a failure it pauses, and changes no fact. */
  private async readPullRequest(): Promise<SeenPullRequest | undefined> {
    try {
      const seen = await this.forge.get(this.wait.proposed.number);
      this.forgeFacts = { seen };
      return seen;
    } catch (error) {
      await this.pauseFor(`the forge to answer (${messageOf(error)})`);
      return undefined;
    }
  }

  private async tryMerge(): Promise<void> {
    const { number, head, write, previousImages } = this.wait.proposed;
    const message = withTrailers(commitMessageOf(write, previousImages), trailersOf(write));
    let obstacle: string | undefined;
    const mayMerge = async (): Promise<boolean> => (obstacle = await this.lastObstacle()) === undefined;
    this.hasChangedSinceTry = false;
    try {
      const outcome = await this.forge.merge(number, { head, message, mayMerge });
      if (outcome.kind === 'withheld') {
        // The forge has not answered the change that led to this try, so no pause of an earlier refusal applies.
        this.refusal = undefined;
        return await this.pauseFor(obstacle ?? '');
      }
      if (outcome.kind === 'merged') {
        this.forgeFacts = { seen: outcome.pullRequest };
        return;
      }
      if (outcome.kind === 'not-yet') return this.noteRefusal('not-yet', outcome.message);
      this.noteRefusal('failed', `the forge says ${outcome.kind}`);
      const seen = await this.readPullRequest();
      if (seen && outcome.kind === 'conflict') this.forgeFacts = { seen: { ...seen, mergeability: 'conflict' } };
    } catch (error) {
      // A denial is waited out too: a person can merge, and a token can be mended, without a new review.
      this.noteRefusal('failed', messageOf(error), error instanceof ForgeUnavailable ? error.retryAfterMs : undefined);
    }
  }

  /** What a merge must wait for after all. The forge's readings take seconds, in which a lock or a cancel may come. */
  private async lastObstacle(): Promise<string | undefined> {
    const { dependencies, context, forgeFacts, base } = this;
    const { proposed } = this.wait;
    const asking = mayHaveBeenStopped(dependencies.temporal, proposed.write.rollout);
    if (await orElse(asking, TEMPORAL_TIMEOUT, true)) return 'Temporal to show that no cancel is on its way';
    // The ledger is read last, so that as little time as possible lies between its answer and the merge.
    const guards = await this.readOwnGuards();
    const step = nextMergeStep(proposed, { ...forgeFacts, base, guards, now: Date.now() });
    if (step.kind === 'wait') return step.waitingFor;
    return step.kind === 'merge' && !context.cancellationSignal.aborted ? undefined : 'its review to end';
  }

  private noteRefusal(kind: RefusalKind, message: string, retryAfterMs = 0): void {
    const count = (this.refusal?.count ?? 0) + 1;
    const delay = Math.max(retryAfterMs, pauseAfterRefusal(kind, count));
    this.refusal = { message, count, retryAt: Date.now() + delay };
  }

  private async pauseFor(waitingFor: string): Promise<void> {
    if (waitingFor !== this.waitingFor) {
      this.waitingFor = waitingFor;
      this.heartbeat();
    }
    const now = Date.now();
    // All waits wake together, and so share one reading.
    const nextTick = now - (now % TICK) + TICK;
    const wakeTimes = [nextTick, this.wait.proposed.deadline, this.refusal?.retryAt ?? 0];
    await pause(Math.min(...wakeTimes.filter((time) => time > now)) - now, this.news.signal);
  }

  private heartbeat(): void {
    const { baseline } = this.keeper.kept;
    const fits = JSON.stringify(baseline).length <= MAX_HEARTBEAT_BASELINE;
    this.context.heartbeat({ waitingFor: this.waitingFor, ...(fits && { baseline }) } satisfies Heartbeat);
  }
}

export function awaitMerge(
  dependencies: PullRequestDependencies,
  sharedGuards: SharedGuards,
  wait: MergeWait,
): Promise<MergeWaitResult> {
  return new MergeWaiter(dependencies, sharedGuards, wait, Context.current()).run();
}
