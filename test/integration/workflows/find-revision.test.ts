import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createRevisionActivities } from '../../../src/activities/find-revision.js';
import { imageRepository } from './image-repository.js';

describe('finding the commit to verify', () => {
  let repository;
  before(async () => (repository = await imageRepository()));

  const find = (revision, dependencies = repository.dependencies('HEAD')) =>
    new MockActivityEnvironment({}, { logger: new DefaultLogger('ERROR') }).run(() =>
      createRevisionActivities(dependencies).findRevision('argocd/web', revision),
    );

  it('takes an abbreviated id of an earlier commit, and gives its time', async () => {
    const { git } = repository;
    const commit = git.head();
    git.commit({ 'README.md': 'later' });
    assert.deepEqual(await find(commit.slice(0, 7)), {
      change: { repoURL: git.url, branch: 'main', commit, committed: false },
      verifies: { committedAt: Number(git.git('log', '-1', '--format=%ct', commit)) * 1000 },
    });
  });

  it('names the resources that the commit changed', async () => {
    const commit = repository.git.commit({
      'web/config.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n',
    });
    const { resources, changesHooks } = (await find(commit)).verifies;
    assert.deepEqual([resources, changesHooks], [['ConfigMap/web'], false]);
  });

  it('refuses a commit of another branch, and one that does not exist', async () => {
    const { git } = repository;
    const identity = ['-c', 'user.name=Ann', '-c', 'user.email=ann@example.com'];
    const unmerged = git.git(...identity, 'commit-tree', 'main^{tree}', '-p', 'main', '-m', 'unmerged').trim();
    git.git('branch', 'feature', unmerged);
    for (const revision of [unmerged, 'f'.repeat(40), 'fffffff'])
      await assert.rejects(find(revision), { code: 'invalid-request', message: /is not on what/ });
  });

  it('refuses a repository that it may not read', () =>
    assert.rejects(find('fffffff', { ...repository.dependencies(), repositories: { allows: () => false } }), {
      message: /may not read/,
    }));
});
