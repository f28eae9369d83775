// Checks as rules of the judge, in simulated time.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  crashing,
  LATER,
  oldView,
  OURS,
  pod,
  READY,
  rolling,
  STARTING,
  time,
  unprobed,
  V2,
  V3,
  view,
  workload,
} from './builders.js';
import { CHANGE, play, type ScriptedCheck, type Story, table, TIMEOUT, WATCHING } from './play.js';

const GOOD: ScriptedCheck = { reads: [[0, 'pass']] };
const BAD: ScriptedCheck = { reads: [[0, 'breach']] };
const BLIND: ScriptedCheck = { reads: [[0, 'inconclusive']] };
const reading = (...reads: ScriptedCheck['reads']): ScriptedCheck => ({ reads });
const checked = (errors: ScriptedCheck, soak = 0): Story => ({
  sees: view(),
  checks: { errors },
  settings: { soak: soak * 1000 },
});
const healthyAt = (second: number): Story['sees'] => [
  [0, rolling(STARTING)],
  [second, view()],
];
const withPod = (status: object) => view({ workloads: [workload(V2, [pod('web-2', { [V2]: status })])] });
const secondsOf = (story: Story): number[] => play(story).measured.map(({ second }) => second);

describe('judge: checks', () => {
  table({
    'passes on one good measurement': { ...checked(GOOD), ends: 'deployed' },
    'fails on three breaches in a row': {
      ...checked(BAD),
      ends: 'check-failed',
      at: 30,
      says: /^The check errors was breached 3 times in a row: breach at 30\.$/,
    },
    'or on as many as the check says': { ...checked({ ...BAD, failures: 1 }), ends: 'check-failed' },
    'forgives two': { ...checked(reading([0, 'breach'], [20, 'pass'])), ends: 'deployed', at: 30 },
    'counts again after a pass': {
      ...checked(reading([0, 'breach'], [20, 'pass'], [40, 'breach'], [70, 'pass']), 100),
      ends: 'deployed',
      at: 100,
    },
    'but not after a measurement without data': {
      ...checked(reading([0, 'breach'], [20, 'inconclusive'], [50, 'breach'])),
      ends: 'check-failed',
      at: 60,
    },
    'aborts at the timeout without data': {
      ...checked(BLIND),
      ends: 'check-inconclusive',
      at: TIMEOUT,
      says: /waiting for the check errors to pass \(inconclusive at/,
    },
    'and with too few breaches by then': {
      ...checked({ ...BAD, every: 200 }),
      ends: 'check-inconclusive',
      at: TIMEOUT,
      says: /breach 2 of 3/,
    },
    'passes once data comes': { ...checked(reading([0, 'inconclusive'], [40, 'pass'])), ends: 'deployed', at: 45 },
    'does not wait a whole period for a first sample': {
      ...checked({ ...reading([0, 'inconclusive'], [7, 'pass']), earlyUntil: 7, every: 3600 }),
      ends: 'deployed',
      at: 8,
    },
    'needs every check': {
      sees: view(),
      checks: { good: GOOD, blind: BLIND },
      ends: 'check-inconclusive',
      at: TIMEOUT,
      says: /check blind/,
    },
    'fails on one while another is blind': {
      sees: view(),
      checks: { blind: BLIND, bad: BAD },
      ends: 'check-failed',
      at: 30,
    },
    'takes any name': { sees: view(), checks: { constructor: BAD }, ends: 'check-failed', at: 30 },

    'does not hold the old version against the new': {
      ...checked(reading([0, 'breach'], [100, 'pass'])),
      sees: healthyAt(100),
      ends: 'deployed',
      at: 100,
    },
    'nor for it': {
      ...checked(reading([0, 'pass'], [100, 'breach'])),
      sees: healthyAt(100),
      ends: 'check-failed',
      at: 130,
    },
    'counts `after` from when the conditions hold': {
      ...checked({ ...reading([0, 'breach'], [160, 'pass']), after: 60 }),
      sees: healthyAt(100),
      ends: 'deployed',
      at: 160,
    },
    'says so if the timeout comes first': {
      ...checked({ ...GOOD, after: 60 }),
      sees: healthyAt(280),
      ends: 'check-inconclusive',
      at: TIMEOUT,
      says: /it begins 1m after the version is healthy/,
    },
    'lets a first measurement end that the timeout falls into': {
      ...checked({ ...GOOD, takes: 9 }),
      sees: healthyAt(299),
      ends: 'deployed',
      at: 308,
    },
    'blames the pods if they never get ready': { ...checked(BAD), sees: rolling(STARTING), ends: 'timeout' },
    'or crash': {
      ...checked(BLIND),
      sees: [
        [0, view()],
        [20, withPod(crashing(3))],
      ],
      ends: 'crash-loop',
      at: 20,
    },
    'gives way to a newer version': {
      ...checked(BAD),
      sees: [
        [0, view()],
        [20, view({ workloads: [workload(V3)], revision: LATER })],
      ],
      versions: { [LATER]: [V3] },
      ends: 'superseded',
      at: 20,
    },

    'ends no sooner than the soak': { ...checked(GOOD, 100), ends: 'deployed', at: 100 },
    'fails during the soak': { ...checked(reading([0, 'pass'], [10, 'breach']), 100), ends: 'check-failed', at: 45 },
    'does not pass in the middle of a breach': {
      ...checked(reading([0, 'pass'], [85, 'breach']), 100),
      ends: 'check-failed',
      at: 120,
    },
    'nor on a pass from before the soak ended': {
      ...checked({ ...reading([0, 'pass'], [99, 'breach']), failures: 1, every: 3600 }, 100),
      ends: 'check-failed',
      at: 100,
    },
    'nor once the check has gone blind': {
      ...checked(reading([0, 'pass'], [95, 'inconclusive']), 100),
      ends: 'check-inconclusive',
      at: TIMEOUT + 100,
    },
    'nor on a measurement that began before the soak ended': {
      ...checked({ ...reading([0, 'pass'], [95, 'inconclusive']), every: 90, takes: 11 }, 100),
      ends: 'check-inconclusive',
      at: TIMEOUT + 100,
    },
    'measures again when the settle time has ended': {
      ...checked(reading([0, 'pass'], [5, 'breach'])),
      sees: view({ workloads: [workload(V2, [unprobed(pod('web-2', { [V2]: READY }))])] }),
      ends: 'check-failed',
      at: 40,
    },
    'measures at the end of a soak that started again, although that is past the timeout': {
      ...checked({ ...GOOD, takes: 5, every: 3600 }, 100),
      sees: [
        [0, rolling(STARTING)],
        [290, view()],
        [380, withPod({ ...READY, restartCount: 1 })],
      ],
      ends: 'deployed',
      at: 485,
    },

    'drops a measurement during which the conditions broke': {
      ...checked({ ...reading([0, 'pass'], [1, 'inconclusive']), takes: 5 }),
      sees: [
        [0, view()],
        [1, withPod(STARTING)],
        [2, view()],
      ],
      ends: 'check-inconclusive',
      at: TIMEOUT,
    },
    'keeps the breaches while they do not hold': {
      ...checked(BAD),
      sees: [
        [0, view()],
        [20, withPod(STARTING)],
        [100, view()],
      ],
      ends: 'check-failed',
      at: 100,
    },
    'and does not start `after` again': {
      ...checked({ ...GOOD, after: 60 }),
      sees: [
        [0, view()],
        [20, withPod(STARTING)],
        [30, view()],
      ],
      ends: 'deployed',
      at: 60,
    },
    'does not pass on what it measured before it lost sight of the app': {
      checks: { slow: { ...GOOD, takes: 9 }, errors: { ...reading([0, 'pass'], [5, 'inconclusive']), every: 3600 } },
      sees: [
        [0, view()],
        [5, 'unavailable'],
        [50, view()],
      ],
      ends: 'check-inconclusive',
      at: TIMEOUT,
    },

    'does not pass without a check that the file has lost': {
      ...checked({ ...GOOD, absent: [50, Infinity] }, 100),
      ends: 'check-inconclusive',
      at: TIMEOUT + 100,
      says: /the configuration file no longer has it/,
    },
    'goes on when it is back': { ...checked({ ...GOOD, absent: [0, 50] }), ends: 'deployed', at: 50 },

    'checks a rollout that only watches': { ...checked(BAD), expectation: WATCHING, ends: 'check-failed', at: 30 },
    'a commit under slipway verify': {
      ...checked(BAD),
      before: view(),
      expectation: {
        images: [],
        change: { ...CHANGE, committed: false },
        verifies: { committedAt: Date.parse(time(-30)) },
      },
      ends: 'check-failed',
      at: 30,
    },
    'rendered manifests': { ...checked(BAD), expectation: { file: 'web.yaml' }, ends: 'check-failed', at: 30 },
    'and an app under fire-and-forget': {
      ...checked(BAD),
      settings: { fireAndForget: true },
      ends: 'check-failed',
      at: 30,
    },
  });

  it('measures at its pace, and once more at the end', () => {
    assert.deepEqual(secondsOf(checked({ ...GOOD, after: 10, every: 20 }, 60)), [10, 30, 50, 60]);
  });

  it('does not measure a breach sooner for the end of the soak, or for conditions that come and go', () => {
    const sees = [0, 2, 4, 6].flatMap((second) => [
      [second, view()],
      [second + 1, withPod(STARTING)],
    ]) as Story['sees'][];
    assert.deepEqual(secondsOf(checked(BAD, 16)), [0, 15, 30]);
    assert.deepEqual(secondsOf({ ...checked(BAD), sees: [...sees, [8, view()]] as Story['sees'] }), [0, 15, 30]);
  });

  it('gives the values as evidence', () => {
    const { status, reason } = play(checked(BAD));
    const evidence = [0, 15, 30].map((second) => ({ resource: 'Check/errors', message: `breach at ${second}` }));
    assert.deepEqual([status, reason.evidence], ['failed', evidence]);
  });

  it('tells of a breach during the soak', () => {
    const { waits } = play(checked(reading([0, 'breach'], [10, 'pass']), 60));
    assert.ok(waits.includes('the soak of 1m to end, and for the check errors to pass (breach 1 of 3: breach at 0)'));
  });
});

describe('judge, whatever the checks find', () => {
  const kind = fc.constantFrom('pass', 'pass', 'breach', 'inconclusive');
  const check = fc.record({
    reads: fc.array(kind, { minLength: 1, maxLength: 8 }).map((kinds) => kinds.map((one, i) => [i * 17, one])),
    every: fc.constantFrom(10, 25, 120),
    after: fc.constantFrom(0, 0, 30),
    failures: fc.integer({ min: 1, max: 3 }),
    takes: fc.constantFrom(0.1, 0.1, 8),
  });
  const sights = [
    view(),
    view(),
    view(),
    withPod(STARTING),
    oldView({ revision: OURS, outOfSync: ['web'] }),
    'unavailable',
  ];
  const stories = fc.record({
    checks: fc.oneof(fc.record({ one: check }), fc.record({ one: check, other: check })),
    sees: fc
      .array(fc.constantFrom(...sights), { maxLength: 5 })
      .map((shown) => [...shown, sights[0]].map((sight, i) => [i * 23, sight])),
    settings: fc.record({ soak: fc.constantFrom(0, 40_000) }),
  }) as fc.Arbitrary<Story>;

  it('passes only on a last good measurement of each, fails only on a run of breaches, and else aborts in time', () => {
    const endings = new Set<string>();
    const holds = (story: Story): void => {
      const { status, reason, seconds, measured } = play(story);
      const ending = reason?.code ?? status;
      endings.add(ending);
      const soak = story.settings.soak / 1000;
      const script = story.sees as [number, unknown][];
      const isHealthy = (sight: unknown): boolean => sights.slice(0, 3).includes(sight as never);
      const [firstHealthy] = script.find(([, sight]) => isHealthy(sight));
      const sightAt = (second: number): unknown => script.findLast(([from]) => from <= second)[1];

      const runs = Object.entries(story.checks).map(([name, { after, takes, failures }]) => {
        const begun = measured.filter((one) => one.check === name);
        for (const { second } of begun) assert.ok(second >= firstHealthy + after && isHealthy(sightAt(second)));
        const answered = begun.filter(({ second }) => second + takes <= seconds + 0.001);
        if (ending === 'deployed') {
          assert.equal(answered.at(-1).kind, 'pass');
          assert.ok(answered.at(-1).second >= firstHealthy + soak);
        }
        // A measurement during which the conditions broke does not count, so it ends no run.
        const isWhole = (second: number): boolean =>
          script.every(([from, sight]) => from <= second || from > second + takes || isHealthy(sight));
        const counted = answered.filter(({ second, kind }) => kind !== 'inconclusive' && isWhole(second));
        return counted.length - 1 - counted.findLastIndex((one) => one.kind === 'pass') >= failures;
      });
      assert.equal(ending === 'check-failed', runs.includes(true));
      if (ending === 'check-inconclusive') assert.ok(status === 'aborted' && seconds >= TIMEOUT + soak);
      assert.ok(seconds < TIMEOUT + soak + 15);
    };
    fc.assert(fc.property(stories, holds), { seed: 20260302, numRuns: 80 });
    assert.deepEqual([...endings].sort(), ['check-failed', 'check-inconclusive', 'deployed']);
  });
});
