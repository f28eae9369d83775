import { ActivityFailure, ApplicationFailure, TimeoutFailure } from '@temporalio/workflow';
import { messageOf, Refusal, UsageError } from '../domain/common/errors.js';
import { ABORTED_CODES, type AbortedCode, type Outcome, outcomeFor, REFUSED_CODES } from '../domain/rollout/result.js';

function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}

/** What a step that ran out of time without a word was waiting for, where that is not Argo CD. */
const WAITS_FOR: Record<string, AbortedCode> = {
  planUpdate: 'git-unreachable',
  chooseRestore: 'git-unreachable',
  updateGit: 'git-unreachable',
  supersede: 'git-unreachable',
  claimImages: 'ledger-unreachable',
  chooseUndo: 'ledger-unreachable',
};

/** How a rollout ends when a step has failed for good. */
export function outcomeOf(error: unknown): Outcome {
  if (error instanceof Refusal) return outcomeFor(error.code, error.message);
  if (error instanceof UsageError) return outcomeFor('invalid-request', error.message);
  const causes = causesOf(error);
  for (const cause of causes) {
    const code = [...REFUSED_CODES, ...ABORTED_CODES].find(
      (known) => cause instanceof ApplicationFailure && cause.type === known,
    );
    if (code) return outcomeFor(code, cause.message);
  }
  if (error instanceof ActivityFailure && causes.at(-1) instanceof TimeoutFailure) {
    return outcomeFor(
      WAITS_FOR[error.activityType] ?? 'argo-unreachable',
      'The timeout passed while a step had no answer: check that a worker runs, and run "slipway doctor".',
    );
  }
  return outcomeFor('internal-error', `slipway failed unexpectedly: ${messageOf(causes.at(-1) ?? error)}`);
}
