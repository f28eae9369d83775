import assert from 'node:assert/strict';
import fc from 'fast-check';
import { precedenceOf, rolloutsToSupersede, yieldsTo } from '../../../src/domain/rollout/claims.js';
import { sampleResult, secondsIn } from '../../support/samples.js';

const mine = sampleResult({ id: 'b', startedAt: secondsIn(2), images: ['web:2'] });
const newer = (fields) => ({ ...mine, id: 'a', startedAt: secondsIn(3), ...fields });
const older = (fields) => newer({ startedAt: secondsIn(1), ...fields });

describe('claims on images', () => {
  for (const [name, step, other, expected] of [
    ['a newer rollout of another version', 'change', newer({ images: ['web:3'] }), true],
    ['a newer one of the same version', 'change', newer(), false],
    ['a newer one of another image', 'change', newer({ images: ['jobs:3'] }), false],
    ['an older one', 'change', older({ images: ['web:3'] }), false],
    ['one of the same instant with a later id', 'change', { ...mine, id: 'c', images: ['web:3'] }, true],
    ['a newer one of the same version', 'rollback', newer(), true],
    ['itself', 'rollback', mine, false],
  ]) {
    it(`a ${step} ${expected ? 'yields' : 'does not yield'} to ${name}`, () =>
      assert.equal(yieldsTo(mine, step, other), expected));
  }

  for (const [name, fields, expected] of [
    ['is being admitted', { phase: 'admitting' }, 'may-push'],
    ['is in its git step', { phase: 'updating-git' }, 'wait'],
    ['is verifying', { phase: 'verifying' }, 'superseded'],
    ['is rolling back', { phase: 'rolling-back' }, 'superseded'],
    ['only watches', { phase: 'verifying', kind: 'watch' }, 'may-push'],
    ['writes to a branch of its own', { phase: 'verifying', kind: 'branch' }, 'may-push'],
    ['was refused', { status: 'refused' }, 'may-push'],
    ['was aborted before it wrote', { status: 'aborted' }, 'may-push'],
    ['failed after its commit', { status: 'failed', commit: 'c' }, 'superseded'],
    ['found its images in git, and was deployed', { status: 'deployed' }, 'superseded'],
  ]) {
    it(`beside a newer rollout that ${name}, the precedence is ${expected}`, () => {
      for (const step of ['change', 'rollback'])
        assert.equal(precedenceOf(mine, step, [newer({ images: ['web:3'], ...fields })]).kind, expected);
    });
  }

  for (const [name, fields, expected] of [
    ['of another version', { images: ['web:1'], phase: 'verifying' }, 1],
    ['of the same version', { phase: 'verifying' }, 0],
    ['that is rolling the same version back', { phase: 'rolling-back' }, 1],
    ['that is rolling another image back', { images: ['jobs:2'], phase: 'rolling-back' }, 0],
    ['that only watches', { images: ['web:1'], kind: 'watch' }, 0],
    ['that has ended', { images: ['web:1'], status: 'failed' }, 0],
  ]) {
    it(`a rollout ${expected ? 'supersedes' : 'leaves'} an older one ${name}`, () =>
      assert.equal(rolloutsToSupersede(mine, [older(fields)]).length, expected));
  }
});

/** A rollout as the workflow and its activities play it. At each `yield`, any other rollout may go next. */
function* play(world, rollout) {
  const { row, fate } = rollout;
  const ledger = () => world.rollouts.map((other) => other.row);
  const [own] = row.images;

  /** Returns `pushed`, `unchanged`, or why nothing was written. */
  function* write(step, image) {
    for (;;) {
      const [head, inGit] = [world.commits.length, world.commits.at(-1)?.image ?? 'web:1'];
      yield;
      if (world.commits.slice(0, head).some(({ by }) => yieldsTo(row, step, by))) return 'superseded';
      if (inGit === image) return 'unchanged';
      if (step === 'rollback' && inGit !== own) return 'superseded';
      const precedence = precedenceOf(row, step, ledger());
      if (rollout.isStopping || precedence.kind === 'superseded') return 'superseded';
      if (precedence.kind === 'wait') continue;
      rollout.isPushing = true;
      yield;
      rollout.isPushing = false;
      if (world.commits.length > head) continue;
      const overwritten = world.rollouts.find((other) => other.isVerified && yieldsTo(row, step, other.row));
      assert.ok(!overwritten, `the ${step} of ${row.id} overwrote ${overwritten?.row.id}`);
      world.commits.push({ image, by: { ...row, images: [image] } });
      if (step === 'change') row.commit = 'c';
      return 'pushed';
    }
  }

  function* supersede(rows) {
    for (const other of world.rollouts.filter((one) => rows.includes(one.row))) {
      other.isStopping = true;
      while (other.isPushing) yield;
    }
  }

  row.phase = 'updating-git';
  yield;
  if (precedenceOf(row, 'change', ledger()).kind === 'superseded') return 'superseded';
  const toSupersede = rolloutsToSupersede(row, ledger());
  yield;
  if (fate === 'refused') return 'refused';
  let written = yield* write('change', own);
  if (written === 'superseded') return 'superseded';
  yield;
  yield* supersede(toSupersede);
  if (written === 'unchanged' && toSupersede.length > 0) written = yield* write('change', own);
  if (written === 'superseded') return 'superseded';

  row.phase = 'verifying';
  rollout.isVerified = true;
  yield;
  if (rollout.isStopping) return 'superseded';
  if (fate === 'deployed') return 'deployed';
  rollout.isVerified = false;
  row.phase = 'rolling-back';
  yield;
  yield* write('rollback', 'web:0');
  return 'failed';
}

describe('rollouts of one app, in any order of their steps', () => {
  const image = fc.constantFrom('web:1', 'web:2', 'web:3');
  const fate = fc.constantFrom('deployed', 'failed', 'refused');
  const plans = fc.array(fc.record({ image, fate }), { minLength: 2, maxLength: 4 });
  const turns = fc.array(fc.tuple(fc.nat(3), fc.integer({ min: 1, max: 6 })), { minLength: 12, maxLength: 24 });

  it('all end, none overwrites a newer one, and the newest that is not refused has its way', () => {
    const property = fc.property(plans, turns, (planned, chosenTurns) => {
      const rollouts = planned.map(({ image, fate }, index) => ({
        fate,
        row: sampleResult({ id: `r${index}`, startedAt: secondsIn(index), images: [image] }),
      }));
      const world = { rollouts, commits: [] };
      const players = rollouts.map((rollout) => play(world, rollout));
      const fairTurns = Array.from({ length: 400 }, (_, turn) => [turn, 1]);
      for (const [turn, steps] of [...chosenTurns, ...fairTurns]) {
        const { row } = rollouts[turn % rollouts.length];
        for (let step = 0; step < steps && row.status === 'running'; step++)
          row.status = players[turn % rollouts.length].next().value ?? 'running';
      }

      assert.ok(rollouts.every(({ row }) => row.status !== 'running'));
      const newest = rollouts.findLast(({ fate }) => fate !== 'refused');
      assert.equal(newest?.row.status, newest?.fate);
      if (newest?.fate === 'deployed') assert.equal(world.commits.at(-1)?.image ?? 'web:1', newest.row.images[0]);
    });
    fc.assert(property, { seed: 11, numRuns: 3000 });
  });
});
