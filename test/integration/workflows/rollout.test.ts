import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { activityInfo, heartbeat } from '@temporalio/activity';
import { followRollout } from '../../../src/client/follow.js';
import { Outage, Refusal } from '../../../src/domain/common/errors.js';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { concurrently, expectResult, until } from '../../support/index.js';
import {
  APP,
  DEFAULTS,
  failWhenCancelled,
  gate,
  RUNBOOK_ACTIVITIES,
  untilCancelled,
  useScriptedWorker,
  verdict,
  written,
} from './scripted-worker.js';

const unavailable = (code) => () => Promise.reject(new Outage(code, 'It does not answer.'));

const USUALLY = {
  ...RUNBOOK_ACTIVITIES,
  admit: (request) => ({ terms: rolloutOptionsOf(request, APP, [], DEFAULTS) }),
  planUpdate: () => ({ diff: '', previousImages: [], warnings: [] }),
  claimImages: () => ({ older: [] }),
  supersede: () => undefined,
  updateGit: ({ step }) => written(step),
  findCommit: () => ({ mayHaveLanded: false }),
  chooseUndo: () => ['web:1'],
};

describe('the rollout workflow', () => {
  const temporal = useScriptedWorker(USUALLY);
  const start = (script, request = {}) =>
    temporal.start('rollout', randomUUID(), { app: 'web', images: ['web:2'], ...request }, script);

  concurrently({
    async "answers the query, and takes Temporal's own cancel as the signal"() {
      const { handle, reach, result, calls } = await start({ awaitVerdict: untilCancelled }, { rollback: true });
      await reach('awaitVerdict');
      assert.equal((await handle.query('status')).phase, 'verifying');
      await handle.cancel();
      const { status, commit } = await result();
      assert.deepEqual([status, commit, calls.includes('chooseUndo')], ['cancelled', 'change', false]);
    },

    async 'records which images are new to the app, where it makes no commit'() {
      const recordBaseline = () => ({ workloads: { web: { images: ['web:1', 'proxy:1'] } } });
      const updateGit = () => ({ ...written('head'), change: { ...written('head').change, committed: false } });
      const newImages = async (script, request = {}) =>
        (await (await start({ recordBaseline, ...script }, { images: ['web:2', 'proxy:1'], ...request })).result())
          .newImages;
      assert.deepEqual(
        await Promise.all([
          newImages({}),
          newImages({ updateGit }),
          newImages({}, { write: false }),
          newImages({}, { write: false, project: 'anonymous' }),
        ]),
        [undefined, ['web:2'], ['web:2'], []],
      );
    },

    async 'rolls back a push that a cancel came too late for'() {
      const updateGit = async ({ step }) => (step === 'change' && (await untilCancelled()), written(step));
      const { cancel, reach, result } = await start({ updateGit });
      await reach('updateGit');
      await cancel({ rollback: true });
      const { status, commit, rollback } = await result();
      assert.deepEqual(
        [status, commit, rollback],
        ['cancelled', 'change', { status: 'deployed', images: ['web:1'], commit: 'rollback' }],
      );
    },

    async 'has nothing to roll back when the cancel was in time'() {
      const { cancel, reach, result, calls } = await start({
        updateGit: async () => (await untilCancelled(), { mayHaveLanded: false }),
      });
      await reach('updateGit');
      await cancel({ rollback: true });
      const { status, commit, rollback } = await result();
      assert.deepEqual(
        [status, commit, rollback, calls.includes('markStopping')],
        ['cancelled', undefined, undefined, true],
      );
    },

    async 'looks for the commit of a worker that died, and warns if git cannot say'() {
      const { cancel, reach, result } = await start({
        updateGit: failWhenCancelled,
        findCommit: () => ({ mayHaveLanded: true }),
      });
      await reach('updateGit');
      await cancel();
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

    async 'writes every final status, and only those, from a task that Temporal has kept'() {
      const supersede = (handle) => handle.executeUpdate('supersede', { args: [{ id: 'newer', images: ['web:3'] }] });
      const endings = {
        deployed: {},
        planned: { request: { dryRun: true } },
        failed: { script: { awaitVerdict: () => verdict(outcomeFor('crash-loop', 'It crashes.')) } },
        aborted: { script: { updateGit: () => ({ outcome: outcomeFor('git-rejected', 'No.') }) } },
        refused: { script: { admit: () => Promise.reject(new Refusal('locked', 'No.')) } },
        cancelled: { script: { awaitVerdict: untilCancelled }, interrupt: (handle) => handle.signal('cancel') },
        superseded: { script: { awaitVerdict: untilCancelled }, interrupt: supersede },
      };
      for (const [expected, { script, request, interrupt }] of Object.entries(endings)) {
        const writes = { local: new Set(), durable: new Set() };
        function recordStatus({ status }) {
          writes[activityInfo().isLocal ? 'local' : 'durable'].add(status);
          return USUALLY.recordStatus();
        }
        const { handle, reach, result } = await start({ ...script, recordStatus }, request);
        if (interrupt) await reach('awaitVerdict').then(() => interrupt(handle));
        await result();
        assert.deepEqual(writes, { local: new Set(['running']), durable: new Set([expected]) });
      }
    },

    async 'verifies its commit although an older rollout cannot be told to stop'() {
      const supersede = () => Promise.reject(new Refusal('invalid-request', 'No.'));
      const { result } = await start({ claimImages: () => ({ older: ['stuck'] }), supersede });
      expectResult(await result(), 'deployed');
    },

    async 'rolls back a commit although the cancel came while it superseded an older rollout'() {
      const script = { claimImages: () => ({ older: ['slow'] }), supersede: failWhenCancelled };
      const { reach, cancel, result } = await start(script);
      await reach('supersede');
      await cancel({ rollback: true });
      const { status, rollback } = await result();
      assert.deepEqual([status, rollback?.commit], ['cancelled', 'rollback']);
    },

    async 'rolls back neither a watch nor a commit on a branch of its own'() {
      for (const request of [{ write: false }, { branch: 'deploy/2' }]) {
        const { reach, cancel, result, calls } = await start({ awaitVerdict: untilCancelled }, request);
        await reach('awaitVerdict');
        await cancel({ rollback: true });
        const { status, rollback } = await result();
        assert.deepEqual([status, rollback, calls.includes('claimImages')], ['cancelled', undefined, false]);
      }
    },

    async 'is superseded by a newer rollout that got there first'() {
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
        start({ admit: (request) => (++tries < 3 ? unavailable('argo-unreachable')() : USUALLY.admit(request)) }),
        start({ admit: unavailable('ledger-unreachable') }, { timeout: '2s', rollback: true }),
      ]);
      expectResult(await brief.result(), 'deployed');
      const result = await lasting.result();
      expectResult(result, 'aborted', 'ledger-unreachable');
      assert.ok(Date.parse(result.finishedAt) - Date.parse(result.startedAt) >= 2000);
    },

    async 'gives its verdict while the ledger is unavailable, and writes it later'() {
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
      const shown = gate();
      const awaitVerdict = async () => (
        heartbeat({ waitingFor: '1 of 3 new pods ready' }),
        await shown.opened,
        USUALLY.awaitVerdict()
      );
      const { id } = await start({ awaitVerdict });
      expectResult(
        await followRollout(temporal.client, id, {
          onProgress: ({ waitingFor }) => waitingFor === '1 of 3 new pods ready' && shown.open(),
        }),
        'deployed',
      );
    },

    async 'refuses input that is no request'() {
      const { result } = await temporal.start('rollout', randomUUID(), 'web');
      expectResult(await result(), 'refused', 'invalid-request');
    },
  });
});
