import assert from 'node:assert/strict';
import { intervalAmong } from '../../src/activities/heartbeat.js';
import { queuedResult, writeHeartbeatTimeout } from '../../src/domain/rollout/queued.js';
import { entered } from '../../src/domain/rollout/result.js';

describe('heartbeats', () => {
  const intervals = [
    [1, 1000, 6000, 1000],
    [50, 1000, 6000, 1000],
    [100, 1000, 6000, 2000],
    [5000, 1000, 6000, 3000],
    [5000, 1000, 30_000, 15_000],
    [5000, 30_000, 40_000, 30_000],
  ];
  for (const [activities, wanted, timeout, expected] of intervals)
    it(`come every ${expected} ms among ${activities}, if wanted every ${wanted} ms and due in ${timeout} ms`, () =>
      assert.equal(intervalAmong(activities, wanted, timeout), expected));

  const timeouts = [
    [20, 6000],
    [12_000, 12_000],
    [300_000, 30_000],
  ];
  for (const [queuedMs, expected] of timeouts)
    it(`are due in ${expected} ms from the write of a rollout that was queued for ${queuedMs} ms`, () => {
      const admitted = entered(queuedResult('r', { app: 'shop' }, new Date(0)), 'admitting', queuedMs);
      assert.equal(writeHeartbeatTimeout(entered(admitted, 'updating-git', 900_000)), expected);
    });
});
