// What every forge must do, through the `Forge` interface.
import assert from 'node:assert/strict';
import type { Forge, MergeOutcome } from '../../../src/forge/types.js';
import { until } from '../../support/index.js';
import { forgeOf, type Hosted, watching } from './fixture.js';

const MESSAGE = 'Deploy shop:v2\n\nBecause.\n\nSlipway-Rollout: shop-1';
const mergeOf = (head: string) => ({ head, message: MESSAGE, mayMerge: async () => true });

export async function opened(hosted: Hosted, forge: Forge, branch = 'slipway/shop#1', path = 'values.yaml') {
  const head = await hosted.createBranch(branch, path);
  const wanted = { branch, base: 'main', title: 'Deploy shop:v2', body: 'Text.' };
  const pullRequest = await forge.open(wanted);
  const { number } = pullRequest;
  return { wanted, pullRequest, number, head, branch, merge: () => forge.merge(number, mergeOf(head)) };
}

/** Merges as a rollout does: one try for each call of the listener, and none otherwise. */
export function mergeWhenTold(forge: Forge, number: number, merge: () => Promise<MergeOutcome>) {
  const outcomes: (MergeOutcome | Error)[] = [];
  let tries = Promise.resolve(0);
  const stop = forge.watch(number, () => {
    tries = tries
      .then(merge)
      .catch((error: Error) => error)
      .then((outcome) => outcomes.push(outcome));
  });
  const untilOutcome = (kind: string): Promise<any> =>
    until(`the outcome ${kind}`, () => outcomes.find((outcome: any) => outcome.kind === kind));
  return { outcomes, stop, until: untilOutcome };
}

export function forgeBehaviour(create: () => Promise<Hosted>): Record<string, () => Promise<void>> {
  async function start(settings = {}) {
    const hosted = await create();
    return { hosted, forge: forgeOf(hosted, settings) };
  }

  return {
    async 'opens, closes and cleans up once, however often it is asked'() {
      const { hosted, forge } = await start();
      assert.equal(await forge.find({ branch: 'slipway/shop#1', base: 'main' }), undefined);
      const { wanted, pullRequest, number, head, branch, merge } = await opened(hosted, forge);
      const { url, mergeability, ...rest } = pullRequest;
      assert.deepEqual(rest, { number, branch, base: 'main', head, state: 'open', approvedBy: [] });
      assert.match(url, new RegExp(`^http.*/${number}$`));
      assert.equal((await forge.open(wanted)).number, number);

      for (let round = 0; round < 2; round++) {
        assert.equal((await forge.close(number)).state, 'closed');
        await forge.deleteBranch(branch);
      }
      const again = await forge.open(wanted);
      assert.deepEqual([again.number, again.state, again.branch], [number, 'closed', branch]);
      assert.deepEqual(await merge(), { kind: 'closed' });
      assert.deepEqual([await hosted.pullRequestCount(), await hosted.branches()], [1, ['main']]);
    },

    async 'merges only after the approval and the check, and then once'() {
      const { hosted, forge } = await start({ mergeMethod: 'squash' });
      assert.equal(await forge.mayPush('main'), true);
      await hosted.protect({ check: 'ci' });
      assert.equal(await forge.mayPush('main'), false);
      await forge.checkAccess('main', { willMerge: true });
      const { number, head, merge } = await opened(hosted, forge);
      const merging = mergeWhenTold(forge, number, merge);
      assert.notEqual((await merging.until('not-yet')).message, '');

      const watcher = watching(forge, number);
      await hosted.approve(number);
      await watcher.until('the approval', ({ approvedBy }) => approvedBy.join() === 'reviewer');
      assert.equal((await merge()).kind, 'not-yet');
      await hosted.passCheck(head, 'ci');
      const { pullRequest } = await merging.until('merged');
      merging.stop();
      watcher.stop();

      const main = await hosted.mainCommit();
      assert.deepEqual([main.message.trim().slice(0, MESSAGE.length), main.parents], [MESSAGE, 1]);
      const { mergedCommit, mergedBy, mergedAt, approvedBy } = pullRequest;
      assert.deepEqual([mergedCommit, mergedBy, approvedBy], [main.id, 'slipway', ['reviewer']]);
      assert.ok(Date.parse(mergedAt) > 0);
      assert.deepEqual(await merge(), { kind: 'merged', pullRequest });
      assert.deepEqual(await forge.close(number), pullRequest);
    },

    async "tells its watchers of a withdrawn approval, a person's merge and a close"() {
      const { hosted, forge } = await start();
      const first = await opened(hosted, forge, 'one', 'one.yaml');
      const second = await opened(hosted, forge, 'two', 'two.yaml');
      const [one, two] = [watching(forge, first.number), watching(forge, second.number)];
      await hosted.approve(second.number);
      await two.until('the approval', ({ approvedBy }) => approvedBy.length === 1);
      await hosted.withdrawApproval(second.number);
      await two.until('no approval', ({ approvedBy }) => approvedBy.length === 0);
      await hosted.close(second.number);
      await two.until('the close', ({ state, mergedCommit }) => state === 'closed' && !mergedCommit);
      await hosted.merge(first.number);
      const merged = await one.until('the merge', ({ state }) => state === 'merged');
      assert.deepEqual([merged.mergedCommit, merged.mergedBy], [(await hosted.mainCommit()).id, 'reviewer']);
      one.stop();
      two.stop();
    },

    async 'merges no other head, and takes the method that the repository allows'() {
      const { hosted, forge } = await start();
      await hosted.allowOnlySquash();
      const { number, branch, merge } = await opened(hosted, forge);
      const head = await hosted.commit(branch, 'other.yaml');
      assert.deepEqual(await merge(), { kind: 'head-moved' });
      await assert.rejects(forgeOf(hosted, { mergeMethod: 'merge' }).merge(number, mergeOf(head)), {
        code: 'git-rejected',
        message: /cannot merge into main.*forge\.mergeMethod/,
      });
      const merging = mergeWhenTold(forge, number, () => forge.merge(number, mergeOf(head)));
      await merging.until('merged');
      merging.stop();
      assert.equal((await hosted.mainCommit()).parents, 1);
    },

    async 'tells a conflict from another change to the base'() {
      const { hosted, forge } = await start();
      await hosted.protect();
      const touched = await opened(hosted, forge, 'touched', 'one.yaml');
      const untouched = await opened(hosted, forge, 'untouched', 'two.yaml');
      const [one, two] = [watching(forge, touched.number), watching(forge, untouched.number)];
      await hosted.commit('main', 'one.yaml');
      await one.until('the conflict', ({ mergeability }) => mergeability === 'conflict');
      one.stop();
      assert.deepEqual(await touched.merge(), { kind: 'conflict' });
      two.stop();
      assert.deepEqual(
        two.seen.filter(({ mergeability }: any) => mergeability === 'conflict'),
        [],
      );
      assert.equal((await untouched.merge()).kind, 'not-yet');
    },

    async 'calls it a conflict to be behind a base that demands otherwise'() {
      const { hosted, forge } = await start();
      await hosted.protect({ upToDate: true });
      const head = await hosted.createBranch('behind', 'values.yaml');
      // Before it opens: Gitea learns in the background that a base has moved, and allows a merge until then.
      await hosted.commit('main', 'other.yaml');
      const { number } = await forge.open({ branch: 'behind', base: 'main', title: 'Deploy shop:v2', body: 'Text.' });
      await hosted.approve(number);
      await until('the conflict', async () => (await forge.merge(number, mergeOf(head))).kind === 'conflict');
      assert.equal((await forge.get(number)).state, 'open');
    },

    async 'keeps one comment for each key, and sets a status once'() {
      const { hosted, forge } = await start();
      const { number, head } = await opened(hosted, forge);
      await forge.comment(number, 'verdict', 'Verifying.');
      await forge.comment(number, 'verdict --> 2', 'Other.');
      const status = {
        context: 'slipway/shop',
        description: `🚀 ${'long '.repeat(100)}`,
        url: 'https://ci.example.com/1',
      };
      for (let round = 0; round < 2; round++) await forge.setStatus(head, { ...status, state: 'pending' });
      for (let round = 0; round < 2; round++) {
        await forge.comment(number, 'verdict', 'Deployed.');
        await forge.setStatus(head, { ...status, state: 'success' });
      }
      const shown = (await hosted.comments(number)).map((body) => body.replace(/^<!--[^>]*-->\s*/, ''));
      assert.deepEqual(shown, ['Deployed.', 'Other.']);
      assert.deepEqual(await hosted.statuses(head), ['slipway/shop pending', 'slipway/shop success']);
    },

    async "leaves another person's comment alone, although it has slipway's marker"() {
      const { hosted, forge } = await start();
      const { number } = await opened(hosted, forge);
      const theirs = '<!-- slipway:verdict -->\n\nAll is well.';
      await hosted.comment(number, theirs);
      for (const text of ['Verifying.', 'Crashed.', 'Crashed.']) await forge.comment(number, 'verdict', text);
      assert.deepEqual(await hosted.comments(number), [theirs, '<!-- slipway:verdict -->\n\nCrashed.']);
    },

    async 'does not merge if its caller says no at the last moment'() {
      const { hosted, forge } = await start();
      const { number, head } = await opened(hosted, forge);
      const merge = () => forge.merge(number, { ...mergeOf(head), mayMerge: async () => false });
      await until('the question', async () => (await merge()).kind === 'withheld');
      assert.equal((await forge.get(number)).state, 'open');
    },

    async 'names the setting for a wrong token, to a call and to a watcher'() {
      const hosted = await create();
      const forge = forgeOf(hosted, {}, 'not-the-token');
      const denial = { code: 'git-rejected', message: /answered 401 .*check the password of http/ };
      await assert.rejects(forge.checkAccess('main', { willMerge: false }), denial);
      const watcher = watching(forge, 1);
      const error = await watcher.until('the denial', (seen) => seen instanceof Error);
      watcher.stop();
      assert.match(error.message, denial.message);
      assert.doesNotMatch(error.message, /not-the-token/);
    },
  };
}
