import {
  allHandlersFinished,
  CancellationScope,
  condition,
  defineSignal,
  defineUpdate,
  setHandler,
} from '@temporalio/workflow';
import { SUPERSEDE_UPDATE } from '../domain/common/temporal-names.js';
import { type ImageClaim, supersededBy } from '../domain/rollout/claims.js';
import { type Outcome, outcomeFor } from '../domain/rollout/result.js';
import { outcomeOf } from './failures.js';

const cancelSignal = defineSignal<[{ rollback?: boolean }?]>('cancel');
const supersedeUpdate = defineUpdate<void, [ImageClaim]>(SUPERSEDE_UPDATE);

const CANCELLED = outcomeFor('cancelled', 'The rollout was cancelled.');

/** What can stop a rollout from outside: the `cancel` signal, Temporal's own cancel, and a newer rollout. */
export class Interruptions {
  /** Whether a cancel asked for a rollback. */
  wantsRollback = false;
  private cancelled?: Outcome;
  private superseded?: Outcome;
  private undoing = false;
  private scope?: CancellationScope;

  /** Call it in the workflow's root scope. */
  constructor() {
    setHandler(cancelSignal, (options) => this.cancel(options?.rollback === true));
    CancellationScope.current().cancelRequested.catch(() => this.cancel(false));
    setHandler(supersedeUpdate, async (by) => {
      this.superseded ??= supersededBy(by);
      this.scope?.cancel();
      await CancellationScope.nonCancellable(() => condition(() => !this.scope));
    });
  }

  /** Runs `work` to an outcome: its own, that of a step that failed, or that of an interruption. It returns only when no push is under way. */
  async during(work: () => Promise<Outcome>): Promise<Outcome> {
    const early = this.superseded ?? this.cancelled;
    if (early) return early;
    this.scope = new CancellationScope();
    try {
      return await this.scope.run(work);
    } catch (error) {
      return this.superseded ?? this.cancelled ?? outcomeOf(error);
    } finally {
      this.scope = undefined;
    }
  }

  /** Like `during`, for the rollback that may follow a cancel. A further cancel stops it, unless that too asks for a rollback. */
  duringRollback(work: () => Promise<Outcome>): Promise<Outcome> {
    this.undoing = true;
    this.cancelled = undefined;
    return this.during(work);
  }

  private cancel(rollback: boolean): void {
    if (rollback && this.undoing) return;
    this.wantsRollback ||= rollback;
    this.cancelled = CANCELLED;
    this.scope?.cancel();
  }
}

/** Runs a workflow's whole body. Temporal's own cancel then reaches only what `Interruptions` passes it on to. */
export function uninterrupted<T>(body: () => Promise<T>): Promise<T> {
  return CancellationScope.nonCancellable(async () => {
    const result = await body();
    await condition(allHandlersFinished);
    return result;
  });
}
