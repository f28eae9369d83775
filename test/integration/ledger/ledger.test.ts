import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  entered,
  finished,
  isOlder,
  KINDS,
  type Outcome,
  outcomeFor,
  type RolloutResult,
} from '../../../src/domain/rollout/result.js';
import { stepsOf } from '../../../src/domain/rollout/steps.js';
import type { Ledger, LedgerFilter } from '../../../src/ledger/types.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { emptyDatabase, type EmptyDatabase, ENGINES } from './databases.js';

const queued = sampleResult();
const pushing = entered(queued, 'updating-git', START + 1);
const verifying = entered(pushing, 'verifying', START + 2);
const deployed = finished(verifying, { status: 'deployed' }, START + 3);
const failed = finished(verifying, outcomeFor('crash-loop', 'It crashes.'), START + 3);
const unserved = finished(queued, outcomeFor('no-worker', 'No worker.'), START + 3);
const later = sampleResult({ startedAt: secondsIn(60), app: 'argocd/other' });

for (const engine of ENGINES) {
  describe(`the ledger on ${engine}`, () => {
    let database: EmptyDatabase;
    let ledger: Ledger;
    before(async () => {
      database = await emptyDatabase(engine);
      await (ledger = database.open()).ping();
    });
    beforeEach(() => database.script('delete from slipway_rollouts; delete from slipway_locks'));

    describe('save', () => {
      const cases: [string, RolloutResult, RolloutResult, boolean][] = [
        ['advances to a later phase', pushing, verifying, true],
        ['takes news within a phase', verifying, { ...verifying, waitingFor: '1 of 3 new pods ready' }, true],
        ['takes a verdict', verifying, deployed, true],
        [
          'takes a verdict with a shorter timeline',
          verifying,
          finished(queued, outcomeFor('terminated', '-'), START),
          true,
        ],
        ['reports a repeat as no change', verifying, verifying, false],
        ['reports a repeated verdict as no change', deployed, deployed, false],
        ['does not go back to an earlier phase', verifying, pushing, false],
        ['does not reopen a finished rollout', unserved, verifying, false],
        ['does not change a verdict', failed, deployed, false],
        ['keeps a running rollout from another of its id', queued, entered(later, 'verifying', START), false],
        ['keeps a finished rollout from another of its id', deployed, later, false],
        ['frees the id of a rollout that found no worker', unserved, later, true],
        ['frees it for no earlier start', unserved, sampleResult({ startedAt: secondsIn(-60) }), false],
      ];
      for (const [title, first, second, changes] of cases) {
        it(title, async () => {
          assert.deepEqual([await ledger.save(first), await ledger.save(second)], [true, changes]);
          const kept = changes ? second : first;
          assert.deepEqual(await ledger.get('r1'), kept);
          assert.deepEqual(await ledger.list({ app: kept.app, statuses: [kept.status] }, 5), [kept]);
        });
      }

      it('ends at the verdict, and reports it once, however two workers race', async () => {
        const other = database.open();
        const saves = [verifying, deployed, queued, deployed, pushing, deployed];
        const changed = await Promise.all(saves.map((result, index) => (index % 2 ? ledger : other).save(result)));
        assert.deepEqual(await other.get('r1'), deployed);
        assert.equal(saves.filter((result, index) => result === deployed && changed[index]).length, 1);
      });
    });

    it('wants a rollout from its first save until it is stopped, and again once it advances', async () => {
      const wantedAfter = async (step: Promise<unknown>) => (await step, ledger.isWanted('r1'));
      assert.equal(await wantedAfter(ledger.markStopping('r1', stepsOf(verifying))), false);
      assert.equal(await wantedAfter(ledger.save(verifying)), true);
      assert.equal(await wantedAfter(ledger.markStopping('r1', stepsOf(verifying))), false);
      assert.equal(await wantedAfter(ledger.save({ ...verifying, waitingFor: 'pods' })), false);
      assert.equal(await wantedAfter(ledger.save(pushing)), false);
      const rollingBack = entered(verifying, 'rolling-back', START + 3);
      assert.equal(await wantedAfter(ledger.save(rollingBack)), true);
      assert.equal(await wantedAfter(ledger.save(finished(rollingBack, outcomeFor('cancelled', '-'), START))), false);
    });

    for (const order of ['before', 'after']) {
      it(`keeps a rollback wanted if a discarded task's writes come ${order} it`, async () => {
        // The cancel came during the push, so the rollback skips `verifying`.
        const rollingBack = entered(pushing, 'rolling-back', START + 3);
        const discardedTask = () => ledger.save(verifying).then(() => ledger.markStopping('r1', stepsOf(verifying)));
        await ledger.save(pushing);
        if (order === 'before') await discardedTask();
        await ledger.save(rollingBack);
        if (order === 'after') await discardedTask();
        assert.deepEqual([await ledger.get('r1'), await ledger.isWanted('r1')], [rollingBack, true]);
        await ledger.markStopping('r1', stepsOf(rollingBack));
        assert.equal(await ledger.isWanted('r1'), false);
      });
    }

    it('gives back any text as it came, also as an id or app', async () => {
      const odd = [
        'a\0b',
        'a\0c',
        '\ud800',
        '\udc00',
        '🚀 e\u0301\u2028',
        `'); drop table x; -- $1 ? %`,
        '',
        '\\u0000',
      ];
      const texts = [...odd, fc.sample(fc.string({ minLength: 9000, maxLength: 9000 }), { seed: 1, numRuns: 1 })[0]!];
      for (const text of texts) {
        const result = sampleResult({ id: text, app: text, author: text, warnings: [text] });
        await ledger.save(result);
        assert.deepEqual([await ledger.get(text), await ledger.list({ app: text }, 5)], [result, [result]]);
        const lock = { reason: text, by: text, since: secondsIn(0) };
        await ledger.setLock(lock);
        assert.deepEqual(await ledger.locks(), [lock]);
      }
      assert.equal(await ledger.get('unknown'), undefined);
    });

    it('lists and counts what a filter over an array would', async () => {
      const outcomes: (Outcome | undefined)[] = [
        undefined,
        { status: 'deployed' },
        outcomeFor('timeout', '-'),
        outcomeFor('locked', '-'),
        outcomeFor('app-not-found', '-'),
      ];
      const apps = ['argocd/a', 'argocd/b', 'team/a'];
      const time = fc.integer({ min: 0, max: 20 }).map(secondsIn);
      const fields = fc.record({ app: fc.constantFrom(...apps), kind: fc.constantFrom(...KINDS), startedAt: time });
      const all = fc
        .sample(fc.tuple(fields, fc.constantFrom(...outcomes)), { seed: 7, numRuns: 120 })
        .map(([given, outcome], index) => {
          // Ties in time go by the id's bytes, whatever the database's locale.
          const result = sampleResult({ ...given, id: `${'aB_-'[index % 4]}${index}` });
          return outcome ? finished(result, outcome, START) : result;
        });
      await Promise.all(all.map((result) => ledger.save(result)));
      all.sort((one, other) => (isOlder(one, other) ? 1 : -1));

      const code = fc.constantFrom('timeout', 'app-not-found');
      const statuses = fc.subarray(['running', 'deployed', 'failed', 'refused', 'planned'] as const);
      const filters = fc.record(
        {
          app: fc.constantFrom(...apps),
          statuses,
          kinds: fc.subarray([...KINDS]),
          code,
          exceptCode: code,
          startedAfter: time,
          startedUntil: time,
        },
        { requiredKeys: [] },
      );
      const matches = (filter: LedgerFilter) => (result: RolloutResult) =>
        (filter.app ?? result.app) === result.app &&
        (filter.statuses?.includes(result.status) ?? true) &&
        (filter.kinds?.includes(result.kind) ?? true) &&
        (!filter.code || filter.code === result.reason?.code) &&
        (!filter.exceptCode || filter.exceptCode !== result.reason?.code) &&
        result.startedAt > (filter.startedAfter ?? '') &&
        result.startedAt <= (filter.startedUntil ?? '9');
      let found = 0;
      const sparse = fc
        .tuple(filters, fc.nat(127))
        .map(([filter, mask]): LedgerFilter =>
          Object.fromEntries(Object.entries(filter).filter((_, index) => mask & (1 << index))),
        );
      const agrees = fc.asyncProperty(
        sparse,
        fc.integer({ min: 1, max: 30 }),
        fc.nat(5),
        async (filter, limit, offset) => {
          const expected = all.filter(matches(filter));
          found += expected.length;
          assert.deepEqual(await ledger.list(filter, limit, offset), expected.slice(offset, offset + limit));
          assert.equal(await ledger.count(filter), expected.length);
          assert.equal(await ledger.count(filter, limit), Math.min(limit, expected.length));
        },
      );
      await fc.assert(agrees, { seed: 11, numRuns: 80 });
      assert.ok(found > 500, 'the filters matched too little to show anything');
    });

    it('keeps one lock for each app and one for all, across a restart', async () => {
      const all = { reason: 'incident', by: 'ops', since: secondsIn(0) };
      const one = { ...all, app: 'argocd/checkout', until: secondsIn(1) };
      for (const lock of [{ ...one, reason: 'replaced' }, all, one]) await ledger.setLock(lock);
      assert.deepEqual(await database.open().locks(), [all, one]);
      assert.deepEqual(
        [await ledger.removeLock(), await ledger.removeLock(), await ledger.removeLock('argocd/x')],
        [true, false, false],
      );
      assert.deepEqual(await ledger.locks(), [one]);
      assert.deepEqual([await ledger.removeLock(one.app), await ledger.locks()], [true, []]);
    });
  });
}
