import assert from 'node:assert/strict';
import { commitUrl, pullRequestUrl } from '../../../src/domain/common/forge-links.js';

describe('links into a git host', () => {
  const cases: [repoURL: string, home: string, commit: string, pullRequest: string][] = [
    ['git@github.com:a/b.git', 'https://github.com/a/b', 'commit', 'compare/main...x/%23?expand=1'],
    ['ssh://git@ssh.github.com:443/a/b', 'https://github.com/a/b', 'commit', 'compare/main...x/%23?expand=1'],
    [
      'https://me:token@gitlab.example.com/a/b/c.git/',
      'https://gitlab.example.com/a/b/c',
      '-/commit',
      '-/merge_requests/new?merge_request%5Bsource_branch%5D=x%2F%23&merge_request%5Btarget_branch%5D=main',
    ],
    ['git@bitbucket.org:a/b.git', 'https://bitbucket.org/a/b', 'commits', 'pull-requests/new?source=x%2F%23&dest=main'],
    [
      'https://bitbucket.example.com/scm/a/b.git',
      'https://bitbucket.example.com/projects/a/repos/b',
      'commits',
      'pull-requests?create&sourceBranch=x%2F%23&targetBranch=main',
    ],
    [
      'git@ssh.dev.azure.com:v3/a/b/c',
      'https://dev.azure.com/a/b/_git/c',
      'commit',
      'pullrequestcreate?sourceRef=x%2F%23&targetRef=main',
    ],
    ['https://codeberg.org/a/b.git', 'https://codeberg.org/a/b', 'commit', 'compare/main...x/%23'],
    ['http://git.internal:3000/a/b.git', 'http://git.internal:3000/a/b', 'commit', 'compare/main...x/%23'],
  ];
  for (const [repoURL, home, commit, pullRequest] of cases) {
    it(repoURL, () => {
      assert.equal(commitUrl(repoURL, 'abc'), `${home}/${commit}/abc`);
      assert.equal(pullRequestUrl(repoURL, 'main', 'x/#'), `${home}/${pullRequest}`);
    });
  }

  it('has none for a repository on disk', () => {
    assert.deepEqual(
      [commitUrl('file:///srv/a.git', 'abc'), pullRequestUrl('/srv/a', 'main', 'x')],
      [undefined, undefined],
    );
  });
});
