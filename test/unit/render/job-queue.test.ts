import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type JobResult, TIMEOUT_MS } from '../../../src/render/job.js';
import { JobQueue, QUICK_TIMEOUT_MS } from '../../../src/render/job-queue.js';

const PRINTED: JobResult = { kind: 'printed', output: '' };
const CUT_OFF: JobResult = { kind: 'cut-off', reason: 'too slow' };

/** A queue whose programs end only when the test says so. */
function controlledQueue() {
  const running = new Set<{ app: string; timeoutMs?: number; resolve(result: JobResult): void }>();
  const queue = new JobQueue(
    2,
    ({ directory: app }, timeoutMs) => new Promise((resolve) => running.add({ app, timeoutMs, resolve })),
  );
  return {
    run: (app: string, count = 1) =>
      Promise.all(Array.from({ length: count }, () => queue.run(app, { directory: app } as any))),
    async limitsOf(app: string) {
      await nextTurn();
      return [...running].filter((one) => one.app === app).map(({ timeoutMs }) => timeoutMs);
    },
    async end(app: string, result: JobResult) {
      await nextTurn();
      for (const one of [...running].filter((one) => one.app === app && running.delete(one))) one.resolve(result);
    },
  };
}

describe('the queue of renders', () => {
  let now = 0;
  beforeEach(() => void mock.method(performance, 'now', () => now));
  afterEach(() => mock.restoreAll());

  it('keeps a slot for others while one app has many renders', async () => {
    const { run, limitsOf } = controlledQueue();
    void run('slow', 12);
    void run('quick');
    assert.deepEqual(await limitsOf('slow'), [QUICK_TIMEOUT_MS, QUICK_TIMEOUT_MS]);
    assert.deepEqual(await limitsOf('quick'), [QUICK_TIMEOUT_MS]);
  });

  it('gives slow apps the full time, in slots that the others do not wait for', async () => {
    const { run, limitsOf, end } = controlledQueue();
    const results = run('slow', 2);
    void run('endless', 12);
    await end('slow', CUT_OFF);
    await end('endless', CUT_OFF);
    void run('quick', 2);
    assert.deepEqual(await limitsOf('quick'), [QUICK_TIMEOUT_MS, QUICK_TIMEOUT_MS]);
    assert.deepEqual(await limitsOf('slow'), [TIMEOUT_MS, TIMEOUT_MS]);
    assert.deepEqual(await limitsOf('endless'), []);
    await end('slow', PRINTED);
    assert.deepEqual(await results, [PRINTED, PRINTED]);
  });

  it('remembers a slow app until it renders quickly', async () => {
    const { run, limitsOf, end } = controlledQueue();
    const first = run('shop');
    await end('shop', CUT_OFF);
    await end('shop', CUT_OFF);
    assert.deepEqual(await first, [CUT_OFF]);
    const slow = run('shop');
    await limitsOf('shop');
    now += QUICK_TIMEOUT_MS;
    await end('shop', PRINTED);
    await slow;
    const second = run('shop');
    assert.deepEqual(await limitsOf('shop'), [TIMEOUT_MS]);
    await end('shop', PRINTED);
    await second;
    void run('shop');
    assert.deepEqual(await limitsOf('shop'), [QUICK_TIMEOUT_MS]);
  });
});
