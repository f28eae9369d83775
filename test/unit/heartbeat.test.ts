import assert from 'node:assert/strict';
import { intervalAmong } from '../../src/activities/heartbeat.js';

describe('the time between heartbeats', () => {
  const cases = [
    [1, 1000, 1000],
    [50, 1000, 1000],
    [100, 1000, 2000],
    [5000, 1000, 3000],
    [5000, 30_000, 30_000],
  ];
  for (const [activities, wanted, expected] of cases)
    it(`is ${expected} ms among ${activities} activities, for one that wants ${wanted} ms`, () =>
      assert.equal(intervalAmong(activities, wanted), expected));
});
