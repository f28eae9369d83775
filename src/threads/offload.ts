// Runs work on the main thread, and starts it again in another thread if it comes to much YAML.
import { isMainThread } from 'node:worker_threads';
import { LRUCache } from 'lru-cache';
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { HUGE, OverBudgetError, withinBudget } from './budget.js';
import { digestOf, Host, type IsLasting, type RecordedCall } from './host.js';
import { TaskThread, type Task } from './task-thread.js';
import { decode, encode, type Outcome, valueOf } from './messages.js';

const LIMITS = { megabytes: 768, busyMs: 3 * MINUTE };
/** Two, so that a file of megabytes holds up no app whose files are merely long. Its memory is given back at once. */
const THREADS = {
  large: new TaskThread({ ...LIMITS, idleMs: 30 * SECOND }),
  huge: new TaskThread({ ...LIMITS, idleMs: 0 }),
};

/** A commit to another app's files, or a push that is tried again, then costs no second run. */
const remembered = new LRUCache<string, { calls: RecordedCall[]; outcome: Buffer }>({
  maxSize: 48 * 1024 * 1024,
  sizeCalculation: ({ calls, outcome }) => outcome.length + calls.length * 300,
  ttl: 10 * MINUTE,
  ttlAutopurge: true,
});

export interface Offload<Result> {
  /** The work, which must have no effects. */
  onMainThread(): Result | Promise<Result>;
  /** The same work as an exported function. */
  task: Task;
  /** Its arguments: data, or objects of data and asynchronous methods. */
  args(): unknown[];
  /** The methods whose calls are too large to record, by name. A result is remembered only if `IsLasting` holds for each answer. */
  unrecorded?: Record<string, IsLasting>;
  /** Called before the work waits for a thread. If it throws, so does `offload`. */
  onSlow?: (() => void) | undefined;
}

export async function offload<Result>(work: Offload<Result>): Promise<Result> {
  if (!isMainThread) return work.onMainThread();
  try {
    return await withinBudget(work.onMainThread);
  } catch (error) {
    if (!(error instanceof OverBudgetError)) throw error;
    return valueOf(await inThread(work, error.size > HUGE ? THREADS.huge : THREADS.large)).data as Result;
  }
}

async function inThread({ task, args, unrecorded, onSlow }: Offload<unknown>, thread: TaskThread): Promise<Outcome> {
  const given = args();
  const host = new Host(given, unrecorded);
  const key = digestOf([task, host.args]);
  const earlier = remembered.get(key);
  if (earlier && (await new Host(given, unrecorded).answersAlike(earlier.calls))) return decode(earlier.outcome);

  onSlow?.();
  const outcome = await thread.run(task, host);
  const wouldRecur = outcome.kind === 'returned' || outcome.name === 'Refusal';
  if (wouldRecur && host.isRepeatable) remembered.set(key, { calls: [...host.calls], outcome: encode(outcome) });
  return outcome;
}

/** A function of plain data, which the module at `moduleUrl` exports under its own name. */
export function offloadedFunction<Args extends unknown[], Result>(
  moduleUrl: string,
  work: (...args: Args) => Result | Promise<Result>,
): (...args: Args) => Promise<Result> {
  return (...args) =>
    offload({ onMainThread: () => work(...args), task: { moduleUrl, name: work.name }, args: () => args });
}
