// Releases of one service, played step by step as workflows/release does, in any order and with any wake lost.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { approvalStateOf, countDecision } from '../../../src/domain/release/approval.js';
import { marksOf } from '../../../src/domain/release/board.js';
import { gateOf, needsWaking } from '../../../src/domain/release/gate.js';
import { finishedRelease } from '../../../src/domain/release/result.js';
import { isOlder } from '../../../src/domain/rollout/result.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { sampleRelease } from './samples.js';

const RULES = { prod: { count: 2, timeout: 1e9, allowAuthor: false } };
const PEOPLE = [
  { author: 'ci' },
  { author: 'ann' },
  { subject: 'bob' },
  { author: 'cy', subject: 'bob' },
  { author: 'di' },
];
const PERSON_BEHIND = ['author', 'ann', 'bob', 'bob', 'di'];

class Simulation {
  clock = 0;
  rows = new Map();
  marks = new Map();
  locks = [];
  rollbacks = [];
  /** By stage: who has its turn workflow, whose rollouts run, and who has entered. */
  turns = new Map();
  rollouts = new Map();
  entered = new Map();
  releases = [];

  facts() {
    const running = [...this.rows.values()].filter(({ status }) => status === 'running');
    return { running, reached: [...this.marks.values()], locks: this.locks, blocks: [], rollbacks: this.rollbacks };
  }

  save(result) {
    const { id, startedAt } = result;
    for (const { name } of result.stages.filter((stage) => marksOf(stage).includes('reached'))) {
      const mark = this.marks.get(name);
      if (!mark || isOlder(mark, result)) this.marks.set(name, { id, startedAt, stage: name });
    }
    this.rows.set(id, structuredClone(result));
  }

  start(skip) {
    const result = sampleRelease(`r${this.releases.length}`, ++this.clock, '', { author: 'ci' });
    const release = { result, approvers: [], people: new Set(), isAsleep: false };
    release.steps = this.runbook(release, skip);
    this.releases.push(release);
    this.save(result);
  }

  *sleep(release) {
    release.isAsleep = true;
    yield;
  }

  /** Each `yield` is a place where others may act, or the worker may be away for as long as it likes. */
  *runbook(release, skip) {
    const { result } = release;
    const gate = (stage) => (release.isCancelled ? { kind: 'ended' } : gateOf(result, stage.name, this.facts()));
    for (const stage of result.stages) {
      const { name } = stage;
      if (name === skip) {
        stage.status = 'skipped';
        continue;
      }
      const rule = RULES[name];
      if (rule) {
        Object.assign(stage, { status: 'awaiting-approval', approveBy: secondsIn(1e6) });
        release.ballot = { stage, rule, approvers: release.approvers };
        if (gate(stage).kind === 'ended') return;
        for (;;) {
          this.save(result);
          yield;
          if (gate(stage).kind === 'ended') return;
          if (approvalStateOf(release.ballot, START).kind === 'approved') break;
          yield* this.sleep(release);
        }
      }
      for (;;) {
        const first = gate(stage);
        yield;
        if (first.kind === 'ended') return;
        if (first.kind === 'closed') {
          const isNew = stage.waitingFor !== first.waitingFor;
          Object.assign(stage, { status: 'waiting', waitingFor: first.waitingFor });
          this.save(result);
          if (!isNew) yield* this.sleep(release);
        } else if (!this.turns.has(name)) {
          this.turns.set(name, release);
          yield;
          if (gate(stage).kind === 'open') break;
          this.turns.delete(name);
        }
      }
      yield;
      Object.assign(stage, { status: 'running', startedAt: secondsIn(this.clock) });
      this.save(result);
      yield;
      this.enter(release, name);
      yield;
      this.rollouts.delete(name);
      if (release.fails) return;
      stage.status = 'passed';
      this.turns.delete(name);
      yield;
    }
    release.isReleased = true;
  }

  enter(release, stage) {
    const last = this.entered.get(stage);
    assert.ok(!this.rollouts.has(stage), `two releases run in ${stage}`);
    assert.ok(!last || isOlder(last, release.result), `${stage} went back to an older release`);
    assert.ok(!release.people.has('author') && release.people.size >= (RULES[stage]?.count ?? 0), 'it lacks approvals');
    this.rollouts.set(stage, release);
    this.entered.set(stage, release.result);
  }

  close(release) {
    release.isClosed = true;
    for (const [stage, holder] of this.turns) if (holder === release) this.turns.delete(stage);
  }

  step(release) {
    if (release.isClosed || release.isAsleep || !release.steps.next().done) return;
    this.save(finishedRelease(release.result, { status: release.isReleased ? 'released' : 'cancelled' }, START));
    this.close(release);
  }

  approve(release, person) {
    if (release.isClosed) return;
    const counting = countDecision(release.result, release.ballot, { action: 'approve', ...PEOPLE[person] }, START);
    if (counting.kind !== 'counts') return;
    counting.stage.approvals.push(counting.decision);
    release.approvers.push(PEOPLE[person]);
    release.people.add(PERSON_BEHIND[person]);
    release.isAsleep = false;
  }

  rollBack({ result }) {
    const restore = { kind: 'restore', status: 'deployed', commit: 'c', previousImages: result.images };
    this.rollbacks.push(sampleResult({ ...restore, app: 'argocd/shop-dev', startedAt: secondsIn(++this.clock) }));
  }

  /** The leader's pass. The rollouts of a terminated release end a pass before its row does. */
  repair() {
    for (const release of this.releases) {
      const row = this.rows.get(release.result.id);
      const [stage] = [...this.rollouts].find(([, owner]) => owner === release) ?? [];
      if (row.status !== 'running') continue;
      if (!release.isClosed) release.isAsleep &&= !needsWaking(row, this.facts());
      else if (stage) this.rollouts.delete(stage);
      else this.save(finishedRelease(row, { status: 'aborted' }, START));
    }
  }

  act({ kind, which, number }) {
    const release = this.releases[which % this.releases.length];
    if (kind === 'start') this.start([undefined, undefined, 'dev', 'staging', 'prod'][number]);
    if (kind === 'lock')
      this.locks = number < 2 ? [{ app: ['*-staging', '*-prod'][number], reason: '-', by: '-' }] : [];
    if (kind === 'repair') this.repair();
    if (!release) return;
    if (kind === 'step') for (let count = 0; count <= number; count++) this.step(release);
    if (kind === 'approve') this.approve(release, number);
    if (kind === 'cancel') Object.assign(release, { isCancelled: true, isAsleep: false });
    if (kind === 'fail') release.fails = true;
    if (kind === 'rollback') this.rollBack(release);
    if (kind === 'terminate') this.close(release);
  }

  /** Lifts the locks, approves everything, and lets only the leader wake anyone. */
  settle() {
    this.locks = [];
    for (let round = 0; round < 300 && this.facts().running.length > 0; round++) {
      this.repair();
      for (const release of this.releases) {
        for (const person of [1, 4]) this.approve(release, person);
        this.step(release);
      }
    }
  }
}

const WEIGHTS = { step: 40, start: 4, approve: 10, repair: 5, lock: 3, cancel: 1, fail: 1, rollback: 1, terminate: 1 };
const actions = (weights) =>
  fc.array(
    fc.record({
      kind: fc.oneof(...Object.entries(weights).map(([kind, weight]) => ({ arbitrary: fc.constant(kind), weight }))),
      which: fc.nat(59),
      number: fc.nat(4),
    }),
    { minLength: 40, maxLength: 200, size: 'max' },
  );

function play(list) {
  const simulation = new Simulation();
  for (const action of list) simulation.act(action);
  simulation.settle();
  return simulation;
}

describe('releases of one service, in any order of events', () => {
  it('never share a stage, take it back, or enter it unapproved, and all end', () => {
    let enteredProd = 0;
    const property = fc.property(actions(WEIGHTS), (list) => {
      const simulation = play(list);
      assert.deepEqual(simulation.facts().running, []);
      enteredProd += Number(simulation.entered.has('prod'));
    });
    fc.assert(property, { seed: 15, numRuns: 300 });
    assert.ok(enteredProd > 100, `only ${enteredProd} runs got as far as prod`);
  });

  it('release the newest, if nothing goes wrong with it', () => {
    const { step, start, approve, repair, lock } = WEIGHTS;
    const property = fc.property(actions({ step, start, approve, repair, lock }), (list) => {
      const { releases } = play([{ kind: 'start', which: 0, number: 0 }, ...list]);
      assert.equal(releases.at(-1).isReleased, true);
    });
    fc.assert(property, { seed: 15, numRuns: 150 });
  });
});
