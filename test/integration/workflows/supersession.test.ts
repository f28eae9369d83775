// Two rollouts of one app on two workers, with real git, a real ledger and the real activities, but scripted verdicts.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { cancelled } from '@temporalio/activity';
import { createAdmissionActivities } from '../../../src/activities/admit.js';
import { createRollbackActivities } from '../../../src/activities/choose-rollback.js';
import { withHeartbeat } from '../../../src/activities/heartbeat.js';
import { createStatusActivities } from '../../../src/activities/record-status.js';
import { createSupersessionActivities } from '../../../src/activities/supersede.js';
import { createGitActivities } from '../../../src/activities/write-images.js';
import { createChecks } from '../../../src/checks/checks.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { createRegistries } from '../../../src/registry/registries.js';
import { concurrently, expectResult, scratchDir, until } from '../../support/index.js';
import { recordingLog } from '../../support/samples.js';
import { ledgerAt } from '../ledger/databases.js';
import { imageRepository } from './image-repository.js';
import { DEFAULTS, gate, RUNBOOK_ACTIVITIES, useScriptedWorker, verdict } from './scripted-worker.js';

const REAL = ['admit', 'claimImages', 'planUpdate', 'updateGit', 'findCommit', 'supersede', 'chooseUndo'];
const DEPLOYED = { status: 'deployed' };
const CRASHED = outcomeFor('crash-loop', 'It crashes.');

/** Heartbeats until `promise` resolves or the activity is cancelled. */
const waitFor = (promise) => withHeartbeat(() => Promise.race([promise, cancelled()]), 50);

describe('two rollouts of one app', () => {
  const temporal = useScriptedWorker({
    ...RUNBOOK_ACTIVITIES,
    ...Object.fromEntries(REAL.map((name) => [name, () => assert.fail(`${name} is not scripted`)])),
  });

  async function oneApp() {
    const repository = await imageRepository();
    const { git } = repository;
    const ledger = ledgerAt(scratchDir('ledger'));

    /** `script` gets the real activities, and gives those that differ. The verdict on the change waits for `judge`. */
    async function deploy(images, request = {}, script = (_real) => ({})) {
      let checksBeforePush = 0;
      const dependencies = {
        ...repository.dependencies(),
        ledger: { ...ledger, isWanted: (id) => ledger.isWanted(id).finally(() => checksBeforePush++) },
        temporal: temporal.client,
        locks: async () => [],
        config: { current: () => ({ pipelines: [] }) },
        defaults: DEFAULTS,
        registries: createRegistries(() => [], recordingLog()),
        checks: createChecks(() => [], recordingLog()),
        log: recordingLog(),
        onSaved() {},
      };
      const status = createStatusActivities(dependencies);
      const real = {
        ...status,
        ...createSupersessionActivities({ ...dependencies, saveStatus: status.saveStatus }),
        ...createGitActivities(dependencies),
        ...createRollbackActivities(dependencies),
        admit: createAdmissionActivities(dependencies).admit,
      };
      const judged = gate();
      const awaitVerdict = async ({ expectation }) =>
        verdict(expectation.images[0] === images[0] ? await waitFor(judged.opened) : DEPLOYED);
      const input = { app: 'web', images, ...request };
      const rollout = await temporal.start('rollout', randomUUID(), input, { ...real, awaitVerdict, ...script(real) });
      return {
        ...rollout,
        judge: (outcome) => (judged.open(outcome), rollout.result()),
        /** Until it has asked `times` times whether it may push, or has ended. */
        untilChecks: (times) =>
          until('a check', async () => checksBeforePush >= times || (await ledger.get(rollout.id)).finishedAt),
      };
    }

    /** The server takes the next push, but moves the branch only after `release`. */
    function holdNextPush() {
      const held = `${git.bare}/held`;
      git.hook('pre-receive', 'mkdir once 2>/dev/null || exit 0\ntouch held\nwhile [ -e held ]; do sleep 0.05; done');
      return { untilHeld: () => until('the push', () => existsSync(held)), release: () => rmSync(held) };
    }

    return { ...repository, deploy, holdNextPush };
  }

  /** The older is admitted only once the newer is in its git step, where the newer waits for `newerMayWrite`. */
  async function olderComesLate({ deploy }, newerImages, olderRequest = {}) {
    const [newerHasClaimed, newerMayWrite] = [gate(), gate()];
    const older = await deploy(['web:2'], olderRequest, ({ admit }) => ({
      admit: async (...args) => (await newerHasClaimed.opened, admit(...args)),
    }));
    await older.reach('admit');
    const newer = await deploy(newerImages, {}, ({ updateGit }) => ({
      updateGit: async (write) => (newerHasClaimed.open(), await waitFor(newerMayWrite.opened), updateGit(write)),
    }));
    await older.untilChecks(1);
    return { older, newer, letNewerWrite: newerMayWrite.open };
  }

  /** Until a rollout that found its images in git either verifies, or first stops the older one. */
  const untilPastFirstWrite = ({ calls }) =>
    until('the write', () => calls.includes('supersede') || calls.includes('awaitVerdict'));

  concurrently(
    {
      async 'the newer supersedes one that is verifying, and names itself'() {
        const app = await oneApp();
        const older = await app.deploy(['web:2'], { rollback: true });
        await older.reach('awaitVerdict');
        const newer = await app.deploy(['web:3']);
        const { status, reason, rollback } = await older.result();
        assert.deepEqual([status, reason.message.includes(newer.id), rollback], ['superseded', true, undefined]);
        expectResult(await newer.judge(DEPLOYED), 'deployed');
        assert.equal(app.imageInGit(), 'web:3');
      },

      async 'the older goes on when the newer is rejected by git'() {
        const app = await oneApp();
        const older = await app.deploy(['web:2']);
        await older.reach('awaitVerdict');
        app.git.hook('pre-receive', 'echo "reviews only" >&2; exit 1');
        expectResult(await (await app.deploy(['web:3'])).result(), 'aborted', 'git-rejected');
        expectResult(await older.judge(DEPLOYED), 'deployed');
      },

      async 'the older waits for a newer in its git step, and never pushes if that writes'() {
        const app = await oneApp();
        const { older, newer, letNewerWrite } = await olderComesLate(app, ['web:3']);
        letNewerWrite();
        expectResult(await newer.judge(DEPLOYED), 'deployed');
        const { status, commit } = await older.result();
        assert.deepEqual([status, commit, app.imageInGit()], ['superseded', undefined, 'web:3']);
      },

      async 'the older names the newer that it waited for past its timeout'() {
        const { older, newer } = await olderComesLate(await oneApp(), ['web:3'], { timeout: '15s' });
        const result = await older.result();
        await newer.cancel();
        await newer.result();
        expectResult(result, 'aborted', 'newer-rollout-pending');
        assert.ok(result.reason.message.includes(newer.id));
      },

      async 'the older deploys when the newer that it waited for is refused'() {
        const app = await oneApp();
        const { older, newer, letNewerWrite } = await olderComesLate(app, ['web:3', 'typo:3']);
        letNewerWrite();
        expectResult(await newer.result(), 'refused', 'image-not-found');
        expectResult(await older.judge(DEPLOYED), 'deployed');
        assert.equal(app.imageInGit(), 'web:2');
      },

      async 'the older deploys when the newer that it waited for is cancelled'() {
        const app = await oneApp();
        const { older, newer } = await olderComesLate(app, ['web:3']);
        await newer.cancel();
        expectResult(await newer.result(), 'cancelled');
        expectResult(await older.judge(DEPLOYED), 'deployed');
        assert.equal(app.imageInGit(), 'web:2');
      },

      async 'the newer finds its images in git, and writes them again after a push that was under way'() {
        const app = await oneApp();
        const push = app.holdNextPush();
        const older = await app.deploy(['web:2']);
        await push.untilHeld();
        const newer = await app.deploy(['web:1']);
        await untilPastFirstWrite(newer);
        push.release();
        const { previousImages } = await newer.judge(DEPLOYED);
        expectResult(await older.result(), 'superseded');
        assert.deepEqual([app.imageInGit(), previousImages], ['web:1', ['web:2']]);
      },

      async 'a retry outlasts a rollback whose push was under way'() {
        const app = await oneApp();
        const older = await app.deploy(['web:2'], { rollback: true });
        await older.reach('awaitVerdict');
        const push = app.holdNextPush();
        const olderResult = older.judge(CRASHED);
        await push.untilHeld();
        const retry = await app.deploy(['web:2']);
        await untilPastFirstWrite(retry);
        push.release();
        await Promise.all([retry.judge(DEPLOYED), olderResult]);
        assert.equal(app.imageInGit(), 'web:2');
      },

      async 'a rollback waits for a retry in its git step, and then leaves the version to it'() {
        const app = await oneApp();
        const older = await app.deploy(['web:2'], { rollback: true });
        await older.reach('awaitVerdict');
        const [hasLooked, mayReport] = [gate(), gate()];
        const retry = await app.deploy(['web:2'], {}, ({ updateGit }) => ({
          updateGit: (write) => updateGit(write).finally(() => (hasLooked.open(), waitFor(mayReport.opened))),
        }));
        await hasLooked.opened;
        const olderResult = older.judge(CRASHED);
        await older.untilChecks(2);
        mayReport.open();
        const { status, rollback } = await olderResult;
        await retry.judge(DEPLOYED);
        assert.deepEqual([app.imageInGit(), status, rollback.status], ['web:2', 'failed', 'superseded']);
      },

      async 'a rollback goes on when the retry that it waited for is refused'() {
        const app = await oneApp();
        const older = await app.deploy(['web:2'], { rollback: true });
        await older.reach('awaitVerdict');
        const mayWrite = gate();
        const retry = await app.deploy(['web:2', 'typo:2'], {}, ({ updateGit }) => ({
          updateGit: async (write) => (await waitFor(mayWrite.opened), updateGit(write)),
        }));
        await retry.reach('updateGit');
        const olderResult = older.judge(CRASHED);
        await older.untilChecks(2);
        mayWrite.open();
        expectResult(await retry.result(), 'refused');
        assert.deepEqual([(await olderResult).rollback.status, app.imageInGit()], ['deployed', 'web:1']);
      },
    },
    { atOnce: 3 },
  );
});
