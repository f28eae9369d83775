import { ApplicationFailure, TimeoutFailure } from '@temporalio/workflow';
import { messageOf, Refusal, UsageError } from '../domain/errors.js';
import { ABORTED_CODES, type AbortedCode, ended, type Outcome, REFUSED_CODES } from '../domain/result.js';

function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}

/** How a rollout ends when a step has failed for good. `silent` is what a step that ran out of time without a word was waiting for. */
export function outcomeOf(error: unknown, silent: AbortedCode = 'argo-unreachable'): Outcome {
  if (error instanceof Refusal) return ended(error.code, error.message);
  if (error instanceof UsageError) return ended('invalid-request', error.message);
  const causes = causesOf(error);
  for (const cause of causes) {
    const code = [...REFUSED_CODES, ...ABORTED_CODES].find(
      (known) => cause instanceof ApplicationFailure && cause.type === known,
    );
    if (code) return ended(code, cause.message);
  }
  if (causes.at(-1) instanceof TimeoutFailure) {
    return ended(
      silent,
      'The timeout passed while a step had no answer: check that a worker runs, and run "slipway doctor".',
    );
  }
  return ended('internal-error', `slipway failed unexpectedly: ${messageOf(causes.at(-1) ?? error)}`);
}
