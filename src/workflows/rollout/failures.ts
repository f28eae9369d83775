import { ActivityFailure, ApplicationFailure, TimeoutFailure } from '@temporalio/workflow';
import type { RegistryActivities } from '../../activities/look-up-images.js';
import { messageOf, Refusal, UsageError } from '../../domain/common/errors.js';
import {
  ABORTED_CODES,
  type AbortedCode,
  type Outcome,
  outcomeFor,
  REFUSED_CODES,
} from '../../domain/rollout/result.js';
import type { Activities } from './activities.js';

/** The codes that an activity gives as its failure's type. */
const FAILURE_TYPES = [...REFUSED_CODES, ...ABORTED_CODES];

/** The code for an activity that timed out without any error, by the service that it mostly waits for. */
const TIMEOUT_CODES: Partial<Record<string, AbortedCode>> = {
  admit: 'argo-unreachable',
  admitSynthesis: 'argo-unreachable',
  recordBaseline: 'argo-unreachable',
  concludeSynthesis: 'argo-unreachable',
  chooseRestore: 'git-unreachable',
  blockLeftVersions: 'git-unreachable',
  findRevision: 'git-unreachable',
  planUpdate: 'git-unreachable',
  updateGit: 'git-unreachable',
  findCommit: 'git-unreachable',
  openPullRequest: 'git-unreachable',
  closePullRequest: 'git-unreachable',
  readMerge: 'git-unreachable',
  supersede: 'git-unreachable',
  renderAndCommit: 'git-unreachable',
  restoreManifests: 'git-unreachable',
  findManifestsCommit: 'git-unreachable',
  lookUpImages: 'registry-unreachable',
  claimImages: 'ledger-unreachable',
  chooseUndo: 'ledger-unreachable',
  recordStatus: 'ledger-unreachable',
  saveStatus: 'ledger-unreachable',
  markStopping: 'ledger-unreachable',
} satisfies Record<keyof (Activities & RegistryActivities), AbortedCode>;

/** The error itself, and then each cause of the one before. */
function causeChain(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causeChain(error.cause)] : [];
}

/** How a rollout ends when a step has failed for good. */
export function outcomeOfFailure(error: unknown): Outcome {
  if (error instanceof Refusal) return outcomeFor(error.code, error.message);
  if (error instanceof UsageError) return outcomeFor('invalid-request', error.message);

  const causes = causeChain(error);
  for (const failure of causes.filter((cause) => cause instanceof ApplicationFailure)) {
    const code = FAILURE_TYPES.find((type) => type === failure.type);
    if (code) return outcomeFor(code, failure.message);
  }
  if (error instanceof ActivityFailure && causes.at(-1) instanceof TimeoutFailure) {
    return outcomeFor(
      TIMEOUT_CODES[error.activityType] ?? 'argo-unreachable',
      'The timeout passed while a step had no answer: check that a worker runs, and run "slipway doctor".',
    );
  }
  return outcomeFor('internal-error', `slipway failed unexpectedly: ${messageOf(causes.at(-1) ?? error)}`);
}
