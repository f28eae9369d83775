import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createRegistryActivities } from '../../../src/activities/look-up-images.js';
import { Refusal } from '../../../src/domain/common/errors.js';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { outcomeFor } from '../../../src/domain/rollout/result.js';
import { concurrently, expectResult, until } from '../../support/index.js';
import {
  APP,
  DEFAULTS,
  failWhenCancelled,
  RUNBOOK_ACTIVITIES,
  useScriptedWorker,
  verdict,
  written,
} from '../workflows/scripted-worker.js';
import { sha256 } from './images.js';

const DIGEST = sha256('web');
const FOUND = { kind: 'found', digest: DIGEST };
const MISSING = { kind: 'missing' };
const DOWN = { kind: 'unknown', warning: 'The registry is down.', isTemporary: true };

const USUALLY = {
  ...RUNBOOK_ACTIVITIES,
  admit: (request) => ({ terms: { ...rolloutOptionsOf(request, APP, [], DEFAULTS), asksRegistry: true } }),
  lookUpImages: undefined,
  planUpdate: (_app, images) => ({ diff: images.join(), previousImages: [], warnings: [] }),
  claimImages: () => ({ older: [] }),
  updateGit: ({ images }) => written(images.join()),
  chooseUndo: () => ['web:1'],
  chooseRestore: () => ['web:1'],
  blockLeftVersions: () => ['web:2'],
};

/** The real activity, over a registry that gives these answers in turn and then repeats the last. */
function answering(lookups, { blocks = [], missingTimeoutMs = 300 } = {}) {
  const lookUp = async () => (lookups.length > 1 ? lookups.shift() : lookups[0]);
  return createRegistryActivities({ registries: { lookUp }, ledger: { blocks: async () => blocks }, missingTimeoutMs });
}

describe("a rollout's registry check", () => {
  const temporal = useScriptedWorker(USUALLY);
  const start = (script, request = {}) =>
    temporal.start('rollout', randomUUID(), { app: 'web', images: ['web:2'], ...request }, script);
  async function run(script, request) {
    const { result, calls } = await start(script, request);
    return { ...(await result()), calls };
  }
  const ROLLBACK = { images: undefined, restore: {} };
  const patient = { missingTimeoutMs: 5000 };

  concurrently({
    async 'refuses a missing image before any write, claim or block'() {
      for (const request of [{}, { branch: 'next' }, { dryRun: true }, { ...ROLLBACK, block: 'bad' }]) {
        const result = await run(answering([MISSING]), request);
        expectResult(result, 'refused', 'image-missing');
        assert.doesNotMatch(result.calls.join(), /updateGit|planUpdate|claimImages|blockLeftVersions/);
      }
    },

    async 'waits for an image that arrives late, through a passing outage'() {
      const { status, commit, warnings } = await run(answering([MISSING, DOWN, FOUND], patient));
      assert.deepEqual([status, commit, warnings], ['deployed', 'web:2', []]);
    },

    async 'goes on at once, with a warning, if the registry is down'() {
      const { status, warnings } = await run(answering([DOWN, FOUND]));
      assert.deepEqual([status, warnings], ['deployed', [DOWN.warning]]);
    },

    async 'writes, verifies and reports the pinned image, and rolls back without asking'() {
      const judged = [];
      const awaitVerdict = ({ expectation }) =>
        verdict(judged.push(...expectation.images) === 1 ? outcomeFor('crash-loop', '-') : { status: 'deployed' });
      const script = { ...answering([DOWN, FOUND], patient), awaitVerdict };
      const { images, commit, calls } = await run(script, { pin: true, rollback: true });
      const pinned = `web:2@${DIGEST}`;
      assert.deepEqual([images, commit, judged], [[pinned], pinned, [pinned, 'web:1']]);
      assert.equal(calls.filter((call) => call === 'lookUpImages').length, 1);
    },

    async 'shows the pinned image in a dry run'() {
      assert.equal((await run(answering([FOUND]), { pin: true, dryRun: true })).diff, `web:2@${DIGEST}`);
    },

    async 'leaves a dry run its pull request, which needs a forge'() {
      const planUpdate = (...args) => ({ diff: args.slice(2, 4).join(), previousImages: [], warnings: [] });
      const { diff } = await run({ ...answering([FOUND]), planUpdate }, { dryRun: true, pullRequest: 'merge' });
      assert.equal(diff, 'false,true');
    },

    async 'writes nothing if the pin cannot be had'() {
      const result = await run(answering([DOWN]), { pin: true });
      expectResult(result, 'aborted', 'registry-unreachable');
      assert.ok(!result.calls.includes('updateGit'));
    },

    async 'neither stops nor pins a rollback'() {
      for (const lookup of [DOWN, FOUND]) {
        const { status, commit, warnings } = await run(answering([lookup]), { ...ROLLBACK, pin: true });
        assert.deepEqual([status, commit], ['deployed', 'web:1']);
        assert.match(warnings.join(), /web:1 is not pinned/);
      }
    },

    async 'refuses another tag of a blocked digest'() {
      const blocks = [{ image: `web:1@${DIGEST}`, reason: 'leaks', by: 'ada', since: 'today' }];
      expectResult(await run(answering([FOUND], { blocks })), 'refused', 'blocked');
    },

    async 'is ended by a cancel'() {
      let hasEnded = false;
      const { reach, cancel, result, calls } = await start({
        lookUpImages: () => failWhenCancelled().finally(() => (hasEnded = true)),
      });
      await reach('lookUpImages');
      await cancel();
      expectResult(await result(), 'cancelled');
      await until('the lookup to end', () => hasEnded);
      assert.ok(!calls.includes('updateGit'));
    },

    async 'is under way while the baseline is still awaited, and may fail unheard'() {
      let attempts = 0;
      const rollout = await start({
        lookUpImages: () => Promise.reject(new Refusal('blocked', '-')),
        async recordBaseline() {
          if (++attempts === 1) throw new Error('Argo CD is slow.');
          await rollout.reach('lookUpImages');
          throw new Refusal('app-not-found', '-');
        },
      });
      expectResult(await rollout.result(), 'refused', 'app-not-found');
    },

    async 'does not happen unless the admission asks for it'() {
      const { status, calls } = await run({
        admit: (request) => ({ terms: rolloutOptionsOf(request, APP, [], DEFAULTS) }),
      });
      assert.deepEqual([status, calls.includes('lookUpImages')], ['deployed', false]);
    },
  });
});
