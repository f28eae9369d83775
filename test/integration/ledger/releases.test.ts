import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { NO_WORKER_FOR_RELEASE } from '../../../src/domain/release/queued.js';
import { finishedRelease } from '../../../src/domain/release/result.js';
import { secondsIn, START } from '../../support/samples.js';
import { sampleRelease } from '../../unit/release/samples.js';
import { emptyDatabase, ENGINES } from './databases.js';

for (const engine of ENGINES) {
  describe(`releases in the ledger on ${engine}`, () => {
    async function ledgerWith(...releases) {
      const ledger = (await emptyDatabase(engine)).open();
      for (const release of releases) await ledger.saveRelease(release);
      return ledger;
    }

    it('are added to an earlier ledger, and never move back', async () => {
      const database = await emptyDatabase(engine);
      for (const name of ['format-1', 'format-1-additions-1'])
        await database.script(readFileSync(new URL(`${name}.${engine}.sql`, import.meta.url), 'utf8'));
      const ledger = database.open();
      const at = (version, fields = {}) => sampleRelease('a', 0, 'running', { version, author: 'Zoë', ...fields });
      const saves = [
        [at(2), true],
        [at(1), false],
        [at(2), false],
        [at(9, { startedAt: secondsIn(5) }), false],
        [at(4), true],
        [at(3, { status: 'released' }), true],
        [at(5), false],
      ];
      for (const [release, changes] of saves) assert.equal(await ledger.saveRelease(release), changes);
      assert.deepEqual(await ledger.getRelease('a'), at(3, { status: 'released' }));
      assert.equal(await ledger.getRelease('b\0'), undefined);
    });

    it('free the id of one that no worker took', async () => {
      const ledger = await ledgerWith(finishedRelease(sampleRelease('a', 0), NO_WORKER_FOR_RELEASE, START));
      assert.equal(await ledger.saveRelease(sampleRelease('a', 90)), true);
    });

    it('are listed newest first', async () => {
      const ledger = await ledgerWith(
        sampleRelease('a', 0, '', { status: 'failed' }),
        sampleRelease('b', 1),
        sampleRelease('c', 2, '', { service: 'blog' }),
      );
      const ids = async (...args) => (await ledger.listReleases(...args)).map(({ id }) => id).join('');
      assert.equal(await ids({}, 10), 'cba');
      assert.equal(await ids({}, 1, 1), 'b');
      assert.equal(await ids({ service: 'shop' }, 10), 'ba');
      assert.equal(await ids({ service: 'shop', statuses: ['failed', 'aborted'] }, 10), 'a');
      assert.equal(await ids({ statuses: [] }, 10), '');
    });

    it('make the board, and remember the newest that reached each stage', async () => {
      const ledger = await ledgerWith(
        sampleRelease('d', 3, 'failed', { status: 'failed' }),
        sampleRelease('c', 2, 'passed skipped awaiting-approval'),
        sampleRelease('b', 1, 'passed passed passed', { status: 'released' }),
        sampleRelease('a', 0, 'passed passed passed', { status: 'released' }),
        sampleRelease('dry', 9, 'skipped', { status: 'planned', dryRun: true }),
        sampleRelease('other', 0, 'running', { service: 'blog' }),
      );
      const [{ stages }] = await ledger.board('shop');
      assert.deepEqual(
        stages.map(({ name, passed, latest, waiting }) => [name, passed.id, latest?.id, waiting.map(({ id }) => id)]),
        [
          ['dev', 'c', 'd', []],
          ['staging', 'b', undefined, []],
          ['prod', 'b', undefined, ['c']],
        ],
      );
      assert.deepEqual(
        (await ledger.board()).map(({ service }) => service),
        ['blog', 'shop'],
      );
      assert.deepEqual(
        (await ledger.reachedStages('shop')).map(({ stage, id, startedAt }) => [stage, id, startedAt]).sort(),
        [
          ['dev', 'd', secondsIn(3)],
          ['prod', 'b', secondsIn(1)],
          ['staging', 'c', secondsIn(2)],
        ],
      );
    });
  });
}
