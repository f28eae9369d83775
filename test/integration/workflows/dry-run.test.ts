import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createGitActivities } from '../../../src/activities/write-images.js';
import { imageRepository } from './image-repository.js';

describe("a dry run's planUpdate", () => {
  let repository;
  before(async () => (repository = await imageRepository()));

  const plan = (dependencies) =>
    new MockActivityEnvironment({}, { logger: new DefaultLogger('ERROR') }).run(() =>
      createGitActivities(dependencies).planUpdate('argocd/web', ['web:2']),
    );

  // `HEAD` takes one more exchange, to ask for the default branch.
  for (const [revision, exchanges] of [
    ['main', 1],
    ['refs/heads/main', 1],
    ['HEAD', 2],
  ]) {
    it(`fetches ${revision} once`, async () => {
      const dependencies = repository.dependencies(revision);
      const { requests } = repository.git.server;
      await plan(dependencies);
      requests.length = 0;
      assert.match((await plan(dependencies)).diff, /^\+ +image: web:2$/m);
      assert.equal(requests.filter((request) => request.includes('/info/refs')).length, exchanges);
    });
  }

  it('says which workloads get the image', async () => {
    const { rendered, workloads } = await plan(repository.dependencies());
    assert.deepEqual([rendered, workloads.map(({ images }) => images)], [true, [['web:2']]]);
  });

  it('refuses an app whose project requires signed commits', async () => {
    const dependencies = repository.dependencies();
    const own = { ...dependencies.argo.all()[0], signingRules: async () => ({ signatureKeys: [{ keyID: 'A' }] }) };
    const argo = { for: () => own, all: () => [own] };
    await assert.rejects(plan({ ...dependencies, argo }), { code: 'cannot-write', message: /requires commits signed/ });
  });

  it('refuses a tag', async () => {
    repository.git.git('tag', 'stable', 'main');
    await assert.rejects(plan(repository.dependencies('stable')), { code: 'cannot-write', message: /not a branch/ });
  });

  it('refuses a file that an app of another Argo CD reads', async () => {
    const dependencies = repository.dependencies();
    const [own] = dependencies.argo.all();
    const app = await own.application();
    const other = { knownApplications: async () => ({ kind: 'current', apps: [{ ...app, argo: 'eu' }] }) };
    const argo = { for: () => own, all: () => [other, own] };
    await assert.rejects(plan({ ...dependencies, argo }), {
      code: 'cannot-write',
      message: /shared with eu:argocd\//,
    });
  });
});
