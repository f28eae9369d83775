import { randomUUID } from 'node:crypto';
import { type GiteaRepository, sharedGitea } from '../../support/gitea.js';
import type { Hosted } from './fixture.js';

export async function onGitea(): Promise<Hosted & { repository: GiteaRepository }> {
  const gitea = await sharedGitea();
  const repository = await gitea.createRepository('forge');
  return {
    repository,
    url: repository.url,
    forge: { type: 'gitea' },
    token: gitea.bot.token,
    // Gitea runs git for each reading.
    pace: { minIntervalMs: 1500, maxIntervalMs: 2000 },
    createBranch: (newBranch, path) => repository.commit({ [path]: randomUUID() }, { newBranch }),
    commit: (branch, path) => repository.commit({ [path]: randomUUID() }, { branch }),
    protect: ({ check, upToDate } = {}) =>
      repository.protect({
        enable_status_check: check !== undefined,
        status_check_contexts: check ? [check] : [],
        block_on_outdated_branch: upToDate,
      }),
    async allowOnlySquash() {
      const others = ['merge_commits', 'rebase', 'rebase_explicit', 'fast_forward_only_merge'];
      const styles = Object.fromEntries(others.map((style) => [`allow_${style}`, false]));
      await repository.api('PATCH', '', { has_pull_requests: true, ...styles });
    },
    approve: (number) => repository.approve(number),
    async withdrawApproval(number) {
      await repository.api(
        'POST',
        `/pulls/${number}/reviews`,
        { event: 'REQUEST_CHANGES', body: 'No.' },
        gitea.reviewer,
      );
    },
    merge: (number) => repository.merge(number, 'squash'),
    close: (number) => repository.close(number),
    async comment(number, body) {
      await repository.api('POST', `/issues/${number}/comments`, { body }, gitea.reviewer);
    },
    async passCheck(commit, context) {
      await repository.api('POST', `/statuses/${commit}`, { context, state: 'success' });
    },
    pullRequestCount: async () => (await repository.pullRequests('all')).length,
    branches: () => repository.branches(),
    comments: (number) => repository.comments(number),
    async statuses(commit) {
      const statuses = await repository.api<any[]>('GET', `/statuses/${commit}`);
      return statuses.sort((one, other) => one.id - other.id).map(({ context, status }) => `${context} ${status}`);
    },
    async mainCommit() {
      const { sha, commit, parents } = await repository.api<any>('GET', '/git/commits/main');
      return { id: sha, message: commit.message, parents: parents.length };
    },
  };
}
