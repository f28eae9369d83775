import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { Tree } from '../../../src/git/objects.js';
import { PendingUpdate } from '../../../src/git/pending-update.js';
import { PushQueue } from '../../../src/git/queue.js';

const TICK = 10;
const PUSH_TIME = 350;

/** The real queue, on a branch that stays empty and takes every push after `PUSH_TIME`. */
function startQueue(onPush: (size: number) => void): PushQueue {
  const head = { id: '1'.repeat(40), tree: '2'.repeat(40), parents: [], time: 0 };
  const bare = {
    writeObjects: async () => {},
    push(_push, draft) {
      onPush(draft.commits.length);
      return new Promise((resolve) => setTimeout(resolve, PUSH_TIME, { kind: 'accepted' }));
    },
  };
  const target: any = {
    branch: 'main',
    pushTo: 'main',
    isDirect: true,
    mirror: { objectsOf: () => ({ tree: async () => new Tree([]) }) },
    lastKnownHeads: async () => ({ bare, fetchedAt: -Infinity, targetTip: head.id, pushTip: head.id }),
    commitBase: async () => ({ targetHead: head, parent: head, history: [head] }),
  };
  const options: any = { committer: { name: 'slipway', email: 'slipway@localhost' } };
  return new PushQueue(target, options, new AbortController().signal, () => async () => undefined);
}

function pendingUpdate(name: string, timeLeft: number): PendingUpdate {
  const update: any = {
    trailers: { rollout: name, startedAt: new Date().toISOString(), step: 'change', app: name, images: [] },
    edit: async () => ({ changes: [{ path: name, after: Buffer.from('v2') }], message: name }),
    yieldsTo: () => false,
    stillWanted: async () => true,
    deadline: Date.now() + timeLeft,
    signal: new AbortController().signal,
  };
  return new PendingUpdate(update, 'url');
}

/** The start and size of each push, on a simulated clock, for updates that arrive at these times. */
async function pushesFor(arrivals: number[], timeLeft = 60_000): Promise<{ at: number; size: number }[]> {
  mock.timers.enable({ apis: ['setTimeout', 'Date'], now: 0 });
  mock.method(performance, 'now', () => Date.now());
  try {
    const pushes: { at: number; size: number }[] = [];
    const queue = startQueue((size) => pushes.push({ at: Date.now(), size }));
    const updates: PendingUpdate[] = [];
    const unsettled = (): number => updates.filter(({ isSettled }) => !isSettled).length;
    while (updates.length < arrivals.length || unsettled() > 0) {
      while (arrivals[updates.length] <= Date.now()) {
        updates.push(pendingUpdate(`app-${updates.length}`, timeLeft));
        queue.add(updates.at(-1));
      }
      // The queue yields once for each update of a batch.
      for (let turns = unsettled() + 1; turns > 0; turns--) await yieldToEventLoop();
      mock.timers.tick(TICK);
    }
    for (const { outcome } of updates) assert.equal((await outcome).kind, 'pushed');
    return pushes;
  } finally {
    mock.reset();
  }
}

const evenly = (count: number, gap: number): number[] => Array.from({ length: count }, (_, i) => i * gap);

describe('the pace of pushes', () => {
  it('lets updates that never meet go at once', async () => {
    assert.deepEqual(
      await pushesFor(evenly(5, 400)),
      evenly(5, 400).map((at) => ({ at, size: 1 })),
    );
  });

  for (const seconds of [1, 5, 15])
    it(`takes 50 updates over ${seconds} s in at most 10 pushes`, async () =>
      assert.ok((await pushesFor(evenly(50, seconds * 20))).length <= 10));

  it('waits half a second longer for each push of a burst, up to five', async () => {
    const pushes = await pushesFor(evenly(160, 250));
    const waits = pushes.slice(1, 12).map(({ at }, i) => at - pushes[i].at - PUSH_TIME);
    assert.deepEqual(waits, [500, 1000, 1500, 2000, 2500, 3000, 3500, 4000, 4500, 5000, 5000]);
  });

  it('does not keep an update waiting that is close to its deadline', async () => {
    const pushes = await pushesFor(evenly(8, 100), 5000);
    assert.deepEqual(
      pushes.map(({ at }) => at),
      evenly(3, PUSH_TIME),
    );
  });

  it('forgets a burst that is over', async () => {
    assert.deepEqual((await pushesFor([...evenly(50, 100), 9000])).at(-1), { at: 9000, size: 1 });
  });
});
