import assert from 'node:assert/strict';
import { withWorkingTime } from '../../src/activities/working-time.js';

describe('a worker that is asked at 200 s whether it has worked since 60 s', () => {
  const cases: [string, number[], boolean, admittedByAnother?: number][] = [
    ['has, if it took a task every minute', [10, 70, 130, 190], true],
    ['has, if it began at that moment', [60, 110, 160], true],
    ['has not, if it began later', [61, 110, 160], false],
    ['has not, if this is its first task', [], false],
    ['has not, after a pause of over a minute', [10, 70, 131, 190], false],
    ['has not, if the pause lasted until now', [10, 70, 130], false],
    ['has, if another worker has just admitted an earlier rollout', [], true, 140],
    ['has not, if that was over a minute ago', [], false, 139],
  ];
  for (const [name, seconds, expected, admittedAt] of cases)
    it(name, async () => {
      let now = 0;
      const ledger: any = {
        async list({ startedUntil }) {
          assert.equal(Date.parse(startedUntil), 0);
          return admittedAt
            ? [{ timeline: [{ phase: 'admitting', at: new Date(admittedAt * 1000).toISOString() }] }]
            : [];
        },
      };
      const { step, hasWorkedSince }: any = withWorkingTime({ step: async () => 'done' }, ledger, () => now * 1000);
      for (now of seconds) assert.equal(await step(), 'done');
      now = 200;
      assert.equal(await hasWorkedSince(60_000), expected);
    });
});
