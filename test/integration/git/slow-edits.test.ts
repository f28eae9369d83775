import assert from 'node:assert/strict';
import { concurrently } from '../../support/index.js';
import { expectKind, Fixture } from './fixture.js';

/** An update whose edits wait for `gate`, and are counted. */
function gated(repo: Fixture, gate: (stepAside: () => void) => Promise<unknown>) {
  const plain = repo.set('a.yaml', 'v2');
  const update = {
    ...plain,
    edits: 0,
    async edit(files, open, stepAside) {
      update.edits++;
      await gate(stepAside);
      return plain.edit(files, open, stepAside);
    },
  };
  return update;
}

describe('a slow edit in the group commit', () =>
  concurrently({
    async 'is left out of the push, and made again on the new head'() {
      const repo = await Fixture.start();
      const worker = await repo.warmWorker();
      const slow = gated(repo, () => quick);
      const outcome = worker.update(slow);
      const quick = worker.update(repo.set('b.yaml', 'v2'));
      const { commit } = expectKind(await outcome, 'pushed');
      assert.equal(repo.git('rev-parse', `${commit}^`), expectKind(await quick, 'pushed').commit);
      assert.deepEqual([worker.pushes, slow.edits], [[1, 1], 2]);
    },

    async 'is not made twice on the same files'() {
      const repo = await Fixture.start();
      const worker = await repo.warmWorker();
      const slow = gated(repo, (stepAside) => (stepAside(), unchanged));
      const outcome = worker.update(slow);
      // It has its turn only once the slow one is postponed, and leaves the files as they are.
      const unchanged = worker.update(repo.set('b.yaml', 'v1'));
      expectKind(await outcome, 'pushed');
      expectKind(await unchanged, 'unchanged');
      assert.equal(slow.edits, 1);
    },

    async 'is waited for in the end, if the files change each time that it steps aside'() {
      const repo = await Fixture.start();
      const worker = await repo.warmWorker();
      const others: Promise<unknown>[] = [];
      const slow = gated(repo, async (stepAside) => {
        stepAside();
        if (slow.edits > 10) throw new Error('It is never pushed.');
        others.push(worker.update(repo.set('b.yaml', `v${slow.edits + 1}`)));
        // The other update can be pushed only while this one is out of the queue.
        if (slow.edits <= 2) await others.at(-1);
      });
      expectKind(await worker.update(slow), 'pushed');
      await Promise.all(others);
      assert.equal(slow.edits, 3);
    },
  }));
