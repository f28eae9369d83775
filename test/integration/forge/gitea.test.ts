import assert from 'node:assert/strict';
import { sharedGitea } from '../../support/gitea.js';
import { concurrently, until } from '../../support/index.js';
import { forgeBehaviour, mergeWhenTold, opened } from './behaviour.js';
import { forgeOf } from './fixture.js';
import { onGitea } from './on-gitea.js';

describe('a forge: real Gitea', function () {
  this.timeout(120_000);
  before(sharedGitea);

  concurrently(
    {
      ...forgeBehaviour(onGitea),

      async 'finds the open one of a reused branch, into a base with a slash'() {
        const hosted = await onGitea();
        const forge = forgeOf(hosted);
        await hosted.createBranch('env/prod', 'prod.yaml');
        await hosted.createBranch('slipway/a', 'values.yaml');
        const wanted = { branch: 'slipway/a', base: 'env/prod', title: 'First', body: '' };
        await forge.close((await forge.open(wanted)).number);
        await hosted.repository.api('POST', '/pulls', { head: wanted.branch, base: wanted.base, title: 'Second' });
        assert.deepEqual([(await forge.find(wanted))?.number, await forge.mayPush('env/prod')], [2, true]);
      },

      async 'leaves one open, and names it to all, when several workers open it at once'() {
        const hosted = await onGitea();
        await hosted.createBranch('slipway/a', 'values.yaml');
        const wanted = { branch: 'slipway/a', base: 'main', title: 'Deploy', body: '' };
        const all = await Promise.all([1, 2, 3].map(() => forgeOf(hosted).open(wanted)));
        const open = await hosted.repository.pullRequests();
        assert.deepEqual(
          [...all, ...open].map(({ number }) => number),
          [1, 1, 1, 1],
        );
      },

      async 'merges by fast-forward, where nothing else is allowed, unless it is behind'() {
        const hosted = await onGitea();
        const forge = forgeOf(hosted);
        const others = {
          allow_merge_commits: false,
          allow_rebase: false,
          allow_rebase_explicit: false,
          allow_squash_merge: false,
        };
        await hosted.repository.api('PATCH', '', { has_pull_requests: true, ...others });
        const first = await opened(hosted, forge, 'one', 'one.yaml');
        const second = await opened(hosted, forge, 'two', 'two.yaml');
        const merging = mergeWhenTold(forge, first.number, first.merge);
        assert.equal((await merging.until('merged')).pullRequest.mergedCommit, first.head);
        merging.stop();
        assert.deepEqual(await second.merge(), { kind: 'conflict' });
      },

      async 'says when only others may merge, and counts no approval of an earlier edit'() {
        const hosted = await onGitea();
        const forge = forgeOf(hosted);
        await hosted.repository.protect({ enable_merge_whitelist: true, merge_whitelist_usernames: ['reviewer'] });
        const { number, branch, merge } = await opened(hosted, forge);
        await assert.rejects(merge(), {
          code: 'git-rejected',
          message: /merge allowlist.*slipway\/pull-request: wait/,
        });
        await forge.checkAccess('main', { willMerge: false });
        await hosted.approve(number);
        await hosted.commit(branch, 'values.yaml');
        await until('the approval to be stale', async () => (await forge.get(number)).approvedBy.length === 0);
      },
    },
    { atOnce: 3 },
  );
});
