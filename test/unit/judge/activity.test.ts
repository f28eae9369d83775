// The activity around the judge, with Argo CD played by the test.
import assert from 'node:assert/strict';
import { CancelledFailure } from '@temporalio/common';
import { MockActivityEnvironment } from '@temporalio/testing';
import {
  createVerdictActivities,
  sharedWakeTime,
  type VerdictActivities,
} from '../../../src/activities/await-verdict.js';
import { isAbandonedVersion } from '../../../src/activities/verdict/git-queries.js';
import { ObservationCollector } from '../../../src/activities/verdict/observation-collector.js';
import type { AppView } from '../../../src/domain/common/cluster.js';
import { takeBaseline } from '../../../src/domain/judge/baseline.js';
import { INITIAL_STATE } from '../../../src/domain/judge/state.js';
import { Refresher } from '../../../src/observer/refresher.js';
import { until } from '../../support/index.js';
import {
  applied,
  crashing,
  OLD,
  oldView,
  OURS,
  refreshing,
  rolling,
  START,
  STARTING,
  sync,
  V1,
  V3,
  view,
} from './builders.js';
import { expectationOf, type Story, WATCHING } from './play.js';

const nothing = (): void => {};

function start(
  seen: AppView,
  story: Partial<Story> = {},
  { isWanted = true, info = {}, argo = {}, versions = {} } = {},
) {
  const calls: string[] = [];
  const beats: any[] = [];
  const recording = (call: string, answer?: unknown) => async () => (calls.push(call), answer);
  const connection = {
    follow: (_app: string, listener: (snapshot: object) => void) => (
      queueMicrotask(() => listener({ kind: 'seen', view: seen })),
      recording('unfollow')
    ),
    refresh: recording('refresh'),
    view: recording('view', seen),
    closedWindow: recording('window'),
    sync: recording('sync', true),
    podEvents: recording('events', []),
    podLogs: recording('logs', ['panic: no database']),
    ...argo,
  };
  const { awaitVerdict } = createVerdictActivities({
    argo: { for: () => connection },
    versions: { onChange: () => nothing, ...versions },
    ledger: { isWanted: recording('isWanted', isWanted) },
    log: { info: nothing, warn: nothing },
  } as any);
  const expectation = { ...expectationOf(story), deadline: Date.now() + 60_000 };
  const environment = new MockActivityEnvironment(info).on('heartbeat', (details) => beats.push(details));
  const answer = environment.run(awaitVerdict, { expectation, baseline: takeBaseline(oldView(), START) }) as ReturnType<
    VerdictActivities['awaitVerdict']
  >;
  const cancel = (): Promise<void> => (environment.cancel(), assert.rejects(answer, CancelledFailure));
  return { calls, beats, answer, cancel };
}

describe('when a waiting rollout wakes', () => {
  const idle = { ...INITIAL_STATE, refresh: { tries: 0, answered: 0 } };
  for (const [what, expectation, state, wakeAt, expected] of [
    ['an idle one, at the next common step', WATCHING, idle, 10_010, 10_250],
    ['but not after its deadline', WATCHING, idle, 60_010, 60_100],
    ['at its deadline', WATCHING, idle, 60_100, 60_100],
    ['past its deadline', WATCHING, idle, 70_010, 70_010],
    ['while a timer runs', WATCHING, { ...idle, since: { failing: 10 } }, 10_010, 10_010],
    ['one with its own commit', {}, idle, 10_010, 10_010],
  ] as const) {
    it(what, () => {
      assert.equal(sharedWakeTime({ ...expectationOf({ expectation }), deadline: 60_100 }, state, wakeAt), expected);
    });
  }
});

describe('awaitVerdict', () => {
  it('asks for a refresh first, says what it waits for, and lets go when cancelled', async () => {
    const { calls, beats, cancel } = start(rolling(STARTING));
    await until('a heartbeat', () => beats.length > 0);
    await cancel();
    assert.equal(beats[0].waitingFor, 'Deployment/web: 0 of 1 new pods ready');
    assert.deepEqual(calls, ['refresh', 'unfollow']);
  });

  for (const isWanted of [true, false]) {
    it(`${isWanted ? 'starts a' : 'starts no'} sync for a rollout that is ${isWanted ? 'wanted' : 'stopping'}`, async () => {
      const seen = oldView({ revision: OURS, outOfSync: ['web'], spec: { syncPolicy: {} } });
      const { calls, cancel } = start(seen, { expectation: { startsSync: 'always' } }, { isWanted });
      await until('the question to the ledger', () => calls.includes('isWanted'));
      await cancel();
      assert.equal(calls.includes('sync'), isWanted);
    });
  }

  for (const showLogs of [true, false]) {
    it(`reads ${showLogs ? 'logs under' : 'no logs without'} show-logs, and does without events that cannot be read`, async () => {
      const argo = { podEvents: () => Promise.reject(new Error('forbidden')) };
      const { answer, calls } = start(rolling(crashing(3)), { settings: { showLogs } }, { argo });
      const { judgement }: any = await answer;
      assert.equal(judgement.reason.code, 'crash-loop');
      assert.deepEqual(judgement.reason.evidence[0].logs, showLogs ? ['panic: no database'] : undefined);
      assert.equal(calls.includes('logs'), showLogs);
    });
  }

  for (const [what, podLogs, warning] of [
    [
      'cannot be read',
      () => Promise.reject(new Error('forbidden')),
      /logs of container app of pod web-2 .*: forbidden/,
    ],
    ['are empty', async () => [], /printed nothing/],
  ] as const) {
    it(`warns when the logs ${what}`, async () => {
      const { answer } = start(rolling(crashing(3)), { settings: { showLogs: true } }, { argo: { podLogs } });
      assert.match(((await answer) as any).judgement.warnings.join(), warning);
    });
  }

  for (const [who, expectation, judgements] of [
    ['waits for images that nobody has committed', WATCHING, 1],
    ['has its own commit', {}, 3],
  ] as const) {
    it(`judges three changes in a row ${judgements} times if it ${who}`, async () => {
      let show: (snapshot: object) => void;
      const argo = { follow: (_app, listener) => ((show = listener), nothing) };
      const refresh = { tries: 0, firstAskedAt: Date.now(), answered: Date.now() };
      const info = { attempt: 2, heartbeatDetails: { ...INITIAL_STATE, refresh } };
      const versions = { current: () => ({ images: [V1] }) };
      const { cancel } = start(oldView(), { expectation }, { argo, info, versions });
      await until('the watch', () => show !== undefined);

      const judged = new Set<number>();
      for (const change of [1, 2, 3]) {
        const { app, workloads } = oldView();
        // Only the judge reads the workloads.
        const get = () => (judged.add(change), workloads);
        show({ kind: 'seen', view: Object.defineProperty({ app }, 'workloads', { get }) });
        // No timer can fire before the next tick, however slow the machine is.
        await new Promise((resolve) => process.nextTick(resolve));
      }
      await until('the last change to be judged', () => judged.has(3));
      await cancel();
      assert.equal(judged.size, judgements);
    });
  }

  it("keeps a dead worker's grace clock", async () => {
    const since = { 'image-pull Deployment/shop/web app': Date.now() - 60_000 };
    const info = { attempt: 2, heartbeatDetails: { ...INITIAL_STATE, since } };
    const { answer } = start(rolling({ state: { waiting: { reason: 'ErrImagePull' } } }), {}, { info });
    assert.equal(((await answer) as any).judgement.reason.code, 'image-pull');
  });

  it('but not its soak', async () => {
    const began = Date.now();
    const info = { attempt: 2, heartbeatDetails: { ...INITIAL_STATE, soak: { since: began - 60_000, restarts: 0 } } };
    const { clocks }: any = await start(view(), { settings: { soak: 30_000 } }, { info }).answer;
    assert.ok(clocks.soak.since >= began);
  });

  it('switches a hard refresh again, since a dead worker may not have sent its switch', async () => {
    const asked: string[] = [];
    const longAgo = Date.now() - 60_000;
    const refresh = { tries: 0, firstAskedAt: longAgo, open: { at: longAgo, hard: true }, nudged: true };
    const heartbeatDetails = { ...INITIAL_STATE, refresh, since: { 'pending hard': longAgo } };
    const argo = { refresh: async (_app, type) => void asked.push(type) };
    const { cancel } = start(refreshing('hard'), {}, { argo, info: { attempt: 2, heartbeatDetails } });
    await until('a request', () => asked.length > 0);
    await cancel();
    assert.deepEqual(asked, ['other']);
  });
});

describe('a switch of a refresh that has waited for its turn', () => {
  const seen = (appView: AppView) => ({ kind: 'seen', view: appView });
  for (const [when, snapshot, isClosed, isSent] of [
    ['the refresh is still pending', seen(refreshing('normal')), false, true],
    ['the watch is down', { kind: 'unavailable', why: 'no answer' }, false, true],
    ['the refresh was served', seen(view()), false, false],
    ['another type is pending', seen(refreshing('hard')), false, false],
    ['its rollout has ended', seen(refreshing('normal')), true, false],
  ] as const) {
    it(`is ${isSent ? 'sent' : 'left out'} if ${when}`, () => {
      let show: (snapshot: object) => void;
      let isStillPending: () => boolean;
      const dependencies: any = {
        argo: { for: () => ({ follow: (_app, listener) => ((show = listener), nothing) }) },
        versions: { onChange: () => nothing },
        refresher: { switchPendingType: async (_app, test) => void (isStillPending = test) },
      };
      const collector = new ObservationCollector(dependencies, expectationOf({}), nothing);
      collector.start({ kind: 'nudge' }, refreshing('normal'));
      show(snapshot);
      if (isClosed) collector.close();
      assert.equal(isStillPending(), isSent);
    });
  }
});

describe('isAbandonedVersion', () => {
  const stamp = { rollout: 'r0', startedAt: '1', step: 'change', images: [V1] };
  const older = { ...stamp, images: [V3] };
  const squashed = { status: 'failed', startedAt: '2', images: [V1] };
  const rows: [string, object | undefined, object | undefined, boolean][] = [
    ['a failed rollout', stamp, { status: 'failed' }, true],
    ['one that is rolling back', stamp, { status: 'running', phase: 'rolling-back' }, true],
    ['one that still runs', stamp, { status: 'running', phase: 'verifying' }, false],
    ['a deployed one', stamp, { status: 'deployed' }, false],
    ['one that an outage aborted', stamp, { status: 'aborted' }, false],
    [
      "a failed one's good rollback",
      { ...stamp, step: 'rollback' },
      { status: 'failed', rollback: { status: 'deployed' } },
      false,
    ],
    ["a person's version on top of a failed one", { ...stamp, images: [V3] }, { status: 'failed' }, false],
    ['a failed one whose merge has no trailers', older, { ...squashed, commit: OLD }, true],
    ['one below a later commit', older, { ...squashed, commit: 'below' }, true],
    ['one that the revision does not contain', older, { ...squashed, commit: 'elsewhere' }, false],
    ["one from before the trailers' rollout", older, { ...squashed, commit: 'below', startedAt: '0' }, false],
    [
      'the good rollback of one',
      older,
      { ...squashed, commit: 'below', rollback: { commit: OLD, status: 'deployed' } },
      false,
    ],
    ['a version that no rollout wrote', undefined, undefined, false],
    ['a failed one that only its images identify', undefined, { status: 'failed', commit: OLD, images: [V1] }, true],
  ];
  for (const [title, newest, row, expected] of rows) {
    it(`says ${expected} of ${title}`, async () => {
      const world: any = {
        repositories: {
          trailersFor: async () => (newest ? [newest] : []),
          contains: async (_target, _revision, commit) => commit === 'below',
        },
        ledger: { get: async () => row, list: async () => (row ? [row] : []), isWanted: async () => true },
      };
      assert.equal(
        await isAbandonedVersion(world, expectationOf({}), sync(OLD, 'Running', [applied([V1])]), OLD),
        expected,
      );
    });
  }
});

describe('Refresher', () => {
  it('switches a pending refresh once for all who wait on an app', async () => {
    const asked: string[] = [];
    const refresher = new Refresher({ refresh: async (app, type) => void asked.push(`${app} ${type}`) });
    await Promise.all(['a', 'a', 'b'].map((app) => refresher.switchPendingType(app, () => true)));
    assert.deepEqual(asked, ['a other', 'b other']);
  });

  it('switches the apps of one Argo CD in turn, and none whose refresh was served meanwhile', async () => {
    const asked: string[] = [];
    const pending = new Set(['a', 'b', 'c', 'eu:a']);
    const refresher = new Refresher({ refresh: async (app) => void asked.push(app) });
    const all = [...pending].map((app) => refresher.switchPendingType(app, () => pending.has(app)));
    await new Promise(setImmediate);
    assert.deepEqual(asked, ['a', 'eu:a']);
    pending.delete('b');
    await Promise.all(all);
    assert.deepEqual(asked, ['a', 'eu:a', 'c']);
  });

  it('switches the next app although one does not answer, and reports a failure', async () => {
    const refresh = (app) => (app === 'silent' ? new Promise<void>(() => {}) : Promise.reject(new Error('429')));
    const refresher = new Refresher({ refresh });
    void refresher.switchPendingType('silent', () => true);
    await assert.rejects(
      refresher.switchPendingType('next', () => true),
      /429/,
    );
  });

  it("shares an app's recent refresh, if that was thorough enough", async () => {
    const asked: string[] = [];
    const refresher = new Refresher({ refresh: async (app, type) => void asked.push(`${app} ${type}`) }, 0);
    const requests: [string, boolean, number][] = [
      ['a', false, 9000],
      ['a', false, 9000],
      ['b', false, 9000],
      ['a', true, 9000],
      ['a', false, 9000],
      ['a', false, 0],
    ];
    for (const request of requests) await refresher.refresh(...request);
    assert.deepEqual(asked, ['a normal', 'b normal', 'a hard', 'a normal']);
  });

  it('answers watchers that come one after another with one later refresh', async () => {
    let asked = 0;
    const refresher = new Refresher({ refresh: async () => void asked++ }, 200);
    await refresher.refresh('a', false, 0);
    const later = [1, 2, 3].map(() => refresher.refresh('a', true, 1));
    assert.equal(asked, 1);
    await Promise.all(later);
    assert.equal(asked, 2);
  });
});
