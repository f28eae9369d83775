import assert from 'node:assert/strict';
import { activityInfo } from '@temporalio/activity';
import { Outage, Refusal } from '../../../src/domain/common/errors.js';
import { SCHEDULER_ID } from '../../../src/domain/common/temporal-names.js';
import { expectResult, until } from '../../support/index.js';
import { gate, RUNBOOK_ACTIVITIES, useScriptedWorker } from './scripted-worker.js';

const IDLE = { sleep: 600_000, details: 'Nothing is due' };
const due = (name) => ({ ...IDLE, op: { composition: `team/${name}`, app: 'argocd/web', reason: 'InitialSynthesis' } });
const accept = (op, uuid) => ({ last: { composition: op.composition, uuid } });

/** A `planNext` that gives these plans and is then idle. `states` are its arguments. */
function plans(...queue) {
  const states = [];
  return { states, planNext: (state) => (states.push(state), queue.shift() ?? IDLE) };
}

describe('the scheduler workflow', () => {
  const temporal = useScriptedWorker({
    ...RUNBOOK_ACTIVITIES,
    planNext: () => IDLE,
    dispatch: accept,
    admitSynthesis: () => Promise.reject(new Refusal('not-managed', 'This ends the synthesis at once.')),
    concludeSynthesis: () => undefined,
  });
  const start = (script, state = {}) => temporal.start('scheduler', SCHEDULER_ID, state, script);
  const scheduler = () => temporal.client.workflow.getHandle(SCHEDULER_ID);
  const synthesisOf = ({ last }) => temporal.client.workflow.getHandle(`synthesis-${last.uuid}`);
  afterEach(() => scheduler().terminate());

  it('starts a synthesis for each op, and plans the next with its last dispatch and cooldown', async () => {
    const cooldown = { started: '2026-01-05T10:00:00.000Z', passedOver: 0 };
    const { planNext, states } = plans(due('first'), due('second'));
    const dispatch = (op, uuid) => ({ ...accept(op, uuid), ...(op.composition === 'team/first' && { cooldown }) });
    await (await start({ planNext, dispatch })).reach('planNext', 3);

    assert.deepEqual([states[0], states[2].cooldown], [{}, cooldown]);
    const results = await Promise.all(states.slice(1).map((state) => synthesisOf(state).result()));
    assert.deepEqual(
      results.map(({ author }) => author),
      ['Composition team/first', 'Composition team/second'],
    );
  });

  it('starts nothing for a stale plan, and plans again unasked', async () => {
    const { planNext, states } = plans(due('stale'));
    const { reach, handle } = await start({ planNext, dispatch: () => undefined });
    await reach('planNext', 2);
    const { events } = await handle.fetchHistory();
    assert.deepEqual(states, [{}, {}]);
    assert.ok(!events.some((event) => event.startChildWorkflowExecutionInitiatedEventAttributes));
  });

  it('dispatches with the same uuid after an outage', async () => {
    const uuids = [];
    const { planNext, states } = plans(due('retried'));
    const dispatch = (op, uuid) =>
      uuids.push(uuid) === 1 ? Promise.reject(new Outage('argo-unreachable', 'No answer.')) : accept(op, uuid);
    await (await start({ planNext, dispatch })).reach('planNext', 2);
    assert.deepEqual(uuids, [states[1].last.uuid, states[1].last.uuid]);
  });

  it('does not start a synthesis again that the repair has started and ended', async () => {
    let repaired;
    const { planNext, states } = plans(due('overdue'));
    async function dispatch(op, uuid) {
      repaired = await temporal.start('synthesis', `synthesis-${uuid}`, { ...op, uuid });
      expectResult(await repaired.result(), 'refused');
      return accept(op, uuid);
    }
    await (await start({ planNext, dispatch })).reach('planNext', 2);
    assert.equal((await synthesisOf(states[1]).describe()).runId, repaired.handle.firstExecutionRunId);
  });

  it('plans again when its sleep is over, and at a signal, even one that came while it planned', async () => {
    const signalled = gate();
    const { planNext } = plans({ ...IDLE, sleep: 1 }, signalled.opened, IDLE);
    const { reach, handle } = await start({ planNext });
    await reach('planNext', 2);
    await handle.signal('wake');
    signalled.open(IDLE);
    await reach('planNext', 3);
    await until('the sleep', async () => (await handle.describe()).raw.pendingActivities.length === 0);
    await handle.signal('wake');
    await reach('planNext', 4);
  });

  it('continues as new with its state once its history is long', async () => {
    const state = { last: { composition: 'team/web', uuid: 'U1' } };
    const runs = new Set();
    // Signals are the quickest way to a long history, and each makes the scheduler plan again.
    async function planNext() {
      runs.add(activityInfo().workflowExecution.runId);
      for (let signals = 0; signals < 50 && runs.size === 1; signals++) await scheduler().signal('wake');
      return IDLE;
    }
    await start({ planNext }, state);
    await until('a new run', () => runs.size === 2);
    const [started] = (await scheduler().fetchHistory()).events;
    const [input] = started.workflowExecutionStartedEventAttributes.input.payloads;
    assert.deepEqual(JSON.parse(Buffer.from(input.data).toString()), state);
  });

  it('runs under no other id', async () => {
    await start({});
    const { result, calls } = await temporal.start('scheduler', 'second-scheduler', {});
    await assert.rejects(result(), ({ cause }) => /There is one scheduler/.test(cause.message));
    assert.deepEqual(calls, []);
  });
});
