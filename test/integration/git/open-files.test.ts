import assert from 'node:assert/strict';
import { openFiles } from '../../../src/git/open-files.js';
import { expectKind, Fixture } from './fixture.js';

describe('files at a pinned commit', () => {
  it('are fetched through their branch, so the next push needs no fetch', async () => {
    const repo = await Fixture.start();
    const worker = await repo.warmWorker();
    const commit = repo.commit({ 'b.yaml': 'v2' });
    const files = await openFiles(worker, () => commit)(repo.url, 'main');
    assert.equal(String(await files?.read('b.yaml')), 'v2');
    assert.match(JSON.stringify(repo.server.requests), /upload-pack/);

    repo.server.requests.length = 0;
    expectKind(await worker.update(repo.set('a.yaml', 'v2')), 'pushed');
    assert.doesNotMatch(JSON.stringify(repo.server.requests), /upload-pack/);
  });
});
