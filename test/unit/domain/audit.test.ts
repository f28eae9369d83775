import assert from 'node:assert/strict';
import fc from 'fast-check';
import { csvCell } from '../../../src/domain/audit/csv.js';
import { deploymentsIn, factsOf } from '../../../src/domain/audit/deployments.js';
import { doraOf, MAX_POINTS } from '../../../src/domain/audit/dora.js';
import { checkPeriodWithStart, checkRetention } from '../../../src/domain/audit/period.js';
import { DAY } from '../../../src/domain/common/duration.js';
import { eventsOf } from '../../../src/domain/rollout/events.js';
import { entered, finished, outcomeFor } from '../../../src/domain/rollout/result.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';

describe('a period', () => {
  const GOOD = [
    [{}, START - 30 * DAY, undefined],
    [{ since: '2d', until: '1d' }, START - 2 * DAY, START - DAY],
    [{ since: '2026-02-01', until: '2026-03-01T01:00+01:00' }, Date.UTC(2026, 1), Date.UTC(2026, 2)],
    [{ until: '2025-01-31' }, Date.UTC(2025, 0), Date.UTC(2025, 0, 31)],
  ];
  for (const [request, since, until] of GOOD)
    it(`reads ${JSON.stringify(request)}`, () =>
      assert.deepEqual(checkPeriodWithStart(request, START), { since, until }));

  for (const since of ['', '30', 'yesterday', '2026-02-30', '2026-13-01', '2026-03-01T09:00', '-1d'])
    it(`refuses "${since}"`, () =>
      assert.throws(() => checkPeriodWithStart({ since }, START), /"since" cannot be.*30d/));

  it('refuses one that ends before it begins', () =>
    assert.throws(() => checkPeriodWithStart({ since: '1d', until: '2d' }, START), /must be earlier/));

  it('takes no minutes for months of retention', () => {
    assert.equal(checkRetention('400d'), 400 * DAY);
    for (const text of ['12m', '1y', '0d']) assert.throws(() => checkRetention(text), /at least one day/);
  });
});

describe('a CSV cell', () => {
  const CELLS = [
    ['month end', 'month end'],
    ['=1+1', "'=1+1"],
    [' @SUM(A1)', "' @SUM(A1)"],
    ['\t-2', "' -2"],
    ['a;=1,+2', `"a;'=1,'+2"`],
    ['say "hi"\r\n', '"say ""hi""  "'],
  ];
  for (const [text, cell] of CELLS) it(`of ${JSON.stringify(text)}`, () => assert.equal(csvCell(text), cell));

  it('starts no formula and no row, wherever a spreadsheet splits it', () => {
    const text = fc.string({ unit: fc.constantFrom(...'=+-@,;" \t\r\na') });
    const isInert = (cell) => !/[\r\n]/.test(cell) && cell.split(/[,;]/).every((part) => !/^[\s"]*[=+\-@]/.test(part));
    fc.assert(
      fc.property(text, (given) => isInert(csvCell(given))),
      { seed: 16, numRuns: 500 },
    );
  });
});

describe('the events of a rollout that has none stored', () => {
  const rollingBack = entered(sampleResult({ author: 'ci' }), 'rolling-back', START + 5000);
  const end = (rollout, code) => finished(rollout, outcomeFor(code, '-'), START + 9000);
  const CASES = [
    ['runs', sampleResult({ author: 'ci' }), ['deploy ci running 0']],
    ['rolls back', rollingBack, ['deploy ci running 0', 'rollback ci running 5']],
    ['was terminated', end(rollingBack, 'terminated'), ['deploy ci aborted 0', 'rollback ci aborted 5']],
    [
      'release 0.1.0 cancelled',
      end(sampleResult({ author: 'ci' }), 'cancelled'),
      ['deploy ci cancelled 0', 'cancel an unnamed caller 9'],
    ],
    ['only watches', sampleResult({ kind: 'watch' }), []],
  ];
  for (const [name, rollout, expected] of CASES) {
    it(name, () => {
      const brief = ({ action, by, status, at }) =>
        [action, by, status, String((Date.parse(at) - START) / 1000)].filter(Boolean).join(' ');
      assert.deepEqual(eventsOf(rollout).map(brief), expected);
    });
  }
});

describe('the DORA figures', () => {
  /** One rollout every 100 s, each from the version before it, and 10 s long. */
  function historyOf(steps) {
    return steps.map(([tag, status, fields], index) =>
      sampleResult({
        id: `r${index}`,
        status,
        images: [`web:${tag}`],
        previousImages: [`web:${steps[index - 1]?.[0] ?? 'v1'}`],
        commit: 'c',
        startedAt: secondsIn(index * 100),
        finishedAt: status === 'running' ? undefined : secondsIn(index * 100 + 10),
        ...fields,
      }),
    );
  }
  const doraOfAll = (rollouts, scope) =>
    doraOf(deploymentsIn(rollouts.map(factsOf)), { apps: [], since: START, until: START + 2 * DAY, ...scope });
  const restore = { kind: 'restore' };
  const sourced = (seconds) => ({ source: { time: secondsIn(seconds) } });

  // prettier-ignore
  const CASES = [
    // The deployments, the fail rate, the lead time and the recovery.
    ['nothing', [], [0, null, null, null]],
    ['its own rollback', [['v2', 'deployed'], ['v3', 'failed', { rollback: { status: 'deployed', commit: 'd' } }]], [2, 0.5, null, 10]],
    ['a fix', [['v2', 'failed'], ['v3', 'failed'], ['v4', 'deployed'], ['v5', 'deployed']], [4, 0.5, null, 160]],
    ['no recovery yet', [['v2', 'failed', { rollback: { status: 'failed', commit: 'd' } }]], [1, 1, null, null]],
    ['a later rollback', [['v2', 'deployed'], ['v3', 'deployed'], ['v2', 'deployed', restore]], [2, 0.5, null, 110]],
    ['a rollback of a failure', [['v2', 'failed'], ['v1', 'deployed', restore]], [1, 1, null, 110]],
    ['a version that came twice', [['v2', 'deployed'], ['v3', 'deployed'], ['v2', 'deployed'], ['v4', 'deployed'], ['v2', 'deployed'], ['v4', 'deployed', restore]], [5, 0.2, null, 110]],
    ['a rollback of another app', [['v2', 'deployed'], ['v1', 'deployed', { ...restore, app: 'argocd/cart' }]], [1, 0, null, null]],
    ['a stage that went back without a commit', [['v2', 'deployed'], ['v1', 'deployed', { ...restore, commit: undefined, release: { goesBack: { from: ['web:v2'] } } }]], [1, 1, null, 110]],
    ['what wrote nothing', [['v2', 'failed', { commit: undefined }], ['v2', 'deployed', { commit: undefined }]], [0, null, null, null]],
    ['what wrote and has no verdict', [['v2', 'aborted'], ['v3', 'superseded'], ['v4', 'running']], [3, 0, null, null]],
    ['a branch, merged or not', [['v2', 'failed', { kind: 'branch', reason: { code: 'timeout' } }], ['v3', 'deployed', { kind: 'branch' }]], [1, 0, null, null]],
    ['an unverified fix', [['v2', 'failed'], ['v3', 'deployed', { unverified: true }]], [2, 0.5, null, null]],
    ['lead times', [['v2', 'deployed', sourced(-90)], ['v3', 'deployed', sourced(-90)], ['v4', 'deployed', sourced(999)], ['v5', 'aborted', sourced(0)]], [4, 0, 150, null]],
  ];
  for (const [name, steps, expected] of CASES) {
    it(`of ${name}`, () => {
      const { deployments, changeFailRate, leadTimeSeconds, recoverySeconds } = doraOfAll(historyOf(steps));
      assert.deepEqual([deployments, changeFailRate, leadTimeSeconds, recoverySeconds], expected);
    });
  }

  it('has weeks that begin on Monday, and a bounded series', () => {
    const { series, by } = doraOfAll([], { since: START - DAY, by: 'week' });
    assert.deepEqual([by, ...series.map(({ start }) => start.slice(0, 10))], ['week', '2026-02-23', '2026-03-02']);
    assert.equal(doraOfAll([], { since: 0, by: 'day' }).series.length, MAX_POINTS);
  });

  it('do not depend on the order of the rows, and the series adds up to them', () => {
    const step = fc.tuple(
      fc.constantFrom('v1', 'v2', 'v3'),
      fc.constantFrom('deployed', 'failed', 'cancelled'),
      fc.record({ kind: fc.constantFrom('deploy', 'restore'), app: fc.constantFrom('a', 'b') }),
    );
    const property = fc.property(fc.array(step), fc.constantFrom('day', 'week'), (steps, by) => {
      const history = historyOf(steps).map((rollout, index) => {
        const start = index * 10_000;
        return { ...rollout, startedAt: secondsIn(start), finishedAt: secondsIn(start + 10) };
      });
      const dora = doraOfAll(history, { by });
      const sum = (field) => dora.series.reduce((total, point) => total + point[field], 0);
      assert.deepEqual(doraOfAll(history.toReversed(), { by }), dora);
      assert.equal(dora.deployments, history.filter(({ kind }) => kind === 'deploy').length);
      assert.deepEqual([sum('deployments'), sum('failedDeployments')], [dora.deployments, dora.failedDeployments]);
      assert.equal(dora.deploymentsPerDay, dora.deployments / 2);
    });
    fc.assert(property, { seed: 16, numRuns: 200 });
  });
});
