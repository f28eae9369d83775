import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import { RenderSlots } from '../../../src/render/slots.js';

describe("a worker's render slots", () => {
  const { signal } = new AbortController();

  it('run no more than the limit at once, in order, also when renders fail', async () => {
    const slots = new RenderSlots(2);
    const started: number[] = [];
    let [running, most] = [0, 0];
    async function render(index: number): Promise<void> {
      started.push(index);
      most = Math.max(most, ++running);
      await tick();
      running--;
      if (index % 2) throw new Error('no output');
    }
    const all = [0, 1, 2, 3, 4, 5];
    await Promise.allSettled(all.map((index) => slots.run(signal, () => render(index))));
    assert.deepEqual([most, started], [2, all]);
  });

  it('drop a render that is stopped while it waits, and lose no slot', async () => {
    const [slots, stop] = [new RenderSlots(1), new AbortController()];
    const first = slots.run(signal, () => tick());
    const stopped = slots.run(stop.signal, () => assert.fail('it ran'));
    const last = slots.run(signal, async () => 'rendered');
    stop.abort(new Error('replaced'));
    await assert.rejects(stopped, /replaced/);
    await first;
    assert.equal(await last, 'rendered');
  });
});
