import { CancellationScope, CancelledFailure, condition, defineSignal, setHandler } from '@temporalio/workflow';
import { WAKE_SIGNAL } from '../../domain/common/temporal-names.js';
import { isText } from '../../domain/common/validation.js';
import type { CancelRequest } from '../../domain/release/request.js';
import { type ReleaseOutcome, releaseOutcomeFor } from '../../domain/release/result.js';
import { type Actor, describeActor } from '../../domain/rollout/actor.js';
import type { ReleaseReporter } from './reporter.js';

const cancelSignal = defineSignal<[CancelRequest?]>('cancel');
const wakeSignal = defineSignal(WAKE_SIGNAL);

/** Any Temporal SDK can send the signal, with anything in it. A bad name must not keep it from cancelling. */
function senderOf(request: Actor | undefined): Actor {
  const [author, subject] = [request?.author, request?.subject].map((name) => (isText(name) ? name : undefined));
  return { author, subject };
}

/** What ends a release's wait from outside: the `cancel` signal, Temporal's own cancel, and the `wake` signal. */
export class ReleaseInterruptions {
  /** Who first cancelled the release. */
  canceller?: Actor;
  rollbackRequested = false;
  /** How many cancels have come that asked for no rollback. One that comes during a rollback stops it. */
  plainCancels = 0;
  /** Whether something may have changed since the release last looked. */
  isWoken = true;
  private scope?: CancellationScope;

  /** Must be called in the workflow's root scope. */
  constructor(private readonly status: ReleaseReporter) {
    setHandler(cancelSignal, (request) => this.cancel(senderOf(request), request?.rollback === true));
    CancellationScope.current().cancelRequested.catch(() => this.cancel({}, false));
    setHandler(wakeSignal, () => void (this.isWoken = true));
  }

  /** Undefined unless the release has been cancelled. */
  get outcome(): ReleaseOutcome | undefined {
    if (!this.canceller) return undefined;
    const { cancelledBy, stages } = this.status.result;
    const passed = stages.filter(({ status }) => status === 'passed').map(({ name }) => name);
    const stays = passed.length > 0 ? ` Its version stays in ${passed.join(', ')}.` : '';
    return releaseOutcomeFor(
      'cancelled',
      `The release was cancelled${cancelledBy ? ` by ${cancelledBy}` : ''}.${stays}`,
    );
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

  private cancel(sender: Actor, withRollback: boolean): void {
    const { result } = this.status;
    if (result.status !== 'running') return;
    if (withRollback) this.rollbackRequested = true;
    else this.plainCancels++;
    if (this.canceller) return;
    this.canceller = sender;
    const stage = result.stages.find(({ status }) => status !== 'passed' && status !== 'skipped');
    this.status.addAction(stage, { action: 'cancel', actor: sender, at: new Date().toISOString() });
    this.status.update({ cancelledBy: describeActor(sender) });
    this.scope?.cancel();
  }
}
