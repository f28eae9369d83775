// The activity's part in checks, with Argo CD and the measurements played by the test.
import assert from 'node:assert/strict';
import { MockActivityEnvironment } from '@temporalio/testing';
import { createVerdictActivities } from '../../../src/activities/await-verdict.js';
import { silentLog } from '../../../src/doctor/check.js';
import { takeBaseline } from '../../../src/domain/judge/baseline.js';
import { INITIAL_STATE } from '../../../src/domain/judge/state.js';
import { oldView, START, view } from '../judge/builders.js';
import { expectationOf } from '../judge/play.js';

const RELEASE = { service: 'shop', stage: 'dev' };

async function run(kind: string, failures: number, earlier?: object) {
  const measured: any[] = [];
  const seen = view();
  const connection = {
    follow: (_app: string, listener: (snapshot: object) => void) => (listener({ kind: 'seen', view: seen }), () => {}),
    refresh: async () => {},
    view: async () => seen,
  };
  const { awaitVerdict } = createVerdictActivities({
    argo: { for: () => connection },
    versions: { onChange: () => () => {} },
    checks: {
      scheduleOf: () => ({ every: 60_000, after: 0, failures }),
      measure: async (name, { release }, since) => (measured.push({ name, release, since }), { kind, text: 'now' }),
    },
    log: silentLog,
  } as any);
  const expectation = {
    ...expectationOf({ settings: { checks: ['errors'] } }),
    deadline: Date.now() + 60_000,
    release: RELEASE,
  };
  const info = earlier && { attempt: 2, heartbeatDetails: { ...INITIAL_STATE, checks: earlier } };
  const answer: any = await new MockActivityEnvironment(info).run(awaitVerdict, {
    expectation,
    baseline: takeBaseline(oldView(), START),
  });
  return { ...answer.judgement, measured };
}

describe('awaitVerdict with a check', () => {
  const stateWith = (kind: string, secondsAgo: number, breaches: number) => {
    const at = Date.now() - secondsAgo * 1000;
    const errors = { latest: { kind, text: 'then', at }, breaches, values: Array(breaches).fill('then') };
    return { since: START, unbroken: { since: START, finalSince: START }, byName: { errors } };
  };

  it("measures once, with the release's names", async () => {
    const { status, measured } = await run('pass', 3);
    assert.deepEqual(
      [status, measured.map(({ name, release }) => [name, release])],
      ['deployed', [['errors', RELEASE]]],
    );
  });

  it("keeps a dead worker's breaches, and its time of the version", async () => {
    const { reason, measured } = await run('breach', 3, stateWith('breach', 60, 2));
    assert.deepEqual(
      [reason.evidence.map(({ message }) => message), measured[0].since],
      [['then', 'then', 'now'], START],
    );
  });

  it('but not its pass', async () => {
    assert.equal((await run('breach', 1, stateWith('pass', 1, 0))).reason.code, 'check-failed');
  });
});
