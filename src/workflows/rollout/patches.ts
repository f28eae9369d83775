// Each place where the workflows' commands differ from those of release 0.1.0.
// A function is false only while a history from before its patch is replayed. Each adds a marker when it is first called.
import { patched } from '@temporalio/workflow';
import type { RolloutKind, Status } from '../../domain/rollout/result.js';

/** Before, the other final statuses were written by a local activity. */
export function writesFinalStatusDurably(status: Status): boolean {
  return status === 'cancelled' || status === 'superseded' || patched('durable-final-status');
}

/** Before, a rollout checked its write with `planUpdate`, superseded the older ones, and only then wrote. */
export function supersedesAfterWrite(): boolean {
  return patched('supersede-after-write');
}

/** Before, a rollout of images that was interrupted during its push still entered `verifying`. */
export function skipsVerifyingOnceInterrupted(kind: RolloutKind): boolean {
  return kind === 'synthesis' || patched('skip-verifying-once-interrupted');
}

/** Before, a synthesis did not look for the commit of an activity that never reported. */
export function synthesisFindsLostCommit(): boolean {
  return patched('synthesis-finds-lost-commit');
}

/** Before, an interruption of a synthesis's rollback did not set the ledger's `stopping` flag. */
export function synthesisRollbackMarksStopping(): boolean {
  return patched('synthesis-rollback-marks-stopping');
}

/** Before, a rollout that had waited a minute for a worker ended, even if it had only waited behind others. */
export function startsLateBehindOthers(): boolean {
  return patched('start-late-behind-others');
}
