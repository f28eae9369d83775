// One update, from its arrival to its answer. Its clock runs whatever the queue is waiting for.
import { SECOND } from '../domain/common/duration.js';
import type { Push } from './push.js';
import type { Edit, Update, UpdateOutcome } from './types.js';

/** How long past a deadline a push that has reached the server may take to answer. */
const REPLY_GRACE = 2 * SECOND;
/** How long an update that is over waits to learn whether its commit has landed. */
const LAST_LOOK = 3 * SECOND;
const MAX_TIMER = 2 ** 31 - 1;

type Ending = 'withdrawn' | 'unreachable';

export class Ticket {
  readonly answer: Promise<UpdateOutcome<Edit>>;
  /** Only a head fetched after this moment (of `performance.now()`) can answer it without a push. */
  needsHeadAfter = performance.now();
  /** Set once it may push no more. */
  ending?: Ending;
  isSettled = false;
  /** What stands in its way, should the deadline come. */
  trouble: string;
  /** How often it has held up the queue or failed to say whether it is still wanted. */
  delays = 0;
  /** A push whose fate is unknown can land for as long as the branch stays at `from`. */
  private doubt?: { from: string | undefined };
  private push?: Push;
  private readonly timers: NodeJS.Timeout[] = [];
  private resolve!: (outcome: UpdateOutcome<Edit>) => void;
  private reject!: (error: unknown) => void;
  private readonly withdraw = (): void => this.end('withdrawn');

  constructor(
    readonly update: Update<Edit>,
    url: string,
  ) {
    this.trouble = `${url} did not answer in time.`;
    this.answer = new Promise((resolve, reject) => ([this.resolve, this.reject] = [resolve, reject]));
    const left = update.deadline - Date.now();
    update.signal.addEventListener('abort', this.withdraw);
    if (update.signal.aborted) this.withdraw();
    else if (left > 0) this.after(left, () => this.expire());
    else {
      // Only a retry comes this late, and the try before it may have pushed.
      this.doubt = { from: 'unknown' };
      this.trouble = `The deadline passed before the push to ${url}.`;
      this.end('unreachable');
    }
  }

  get mayPush(): boolean {
    if (!this.ending && Date.now() >= this.update.deadline) this.expire();
    return !this.ending && !this.isSettled;
  }

  /** With `look`, the answer waits for the queue to search the branch, where an earlier try may have left a commit. */
  end(ending: Ending, look = false): void {
    this.ending ??= ending;
    if (this.push) return this.stopUnsentPush();
    if (look || this.doubt) this.after(LAST_LOOK, () => this.giveUp());
    else this.giveUp();
  }

  joinPush(push: Push): void {
    this.push = push;
  }

  leavePush(isLost: boolean): void {
    if (isLost) this.doubt = { from: this.push?.expected };
    this.push = undefined;
    this.needsHeadAfter = performance.now();
    if (this.ending) this.end(this.ending);
  }

  /** `seen` is where the branch is now, without this update's commit. */
  giveUp(seen?: { tip: string | undefined }): void {
    const mayHaveLanded = this.doubt !== undefined && (!seen || seen.tip === this.doubt.from);
    this.settle(
      this.ending === 'withdrawn'
        ? { kind: 'withdrawn', mayHaveLanded }
        : { kind: 'unreachable', message: this.trouble, mayHaveLanded },
    );
  }

  /** The server lets slipway neither write nor look. */
  shutOut(message: string): void {
    this.settle(this.doubt ? { kind: 'unreachable', message, mayHaveLanded: true } : { kind: 'rejected', message });
  }

  settle(outcome: UpdateOutcome<Edit>): void {
    this.resolve(outcome);
    this.release();
  }

  fail(error: unknown): void {
    this.reject(error);
    this.release();
  }

  /** Fails it now, unless its commit is on the way to the server: then the reply decides. */
  abandon(error: unknown): void {
    if (this.push) this.stopUnsentPush();
    else this.fail(error);
  }

  private stopUnsentPush(): void {
    if (!this.push?.mayHaveSent) this.push?.stop();
  }

  private expire(): void {
    const { push } = this;
    if (push) this.after(REPLY_GRACE, () => push.stop());
    this.end('unreachable');
  }

  private after(milliseconds: number, action: () => void): void {
    if (!this.isSettled) this.timers.push(setTimeout(action, Math.min(milliseconds, MAX_TIMER)));
  }

  private release(): void {
    this.isSettled = true;
    this.timers.forEach(clearTimeout);
    this.update.signal.removeEventListener('abort', this.withdraw);
  }
}
