import assert from 'node:assert/strict';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { parseFreeze } from '../../../src/domain/rollout/freeze.js';
import { lockOn, locksInForce } from '../../../src/domain/rollout/locks.js';

const MANAGED = { 'slipway/managed': 'true' };
const LOCK = { reason: 'stocktaking', by: 'ops', since: '2026-01-01T00:00:00.000Z' };

function terms(request = {}, { annotations = MANAGED, locks = [], ownerReferences } = {}) {
  const app = { metadata: { name: 'web', namespace: 'argocd', annotations, ownerReferences }, spec: {} };
  return rolloutOptionsOf({ app: 'web', images: ['web:2'], ...request }, app, locks, {
    timeout: 900_000,
    acceptSuspended: false,
  });
}

describe('admission', () => {
  it('puts the request over the annotations over the defaults', () => {
    const annotations = { ...MANAGED, 'slipway/soak': '1m', 'slipway/rollback': 'true' };
    const summary = ({ timeout, settings }) => [timeout, settings.soak, settings.rollback];
    assert.deepEqual(summary(terms({}, { annotations })), [900_000, 60_000, true]);
    assert.deepEqual(summary(terms({ timeout: '5s', soak: '0s', rollback: false }, { annotations })), [5000, 0, false]);
  });

  it('lets a watch neither sync nor roll back, whatever is asked', () => {
    const { startsSync, settings, warnings } = terms(
      { write: false, sync: true },
      { annotations: { 'slipway/rollback': 'true' } },
    );
    assert.deepEqual([startsSync, settings.rollback, warnings.length], ['never', false, 1]);
  });

  it('only watches for an argo-watcher task on an app that is not managed', () => {
    assert.equal(terms({ project: 'shop' }, { annotations: {} }).kind, 'watch');
  });

  for (const [name, request, world, code, message] of [
    ['an app that is not managed', {}, { annotations: {} }, 'not-managed', /slipway\/managed/],
    [
      'one that a set owns',
      {},
      { annotations: {}, ownerReferences: [{ kind: 'ApplicationSet', name: 'shops' }] },
      'not-managed',
      /ApplicationSet shops/,
    ],
    [
      'a malformed annotation',
      {},
      { annotations: { ...MANAGED, 'slipway/soak': 'long' } },
      'invalid-request',
      /slipway\/soak.*"long"/,
    ],
    [
      'a locked app',
      {},
      { locks: [{ ...LOCK, app: 'argocd/web', until: '2026-02-01T00:00:00.000Z' }] },
      'locked',
      /ops until 2026-02-01.*stocktaking/,
    ],
    ['a watch while all are locked', { write: false }, { locks: [LOCK] }, 'locked', /Every app/],
  ]) {
    it(`refuses ${name}`, () => assert.throws(() => terms(request, world), { code, message }));
  }

  for (const [name, request, warnings] of [
    ['a rollback', { restore: {} }, 0],
    ['a broken glass', { breakGlass: 'outage' }, 1],
    ['a dry run', { dryRun: true }, 1],
  ]) {
    it(`lets ${name} pass a lock`, () => assert.equal(terms(request, { locks: [LOCK] }).warnings.length, warnings));
  }
});

describe('locks and freezes', () => {
  const until = (schedule, now, timeZone = 'UTC') =>
    locksInForce([], { windows: parseFreeze(schedule), timeZone }, Date.parse(now))[0]?.until;
  const WEEKEND = 'Fri 16:00 - Mon 08:00';
  for (const [name, args, expected] of [
    ['is open at its start', [WEEKEND, '2026-03-06T16:00Z'], '2026-03-09T08:00:00.000Z'],
    ['is not open before', [WEEKEND, '2026-03-06T15:59:59Z'], undefined],
    ['is not open at its end', [WEEKEND, '2026-03-09T08:00Z'], undefined],
    [
      'follows the time zone across the start of summer time',
      [WEEKEND, '2026-03-27T15:30Z', 'Europe/Berlin'],
      '2026-03-30T06:00:00.000Z',
    ],
    [
      'runs on into a window that adjoins it',
      [`${WEEKEND}, Mon 08:00 - Mon 09:30`, '2026-03-08T12:00Z'],
      '2026-03-09T09:30:00.000Z',
    ],
  ]) {
    it(`a freeze ${name}`, () => assert.equal(until(...args), expected));
  }

  for (const schedule of ['Friday', 'Fri 25:00 - Sat 01:00', 'Wed 13:00 - Wed 12:00']) {
    it(`refuses the schedule ${schedule}`, () => assert.throws(() => parseFreeze(schedule), { name: 'UsageError' }));
  }

  it("ignores an expired lock and another app's", () => {
    const stored = [
      { ...LOCK, until: '2026-01-02T00:00:00.000Z' },
      { ...LOCK, app: 'argocd/other' },
    ];
    assert.equal(
      lockOn('argocd/web', locksInForce(stored, { windows: [], timeZone: 'UTC' }, Date.parse('2026-01-02'))),
      undefined,
    );
  });
});
