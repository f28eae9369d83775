import assert from 'node:assert/strict';
import { stripVTControlCharacters } from 'node:util';
import { ReleaseProgress } from '../../../src/cli/release-progress.js';
import { describeRelease, explainRelease } from '../../../src/cli/release-report.js';
import { releasesTable } from '../../../src/cli/release-table.js';
import { checkUntil } from '../../../src/cli/until.js';
import { phaseDeadline } from '../../../src/client/phase-deadline.js';
import { DAY, HOUR, MINUTE } from '../../../src/domain/common/duration.js';
import { UnknownRelease } from '../../../src/domain/common/errors.js';
import { releaseForAttach, whyNotTheSameRelease } from '../../../src/domain/release/attach.js';
import { boardOf } from '../../../src/domain/release/board.js';
import { releaseOutcomeFor } from '../../../src/domain/release/result.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { sampleRelease } from '../../integration/http/played-releases.js';
import { sampleResult } from '../../support/samples.js';

const PASSED = {
  status: 'passed',
  startedAt: '2026-01-01T00:00:00.000Z',
  finishedAt: '2026-01-01T00:00:12.000Z',
} as const;
const running = sampleRelease('shop', { status: 'running', rollouts: ['r.dev'] });
const awaiting = sampleRelease('shop', PASSED, { status: 'awaiting-approval', approvalsNeeded: 2 });
const rollout = (fields: object) => sampleResult({ id: 'r.dev', app: 'argocd/checkout', ...fields });

describe('ReleaseProgress', () => {
  function play(terminal: object, act: (progress: ReleaseProgress) => void): string {
    let written = '';
    const progress = new ReleaseProgress({ write: (text) => Boolean((written += text)), ...terminal });
    act(progress);
    progress.end();
    return written;
  }

  it('logs each change once, with the link and the command that a person needs', () => {
    const pullRequest = { branch: 'b', base: 'main', number: 7, state: 'open', url: 'https://git.example.com/pulls/7' };
    const log = play({}, (progress) => {
      progress.show(running);
      for (let times = 0; times < 2; times++) progress.showRollout(rollout({ phase: 'awaiting-merge', pullRequest }));
      progress.showRollout(rollout({ phase: 'verifying', waitingFor: '1 of 2 new pods\x1b[2J ready' }));
      for (let times = 0; times < 2; times++) progress.show(awaiting);
    });
    assert.deepEqual(
      log
        .replace(/^\[.{5}\] /gm, '')
        .trimEnd()
        .split('\n'),
      [
        'dev   running',
        '  argocd/checkout: awaiting-merge',
        'The pull request for argocd/checkout: https://git.example.com/pulls/7',
        '  argocd/checkout: verifying: waiting for 1 of 2 new pods\uFFFD[2J ready',
        'dev   passed             after 12s',
        'prod  awaiting-approval  0 of 2 approvals',
        'To approve it: slipway approve r --stage prod',
      ],
    );
  });

  it('erases as many lines of a terminal as it drew, and lets none wrap', () => {
    const { TERM } = process.env;
    process.env.TERM = 'xterm';
    const written = play({ isTTY: true, columns: 30 }, (progress) => {
      progress.show(running);
      progress.showRollout(rollout({ waitingFor: 'x'.repeat(100) }));
    });
    process.env.TERM = TERM ?? '';
    const blocks = written.split('\r');
    assert.deepEqual(
      blocks.slice(1).map((block) => block.slice(2, 4)),
      ['3A', '4A'],
    );
    assert.deepEqual(
      blocks.map((block) => block.split('\n').length - 1),
      [3, 4, 0],
    );
    assert.ok(
      stripVTControlCharacters(written)
        .split(/[\r\n]/)
        .every((line) => line.length < 30),
    );
  });
});

describe("a release's report", () => {
  it('gives the command to approve, also for an id that looks like a flag', () => {
    assert.match(describeRelease(awaiting), /^ {2}next +slipway approve r --stage prod$/m);
    assert.match(describeRelease({ ...awaiting, id: '-r' }), /slipway approve --stage prod -- -r$/m);
  });

  it("has the failed rollout's evidence and the rollback, and leaves out what cannot be read", async () => {
    const stage = { ...PASSED, status: 'failed' as const, rollouts: ['r.dev', 'lost'], rollbacks: ['back'] };
    const failed = { ...sampleRelease('shop', stage), ...releaseOutcomeFor('crash-loop', 'It crashes.') };
    const known = {
      'r.dev': rollout(outcomeFor('crash-loop', 'It crashes.', [{ pod: 'web-1', exitCode: 3 }])),
      back: rollout({ id: 'back', kind: 'restore', status: 'deployed' }),
    };
    const report = await explainRelease({ status: async (id) => known[id] ?? assert.fail() }, failed);
    assert.match(report, /^failed \(crash-loop\): release of shop.*pod web-1, exit code 3.*Rollback: deployed/s);
  });

  it('tables services by stages, and lists what waits', () => {
    const released = {
      ...sampleRelease('shop', PASSED, PASSED),
      id: 'old',
      images: ['shop:1'],
      startedAt: PASSED.startedAt,
    };
    assert.deepEqual(releasesTable(boardOf([released, awaiting])).split('\n'), [
      'SERVICE  DEV  PROD',
      'shop     2    1 (2 awaiting-approval)',
      '',
      'RELEASE  SERVICE  STAGE  VERSION  AUTHOR  STATUS',
      'r        shop     prod   2        ci      awaiting-approval (0 of 2)',
    ]);
  });
});

describe('--until', () => {
  const slipway: any = {
    pipeline: async (service) => (service === 'shop' ? { stages: [{ name: 'dev' }, { name: 'live' }] } : null),
    releaseStatus: async (id) => (id === 'r' ? awaiting : Promise.reject(new UnknownRelease(id))),
  };
  const check = (until: string, more = {}) => checkUntil(slipway, { service: 'shop', images: [], ...more }, until);

  it('refuses a stage that cannot pass', async () => {
    await assert.rejects(check('prod'), /does not have: use one of dev, live/);
    await assert.rejects(check('prod', { id: 'new' }), /does not have/);
    await assert.rejects(check('dev', { skip: ['dev'] }), /never passes/);
  });

  it('takes a stage of the release that it attaches to, and leaves a service without a pipeline to the release', () =>
    Promise.all([check('dev'), check('prod', { id: 'r' }), check('any', { service: 'stray' })]));
});

describe('a start with the id of an earlier release', () => {
  const asked = { service: 'shop', images: ['web:2', 'jobs:2'], skip: ['dev', 'staging'] };
  const cases: [object, boolean][] = [
    [{ images: ['jobs:2', 'web:2'], skip: ['staging', 'dev'], dryRun: false }, true],
    [{ service: 'bank' }, false],
    [{ images: ['web:2'] }, false],
    [{ images: ['web:3', 'jobs:2'] }, false],
    [{ dryRun: true }, false],
    [{ skip: undefined }, false],
  ];
  for (const [change, attaches] of cases)
    it(`${attaches ? 'attaches' : 'is refused'} with ${JSON.stringify(change)}`, () =>
      assert.equal(whyNotTheSameRelease('r', { ...asked, ...change }, asked) === undefined, attaches));

  it('is not green for a version that is gone', () => {
    const released = { ...awaiting, status: 'released' as const };
    const undone = rollout({ undoneBy: { how: 'rolled-back', images: ['web:1'] } });
    assert.deepEqual(
      [[rollout({})], [undone]].map((last) => releaseForAttach(released, last).status),
      ['released', 'superseded'],
    );
  });
});

describe('how long a follower waits out an outage', () => {
  const cases: [string, object, object, number][] = [
    ['the timeout and the soak', { phase: 'verifying' }, { timeout: '5m', soak: '1m' }, 6 * MINUTE],
    ['the merge timeout too while a merge is awaited', { phase: 'awaiting-merge' }, { timeout: '1h' }, 3 * DAY + HOUR],
    [
      "also for a rollback's",
      { phase: 'rolling-back', rollbackPullRequest: {} },
      { timeout: '1h', mergeTimeout: '2h' },
      3 * HOUR,
    ],
    ['but not under --branch', { phase: 'awaiting-merge', kind: 'branch' }, { timeout: '1h' }, HOUR],
  ];
  for (const [name, fields, input, expected] of cases)
    it(name, () => {
      const timeline = [{ at: new Date(0).toISOString() }];
      assert.equal(phaseDeadline(rollout({ ...fields, timeline }), input), expected);
    });
});
