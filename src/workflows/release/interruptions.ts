import { CancellationScope, CancelledFailure, condition, defineSignal, setHandler } from '@temporalio/workflow';
import { WAKE_SIGNAL } from '../../domain/common/temporal-names.js';
import { isText } from '../../domain/common/validation.js';
import type { CancelRequest } from '../../domain/release/request.js';
import { type ReleaseOutcome, releaseOutcomeFor } from '../../domain/release/result.js';
import { describeActor } from '../../domain/rollout/actor.js';
import type { ReleaseReporter } from './reporter.js';

const cancelSignal = defineSignal<[CancelRequest?]>('cancel');
const wakeSignal = defineSignal(WAKE_SIGNAL);

/** Who cancels, and why. */
export type Canceller = Omit<CancelRequest, 'rollback'>;

/** Any Temporal SDK can send the signal, with anything in it. A bad name must not keep it from cancelling. */
function cancellerOf(request: CancelRequest | undefined): Canceller {
  const texts = [request?.author, request?.subject, request?.reason];
  const [author, subject, reason] = texts.map((text) => (isText(text) ? text : undefined));
  return { author, subject, reason };
}

/** What ends a release's wait from outside: the `cancel` signal, Temporal's own cancel, and the `wake` signal. */
export class ReleaseInterruptions {
  /** Who first cancelled the release. */
  canceller?: Canceller;
  rollbackRequested = false;
  /** How many cancels have come that asked for no rollback. One that comes during a rollback stops it. */
  plainCancels = 0;
  /** Whether something may have changed since the release last looked. */
  isWoken = true;
  private scope?: CancellationScope;

  /** Must be called in the workflow's root scope. */
  constructor(private readonly status: ReleaseReporter) {
    setHandler(cancelSignal, (request) => this.cancel(cancellerOf(request), request?.rollback === true));
    CancellationScope.current().cancelRequested.catch(() => this.cancel({}, false));
    setHandler(wakeSignal, () => void (this.isWoken = true));
  }

  /** Undefined unless the release has been cancelled. */
  get outcome(): ReleaseOutcome | undefined {
    if (!this.canceller) return undefined;
    const { cancelledBy, cancelReason, stages } = this.status.result;
    const passed = stages.filter(({ status }) => status === 'passed').map(({ name }) => name);
    const stays = passed.length > 0 ? ` Its version stays in ${passed.join(', ')}.` : '';
    const by = cancelledBy ? ` by ${cancelledBy}` : '';
    const why = cancelReason ? ` (${cancelReason})` : '';
    return releaseOutcomeFor('cancelled', `The release was cancelled${by}${why}.${stays}`);
  }

  /** Runs `work`, which writes nothing, in a scope that a cancel ends with an error. */
  async interruptible<T>(work: () => Promise<T>): Promise<T> {
    if (this.canceller) throw new CancelledFailure('The release was cancelled.');
    this.scope = new CancellationScope({ cancellable: true });
    try {
      return await this.scope.run(work);
    } finally {
      this.scope = undefined;
    }
  }

  /** Waits for a wake, a cancel or a change of the result. `until` is epoch milliseconds. */
  async sleep(until?: number): Promise<void> {
    const isOver = (): boolean => this.isWoken || this.canceller !== undefined || this.status.hasUnsavedChanges;
    if (isOver()) return;
    await (until === undefined ? condition(isOver) : condition(isOver, Math.max(1, until - Date.now())));
  }

  private cancel(canceller: Canceller, withRollback: boolean): void {
    const { result } = this.status;
    if (result.status !== 'running') return;
    if (withRollback) this.rollbackRequested = true;
    else this.plainCancels++;
    if (this.canceller) return;
    this.canceller = canceller;
    const { reason, ...actor } = canceller;
    const stage = result.stages.find(({ status }) => status !== 'passed' && status !== 'skipped');
    this.status.addAction(stage, { action: 'cancel', actor, at: new Date().toISOString(), reason });
    this.status.update({ cancelledBy: describeActor(actor), cancelReason: reason });
    this.scope?.cancel();
  }
}
