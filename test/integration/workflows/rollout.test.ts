// The real workflow on a real Temporal server, with scripted activities, for the orders of events that a cluster seldom gives.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { activityInfo, cancelled, heartbeat } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';
import { withTemporalFailures } from '../../../src/activities/failures.js';
import { heartbeating } from '../../../src/activities/heartbeat.js';
import { temporalSlipway } from '../../../src/client/temporal.js';
import { temporalClient, temporalSettings } from '../../../src/client/temporal-connection.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { concurrently, expectResult, PROJECT_ROOT, temporalNamespace, until } from '../../support/index.js';
import '../../support/quiet-temporal.js';

const APP = { metadata: { name: 'web', namespace: 'argocd', annotations: { 'slipway/managed': 'true' } }, spec: {} };
const written = (commit) => ({
  change: { repoURL: 'https://git.example.com/web', branch: 'main', commit, committed: true },
  previousImages: ['web:1'],
  warnings: [],
});
const verdict = (outcome) => ({ judgement: { ...outcome, warnings: [] } });
const untilCancelled = () => heartbeating(() => cancelled().catch(() => undefined), 50);
const away = (code) => () => Promise.reject(new Outage(code, 'it is away'));

const USUALLY = {
  recordStatus: () => ({ saved: true, app: 'argocd/web', searchable: false, notifies: false }),
  saveStatus: () => undefined,
  markStopping: () => undefined,
  admit: (request) => ({ terms: rolloutOptionsOf(request, APP, [], { timeout: 60_000, acceptSuspended: false }) }),
  recordBaseline: () => ({}),
  claimImages: () => ({ older: [] }),
  updateGit: ({ step }) => written(step),
  findCommit: () => ({ mayHaveLanded: false }),
  chooseUndo: () => ['web:1'],
  awaitVerdict: () => verdict({ status: 'deployed' }),
};

describe('the rollout workflow', () => {
  const scripts = new Map();
  let client, slipway, worker, running, connection;

  before(async () => {
    const { address, namespace } = await temporalNamespace();
    client = temporalClient(temporalSettings({ TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace }));
    slipway = temporalSlipway(client, { recorded: async () => null }, 'argocd');
    const scripted =
      (name) =>
      async (...args) => {
        // A child workflow has an id of its own, and names its rollout in its argument.
        const script = scripts.get(activityInfo().workflowExecution.workflowId) ?? scripts.get(args[0].id);
        script.calls.push(name);
        return (script[name] ?? USUALLY[name])(...args);
      };
    connection = await NativeConnection.connect({ address });
    worker = await Worker.create({
      connection,
      namespace,
      taskQueue: 'slipway',
      maxHeartbeatThrottleInterval: '50ms',
      workflowBundle: { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` },
      activities: withTemporalFailures(Object.fromEntries(Object.keys(USUALLY).map((name) => [name, scripted(name)])), {
        warn() {},
      }),
    });
    running = worker.run();
  });

  after(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), slipway.close()]);
  });

  async function start(script, request = {}) {
    const id = randomUUID();
    const calls = [];
    scripts.set(id, { ...script, calls });
    await slipway.start({ id, app: 'web', images: ['web:2'], ...request });
    const handle = client.workflow.getHandle(id);
    return {
      id,
      calls,
      handle,
      reach: (step) => until(step, () => calls.includes(step)),
      result: () => handle.result(),
    };
  }

  concurrently({
    async "answers the query, and takes Temporal's own cancel as the signal"() {
      const { handle, reach, result, calls } = await start({ awaitVerdict: untilCancelled }, { rollback: true });
      await reach('awaitVerdict');
      assert.equal((await handle.query('status')).phase, 'verifying');
      await handle.cancel();
      const { status, commit } = await result();
      assert.deepEqual([status, commit, calls.includes('chooseUndo')], ['cancelled', 'change', false]);
    },

    async 'undoes a push that a cancel came too late for'() {
      const updateGit = async ({ step }) => (step === 'change' && (await untilCancelled()), written(step));
      const { id, reach, result } = await start({ updateGit });
      await reach('updateGit');
      await slipway.cancel(id, { rollback: true });
      const { status, commit, rollback } = await result();
      assert.deepEqual(
        [status, commit, rollback],
        ['cancelled', 'change', { status: 'deployed', images: ['web:1'], commit: 'rollback' }],
      );
    },

    async 'has nothing to undo when the cancel was in time'() {
      const { id, reach, result, calls } = await start({
        updateGit: async () => (await untilCancelled(), { mayHaveLanded: false }),
      });
      await reach('updateGit');
      await slipway.cancel(id, { rollback: true });
      const { status, commit, rollback } = await result();
      assert.deepEqual(
        [status, commit, rollback, calls.includes('markStopping')],
        ['cancelled', undefined, undefined, true],
      );
    },

    async 'looks for the commit of a worker that died, and warns if git cannot say'() {
      const updateGit = () => heartbeating(() => cancelled(), 50);
      const { id, reach, result } = await start({ updateGit, findCommit: () => ({ mayHaveLanded: true }) });
      await reach('updateGit');
      await slipway.cancel(id);
      const { status, warnings } = await result();
      assert.equal(status, 'cancelled');
      assert.match(warnings[0], /may have landed/);
    },

    async 'lets a newer rollout go on only once its own push is over'() {
      const order = [];
      const hasUpdate = async () =>
        (await handle.fetchHistory()).events.some((event) => event.workflowExecutionUpdateAcceptedEventAttributes);
      const updateGit = async () => (
        await untilCancelled(),
        await until('the update', hasUpdate),
        order.push('pushed'),
        written('change')
      );
      const { handle, reach, result } = await start({ updateGit }, { rollback: true });
      await reach('updateGit');
      await handle.cancel();
      await handle.executeUpdate('supersede', { args: [{ id: 'newer', images: ['web:3'] }] });
      order.push('answered');
      const { status, rollback } = await result();
      assert.deepEqual([order, status, rollback], [['pushed', 'answered'], 'superseded', undefined]);
    },

    async 'records that it is superseded only once Temporal has kept the update'() {
      const { handle, reach, result } = await start({ awaitVerdict: () => untilCancelled() });
      await reach('awaitVerdict');
      await handle.executeUpdate('supersede', { args: [{ id: 'newer', images: ['web:3'] }] });
      expectResult(await result(), 'superseded');
      const { events } = await handle.fetchHistory();
      const scheduled = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
      assert.equal(scheduled.at(-1), 'recordStatus');
    },

    async 'stands down before a newer rollout that got there first'() {
      const { result, calls } = await start({
        claimImages: () => ({ older: [], newer: { id: 'newer', images: ['web:3'] } }),
      });
      expectResult(await result(), 'superseded');
      assert.ok(!calls.includes('updateGit'));
    },

    async 'reports a rollback that fails too'() {
      const awaitVerdict = ({ expectation }) =>
        verdict(outcomeFor(expectation.images[0] === 'web:2' ? 'crash-loop' : 'timeout', 'bad'));
      const { reason, rollback } = await (await start({ awaitVerdict }, { rollback: true })).result();
      assert.deepEqual([reason.code, rollback.status, rollback.reason.code], ['crash-loop', 'failed', 'timeout']);
    },

    async 'rides out an outage, and is aborted only when the timeout is spent'() {
      let tries = 0;
      const [brief, lasting] = await Promise.all([
        start({ admit: (request) => (++tries < 3 ? away('argo-unreachable')() : USUALLY.admit(request)) }),
        start({ admit: away('ledger-unreachable') }, { timeout: '2s', rollback: true }),
      ]);
      expectResult(await brief.result(), 'deployed');
      const result = await lasting.result();
      expectResult(result, 'aborted', 'ledger-unreachable');
      assert.ok(Date.parse(result.finishedAt) - Date.parse(result.startedAt) >= 2000);
    },

    async 'gives its verdict while the ledger is away, and writes it later'() {
      const saved = [];
      const { result } = await start({
        recordStatus: () => ({ ...USUALLY.recordStatus(), saved: false }),
        saveStatus: (row) => void saved.push(row),
      });
      const final = await result();
      expectResult(final, 'deployed');
      assert.deepEqual(await until('the late write', () => saved[0]), final);
    },

    async 'returns the recorded result for an id that Temporal has forgotten'() {
      const earlier = {
        id: 'x',
        app: 'argocd/web',
        kind: 'deploy',
        status: 'failed',
        phase: 'done',
        images: ['web:2'],
      };
      const [same, other] = await Promise.all(
        ['web:2', 'web:3'].map((image) => start({ admit: () => ({ earlier }) }, { images: [image] })),
      );
      assert.deepEqual(await same.result(), earlier);
      expectResult(await other.result(), 'refused', 'invalid-request');
      assert.ok(![...same.calls, ...other.calls].includes('updateGit'));
    },

    async 'does not pass on the running row of a terminated workflow'() {
      const earlier = {
        id: 'x',
        app: 'argocd/web',
        kind: 'deploy',
        status: 'running',
        images: ['web:2'],
        timeline: [],
      };
      expectResult(await (await start({ admit: () => ({ earlier }) })).result(), 'aborted', 'terminated');
    },

    async 'shows a follower what it waits for'() {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      const awaitVerdict = async () => (
        heartbeat({ waitingFor: '1 of 3 new pods ready' }),
        await released,
        USUALLY.awaitVerdict()
      );
      const { id } = await start({ awaitVerdict });
      expectResult(
        await slipway.follow(id, {
          onProgress: ({ waitingFor }) => waitingFor === '1 of 3 new pods ready' && release(),
        }),
        'deployed',
      );
    },

    async 'refuses input that is no request'() {
      const workflowId = randomUUID();
      scripts.set(workflowId, { calls: [] });
      expectResult(
        await client.workflow.execute('rollout', { workflowId, taskQueue: 'slipway', args: ['web'] }),
        'refused',
        'invalid-request',
      );
    },
  });
});
