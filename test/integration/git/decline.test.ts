import assert from 'node:assert/strict';
import { Fixture } from './fixture.js';

describe("GitHub's fatal error in commit_refs", () => {
  it('is tried again', async () => {
    const repo = await Fixture.start();
    repo.hook('pre-receive', 'rm "$0"; echo "fatal error in commit_refs" >&2; exit 1');
    assert.equal((await repo.worker().update(repo.set('a.yaml', 'v2'))).kind, 'pushed');
    assert.equal(repo.server.requests.filter((line) => line.endsWith('/git-receive-pack')).length, 2);
  });
});
