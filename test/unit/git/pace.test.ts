import assert from 'node:assert/strict';
import { Pace } from '../../../src/git/pace.js';

/** The start and size of each push, for updates that arrive at these times. */
function pushesFor(arrivals: number[], pushTime = 350): { at: number; size: number }[] {
  const [pace, waiting, pushes] = [new Pace(), [...arrivals], [] as { at: number; size: number }[]];
  const arrivedBy = (time: number): number => waiting.filter((arrival) => arrival <= time).length;
  for (let now = 0; waiting.length > 0;) {
    now = Math.max(now, waiting[0]!);
    now += pace.linger(now);
    const size = waiting.splice(0, arrivedBy(now)).length;
    pushes.push({ at: now, size });
    now += pushTime;
    pace.pushed(size + arrivedBy(now), now);
  }
  return pushes;
}

const evenly = (count: number, gap: number): number[] => Array.from({ length: count }, (_, i) => i * gap);

describe('the pace of pushes', () => {
  it('lets updates that never meet go at once', () => {
    assert.deepEqual(
      pushesFor(evenly(5, 400)).map(({ at }) => at),
      evenly(5, 400),
    );
  });

  for (const seconds of [1, 5, 15])
    it(`takes 50 updates over ${seconds} s in at most 10 pushes`, () =>
      assert.ok(pushesFor(evenly(50, seconds * 20)).length <= 10));

  it('forgets a burst that is over', () => {
    assert.deepEqual(pushesFor([...evenly(50, 100), 9000]).at(-1), { at: 9000, size: 1 });
  });
});
