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

/** Argo CD looks among the tags first for a name such as `1.x`, even if a branch has it. */
const isWildcardVersion = (revision: string): boolean => /^v?((\d+|x)\.){0,2}x(\.(\d+|x)){0,2}$/i.test(revision);

/** A branch that an annotation names, spelt so that nothing takes it for a range. */
export const asBranch = (name: string): string => (isWildcardVersion(name) ? `refs/heads/${name}` : name);

/** Why nothing can be committed there, as a clause. */
export function whyNotABranch(target: Target): string | undefined {
  if (isWildcardVersion(target.branch)) {
    return `the app follows ${describeTarget(target)}, which to Argo CD is a range of versions (the branch of that name is refs/heads/${target.branch})`;
  }
  const what = describeNonBranch(target.branch);
  return what && `the app follows ${describeTarget(target)}, which is ${what} and not a branch`;
}
