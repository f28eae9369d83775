import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { activityInfo } from '@temporalio/activity';
import { Refusal } from '../../../src/domain/common/errors.js';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { stepsOf } from '../../../src/domain/rollout/steps.js';
import { concurrently, expectResult } from '../../support/index.js';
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

const options = (request = {}) => rolloutOptionsOf({ app: 'web', ...request }, APP, [], DEFAULTS);
const inGit = (commit, image) => ({ ...written(commit), file: 'web/web.generated.yaml', images: [image] });
const WITH_ROLLBACK = { admitSynthesis: () => options({ rollback: true }) };
const crashesOnV2 = ({ expectation }) =>
  verdict(expectation.images[0] === 'web:2' ? outcomeFor('crash-loop', 'It crashes.') : { status: 'deployed' });
const ROLLED_BACK = { status: 'deployed', images: ['web:1'], commit: 'rollback' };

describe('the synthesis workflow', () => {
  const temporal = useScriptedWorker({
    ...RUNBOOK_ACTIVITIES,
    admitSynthesis: () => options(),
    renderAndCommit: () => inGit('change', 'web:2'),
    restoreManifests: () => inGit('rollback', 'web:1'),
    findManifestsCommit: () => ({ mayHaveLanded: false }),
    concludeSynthesis: () => undefined,
  });

  function start(script) {
    const uuid = randomUUID();
    return temporal.start('synthesis', `synthesis-${uuid}`, { composition: 'team/web', uuid, app: 'web' }, script);
  }

  concurrently({
    async 'has its commit verified, and then tells the Composition'() {
      const seen = {};
      const { result, calls } = await start({
        awaitVerdict: ({ expectation }) => ((seen.expectation = expectation), verdict({ status: 'deployed' })),
        concludeSynthesis: ({ composition }, outcome) => void (seen.concluded = [composition, outcome]),
      });
      const { kind, status, commit, images, previousImages } = await result();
      assert.deepEqual(
        [kind, status, commit, images, previousImages],
        ['synthesis', 'deployed', 'change', ['web:2'], ['web:1']],
      );
      assert.deepEqual([seen.expectation.file, seen.expectation.change.commit], ['web/web.generated.yaml', 'change']);
      assert.deepEqual([seen.concluded, calls.at(-1)], [['team/web', { status: 'deployed' }], 'concludeSynthesis']);
    },

    async 'tells the Composition of a refusal'() {
      const admitSynthesis = () => Promise.reject(new Refusal('not-managed', 'No.'));
      const { result, calls } = await start({ admitSynthesis });
      expectResult(await result(), 'refused', 'not-managed');
      assert.deepEqual([calls.includes('renderAndCommit'), calls.at(-1)], [false, 'concludeSynthesis']);
    },

    async 'has nothing to roll back after a render that failed'() {
      const { result } = await start({ ...WITH_ROLLBACK, renderAndCommit: () => outcomeFor('manifest-error', 'No.') });
      const final = await result();
      expectResult(final, 'failed', 'manifest-error');
      assert.equal(final.rollback, undefined);
    },

    async 'rolls back bad output that it found in git'() {
      const found = inGit('earlier', 'web:2');
      const { result } = await start({
        ...WITH_ROLLBACK,
        renderAndCommit: () => ({ ...found, change: { ...found.change, committed: false } }),
        restoreManifests: (_write, commit) => inGit(`rollback of ${commit}`, 'web:1'),
        awaitVerdict: crashesOnV2,
      });
      const { status, commit, rollback } = await result();
      assert.deepEqual([status, commit, rollback.commit], ['failed', undefined, 'rollback of earlier']);
    },

    async 'rolls back a push that a cancel came too late for'() {
      const { reach, cancel, result } = await start({
        renderAndCommit: async () => (await untilCancelled(), inGit('change', 'web:2')),
      });
      await reach('renderAndCommit');
      await cancel({ rollback: true });
      const { status, commit, rollback } = await result();
      assert.deepEqual([status, commit, rollback], ['cancelled', 'change', ROLLED_BACK]);
    },

    async 'rolls back the commit of a worker that died after its push'() {
      const testEnd = gate();
      const { reach, cancel, result } = await start({
        // Like a dead worker, it neither heartbeats nor answers.
        renderAndCommit: () => testEnd.opened,
        findManifestsCommit: (_write, step) => inGit(step, 'web:2'),
      });
      await reach('renderAndCommit');
      await cancel({ rollback: true });
      const { status, commit, rollback } = await result().finally(testEnd.open);
      assert.deepEqual([status, commit, rollback], ['cancelled', 'change', ROLLED_BACK]);
    },

    async 'warns if git cannot say whether a push landed'() {
      const unanswered = { ...outcomeFor('git-unreachable', 'No answer.'), mayHaveLanded: true };
      const [lost, silent] = await Promise.all([
        start({ renderAndCommit: failWhenCancelled, findManifestsCommit: () => ({ mayHaveLanded: true }) }),
        start({ renderAndCommit: () => unanswered }),
      ]);
      await lost.reach('renderAndCommit');
      await lost.cancel();
      for (const { warnings } of await Promise.all([lost.result(), silent.result()]))
        assert.match(warnings.join(), /may have landed/);
    },

    async 'stops its rollback at a cancel, through the stopping flag'() {
      const marked = [];
      const { reach, cancel, result } = await start({
        markStopping: (_id, steps) => void marked.push(steps),
        ...WITH_ROLLBACK,
        awaitVerdict: crashesOnV2,
        restoreManifests: async () => (await untilCancelled(), outcomeFor('superseded', 'Withdrawn.')),
      });
      await reach('restoreManifests');
      await cancel();
      const { status, rollback, timeline } = await result();
      const stepsBeforeEnd = stepsOf({ timeline: timeline.slice(0, -1) });
      assert.deepEqual([status, rollback.status, marked], ['failed', 'cancelled', [stepsBeforeEnd]]);
    },

    async 'reports the commit of a rollback that never reported'() {
      const { reach, cancel, result } = await start({
        ...WITH_ROLLBACK,
        awaitVerdict: crashesOnV2,
        restoreManifests: failWhenCancelled,
        findManifestsCommit: (_write, step) => inGit(step, 'web:1'),
      });
      await reach('restoreManifests');
      await cancel();
      assert.deepEqual((await result()).rollback.commit, 'rollback');
    },

    async 'blames git, and not Argo CD, for a git step that never answers'() {
      // The deadline is past by the whole grace that a push gets, so that the test need not wait that out.
      const admitSynthesis = () => ({ ...options({ rollback: true }), timeout: -30_000 });
      const [change, rollback] = await Promise.all([
        start({ admitSynthesis, renderAndCommit: untilCancelled }),
        start({ admitSynthesis, awaitVerdict: crashesOnV2, restoreManifests: untilCancelled }),
      ]);
      expectResult(await change.result(), 'aborted', 'git-unreachable');
      expectResult((await rollback.result()).rollback, 'aborted', 'git-unreachable');
    },

    async 'writes its final status only from a task that Temporal has kept'() {
      const writes = [];
      const { result } = await start({
        recordStatus: ({ status }) => (
          writes.push([status, activityInfo().isLocal]),
          RUNBOOK_ACTIVITIES.recordStatus()
        ),
      });
      await result();
      assert.deepEqual(writes.at(-1), ['deployed', false]);
    },
  });
});
