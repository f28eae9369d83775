import assert from 'node:assert/strict';
import fc from 'fast-check';
import { formatDuration, parseDuration } from '../../../src/domain/common/duration.js';
import { UsageError } from '../../../src/domain/common/errors.js';
import { checkId } from '../../../src/domain/common/validation.js';
import { queuedResult, whyNotTheSame } from '../../../src/domain/rollout/queued.js';
import { parseRequest } from '../../../src/domain/rollout/request.js';

const good = { app: 'checkout', images: ['web:v2'] };

describe('parseRequest', () => {
  it('reads null as unset, and drops an image that is named twice', () => {
    assert.deepEqual(
      parseRequest({ ...good, images: ['web:v2', 'docker.io/library/web:v2'], soak: null, timeout: '90s' }),
      { ...good, timeout: '1m30s' },
    );
  });

  const faults = [
    [{ app: 7 }, /7 is not an app/],
    [{ app: 'a/b/c' }, /namespace\/name/],
    [{ images: [] }, /at least one image/],
    [{ images: undefined }, /at least one image/],
    [{ images: ['registry:5000/web'] }, /neither tag nor digest/],
    [{ images: ['web:v2', 'web:v3'] }, /two versions of one image/],
    [{ images: Array.from({ length: 101 }, (_, i) => `web${i}:v2`) }, /more than the 100/],
    [{ timeout: 90 }, /such as 90s/],
    [{ timeout: '0s' }, /from 1s/],
    [{ soak: '9999h' }, /to 720h/],
    [{ rollback: 'yes' }, /true or false/],
    [{ dryrun: true }, /no field "dryrun"/],
    [{ author: 'ci\nSlipway-Rollout: x' }, /control characters/],
    [{ branch: '--force' }, /cannot be a branch/],
    [{ branch: 'a..b' }, /cannot be a branch/],
    [{ restore: {} }, /not both/],
    [{ images: undefined, restore: { to: 'a', from: 'b' } }, /to or from/],
    [{ write: false, dryRun: false, branch: 'x' }, /does not write/],
  ];
  for (const [change, message] of faults) {
    it(`refuses ${JSON.stringify(change).slice(0, 60)}`, () =>
      assert.throws(() => parseRequest({ ...good, ...change }), { name: 'UsageError', message }));
  }

  it('meets any JSON with a request or a usage error', () => {
    const field = fc.constantFrom('app', 'images', 'restore', 'timeout', 'branch', 'author', '__proto__');
    fc.assert(
      fc.property(fc.oneof(fc.jsonValue(), fc.dictionary(field, fc.jsonValue())), (input) => {
        try {
          return typeof parseRequest(input).app === 'string';
        } catch (error) {
          return error instanceof UsageError;
        }
      }),
      { seed: 11 },
    );
  });
});

describe('ids', () => {
  for (const id of ['', 'a b', 'slipway-scheduler', 'synthesis-1', '..', 'x'.repeat(129)]) {
    it(`refuses ${JSON.stringify(id.slice(0, 20))}`, () => assert.throws(() => checkId(id), UsageError));
  }

  const asked = (change) => queuedResult('job-1', { ...good, images: ['web:v2', 'jobs:v2'], ...change }, new Date(0));
  for (const [change, attaches] of [
    [{ images: ['jobs:v2', 'docker.io/library/web:v2'], timeout: '1m' }, true],
    [{ images: ['web:v2'] }, false],
    [{ images: ['web:v3', 'jobs:v2'] }, false],
    [{ app: 'other' }, false],
    [{ dryRun: true }, false],
    [{ write: false }, false],
  ]) {
    it(`${attaches ? 'attaches' : 'does not attach'} with ${JSON.stringify(change)}`, () =>
      assert.equal(whyNotTheSame(asked(change), asked({})) === undefined, attaches));
  }
});

describe('durations', () => {
  it('reads hours, minutes and seconds, in that order', () => {
    assert.deepEqual(['90s', '1h30m', '', '5', '1s1m', '-1s'].map(parseDuration), [
      90_000,
      5_400_000,
      undefined,
      undefined,
      undefined,
      undefined,
    ]);
  });

  it('reads back what it wrote', () => {
    fc.assert(
      fc.property(fc.nat(3_000_000), (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000),
      { seed: 3 },
    );
  });
});
