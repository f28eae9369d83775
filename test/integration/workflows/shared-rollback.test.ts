import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { createRollbackActivities } from '../../../src/activities/choose-rollback.js';
import { scratchDir } from '../../support/index.js';
import { sampleResult, secondsIn } from '../../support/samples.js';
import { ledgerAt } from '../ledger/databases.js';
import { imageRepository } from './image-repository.js';

describe('a rollback of an app that was released with another', () => {
  const [WEB, TWIN] = ['argocd/web', 'argocd/twin'];
  const release = { id: 'r', stage: 'prod', apps: [WEB, TWIN] };
  let dependencies, web;

  before(async () => {
    dependencies = (await imageRepository()).dependencies();
    web = await dependencies.argo.for(WEB).application();
  });

  /** The release of `web:1` made one commit, in `committer`. The apps named in `readers` read the file too. */
  async function choose(committer, readers, breakGlass = undefined) {
    const ledger = ledgerAt(scratchDir('rollback'));
    for (const [index, app] of release.apps.entries()) {
      const change = app === committer ? { commit: 'c', previousImages: ['web:0'] } : { previousImages: ['web:1'] };
      const deployed = { id: `r.${index}`, app, status: 'deployed', images: ['web:1'], startedAt: secondsIn(index) };
      await ledger.save(sampleResult({ ...deployed, ...change, release }));
    }
    const apps = [web, ...readers.map((name) => ({ ...web, metadata: { ...web.metadata, name } }))];
    const connection = { ...dependencies.argo.for(WEB), applications: async () => apps };
    const argo = { for: () => connection, all: () => [connection] };
    const { chooseRestore } = createRollbackActivities({ ...dependencies, argo, ledger });
    const environment = new MockActivityEnvironment({}, { logger: new DefaultLogger('ERROR') });
    return environment.run(() => chooseRestore(WEB, undefined, breakGlass));
  }

  for (const committer of release.apps) {
    it(`names the way out if they share a file, and that takes both back, after a commit in ${committer}`, async () => {
      const message = /back to web:0, run this once: slipway rollback argocd\/web --break-glass REASON$/;
      await assert.rejects(choose(committer, ['twin']), { code: 'cannot-write', message });
      const chosen = await choose(committer, ['twin'], 'INC-42');
      assert.deepEqual([chosen.images, chosen.release], [['web:0'], release]);
    });
  }

  it('goes alone if they share none', async () => assert.deepEqual(await choose(WEB, [], 'INC-42'), ['web:0']));

  it('gets no leave to write a file that an app of another stage reads', async () =>
    assert.deepEqual(await choose(WEB, ['twin', 'stranger'], 'INC-42'), ['web:0']));
});
