import assert from 'node:assert/strict';
import fc from 'fast-check';
import { type Outcome, outcomeFor } from '../../../src/domain/rollout/result.js';
import { gateOf, gateStatus, isGated } from '../../../src/domain/synthesis/gate.js';
import { type Composition, type Synthesis, unfinishedSyntheses } from '../../../src/domain/synthesis/resources.js';
import {
  mayWrite,
  statusAfterCommit,
  statusAfterDispatch,
  statusAfterOutcome,
} from '../../../src/domain/synthesis/status.js';
import { at, type Changes, composition, inputs, NEWER, nextOf, plan, synthesizer, T } from './fixtures.js';

const TRIAL = { gated: true, observedSynthesizerGeneration: 3 };
const took = (status: NonNullable<Synthesis['rollout']>['status']): Changes => ({
  current: { ...TRIAL, rollout: { id: 'x', status } },
});
const retried = (status: 'refused' | 'aborted' | 'failed'): Changes => ({
  ...took('aborted'),
  inFlight: { ...TRIAL, canceled: at(0), rollout: { id: 'y', status }, renderFailed: status === 'failed' },
});
const UNDONE = { ...took('failed').current, rolledBack: true };
const SWITCHED = {
  generation: 2,
  current: { synthesizer: { name: 'old', uid: 'old' }, observedSynthesizerGeneration: 3 },
};
const HALTED = synthesizer(3, { status: { observedGeneration: 3, failed: ['team/gone'] } });

describe('the health gate', () => {
  const firsts: [string, Changes, RegExp | undefined][] = [
    ['moves on once the first is deployed', took('deployed'), undefined],
    ['waits while the first renders', { inFlight: TRIAL }, /team\/first to be verified/],
    ['waits while the first is verified', took('running'), /team\/first to be verified/],
    ['waits while the first has no verdict', took('aborted'), /team\/first to be verified/],
    ['waits while the retry of the first meets an outage', retried('aborted'), /team\/first to be verified/],
    ['moves on when the retry of the first is refused', retried('refused'), undefined],
    ['moves on when the first has no verdict and is being deleted', { ...took('aborted'), deleted: true }, undefined],
    ['moves on when the first was cancelled', took('cancelled'), undefined],
    ['moves on when the first was superseded', took('superseded'), undefined],
    [
      'waits for a verdict that is overtaken by a commit',
      { ...took('deployed'), previous: took('running').current! },
      /team\/first to be verified/,
    ],
    [
      'halts for a failure that is overtaken by a commit',
      { ...took('deployed'), previous: took('failed').current! },
      /halted/,
    ],
    ['halts when the first fails', took('failed'), /halted/],
    ['halts when the first does not render', { inFlight: { ...TRIAL, canceled: at(0), renderFailed: true } }, /halted/],
    [
      'moves on when the first was refused',
      { inFlight: { ...TRIAL, canceled: at(0), renderFailed: false } },
      undefined,
    ],
    [
      'ignores the failure of a new Composition',
      { current: { ...took('failed').current, gated: undefined } },
      undefined,
    ],
    [
      'ignores a failure of the generation before',
      { current: { ...took('failed').current, observedSynthesizerGeneration: 2 } },
      undefined,
    ],
  ];
  for (const [title, first, expected] of firsts) {
    it(title, () => {
      const { pending } = plan([composition(first, 'first'), composition({}, 'second')], {
        synthesizers: [synthesizer(3)],
      });
      const second = pending.find((op) => op.composition.metadata.name === 'second');
      assert.equal(second?.reason, 'SynthesizerModified');
      assert.match(second.waitingFor ?? '', expected ?? /^$/);
    });
  }

  const whileHalted: [string, Changes, boolean][] = [
    ['an edit', { generation: 2 }, false],
    ['a changed input', { inputs: inputs(NEWER) }, false],
    ['a retry', { inFlight: { ...TRIAL, canceled: at(-60), initialized: at(-60) } }, false],
    ['a changed input of one that was rolled back', { current: UNDONE, inputs: inputs(NEWER) }, false],
    [
      'an edit of one that was rolled back within the generation',
      { current: { ...UNDONE, gated: undefined }, generation: 2 },
      true,
    ],
    ['a switch from another Synthesizer', SWITCHED, false],
    ['a forced synthesis', { annotations: { 'slipway/force-resynthesis': 'x' } }, true],
    ['a new Composition', { current: null }, true],
    ['an edit of one that has the generation already', { ...took('failed'), generation: 2 }, true],
  ];
  for (const [what, changes, passes] of whileHalted) {
    it(`${passes ? 'passes' : 'holds'} ${what} while halted`, () => {
      const { next, pending } = plan([composition(changes)], { synthesizers: [HALTED] });
      assert.deepEqual([pending.length, next !== undefined], [1, passes]);
    });
  }

  it('counts a retry that does not render as a failure, and frees its place', () => {
    const { failed, unverified } = gateOf(synthesizer(3), [composition(retried('failed'))]);
    assert.deepEqual([failed, [...unverified]], [['team/shop'], []]);
  });

  it('holds a Composition during its rollback, when its failure is not recorded yet', () => {
    const undoing = composition({ current: { ...took('running').current, rolledBack: true }, inputs: inputs(NEWER) });
    const roomy = synthesizer(3, { spec: { rollout: { maxInFlight: 5 } } });
    assert.equal(plan([undoing], { synthesizers: [roomy] }).pending[0]?.waitingFor, 'its rollback to end');
  });

  it('lets an edit take over the place of the render that it replaces', () => {
    assert.equal(
      nextOf(plan([composition({ inFlight: TRIAL, generation: 2 })], { synthesizers: [synthesizer(3)] })),
      'shop',
    );
  });

  it("counts a Composition's outcomes until the generation is deployed on it", () => {
    const counts = (changes: Changes) =>
      isGated({ composition: composition(changes), synthesizer: synthesizer(3), reason: 'CompositionModified' });
    const before = [SWITCHED, took('running'), took('cancelled'), took('failed'), took('deployed')];
    assert.deepEqual(before.map(counts), [true, true, true, true, false]);
  });

  it('starts afresh with the next generation', () => {
    const next = synthesizer(4, { status: HALTED.status });
    assert.equal(nextOf(plan([composition(took('failed'))], { synthesizers: [next] })), 'shop');
    assert.equal(gateStatus(gateOf(next, []), T)?.conditions?.[0]?.status, 'False');
  });

  it('forgets a failure for a forced success, but not for an edit that works around it', () => {
    const after = (reason: Synthesis['reason']) =>
      composition({ current: { ...took('deployed').current, reason }, previous: took('failed').current! }, 'gone');
    assert.equal(gateOf(HALTED, [after('ForcedResynthesis')]).halted, false);
    assert.equal(gateOf(HALTED, [after('CompositionModified')]).halted, true);
  });

  it('names the failures in the Halted condition, once', () => {
    const members = [composition(took('failed'))];
    const status = gateStatus(gateOf(synthesizer(3), members), T);
    assert.match(`${status?.conditions?.[0]?.status} ${status?.conditions?.[0]?.message}`, /^True .*team\/shop/);
    assert.equal(gateStatus(gateOf(synthesizer(3, { status }), members), T + 1), undefined);
  });

  it('lets a bad generation reach no more than its limits allow, whatever happens meanwhile', () => {
    const steps = fc.array(fc.tuple(fc.constantFrom('pass', 'pass', 'edit', 'commit', 'fail', 'abort'), fc.nat(7)), {
      minLength: 40,
      maxLength: 150,
    });
    const limit = fc.integer({ min: 1, max: 3 });
    const property = fc.property(limit, limit, steps, (maxInFlight, maxFailures, story) => {
      const bad = synthesizer(3, { spec: { rollout: { maxInFlight, maxFailures } } });
      const fleet = Array.from({ length: 8 }, (_, index) => composition({}, `app-${index}`));
      const reached = new Set<Composition>();
      for (const [time, [step, index]] of story.entries()) {
        const [member, now] = [fleet[index]!, T + time * 600_000];
        const uuid = unfinishedSyntheses(member)[0]?.uuid ?? '';
        const end = (outcome: Outcome) =>
          (member.status = statusAfterOutcome(member, uuid, outcome, now) ?? member.status);
        if (step === 'edit') member.metadata.generation++;
        if (step === 'fail') end(outcomeFor('crash-loop', 'It crashes.'));
        if (step === 'abort') end(outcomeFor('argo-unreachable', 'No answer.'));
        if (step === 'commit' && mayWrite(member, uuid)) {
          member.status = statusAfterCommit(member, uuid, 'abc');
          reached.add(member);
        }
        if (step !== 'pass') continue;
        const { next, gates } = plan(fleet, { synthesizers: [bad] }, time * 600);
        bad.status = gateStatus(gates[0]!, now) ?? bad.status;
        if (next) next.composition.status = statusAfterDispatch(next, `U-${time}`, now);
      }
      assert.ok(reached.size <= maxInFlight + maxFailures - 1, `reached ${reached.size}`);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
