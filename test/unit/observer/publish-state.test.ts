import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  MAX_EXITS,
  observe,
  observeDeletion,
  stateOfExistingApp,
  SUMMARY_INTERVAL_MS,
  takeSummary,
} from '../../../src/domain/observer/publish-state.js';
import type { AppChange, AppRow, Instance, InstanceState } from '../../../src/domain/observer/rows.js';
import { secondsIn, START } from '../../support/samples.js';

function pod(name: string, state: InstanceState = 'healthy', more: Partial<Instance> = {}): Instance {
  return { name, state, ip: '10.0.0.1', images: [], restarts: 0, ...more };
}

function exited(second: number, restarts = 0, container = 'app'): Partial<Instance> {
  return {
    restarts,
    lastExit: { container, exitCode: 1, stage: 'before-health-check-timeout', at: secondsIn(second) },
  };
}

function row(...instances: Instance[]): AppRow {
  const workloads = [{ kind: 'Deployment', name: 'web', status: 'healthy' as const, replicas: 1, instances }];
  return {
    app: 'argocd/shop',
    revision: 'r1',
    images: [],
    rollout: null,
    sync: 'Synced',
    health: 'Healthy',
    workloads,
  };
}

type Observation = [second: number, row: AppRow | 'gone'];

/** Publishing begins at second 0, with the app as `first`. */
function play(first: AppRow, observations: Observation[]) {
  let state = stateOfExistingApp(first, START, START);
  const transitions: string[] = [];
  const summaries: (AppChange & { second: number })[] = [];
  function passTime(until: number): void {
    if (state.dueAt === undefined || state.dueAt > until) return;
    const [second, taken] = [(state.dueAt - START) / 1000, takeSummary(state, state.dueAt)];
    summaries.push({ ...taken.summary, second });
    state = taken.state;
  }
  for (const [second, seen] of observations) {
    const now = START + second * 1000;
    passTime(now);
    const update = seen === 'gone' ? observeDeletion(state, now) : observe(state, seen, START, now);
    transitions.push(...update.instanceChanges.map(({ name, state, ip }) => `${second} ${name} ${state} ${ip}`));
    state = update.state;
  }
  passTime(Infinity);
  return { transitions, summaries, state };
}

describe('what is published of an app', () => {
  const steady = row(pod('a'));
  const at = (revision: string): AppRow => ({ ...steady, revision });

  describe('tells transitions at once', () => {
    const cases: [string, Observation[], string[]][] = [
      [
        'none for what stays as it is',
        [
          [1, steady],
          [2, at('r2')],
        ],
        [],
      ],
      [
        'a new pod, its IP and its health',
        [
          [1, row(pod('a'), pod('b', 'starting', { ip: undefined }))],
          [2, row(pod('a'), pod('b', 'starting', { ip: '10.0.0.2' }))],
          [3, row(pod('a'), pod('b', 'healthy', { ip: '10.0.0.2' }))],
        ],
        ['1 b starting undefined', '2 b starting 10.0.0.2', '3 b healthy 10.0.0.2'],
      ],
      ['a pod that vanishes is killed', [[1, row()]], ['1 a killed 10.0.0.1']],
      [
        'but only once',
        [
          [1, row(pod('a', 'killed'))],
          [2, row()],
        ],
        ['1 a killed 10.0.0.1'],
      ],
      [
        'and not after it has finished',
        [
          [1, row(pod('a', 'finished'))],
          [2, row()],
        ],
        ['1 a finished 10.0.0.1'],
      ],
      ['the pods of a deleted app', [[1, 'gone']], ['1 a killed 10.0.0.1']],
    ];
    for (const [title, observations, expected] of cases)
      it(title, () => assert.deepEqual(play(steady, observations).transitions, expected));
  });

  describe('tells summaries', () => {
    const cases: [string, Observation[], string[]][] = [
      [
        'none of an app that has not changed',
        [
          [1, steady],
          [500, steady],
        ],
        [],
      ],
      [
        'a second after a change, with what followed it',
        [
          [5, at('r2')],
          [5.5, at('r3')],
        ],
        ['6 r3'],
      ],
      [
        'the next not before 10 s have passed',
        [
          [5, at('r2')],
          [7, at('r3')],
          [15, at('r4')],
        ],
        ['6 r2', '16 r4'],
      ],
      [
        'promptly again after a quiet time',
        [
          [5, at('r2')],
          [60, at('r3')],
        ],
        ['6 r2', '61 r3'],
      ],
      [
        'none of a change that is undone in time',
        [
          [5, at('r2')],
          [7, at('r3')],
          [8, at('r2')],
        ],
        ['6 r2'],
      ],
    ];
    for (const [title, observations, expected] of cases) {
      it(title, () =>
        assert.deepEqual(
          play(steady, observations).summaries.map(({ second, revision }) => `${second} ${revision}`),
          expected,
        ),
      );
    }
  });

  describe('tells exits', () => {
    const crashed = (...exit: Parameters<typeof exited>) => row(pod('a', 'failed', exited(...exit)));
    const cases: [string, AppRow, Observation[], number[][]][] = [
      [
        'once, before and after the restart',
        steady,
        [
          [1, crashed(1, 0)],
          [3, crashed(1, 1)],
        ],
        [[1], []],
      ],
      [
        'once, even if its time is restated',
        steady,
        [
          [1, crashed(1, 1)],
          [3, row(pod('a', 'healthy', exited(3, 1)))],
          [4, row(pod('a', 'killed', exited(3, 1)))],
        ],
        [[1], []],
      ],
      [
        'of a restart between two looks',
        steady,
        [
          [1, crashed(1)],
          [3, row(pod('a', 'healthy', exited(2, 2)))],
        ],
        [[1], [2]],
      ],
      [
        'all of an interval together',
        steady,
        [
          [1, crashed(1)],
          [3, crashed(3, 1)],
          [5, crashed(5, 2)],
        ],
        [[1], [3, 5]],
      ],
      [
        'also of a pod that is gone by then',
        steady,
        [
          [1, crashed(1)],
          [1.5, row()],
        ],
        [[1]],
      ],
      [
        'of each container',
        steady,
        [
          [1, crashed(1)],
          [1.2, crashed(1, 0, 'proxy')],
          [1.4, crashed(1)],
        ],
        [[1, 1]],
      ],
      [
        'not from before publishing began',
        crashed(-5),
        [
          [1, crashed(-5)],
          [2, crashed(2, 1)],
        ],
        [[2]],
      ],
      ['not of an old pod that shows up late', row(), [[1, crashed(-5)]], [[]]],
      ['that came while the first look was on its way', crashed(0), [], [[0]]],
    ];
    for (const [title, first, observations, expected] of cases) {
      it(title, () =>
        assert.deepEqual(
          play(first, observations).summaries.map(({ exits }) => exits.map((exit) => exit.at)),
          expected.map((seconds) => seconds.map(secondsIn)),
        ),
      );
    }

    it('up to a limit, and forgets them with their pods', () => {
      const many = Array.from({ length: MAX_EXITS + 5 }, (_, index) => pod(`p${index}`, 'failed', exited(1)));
      const { summaries, state } = play(steady, [
        [1, row(...many)],
        [5, steady],
      ]);
      assert.deepEqual([summaries[0]?.exits.length, state.recordedExits], [MAX_EXITS, {}]);
    });
  });

  describe('tells workloads as deleted', () => {
    const empty = { ...steady, workloads: [] };
    const cases: [string, Observation[], string[]][] = [
      ['when the app goes', [[1, 'gone']], ['gone: web deleted']],
      [
        'once, when only they go',
        [
          [1, empty],
          [20, { ...empty, revision: 'r2' }],
        ],
        ['here: web deleted', 'here: '],
      ],
      [
        'when they go just before the app',
        [
          [1, empty],
          [1.5, 'gone'],
        ],
        ['gone: web deleted'],
      ],
      [
        'until the app comes back',
        [
          [1, 'gone'],
          [3, steady],
        ],
        ['gone: web deleted', 'here: web healthy'],
      ],
      [
        'not if they are back in time',
        [
          [1, 'gone'],
          [1.5, at('r2')],
        ],
        ['here: web healthy'],
      ],
    ];
    const said = ({ deleted, workloads }: AppChange) =>
      `${deleted ? 'gone' : 'here'}: ${workloads.map(({ name, status }) => `${name} ${status}`)}`;
    for (const [title, observations, expected] of cases)
      it(title, () => assert.deepEqual(play(steady, observations).summaries.map(said), expected));
  });

  it('keeps its distance, tells each exit once and ends on the truth, whatever happens', () => {
    const steps = fc.array(
      fc.record({
        wait: fc.integer({ min: 1, max: 14 }),
        pod: fc.nat(2),
        does: fc.constantFrom('crash', 'restart', 'go'),
      }),
      { maxLength: 40 },
    );
    const holds = fc.property(steps, (script) => {
      const pods = new Map([['a', pod('a')]]);
      const exits: string[] = [];
      let second = 0;
      const observations = script.map(({ wait, pod: index, does }): Observation => {
        const name = 'abc'.charAt(index);
        const old = pods.get(name) ?? pod(name);
        second += wait;
        if (does === 'go') pods.delete(name);
        if (does === 'restart') pods.set(name, { ...old, state: 'healthy', restarts: old.restarts + 1 });
        if (does === 'crash') pods.set(name, pod(name, 'failed', exited(second, old.restarts)));
        if (does === 'crash') exits.push(`${name} ${secondsIn(second)}`);
        return [second, row(...pods.values())];
      });
      const { summaries } = play(steady, observations);
      assert.deepEqual(
        summaries.flatMap((summary) => summary.exits.map((exit) => `${exit.pod} ${exit.at}`)),
        exits,
      );
      for (const [index, next] of summaries.slice(1).entries())
        assert.ok((next.second - summaries[index]!.second) * 1000 >= SUMMARY_INTERVAL_MS);
      assert.deepEqual((summaries.at(-1) ?? steady).workloads, row(...pods.values()).workloads);
    });
    fc.assert(holds, { seed: 5, numRuns: 200 });
  });
});
