import { type Target, withoutCredentials } from '../domain/common/files.js';
import { supersededBy } from '../domain/rollout/claims.js';
import { outcomeFor } from '../domain/rollout/result.js';
import { notWritten, type WriteResult, type Written } from '../domain/rollout/write-result.js';
import type { Edit, UpdateOutcome } from '../git/types.js';

/** An edit for the group commit, with what the workflow is told of it once git holds it. */
export interface DescribedEdit extends Edit {
  details: Omit<Written, 'kind' | 'change'>;
}

/** Thrown by a rollback's edit when git no longer holds the change that it was to roll back. */
export class AlreadyReplacedError extends Error {}

/** What the group commit's answer means for a rollout. */
export function writeResultOf(target: Target, outcome: UpdateOutcome<DescribedEdit>): WriteResult {
  const repoURL = withoutCredentials(target.repoURL);
  switch (outcome.kind) {
    case 'pushed':
    case 'unchanged': {
      const { commit, branch, edit } = outcome;
      const change = { repoURL, branch, commit, committed: outcome.kind === 'pushed' };
      return { kind: 'written', change, ...edit.details };
    }
    case 'overtaken':
      return notWritten(supersededBy({ id: outcome.by.rollout, images: outcome.by.images }));
    case 'withdrawn':
      return notWritten(undefined, outcome.mayHaveLanded);
    case 'rejected':
      return notWritten(outcomeFor('git-rejected', outcome.message));
    case 'unreachable': {
      const message = `The push to ${repoURL} did not get through before the timeout: ${outcome.message}`;
      return notWritten(outcomeFor('git-unreachable', message), outcome.mayHaveLanded);
    }
  }
}
