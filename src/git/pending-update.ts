// One update, from its arrival to its outcome. It keeps its own deadline, whatever the queue is waiting for.
import { startTimer } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import { isDenial, isTransient } from './failure.js';
import type { Push } from './push.js';
import type { Edit, Update, UpdateOutcome } from './types.js';

/** How long past the deadline a push that has reached the server may take to answer. */
const REPLY_TIMEOUT = 2 * SECOND;
/** How long a stopped update waits for the queue to search the branch for its commit. */
const SEARCH_TIMEOUT = 3 * SECOND;

type StopReason = 'withdrawn' | 'deadline';

export class PendingUpdate {
  readonly outcome: Promise<UpdateOutcome<Edit>>;
  /** Only a head fetched after this moment (of `performance.now()`) can settle the update without a push. */
  needsFetchAfter = performance.now();
  /** Set once the update may no longer be pushed. */
  stopReason?: StopReason;
  isSettled = false;
  /** The message to report if the deadline passes. */
  lastProblem: string;
  /** How often its `edit` or `stillWanted` has been too slow or has met an outage. */
  postponements = 0;
  /** How many of its edits have asked to go on outside the queue. */
  stepsAside = 0;
  /** A push whose reply was lost. It can still land for as long as the branch stays at `expectedTip`. */
  private unconfirmedPush?: { expectedTip: string | undefined };
  private runningPush?: Push;
  private readonly timerCancellers: (() => void)[] = [];
  private resolve!: (outcome: UpdateOutcome<Edit>) => void;
  private reject!: (error: unknown) => void;
  private readonly withdraw = (): void => this.stop('withdrawn');

  constructor(
    readonly update: Update<Edit>,
    url: string,
  ) {
    this.lastProblem = `${url} did not answer in time.`;
    this.outcome = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    const timeLeft = update.deadline - Date.now();
    update.signal.addEventListener('abort', this.withdraw);
    if (update.signal.aborted) this.withdraw();
    else if (timeLeft > 0) this.after(timeLeft, () => this.onDeadline());
    else {
      // Only a retry comes this late, and the try before it may have pushed.
      this.unconfirmedPush = { expectedTip: 'unknown' };
      this.lastProblem = `The deadline passed before the push to ${url}.`;
      this.stop('deadline');
    }
  }

  /** Also notices a deadline whose timer has not fired yet. */
  mayPush(): boolean {
    if (!this.stopReason && Date.now() >= this.update.deadline) this.onDeadline();
    return !this.stopReason && !this.isSettled;
  }

  /** With `searchFirst`, the outcome waits for the queue to search the branch for a commit of an earlier try. */
  stop(reason: StopReason, { searchFirst = false } = {}): void {
    this.stopReason ??= reason;
    if (this.runningPush) return this.stopPushUnlessSent();
    if (searchFirst || this.unconfirmedPush) this.after(SEARCH_TIMEOUT, () => this.giveUp());
    else this.giveUp();
  }

  onPushStarted(push: Push): void {
    this.runningPush = push;
  }

  onPushEnded({ isReplyLost }: { isReplyLost: boolean }): void {
    if (isReplyLost) this.unconfirmedPush = { expectedTip: this.runningPush?.expectedTip };
    this.runningPush = undefined;
    this.needsFetchAfter = performance.now();
    if (this.stopReason) this.stop(this.stopReason);
  }

  /** Settles the update, unless another try may succeed. */
  onGitError(error: unknown): void {
    if (isTransient(error)) this.lastProblem = messageOf(error);
    else if (this.stopReason) this.giveUp();
    else if (isDenial(error)) this.onAccessDenied(error.message);
    else this.fail(error);
  }

  /** Settles a stopped update. `searched` is where the branch was when the queue did not find the commit on it. */
  giveUp(searched?: { tip: string | undefined }): void {
    const push = this.unconfirmedPush;
    const mayHaveLanded = push !== undefined && (!searched || searched.tip === push.expectedTip);
    this.settle(
      this.stopReason === 'withdrawn'
        ? { kind: 'withdrawn', mayHaveLanded }
        : { kind: 'unreachable', message: this.lastProblem, mayHaveLanded },
    );
  }

  settle(outcome: UpdateOutcome<Edit>): void {
    this.resolve(outcome);
    this.cleanUp();
  }

  fail(error: unknown): void {
    this.reject(error);
    this.cleanUp();
  }

  /** Fails now, unless the commit is on its way to the server: then the reply decides. */
  failUnlessPushing(error: unknown): void {
    if (this.runningPush) this.stopPushUnlessSent();
    else this.fail(error);
  }

  /** Without access, slipway also cannot find out what became of an unconfirmed push. */
  private onAccessDenied(message: string): void {
    if (this.unconfirmedPush) this.settle({ kind: 'unreachable', message, mayHaveLanded: true });
    else this.settle({ kind: 'rejected', message });
  }

  private stopPushUnlessSent(): void {
    if (!this.runningPush?.mayHaveSent) this.runningPush?.stop();
  }

  private onDeadline(): void {
    const push = this.runningPush;
    if (push) this.after(REPLY_TIMEOUT, () => push.stop());
    this.stop('deadline');
  }

  private after(milliseconds: number, action: () => void): void {
    if (!this.isSettled) this.timerCancellers.push(startTimer(milliseconds, action));
  }

  private cleanUp(): void {
    this.isSettled = true;
    for (const cancelTimer of this.timerCancellers) cancelTimer();
    this.update.signal.removeEventListener('abort', this.withdraw);
  }
}
