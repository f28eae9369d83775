import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { CoalescingQueue } from '../../../src/kube/queue.js';

/** The key of an item is its first word. */
async function served(items: string[]): Promise<string[]> {
  const out: string[] = [];
  const queue = new CoalescingQueue<string>((item) => out.push(item));
  for (const item of items) queue.push(item.split(' ')[0]!, item);
  await nextTurn();
  return out;
}

describe('CoalescingQueue', () => {
  const cases: [string, string[], string[]][] = [
    ['serves the oldest change first', ['b 1', 'a 2'], ['b 1', 'a 2']],
    ['keeps the newest object and event type', ['a ADDED 9', 'a DELETED 10'], ['a DELETED 10']],
    ['lets an object come back', ['a DELETED', 'a ADDED'], ['a ADDED']],
    ['keeps the place of a key that changes again', ['a 1', 'b 2', 'a 3'], ['a 3', 'b 2']],
  ];
  for (const [name, items, expected] of cases) it(name, async () => assert.deepEqual(await served(items), expected));

  it('leaves what is pushed while serving for the next turn', async () => {
    const out: number[] = [];
    const queue = new CoalescingQueue<number>((item) => out.push(item) < 2 && queue.push('a', item + 1));
    queue.push('a', 1);
    queue.drain();
    assert.deepEqual(out, [1]);
    await nextTurn();
    assert.deepEqual(out, [1, 2]);
  });

  it("ends on each key's newest item and never goes back, whenever it is drained", () => {
    const steps = fc.array(fc.constantFrom('a', 'b', 'c', 'drain'), { maxLength: 50 });
    const property = fc.property(steps, (keys) => {
      const [pushed, last] = [new Map<string, number>(), new Map<string, number>()];
      const queue = new CoalescingQueue<[string, number]>(([key, version]) => {
        assert.ok(version === pushed.get(key) && version !== last.get(key));
        last.set(key, version);
      });
      for (const [version, key] of [...keys, 'drain'].entries()) {
        if (key === 'drain') queue.drain();
        else queue.push(key, [key, pushed.set(key, version).get(key)!]);
      }
      assert.deepEqual(last, pushed);
    });
    fc.assert(property, { seed: 1 });
  });
});
