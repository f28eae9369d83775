import assert from 'node:assert/strict';
import { Headers } from 'undici';
import { MINUTE, SECOND } from '../../../src/domain/common/duration.js';
import { rateLimitPause } from '../../../src/forge/reply.js';
import { DEFAULT_PACE, nextReads } from '../../../src/forge/schedule.js';

describe('the schedule of a poll', () => {
  const quietFor = (quietMs: number, isOwed = false) => ({ changedAt: -quietMs, readAt: 0, isOwed });
  const intervals = (timings: ReturnType<typeof quietFor>[]) =>
    nextReads(timings, DEFAULT_PACE).map(([, time]) => Math.round(time / SECOND));

  it('slows from 3 s to 45 s while nothing changes', () => {
    const quietTimes = [0, 30 * SECOND, MINUTE, 3 * MINUTE, 3000 * MINUTE];
    assert.deepEqual(
      quietTimes.flatMap((quietMs) => intervals([quietFor(quietMs)])),
      [3, 5, 10, 30, 45],
    );
  });

  it('reads at most 13 in each interval, however many wait', () => {
    for (const count of [1, 13, 14, 100, 1000]) {
      const reads = intervals(Array(count).fill(quietFor(60 * MINUTE))).reduce((sum, seconds) => sum + 45 / seconds, 0);
      assert.equal(Math.round(reads), Math.min(count, 13));
    }
  });

  it('keeps the full pace among 100 for 10 approved ones, and shares it among more', () => {
    const slowest = (approvedCount: number) => {
      const approved = Array(approvedCount).fill({ ...quietFor(120 * MINUTE), isApproved: true });
      return intervals([...Array(100 - approvedCount).fill(quietFor(60 * MINUTE)), ...approved]).at(-1);
    };
    assert.deepEqual([1, 10, 20].map(slowest), [45, 45, 90]);
  });

  it('keeps the full pace among 100 for a new one, and for one that is owed a reading', () => {
    const old = Array(98).fill(quietFor(60 * MINUTE));
    const all = intervals([...old, quietFor(120 * MINUTE, true), quietFor(MINUTE)]);
    assert.deepEqual([all[0], all[50], all[99]], [10, 436, 45]);
  });
});

describe("a forge's rate limit", () => {
  const date = 'Mon, 02 Mar 2026 09:00:00 GMT';
  const reset = `${Date.parse(date) / SECOND + 600}`;
  const cases: [string, number, Record<string, string>, string, number | undefined][] = [
    ['lasts as long as it says', 429, { 'retry-after': '7' }, '', 7],
    ['may name a date', 429, { date, 'retry-after': 'Mon, 02 Mar 2026 09:00:30 GMT' }, '', 30],
    ["ends by the forge's clock", 403, { date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset }, '', 601],
    [
      'lasts a minute if it names no time',
      403,
      { 'x-ratelimit-remaining': '9', 'x-ratelimit-reset': reset },
      'secondary rate limit',
      60,
    ],
    [
      'is not a plain denial',
      403,
      { 'x-ratelimit-remaining': '9' },
      'Resource not accessible by integration',
      undefined,
    ],
    ['may be a refusal of new content', 422, {}, 'was submitted too quickly', 60],
    ['is not the last success', 200, { 'x-ratelimit-remaining': '0' }, '', undefined],
  ];
  for (const [name, status, headers, text, seconds] of cases) {
    it(name, () =>
      assert.equal(rateLimitPause({ status, headers: new Headers(headers), text }, 0), seconds && seconds * SECOND),
    );
  }
});
