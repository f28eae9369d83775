import type { Source } from '../domain/common/application.js';
import { isCommitId, repositoryKey, type Target, withoutCredentials } from '../domain/common/files.js';

export const isGit = ({ chart, repoURL }: Source): boolean => !chart && !repoURL.startsWith('oci://');

export const targetOf = ({ repoURL, targetRevision }: Source): Target => ({
  repoURL,
  branch: targetRevision || 'HEAD',
});

export const shortBranch = (revision: string): string => revision.replace(/^refs\/heads\//, '');

export const targetKey = ({ repoURL, branch }: Target): string => `${repositoryKey(repoURL)} ${shortBranch(branch)}`;

export const describeTarget = ({ repoURL, branch }: Target): string => `${withoutCredentials(repoURL)} at ${branch}`;

/** What the revision is, if its spelling shows that it is not a branch. Only git can tell a tag from a branch. */
export function describeNonBranch(revision: string): string | undefined {
  if (isCommitId(revision.toLowerCase()) || /^(?=.*\d)(?=.*[a-f])[0-9a-f]{7,39}$/.test(revision)) return 'a commit';
  if (/[*^~<>| ]|^!?=/.test(revision)) return 'a range of versions';
  if (revision.startsWith('refs/tags/')) return 'a tag';
  return revision.startsWith('refs/') && !revision.startsWith('refs/heads/') ? 'a special ref' : undefined;
}

/** Why nothing can be committed there, as a clause. */
export function whyNotABranch(target: Target): string | undefined {
  const what = describeNonBranch(target.branch);
  return what && `the app follows ${describeTarget(target)}, which is ${what} and not a branch`;
}
