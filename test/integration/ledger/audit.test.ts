import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseCursor } from '../../../src/domain/audit/entries.js';
import { eventsOf } from '../../../src/domain/rollout/events.js';
import { entered, finished, isOlder, outcomeFor } from '../../../src/domain/rollout/result.js';
import { rowOf } from '../../../src/ledger/save.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { emptyDatabase, ENGINES } from './databases.js';

const HOUR = 3600;
const at = (seconds) => START + seconds * 1000;
/** Another Argo CD's apps have hashes for keys. */
const APPS = Array.from({ length: 70 }, (_, index) => (index % 7 ? `argocd/app${index}` : `eu:argocd/app${index}`));

const ENDINGS = {
  running: (rollout) => rollout,
  rollingBack: (rollout, end) => entered(rollout, 'rolling-back', end),
  deployed: (rollout, end) => finished(rollout, { status: 'deployed' }, end),
  cancelled: (rollout, end) => finished(rollout, outcomeFor('cancelled', '-'), end),
  terminated: (rollout, end) => finished(rollout, outcomeFor('terminated', '-'), end),
  rolledBack: (rollout, end) => ({
    ...finished(entered(rollout, 'rolling-back', end), outcomeFor('crash-loop', '-'), end),
    rollback: { status: 'deployed', commit: 'back' },
  }),
};

/** Three days, with many rollouts in one millisecond. Some have their events stored, as a newer worker leaves them. */
const PAST = fc
  .sample(
    fc.record({
      app: fc.constantFrom(...APPS),
      kind: fc.constantFrom('deploy', 'deploy', 'deploy', 'restore', 'watch', 'plan'),
      hour: fc.nat(72),
      length: fc.nat(20 * HOUR),
      ending: fc.constantFrom('deployed', 'deployed', ...Object.keys(ENDINGS)),
      isStored: fc.boolean(),
    }),
    { seed: 16, numRuns: 600, unbiased: true },
  )
  .map(({ hour, length, ending, isStored, ...fields }, index) => {
    const started = sampleResult({ id: `r${index}`, startedAt: secondsIn(hour * HOUR), ...fields });
    if (fields.kind === 'watch' && ending.startsWith('roll')) ending = 'deployed';
    const rollout = ENDINGS[ending](started, at(hour * HOUR + length));
    return { rollout, isStored: isStored && rollout.status !== 'running' };
  });
const ROLLOUTS = PAST.map(({ rollout }) => rollout).sort((one, other) => (isOlder(one, other) ? 1 : -1));

const SCOPES = { 'all apps': undefined, 'a few apps': APPS.slice(0, 3), 'most apps': APPS.slice(5), 'no app': [] };
/** Too many to ask about each, and too quiet to be found among the latest rows. */
SCOPES['many quiet apps'] = [APPS[0], ...Array.from({ length: 60 }, (_, index) => `argocd/quiet${index}`)];

async function allPages(read, size) {
  const all = [];
  for (;;) {
    const page = await read(all.at(-1), size);
    all.push(...page);
    if (page.length < size) return all;
  }
}

for (const engine of ENGINES) {
  describe(`a ledger of old and new workers on ${engine}`, () => {
    let ledger;
    before(async () => {
      const database = await emptyDatabase(engine);
      ledger = database.open();
      await ledger.ping();
      await database.kysely().insertInto('slipway_rollouts').values(ROLLOUTS.map(rowOf)).execute();
      await ledger.addEvents(PAST.flatMap(({ rollout, isStored }) => (isStored ? eventsOf(rollout) : [])));
    });

    for (const [name, apps] of Object.entries(SCOPES)) {
      const inScope = ROLLOUTS.filter(({ app }) => apps?.includes(app) ?? true);
      const size = inScope.length > 100 ? 61 : 3;

      it(`pages the audit trail of ${name}, in order and with each entry once`, async () => {
        const since = at(30 * HOUR);
        const read = (last, limit) =>
          ledger.auditTrail({ apps, since, before: last && parseCursor(last.cursor) }, limit);
        const entries = await allPages(read, size);
        const expected = inScope
          .flatMap((rollout) => eventsOf(rollout))
          .filter((event) => Date.parse(event.at) >= since);
        assert.deepEqual(entries.map(({ id }) => id).sort(), expected.map(({ id }) => id).sort());
        assert.deepEqual(
          entries.map(({ at }) => at),
          expected
            .map(({ at }) => at)
            .sort()
            .reverse(),
        );
      });

      it(`pages and counts the rollouts of ${name}`, async () => {
        for (const statuses of [undefined, ['deployed', 'failed']]) {
          const expected = inScope.filter(({ status }) => statuses?.includes(status) ?? true).map(({ id }) => id);
          const listed = await allPages((before, limit) => ledger.list({ apps, statuses, before }, limit), size);
          assert.deepEqual(
            listed.map(({ id }) => id),
            expected,
          );
          assert.deepEqual(
            (await ledger.list({ apps, statuses }, 2, 1)).map(({ id }) => id),
            expected.slice(1, 3),
          );
          assert.equal(await ledger.count({ apps, statuses }), expected.length);
        }
      });
    }

    it('names its apps', async () => {
      assert.deepEqual((await ledger.apps()).sort(), [...new Set(ROLLOUTS.map(({ app }) => app))].sort());
    });
  });

  describe(`the ledger's reports on ${engine}`, () => {
    const ended = (id, seconds, status, fields) =>
      finished(sampleResult({ id, startedAt: secondsIn(seconds), commit: id, ...fields }), { status }, at(seconds + 5));

    it('lists a cancel that release 0.1.0 stored days after the start, and keeps a page still while rows arrive', async () => {
      const ledger = (await emptyDatabase(engine)).open();
      await ledger.save(ENDINGS.cancelled(sampleResult({ id: 'slow' }), at(100 * HOUR)));
      for (const hour of [10, 50, 90]) await ledger.save(ended(`h${hour}`, hour * HOUR, 'deployed'));
      let arrivals = 0;
      const entries = await allPages(async (last, limit) => {
        if (last) await ledger.save(ended(`new${++arrivals}`, 200 * HOUR, 'deployed'));
        return ledger.auditTrail({ since: 0, before: last && parseCursor(last.cursor) }, limit);
      }, 1);
      assert.deepEqual(
        entries.map(({ action, rollout }) => `${action} ${rollout}`),
        ['deploy h90', 'deploy h50', 'cancel slow', 'deploy h10', 'deploy slow'],
      );
      assert.equal(entries[2].at, secondsIn(100 * HOUR));
    });

    it('sees what another worker adds, ends or removes in an hour that it has cached', async () => {
      const database = await emptyDatabase(engine);
      const [ledger, other] = [database.open(), database.open()];
      const seen = async () =>
        (await ledger.rolloutFacts(['argocd/checkout'], START))
          .map(({ id, write }) => `${id} ${write.hasFailed}`)
          .sort();
      await other.save(ended('a', 1, 'deployed'));
      await other.save(ended('b', 5 * HOUR, 'deployed'));
      await other.save(ended('elsewhere', 1, 'deployed', { app: 'argocd/cart' }));
      await other.save(sampleResult({ id: 'c', commit: 'c', startedAt: secondsIn(2) }));
      assert.deepEqual(await seen(), ['a false', 'b false', 'c false']);
      await other.save(ended('c', 2, 'failed'));
      await other.removeRollouts(['b']);
      assert.deepEqual(await seen(), ['a false', 'c true']);
    });

    it("finds each app's last failure", async () => {
      const ledger = (await emptyDatabase(engine)).open();
      const pasts = {
        mended: ['failed', 'deployed'],
        broken: ['deployed', 'aborted', 'failed', 'refused'],
        'eu:argocd/away': ['aborted'],
        watched: ['failed', 'deployed watch'],
        fine: ['deployed', 'failed watch'],
      };
      for (const [app, past] of Object.entries(pasts)) {
        for (const [index, [status, kind = 'deploy']] of past.map((text) => text.split(' ')).entries())
          await ledger.save(ended(`${app.split('/').at(-1)}${index}`, index, status, { app, kind }));
      }
      const failures = await ledger.lastFailures(['deploy', 'restore']);
      assert.deepEqual(failures.map(({ id }) => id).sort(), ['away0', 'broken2', 'watched0']);
    });

    it('stores a lock and its event together, or neither', async () => {
      const database = await emptyDatabase(engine);
      const ledger = database.open();
      await ledger.ping();
      await database.script('drop table slipway_outbox');
      const event = { id: 'e', at: secondsIn(0), action: 'lock', by: 'ops' };
      await assert.rejects(ledger.setLock({ reason: 'why', by: 'ops', since: secondsIn(0) }, event), /slipway_outbox/);
      assert.deepEqual([await ledger.locks(), await ledger.auditTrail({ since: 0 }, 1)], [[], []]);
    });
  });
}
