import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { inspect } from 'node:util';
import { withAnySignal } from '../../src/async.js';
import { countAlive } from '../support/garbage.js';

describe('withAnySignal', () => {
  it('fires with the reason of the first signal that does', async () => {
    const [one, other] = [new AbortController(), new AbortController()];
    await withAnySignal([one.signal, undefined, other.signal], async (signal) => {
      assert.equal(signal.aborted, false);
      other.abort('first');
      one.abort('second');
      assert.equal(signal.reason, 'first');
    });
  });

  it('has fired already if one has', async () => {
    assert.equal(await withAnySignal([AbortSignal.abort('early')], async ({ reason }) => reason), 'early');
  });

  it('leaves nothing in a long-lived signal, also after a failure', async () => {
    const { signal } = new AbortController();
    // Node's own bookkeeping is in properties that have symbols for names.
    const contents = () => inspect({ ...signal }, { depth: 2 });
    const before = contents();
    await withAnySignal([signal], async () => {});
    await assert.rejects(withAnySignal([signal], () => Promise.reject(new Error('failed'))));
    assert.deepEqual([getEventListeners(signal, 'abort'), contents()], [[], before]);
  });

  it('frees its signal although a listener was never removed', async () => {
    const { signal: longLived } = new AbortController();
    const reference = await withAnySignal([longLived], async (signal) => {
      signal.addEventListener('abort', () => {});
      return new WeakRef(signal);
    });
    assert.deepEqual([await countAlive([reference]), longLived.aborted], [0, false]);
  });
});
