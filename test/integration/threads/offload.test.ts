import assert from 'node:assert/strict';
import { MINUTE } from '../../../src/domain/common/duration.js';
import { Outage, Refusal } from '../../../src/domain/common/errors.js';
import { Host } from '../../../src/threads/host.js';
import { TaskThread } from '../../../src/threads/task-thread.js';
import { valueOf } from '../../../src/threads/messages.js';
import { offload, offloadedFunction } from '../../../src/threads/offload.js';
import { readThrough, whereParsed } from './tasks.js';

const moduleUrl = new URL('./tasks.js', import.meta.url).href;

describe('work with much YAML', () => {
  const cases: [string, number[], string][] = [
    ['stays on the main thread for a file of common size', [60_000], 'main'],
    ['stays there for thousands of tiny files', Array(5000).fill(1000), 'main'],
    ['moves for one large file, even if it catches every error', [70_000], 'thread'],
    ['moves for several files with no pause between them', [50_000, 50_000, 50_000], 'thread'],
  ];
  for (const [name, sizes, where] of cases)
    it(name, async () => assert.equal(await offloadedFunction(moduleUrl, whereParsed)(sizes), where));

  let runs = 0;
  function reading(read: () => Promise<Buffer>) {
    const context = { open: async () => ({ commit: Math.random(), read }) };
    const task = { moduleUrl, name: 'readThrough' };
    return offload({ onMainThread: () => readThrough(context), task, args: () => [context], onSlow: () => runs++ });
  }

  it('reads through the main thread, and runs again only if what it read has changed', async () => {
    runs = 0;
    const counts = [];
    for (const text of ['one', 'one', 'two']) {
      assert.deepEqual(await reading(async () => Buffer.from(text)), Buffer.from(text));
      counts.push(runs);
    }
    assert.deepEqual(counts, [1, 1, 2]);
  });

  it('runs again after an unrecorded answer that may not last', async () => {
    const answers = ['busy', 'done', 'never asked for'];
    const context = { open: async () => ({ read: async () => answers.shift() }), id: 'unrecorded' };
    const work = {
      onMainThread: () => readThrough(context),
      task: { moduleUrl, name: 'readThrough' },
      args: () => [context],
      unrecorded: { read: (answer) => answer !== 'busy' },
    };
    assert.deepEqual([await offload(work), await offload(work), await offload(work)], ['busy', 'done', 'done']);
  });

  it('keeps a refusal a refusal and an outage an outage, and remembers no outage', async () => {
    assert.equal(await reading(() => Promise.reject(new Refusal('cannot-write', 'No.'))), 'Refusal cannot-write');
    runs = 0;
    for (const expectedRuns of [1, 2]) {
      const error = await reading(() => Promise.reject(new Outage('git-unreachable', 'Down.'))).catch((error) => error);
      assert.ok(error instanceof Outage);
      assert.deepEqual([error.code, error.message, runs], ['git-unreachable', 'Down.', expectedRuns]);
    }
  });
});

describe('a thread', () => {
  const run = async (thread: TaskThread, name: string, ...args: unknown[]) =>
    valueOf(await thread.run({ moduleUrl, name }, new Host(args))).data;

  it('is stopped at its limit of memory, and replaced for the next task', async () => {
    const thread = new TaskThread({ megabytes: 96, busyMs: 10 * MINUTE, idleMs: 0 });
    const [first, second] = [run(thread, 'fillMemory'), run(thread, 'whereParsed', [])];
    await assert.rejects(first, { name: 'Refusal', message: /more than 96 MB of memory/ });
    assert.equal(await second, 'thread');
  });

  it('that ends by itself fails its task, and is replaced for the next', async () => {
    const thread = new TaskThread({ megabytes: 96, busyMs: 10 * MINUTE, idleMs: 0 });
    const [first, second] = [run(thread, 'exit'), run(thread, 'whereParsed', [])];
    await assert.rejects(first, /ended before its task/);
    assert.equal(await second, 'thread');
  });

  it('is stopped at its limit of time', () =>
    assert.rejects(run(new TaskThread({ megabytes: 96, busyMs: 1000, idleMs: 0 }), 'spin'), {
      name: 'Refusal',
      message: /more than 1s to process/,
    }));
});
