import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { mapBounded, pause, retry, startTimer, within } from '../../src/async.js';
import { HOUR } from '../../src/domain/common/duration.js';

describe('timers longer than setTimeout allows', () => {
  const afterShortTimer = (value) => new Promise((resolve) => setTimeout(resolve, 5, value));

  it('do not make `within` give up at once', async () => {
    assert.equal(await within(720 * HOUR, afterShortTimer('answer')), 'answer');
  });

  it('do not end a `pause` at once', async () => {
    const stop = new AbortController();
    assert.equal(await Promise.race([pause(720 * HOUR, stop.signal), afterShortTimer('still paused')]), 'still paused');
    stop.abort();
  });

  it('fire on time', () => {
    mock.timers.enable({ apis: ['setTimeout'] });
    try {
      const onElapsed = mock.fn();
      startTimer(720 * HOUR, onElapsed);
      mock.timers.tick(2 ** 31 - 1);
      mock.timers.tick(720 * HOUR - 2 ** 31);
      assert.equal(onElapsed.mock.callCount(), 0);
      mock.timers.tick(1);
      assert.equal(onElapsed.mock.callCount(), 1);
    } finally {
      mock.timers.reset();
    }
  });
});

describe('retry', () => {
  it('goes on past any fixed number of tries', async () => {
    const work = async (attempt) => (attempt < 20 ? Promise.reject(new Error('away')) : attempt);
    assert.equal(await retry(work, { minTimeout: 0 }), 20);
  });
});

describe('mapBounded', () => {
  it('keeps the order, and the limit', async () => {
    const underWay = { now: 0, most: 0 };
    const doubled = await mapBounded([1, 2, 3, 4, 5], 2, async (item) => {
      underWay.most = Math.max(underWay.most, ++underWay.now);
      await nextTurn();
      underWay.now--;
      return item * 2;
    });
    assert.deepEqual([doubled, underWay.most], [[2, 4, 6, 8, 10], 2]);
  });

  it('starts nothing after a failure', async () => {
    const started = [];
    const failing = async (item) => {
      started.push(item);
      throw new Error('no');
    };
    await assert.rejects(mapBounded([1, 2, 3], 1, failing), /no/);
    await nextTurn();
    assert.deepEqual(started, [1]);
  });
});
