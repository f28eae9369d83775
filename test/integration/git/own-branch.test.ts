import assert from 'node:assert/strict';
import { BranchMovedError } from '../../../src/git/branch-target.js';
import { Fixture } from './fixture.js';

describe("a pull request's branch", () => {
  it("has its commit replaced once, and never a person's", async () => {
    const git = await Fixture.start();
    const worker = git.worker();
    const update = git.set('a.yaml', 'v2', { pushTo: 'review' });
    const push = (replaces): Promise<any> => worker.update({ ...update, exclusive: { replaces } });
    const first = await push(undefined);
    const base = git.commit({ 'b.yaml': 'v2' });
    const second = await push(first.commit);
    assert.deepEqual([git.git('rev-parse', 'review'), git.git('rev-parse', 'review^')], [second.commit, base]);
    assert.equal((await push(first.commit)).commit, second.commit);

    const identity = ['-c', 'user.name=ann', '-c', 'user.email=ann@example.com'];
    const theirs = git.git(...identity, 'commit-tree', '-p', 'review', '-m', 'Mine', 'review^{tree}');
    git.git('update-ref', 'refs/heads/review', theirs);
    await assert.rejects(push(second.commit), BranchMovedError);
    assert.equal(git.git('rev-parse', 'review'), theirs);
  });
});

describe('a branch named 1.x', () => {
  it('is written until a tag matches it, and then only by its full name', async () => {
    const git = await Fixture.start();
    const worker = git.worker();
    const write = (branch, text) => worker.update(git.set('a.yaml', text, { target: { repoURL: git.url, branch } }));
    git.git('branch', '1.x', 'main');
    git.git('tag', 'v2.0.0', 'main');
    assert.equal((await write('1.x', 'v2')).kind, 'pushed');
    git.git('tag', 'v1.4.0', 'main');
    const refusal = { code: 'cannot-write', message: /"v1.4.0".*refs\/heads\/1.x/ };
    await assert.rejects(write('1.x', 'v3'), refusal);
    await assert.rejects(worker.checkBranch({ repoURL: git.url, branch: '1.x' }), refusal);
    assert.equal((await write('refs/heads/1.x', 'v3')).kind, 'pushed');
  });
});
