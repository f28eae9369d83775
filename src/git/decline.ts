// What a server means when it declines a push, in the words of GitHub, GitLab, Gitea and Bitbucket.

const TRANSIENT_REASON =
  /failed to (update|lock|write)|cannot lock|incorrect old value|unpacker error|internal (server )?error|try again/i;
/** GitHub's passing fault. Its reason is only "failure". */
const TRANSIENT_MESSAGE = /fatal error in commit_refs/;
const PROTECTED_BRANCH = /protected (branch|ref)|GH006|through (a pull request|pull requests|the merge queue)/i;
const UNSIGNED_COMMIT = /unverified commit|must have verified signatures|must be signed/i;
const NEEDS_PULL_REQUEST = /through (a pull request|the merge queue)/i;

export const PROTECTED_BRANCH_REMEDY =
  'add the annotation slipway/pull-request: merge (or wait) to the Application, or let slipway push to the branch';

export interface Decline {
  /** `branch` if any commit would be declined, and `unknown` if it may be the fault of one commit. */
  cause: 'branch' | 'transient' | 'unknown';
  advice?: string;
}

/** `reason` is the one that git reports for the ref, and `summary` all that the server said. */
export function explainDecline(reason: string, summary: string): Decline {
  if (TRANSIENT_REASON.test(reason) || TRANSIENT_MESSAGE.test(summary)) return { cause: 'transient' };
  if (UNSIGNED_COMMIT.test(summary) && !NEEDS_PULL_REQUEST.test(summary)) {
    const remedy = "give the repository a signingKey that the forge knows for SLIPWAY_GIT_COMMIT_EMAIL's account";
    return { cause: 'branch', advice: `The branch takes only signed commits: ${remedy}.` };
  }
  if (PROTECTED_BRANCH.test(summary))
    return { cause: 'branch', advice: `The branch is protected: ${PROTECTED_BRANCH_REMEDY}.` };
  return { cause: 'unknown', advice: `If the branch is protected, ${PROTECTED_BRANCH_REMEDY}, or use --branch NAME.` };
}
