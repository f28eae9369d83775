import {
  CancellationScope,
  CancelledFailure,
  condition,
  defineSignal,
  defineUpdate,
  setHandler,
} from '@temporalio/workflow';
import { SUPERSEDE_UPDATE } from '../../domain/common/temporal-names.js';
import { isText } from '../../domain/common/validation.js';
import { type Actor, describeActor } from '../../domain/rollout/actor.js';
import { type ImageClaim, supersededBy } from '../../domain/rollout/claims.js';
import { type Outcome, outcomeFor, type RolloutResult } from '../../domain/rollout/result.js';
import { outcomeOfFailure } from './failures.js';

type CancelOptions = Actor & { rollback?: boolean; reason?: string };

const cancelSignal = defineSignal<[CancelOptions?]>('cancel');
const supersedeUpdate = defineUpdate<void, [ImageClaim]>(SUPERSEDE_UPDATE);

const CANCELLED = outcomeFor('cancelled', 'The rollout was cancelled.');

/** Any Temporal SDK can send the signal, with anything in it. A bad name must not keep it from cancelling. */
function senderOf(options: Actor | undefined): string | undefined {
  const [author, subject] = [options?.author, options?.subject].map((name) => (isText(name) ? name : undefined));
  return describeActor({ author, subject });
}

/** What can stop a rollout from outside: the `cancel` signal, Temporal's own cancel, and a newer rollout's `supersede` update. */
export class Interruptions {
  /** Whether a `cancel` signal asked for a rollback. */
  rollbackRequested = false;
  /** Who first cancelled the rollout, when and why. */
  cancellation?: Pick<RolloutResult, 'cancelledBy' | 'cancelledAt' | 'cancelReason'>;
  private cancelled?: Outcome;
  private superseded?: Outcome;
  private isRollingBack = false;
  /** That of the innermost `interruptible`. Undefined once the rollout can push no more. */
  private scope?: CancellationScope;

  /** Must be called in the workflow's root scope. */
  constructor() {
    setHandler(cancelSignal, (options) => this.cancel(options?.rollback === true, senderOf(options), options?.reason));
    CancellationScope.current().cancelRequested.catch(() => this.cancel(false));
    setHandler(supersedeUpdate, async (by) => {
      this.superseded ??= supersededBy(by);
      this.scope?.cancel();
      await CancellationScope.nonCancellable(() => condition(() => !this.scope));
    });
  }

  /** Undefined unless the rollout has been interrupted. */
  get outcome(): Outcome | undefined {
    return this.superseded ?? this.cancelled;
  }

  /** What an error from `interruptible` work means. After an interruption, any error is its consequence. */
  outcomeOf(error: unknown): Outcome {
    return this.outcome ?? outcomeOfFailure(error);
  }

  /** Runs `work` in a scope that an interruption cancels. A nested call is not cancelled by what cancelled the outer one. */
  async interruptible<T>(work: () => Promise<T>): Promise<T> {
    if (this.outcome) throw new CancelledFailure('The rollout was interrupted.');
    const outer = this.scope;
    this.scope = new CancellationScope({ cancellable: true, parent: outer?.parent });
    try {
      return await this.scope.run(work);
    } finally {
      this.scope = outer;
    }
  }

  /** Forgets the cancel that led to the rollback. A further one stops the rollback, unless that too asks for a rollback. */
  beginRollback(): void {
    this.isRollingBack = true;
    this.cancelled = undefined;
  }

  private cancel(withRollback: boolean, cancelledBy?: string, reason?: unknown): void {
    if (withRollback && this.isRollingBack) return;
    this.rollbackRequested ||= withRollback;
    this.cancelled = CANCELLED;
    this.cancellation ??= {
      cancelledBy,
      cancelledAt: new Date().toISOString(),
      ...(isText(reason) && { cancelReason: reason }),
    };
    this.scope?.cancel();
  }
}
