import assert from 'node:assert/strict';
import fc from 'fast-check';
import { inDispatchOrder, rolloutHash } from '../../../src/domain/synthesis/order.js';
import { overviewOf } from '../../../src/domain/synthesis/overview.js';
import type { Cooldown } from '../../../src/domain/synthesis/resources.js';
import { schedule } from '../../../src/domain/synthesis/schedule.js';
import { at, composition, inputs, NEWER, nextOf, orderOf, plan, synthesizer, T } from './fixtures.js';

const fresh = (name: string) => composition({ current: null }, name);
const retry = (name: string, canceled: number) =>
  composition({ inFlight: { initialized: at(canceled), canceled: at(canceled) } }, name);
const deferred = (name: string) => composition({ inputs: inputs({}, NEWER) }, name);
const COOLING = { started: at(0), passedOver: 0 };

describe('an Argo CD that is unavailable', () => {
  it('keeps only its own Compositions waiting, until the scheduler looks again', () => {
    const fleet = { compositions: [fresh('a'), fresh('b')], synthesizers: [synthesizer()], locks: [] };
    for (const [down, next] of ['ab', 'ba']) {
      const hasOutageOfItsOwn = (app: string) => app === down;
      const decided = schedule(
        fleet,
        { concurrency: 1, cooldown: 0, argoNamespaces: () => 'argocd', hasOutageOfItsOwn },
        T,
      );
      assert.deepEqual([nextOf(decided), decided.wakeAt], [next, T + 10_000]);
    }
  });
});

describe('the rollout hash', () => {
  const vectors = [
    ['synth', 1, 'synth', 'b9c283dfe48f7c32'],
    ['other-synth', 2, 'other-synth', '678b7d88c7fa8a89'],
    ['synth', 1, 'synth-also', '0efdbd780a8ad91a'],
  ] as const;
  const ops = vectors.map(([uid, generation, name]) => ({
    synthesizer: synthesizer(generation, { uid }),
    composition: composition({}, name),
    reason: 'SynthesizerModified' as const,
  }));

  it('matches the vectors', () =>
    assert.deepEqual(
      ops.map((op) => rolloutHash(op.synthesizer, op.composition)),
      vectors.map((vector) => vector[3]),
    ));

  it('orders descending, across Synthesizers', () => assert.deepEqual(inDispatchOrder(ops.toReversed()), ops));

  it('is FNV-1 for any uids', () => {
    const property = fc.property(fc.uuid(), fc.nat(), fc.uuid(), (uid, generation, name) => {
      const bytes = [...Buffer.from(`${uid}:${generation}:${name}`)];
      const slow = bytes.reduce(
        (hash, byte) => ((hash * 0x100000001b3n) % 2n ** 64n) ^ BigInt(byte),
        0xcbf29ce484222325n,
      );
      return BigInt(`0x${rolloutHash(synthesizer(generation, { uid }), composition({}, name))}`) === slow;
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('schedule', () => {
  const mixed = [retry('a', -60), deferred('b'), composition({ inputs: inputs(NEWER) }, 'c'), fresh('z'), fresh('y')];

  it('orders by reason and then uid, however the fleet is listed', () => {
    const property = fc.property(fc.shuffledSubarray(mixed, { minLength: mixed.length }), (listed) =>
      assert.deepEqual(orderOf(plan(listed)), ['y', 'z', 'c', 'b', 'a']),
    );
    fc.assert(property, { seed: 1 });
  });

  it('skips a Composition whose Synthesizer is missing', () =>
    assert.deepEqual(plan(mixed, { synthesizers: [] }).pending, []));

  it('holds a deferred op for the cooldown, and says until when', () => {
    const waiting = plan([deferred('b')], { cooldown: COOLING }, 59);
    assert.deepEqual([waiting.next, waiting.wakeAt], [undefined, T + 60_000]);
    assert.deepEqual(plan([deferred('b')], { cooldown: COOLING }, 60).cooldown, { started: at(60), passedOver: 0 });
  });

  it("finds the cooldown in any Synthesizer's status, when no Composition and no workflow remembers it", () => {
    const other = synthesizer(1, { status: { cooldown: COOLING } });
    other.metadata.name = 'other';
    assert.equal(plan([deferred('b')], { synthesizers: [synthesizer(), other] }, 1).wakeAt, T + 60_000);
  });

  it('neither holds an urgent op for the cooldown nor lets it move the clock', () => {
    const decided = plan([fresh('y')], { cooldown: COOLING }, 1);
    assert.deepEqual([nextOf(decided), decided.cooldown], ['y', undefined]);
  });

  it('takes the first op that is due', () => {
    assert.equal(nextOf(plan([retry('a', 0), retry('b', -60), deferred('c')], { cooldown: COOLING }, 1)), 'b');
  });

  const busy = Array.from({ length: 9 }, (_, index) => composition({ inFlight: {} }, `busy-${index}`));
  for (const [title, tenth, expected] of [
    ['dispatches nothing at the concurrency limit', {}, undefined],
    ['frees the slot of a canceled synthesis', { canceled: at(0) }, 'y'],
    ['frees the slot of a rendered one', { synthesized: at(0) }, 'y'],
  ] as const) {
    it(title, () => assert.equal(nextOf(plan([...busy, composition({ inFlight: tenth }), fresh('y')])), expected));
  }

  it('holds a locked app until the lock ends, and no other', () => {
    const locks = [{ app: 'argocd/y', reason: 'incident', by: 'ops', since: at(0), until: at(90) }];
    const decided = plan([fresh('y'), fresh('z')], { locks });
    assert.deepEqual([nextOf(decided), decided.wakeAt], ['z', T + 90_000]);
    assert.match(decided.pending[0]?.waitingFor ?? '', /incident/);
  });

  it("gives a Synthesizer's change every fourth turn beside a busy deferred input", () => {
    const fleet = [deferred('busy'), composition({ current: { observedSynthesizerGeneration: 1 } }, 'behind')];
    let cooldown: Cooldown | undefined;
    const turns = [0, 1, 2, 3, 4].map((turn) => {
      const decided = plan(fleet, { cooldown }, turn * 60);
      cooldown = decided.cooldown;
      return nextOf(decided);
    });
    assert.deepEqual(turns, ['busy', 'busy', 'busy', 'behind', 'busy']);
  });
});

describe('overviewOf', () => {
  it('stays within one Temporal payload for any fleet, and keeps what needs attention', () => {
    const fleet = Array.from({ length: 5000 }, (_, index) => composition({ generation: 2 }, `app-${index}`));
    for (const { status } of fleet) Object.assign(status ?? {}, { error: 'x'.repeat(2000) });
    fleet.push(composition({ inFlight: {} }, 'zz'));
    const overview = overviewOf(fleet, plan(fleet));
    assert.ok(JSON.stringify(overview).length < 1_800_000);
    const { name, state, error } = overview.compositions.at(-1);
    assert.deepEqual([name, state, error], ['team/zz', 'rendering', null]);
    assert.deepEqual(overview.total, { compositions: 5001, pending: 5000 });
  });
});
