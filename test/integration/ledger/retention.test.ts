import assert from 'node:assert/strict';
import { DAY, HOUR } from '../../../src/domain/common/duration.js';
import { finished, outcomeFor } from '../../../src/domain/rollout/result.js';
import { rollbackHistory } from '../../../src/ledger/history.js';
import { removeOlderThan, removeUnknownAppTasks } from '../../../src/ledger/retention.js';
import { rowOf } from '../../../src/ledger/save.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { sampleRelease } from '../../unit/release/samples.js';
import { emptyDatabase, ENGINES, storedEvents } from './databases.js';

const { signal } = new AbortController();
const ended = (id, seconds, fields, outcome = { status: 'deployed' }) =>
  finished(sampleResult({ id, startedAt: secondsIn(seconds), ...fields }), outcome, START + seconds * 1000);
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

for (const engine of ENGINES) {
  describe(`pruning a ledger on ${engine}`, () => {
    async function ledgerWith(rollouts) {
      const database = await emptyDatabase(engine);
      const ledger = database.open();
      await ledger.ping();
      await database.kysely().insertInto('slipway_rollouts').values(rollouts.map(rowOf)).execute();
      return ledger;
    }
    const idsIn = async (ledger, filter = {}) => (await ledger.list(filter, 1000)).map(({ id }) => id);

    it('removes only the tasks without a credential for apps that do not exist, after an hour', async () => {
      const notFound = outcomeFor('app-not-found', '-');
      const task = { kind: 'watch', project: 'any' };
      const ledger = await ledgerWith([
        ...many(600, (index) => ended(`junk${index}`, 0, { ...task, app: `argocd/x${index}` }, notFound)),
        ended('recent', 4, task, notFound),
        ended('signed', 2, { project: 'any' }, notFound),
        ended('cli', 1, { kind: 'watch' }, notFound),
        ended('real', 0, task),
      ]);
      assert.equal(await removeUnknownAppTasks(ledger, START + HOUR + 3000, signal), 600);
      assert.deepEqual(await idsIn(ledger), ['recent', 'signed', 'cli', 'real']);
    });

    it('keeps what a rollback, the board and a turn need', async () => {
      const ledger = await ledgerWith([
        ...many(800, (index) => ended(`d${index}`, index, { commit: 'c' })),
        ended('quiet', 0, { app: 'argocd/quiet', commit: 'c' }),
        ended('seen', 1, { app: 'argocd/quiet', kind: 'watch', newImages: ['web:2'] }),
        ended('onlooker', 2, { app: 'argocd/quiet', kind: 'watch', project: 'any', newImages: [] }),
        ended('plan', 3, { app: 'argocd/quiet', kind: 'plan' }, { status: 'planned' }),
      ]);
      const last = sampleRelease('last', 5, 'passed passed passed', { status: 'released' });
      last.stages[2].rollouts = ['d7'];
      await ledger.saveRelease(sampleRelease('first', 0, 'passed passed passed', { status: 'released' }));
      await ledger.saveRelease(last);
      await ledger.addEvents(
        many(502, (index) => ({ id: `e${index}`, at: secondsIn(index ? 0 : DAY), action: 'approve', by: 'ann' })),
      );
      const needed = () =>
        Promise.all([rollbackHistory(ledger, 'argocd/checkout'), ledger.board(), ledger.reachedStages()]);
      const before = await needed();

      assert.deepEqual(await removeOlderThan(ledger, START + DAY, signal), { rollouts: 601, releases: 1, events: 501 });
      assert.deepEqual(await needed(), before);
      assert.deepEqual(await idsIn(ledger, { app: 'argocd/quiet' }), ['seen', 'quiet']);
      assert.equal((await ledger.get('d7')).id, 'd7');
      assert.deepEqual(
        (await storedEvents(ledger)).map(({ id }) => id),
        ['e0'],
      );
    });

    it('keeps everything since the start of what still runs', async () => {
      const plan = (seconds) => ended(`p${seconds}`, seconds, { kind: 'plan' }, { status: 'planned' });
      const running = sampleResult({ id: 'running', startedAt: secondsIn(25) });
      const ledger = await ledgerWith([plan(10), plan(20), plan(30), running]);
      const release = sampleRelease('waits', 15, 'awaiting-approval');
      await ledger.saveRelease(release);
      await removeOlderThan(ledger, START + DAY, signal);
      assert.deepEqual(await idsIn(ledger), ['p30', 'running', 'p20']);
      await ledger.saveRelease({ ...release, status: 'rejected' });
      await removeOlderThan(ledger, START + DAY, signal);
      assert.deepEqual(await idsIn(ledger), ['p30', 'running']);
    });
  });
}
