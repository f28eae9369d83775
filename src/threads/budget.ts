// How much YAML one piece of work may handle on the main thread, where it holds up heartbeats, probes and watches.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';

const KB = 1024;
/** The parser takes about a millisecond for each KB of dense YAML. */
const MAX_PARSED = { atOnce: 64 * KB, inOneTurn: 128 * KB, inAll: 2048 * KB };
/** A check for shared files reads thousands of these, and pauses by itself. */
const NEGLIGIBLE = 2 * KB;
/** Merely decoding and searching a text takes noticeable time from this size on. */
export const HUGE = 512 * KB;

export class OverBudgetError extends Error {
  constructor(readonly size: number) {
    super('This is too much YAML for the main thread.');
  }
}

class Budget {
  exceeded?: OverBudgetError;
  private inThisTurn = 0;
  private inAll = 0;

  spend(size: number): void {
    if (this.inThisTurn === 0) setImmediate(() => (this.inThisTurn = 0));
    this.inThisTurn += size;
    this.inAll += size;
    if (size > MAX_PARSED.atOnce || this.inThisTurn > MAX_PARSED.inOneTurn || this.inAll > MAX_PARSED.inAll)
      this.exceeded ??= new OverBudgetError(size);
    if (this.exceeded) throw this.exceeded;
  }
}

const current = new AsyncLocalStorage<Budget>();

/** Call it before parsing or printing this many characters of YAML. It does nothing outside `withinBudget`. */
export function beforeParsing(size: number): void {
  if (size > NEGLIGIBLE) current.getStore()?.spend(size);
}

/** Like `beforeParsing`, for a text that may only be searched. */
export function beforeScanning(size: number): void {
  if (size > HUGE) beforeParsing(size);
}

let admittedInThisTurn = 0;

/** Spreads many small pieces of work, each with a budget of its own, over turns of the event loop. Await it before parsing. */
export async function untilRoomToParse(size: number): Promise<void> {
  while (admittedInThisTurn >= MAX_PARSED.atOnce) await nextTurn();
  if (admittedInThisTurn === 0) setImmediate(() => (admittedInThisTurn = 0));
  admittedInThisTurn += size;
}

/** Throws an `OverBudgetError` if `work` came to too much YAML, even if `work` caught that error and went on. */
export async function withinBudget<T>(work: () => T | Promise<T>): Promise<T> {
  const budget = new Budget();
  return current
    .run(budget, async () => work())
    .finally(() => {
      if (budget.exceeded) throw budget.exceeded;
    });
}
