import assert from 'node:assert/strict';
import { mock } from 'node:test';
import type { AppView } from '../../../src/domain/common/cluster.js';
import type { Change } from '../../../src/domain/rollout/notices.js';
import { createPublisher } from '../../../src/observer/publisher.js';
import { MAX_QUEUED_CHANGES, type Subscriber, SubscriberQueue } from '../../../src/observer/subscriber-queue.js';
import { recordingLog, secondsIn, START } from '../../support/samples.js';
import { connectionsOf, scriptedFleet, viewOf } from './scripted-fleet.js';

const types = ['app.status', 'instance.changed'] as const;
const settle = () => new Promise(setImmediate);

async function pass(seconds: number): Promise<void> {
  for (let step = 0; step < seconds * 4; step++) await settle().then(() => mock.timers.tick(250));
  await settle();
}

function said({ type, data }: Change): string {
  if (type === 'instance.changed') return `${data.name} ${data.state}`;
  return `${data.app} ${data.workloads.map(({ status }) => status)} ${data.images} ${data.rollout}`.trim();
}

for (const transport of ['kubernetes', 'api'] as const) {
  describe(`the publisher, through ${transport}`, () => {
    let stop: () => Promise<void>;
    beforeEach(() => mock.timers.enable({ apis: ['setTimeout', 'Date'], now: START }));
    afterEach(async () => {
      await Promise.all([stop(), pass(3)]);
      mock.timers.reset();
    });

    function start(...views: AppView[]) {
      const [fleet, log, stopper] = [scriptedFleet(transport, ...views), recordingLog(), new AbortController()];
      const publisher = createPublisher({ ...fleet, log });
      const running = publisher.run(stopper.signal);
      stop = () => (stopper.abort(), running);
      function subscribe(name = 'test', wanted: Subscriber['types'] = types): string[] {
        const heard: string[] = [];
        publisher.subscribe(name, { types: wanted, receive: (changes) => void heard.push(...changes.map(said)) });
        return heard;
      }
      return { fleet, log, publisher, subscribe };
    }

    it('does nothing while nobody subscribes', async () => {
      const { fleet, publisher, subscribe } = start(viewOf('a'));
      await pass(15);
      assert.deepEqual([fleet.state.calls, fleet.listeners()], [[], 0]);
      const heard = subscribe();
      assert.throws(() => subscribe(), /already a subscriber named "test"/);
      await pass(1);
      assert.deepEqual([publisher.unsubscribe('test'), publisher.unsubscribe('test')], [true, false]);
      fleet.change('a', viewOf('a', { ready: false }));
      await pass(15);
      assert.deepEqual([heard, fleet.listeners()], [[], 0]);
    });

    it('after a restart, publishes only what synced lately, and asks git about nothing else', async () => {
      const { fleet, subscribe } = start(viewOf('old'), viewOf('recent', { syncedAt: secondsIn(-5) }));
      const heard = subscribe();
      await pass(1);
      fleet.change('old', viewOf('old'));
      await pass(30);
      assert.deepEqual(heard, ['argocd/recent healthy shop/recent:live null']);
      assert.equal(fleet.state.calls.filter((call) => call.endsWith('argocd/old')).length, 1);
    });

    it('follows an app from its creation to its deletion', async () => {
      const { fleet, subscribe } = start();
      const [heard, summaries] = [subscribe(), subscribe('summaries', ['app.status'])];
      await pass(1);
      fleet.resolve('a', { revisions: ['c1'], images: ['shop/a:v2'], rollout: 'r1' });
      for (const view of [viewOf('a'), viewOf('a', { ready: false }), undefined]) {
        fleet.change('a', view);
        await pass(3);
      }
      assert.deepEqual(heard, ['a-0 healthy', 'argocd/a healthy shop/a:v2 r1', 'a-0 unhealthy', 'a-0 killed']);
      await pass(3);
      assert.deepEqual(summaries, ['argocd/a healthy shop/a:v2 r1', 'argocd/a deleted  null']);
    });

    it('publishes again once the version is known', async () => {
      const { fleet, subscribe } = start(viewOf('a'));
      const heard = subscribe();
      await pass(1);
      fleet.change('a', viewOf('a', { revision: 'c2' }));
      await pass(3);
      fleet.resolve('a', { revisions: ['c2'], images: ['shop/a:v2'], rollout: 'r1' });
      await pass(30);
      assert.deepEqual(heard, ['argocd/a healthy shop/a:live null', 'argocd/a healthy shop/a:v2 r1']);
    });

    it('takes an outage of Argo CD neither for a new fleet nor for a deleted one', async () => {
      const { fleet, subscribe } = start(viewOf('a'));
      fleet.state.isDown = true;
      const heard = subscribe();
      for (const isDown of [true, false, true, false]) {
        fleet.state.isDown = isDown;
        fleet.change('a', viewOf('a'));
        await pass(15);
      }
      fleet.change('a', viewOf('a', { ready: false }));
      await pass(1);
      assert.deepEqual(heard.slice(0, 1), ['a-0 unhealthy']);
    });

    it('serves one subscriber while another throws and a third hangs, and publishes what is due when it stops', async () => {
      const { fleet, log, publisher, subscribe } = start(viewOf('a'));
      publisher.subscribe('throws', { types, receive: () => assert.fail('broken') });
      publisher.subscribe('hangs', { types, receive: () => new Promise(() => {}) });
      const heard = subscribe();
      for (const ready of [true, false, true]) {
        fleet.change('a', viewOf('a', { ready }));
        await pass(3);
      }
      await Promise.all([stop(), pass(3)]);
      const summary = (status: string) => `argocd/a ${status} shop/a:live null`;
      assert.deepEqual(heard, ['a-0 unhealthy', summary('unhealthy'), 'a-0 healthy', summary('healthy')]);
      assert.equal(log.lines.filter((line) => /"throws".*broken/.test(line)).length, 4);
      assert.equal(fleet.listeners(), 0);
    });
  });
}

describe('the publisher, with two Argo CDs', () => {
  afterEach(() => mock.timers.reset());

  it('publishes the apps of one while the other is unavailable', async () => {
    mock.timers.enable({ apis: ['setTimeout', 'Date'], now: START });
    const [down, up] = [scriptedFleet('api', viewOf('a')), scriptedFleet('kubernetes', viewOf('b'))];
    down.state.isDown = true;
    const publisher = createPublisher({ argo: connectionsOf(down, up), versions: up.versions, log: recordingLog() });
    const [heard, stopper] = [[] as string[], new AbortController()];
    publisher.subscribe('test', {
      types: ['instance.changed'],
      receive: (changes) => void heard.push(...changes.map(said)),
    });
    const running = publisher.run(stopper.signal);
    for (const [fleet, name] of [[up, 'b'] as const, [down, 'a'] as const]) {
      await pass(3);
      fleet.change(name, viewOf(name, { ready: false }));
      await pass(1);
      assert.equal(heard.at(-1), `${name}-0 unhealthy`);
      down.state.isDown = false;
    }
    stopper.abort();
    await running;
  });

  it('watches an Argo CD from when it is added until it is removed, and reports no app as deleted', async () => {
    mock.timers.enable({ apis: ['setTimeout', 'Date'], now: START });
    const [first, added] = [scriptedFleet('api', viewOf('a')), scriptedFleet('kubernetes', viewOf('b'))];
    const argo = connectionsOf(first);
    const publisher = createPublisher({ argo, versions: first.versions, log: recordingLog() });
    const [heard, stopper] = [[] as string[], new AbortController()];
    publisher.subscribe('test', {
      types: ['instance.changed'],
      receive: (changes) => void heard.push(...changes.map(said)),
    });
    const running = publisher.run(stopper.signal);
    argo.set(first, added);
    await pass(1);
    added.change('b', viewOf('b', { ready: false }));
    await pass(1);
    argo.set(first);
    await pass(1);
    assert.deepEqual([heard, added.listeners()], [['b-0 unhealthy'], 0]);
    stopper.abort();
    await running;
  });
});

describe("a subscriber's queue", () => {
  it('keeps the newest changes for a subscriber that lags, and warns once', async () => {
    const [log, batches] = [recordingLog(), [] as Change[][]];
    const queue = new SubscriberQueue('slow', { types, receive: (changes) => void batches.push(changes) }, log);
    const stopping = new AbortController().signal;
    for (let index = 0; index < MAX_QUEUED_CHANGES + 3; index++) {
      queue.push({ type: 'app.status', time: String(index) } as Change, stopping);
    }
    await queue.drained();
    assert.deepEqual(
      [batches.length, batches[0]?.length, batches[0]?.[0]?.time, log.lines.length],
      [1, MAX_QUEUED_CHANGES, '3', 1],
    );
  });
});
