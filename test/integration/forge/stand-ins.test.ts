import assert from 'node:assert/strict';
import { ForgeUnavailable } from '../../../src/forge/errors.js';
import { concurrently, until } from '../../support/index.js';
import { forgeBehaviour, mergeWhenTold, opened } from './behaviour.js';
import { connect, entriesOf, entryOf, forgeOf, watching } from './fixture.js';
import { GitHubStandIn } from './github-stand-in.js';
import { GitLabStandIn } from './gitlab-stand-in.js';
import type { Call, StandIn } from './stand-in.js';

const isMerge = ({ method, url }: Call) => method === 'PUT' && url.pathname.endsWith('/merge');
const isList = ({ url }: Call) => /\/(pulls|merge_requests)$/.test(url.pathname);

function eventually<T>(work: () => Promise<T>): Promise<T> {
  return until('an answer', async () => [await work()]).then(([result]) => result!);
}

/** What cannot be asked of a real server: faults, limits, and counts of requests. */
function underFaults(create: () => Promise<StandIn>): Record<string, () => Promise<void>> {
  async function start() {
    const server = await create();
    const forge = forgeOf(server);
    return { server, forge, ...(await opened(server, forge)) };
  }

  return {
    async 'repeats no write whose reply was lost'() {
      const { server, forge, number, head, merge } = await start();
      await server.createBranch('second', 'second.yaml');
      const writes = [
        () => forge.open({ branch: 'second', base: 'main', title: 'Second', body: '' }),
        () => forge.comment(number, 'verdict', 'Deployed.'),
        () => forge.setStatus(head, { context: 'slipway/shop', state: 'failure', description: 'Crashed.' }),
        merge,
      ];
      for (const write of writes) {
        server.losesNextReply = true;
        await assert.rejects(write(), ForgeUnavailable);
        await eventually<unknown>(write);
      }
      assert.equal(server.calls.filter(({ method }) => method !== 'GET').length, 1 + writes.length);
      assert.equal((await merge()).kind, 'merged');
    },

    async 'opens and comments once for two callers at once'() {
      const { server, forge } = await start();
      await server.createBranch('second', 'second.yaml');
      const wanted = { branch: 'second', base: 'main', title: 'Second', body: '' };
      const both = await Promise.all([forge.open(wanted), forge.open(wanted)]);
      assert.deepEqual([...both.map(({ number }) => number), server.pulls.length], [2, 2, 2]);
      await Promise.all([forge.comment(2, 'verdict', 'Deployed.'), forge.comment(2, 'verdict', 'Deployed.')]);
      assert.equal(server.pull(2).comments.length, 1);
    },

    async 'believes that a branch is gone only if it is, whatever the words of the refusal'() {
      const { server, forge, branch } = await start();
      server.intercept = ({ method }) => (method === 'DELETE' ? { status: 422, body: { message: 'No.' } } : undefined);
      await forge.deleteBranch('gone');
      await assert.rejects(forge.deleteBranch(branch), { code: 'git-rejected' });
    },

    async 'looks beyond a full page that has not changed'() {
      const { server, forge, number } = await start();
      for (let i = 0; i < 100; i++) server.addComment(server.pull(number), `${i}`);
      for (let round = 0; round < 2; round++) await forge.comment(number, 'verdict', 'Deployed.');
      assert.equal(server.pull(number).comments.length, 101);
    },

    async 'asks its caller after every reading, and then merges past requests that hang'() {
      const { server, forge, number, head } = await start();
      let callsBefore = 0;
      async function mayMerge() {
        server.intercept = (call) => (call.url.pathname.endsWith('/99') ? 'no-answer' : undefined);
        for (let i = 0; i < 8; i++) forge.get(99).catch(() => undefined);
        await until(
          'eight requests',
          () => server.calls.filter(({ url }) => url.pathname.endsWith('/99')).length === 8,
        );
        callsBefore = server.calls.length;
        return true;
      }
      forge.merge(number, { head, message: 'Deploy', mayMerge }).catch(() => undefined);
      await until('the merge', () => server.pull(number).state === 'merged', 20);
      assert.deepEqual(server.calls.slice(callsBefore).map(isMerge), [true]);
    },

    async 'asks nothing during a rate limit, for any repository of the entry'() {
      const server = await create();
      const { forges } = connect([entryOf({ url: server.origin, forge: server.forge })], { TOKEN: server.token });
      server.intercept = () => server.rateLimited(600);
      const limit = /rate limit, and is not asked again for (9m|10m)/;
      await assert.rejects(forges.for(server.url).get(1), limit);
      await assert.rejects(forges.for(server.url.replace('shop', 'other')).get(1), limit);
      assert.equal(server.calls.length, 1);
    },

    async 'waits out a rate limit, and tells no watcher of it'() {
      const { server, forge, number } = await start();
      let limits = 1;
      server.intercept = () => (limits-- > 0 ? server.rateLimited(1) : undefined);
      const watcher = watching(forge, number);
      await watcher.until('the pull request', Boolean);
      watcher.stop();
      assert.deepEqual(
        watcher.seen.map((seen: any) => seen.state),
        ['open'],
      );
    },

    async 'waits out an outage, and a page in the place of the API'() {
      const { server, forge, number } = await start();
      const watcher = watching(forge, number);
      for (const answer of [{ status: 503 }, { status: 500 }, { status: 200, body: '<h1>Back soon</h1>' }]) {
        server.calls.length = 0;
        server.intercept = () => answer;
        await until('a poll', () => server.calls.length > 0);
      }
      await server.merge(number);
      server.intercept = undefined;
      await watcher.until('the merge', ({ state }) => state === 'merged');
      watcher.stop();
      assert.deepEqual(
        watcher.seen.filter((seen) => seen instanceof Error),
        [],
      );
    },

    async 'tries a merge again after a refusal that changes nothing'() {
      const { server, forge, number, merge } = await start();
      let refusals = 2;
      const body = { message: 'Base branch was modified. Review and try the merge again.' };
      server.intercept = (call) => (isMerge(call) && refusals-- > 0 ? { status: 405, body } : undefined);
      const merging = mergeWhenTold(forge, number, merge);
      await merging.until('merged');
      merging.stop();
      assert.equal(server.calls.filter(isMerge).length, 3);
      assert.doesNotMatch(JSON.stringify(server.calls.map((call) => call.body)), /auto_merge|when_pipeline/);
    },

    async 'says when its account may not merge'() {
      const { server, merge } = await start();
      server.intercept = (call) => (isMerge(call) ? { status: 401, body: { message: '401 Unauthorized' } } : undefined);
      await assert.rejects(merge(), { code: 'git-rejected', message: /cannot merge into main.*401 Unauthorized/ });
    },

    async 'polls once for many watchers, conditionally, and not after the last has gone'() {
      const { server, forge, number } = await start();
      server.calls.length = 0;
      const watchers = Array.from({ length: 20 }, () => watching(forge, number));
      await until('some polls', () => server.calls.filter(({ status }) => status === 304).length >= 8);
      assert.ok(server.calls.filter(({ status }) => status === 200).length <= 2);
      assert.deepEqual(new Set(watchers.map(({ seen }) => seen.length)), new Set([1]));
      for (const watcher of watchers) watcher.stop();

      await server.createBranch('second', 'second.yaml');
      const other = watching(forge, server.addPull('second').number);
      await other.until('the other one', Boolean);
      server.calls.length = 0;
      await until('some polls', () => server.calls.length >= 6);
      other.stop();
      assert.deepEqual(
        server.calls.filter(({ url }) => !/\/2(\/|$)/.test(url.pathname)),
        [],
      );
    },

    async 'finds the one approval among 100 open pull requests by a list'() {
      const server = await create();
      const pace = { minIntervalMs: 1000, maxIntervalMs: 1000 };
      const forge = connect([entryOf(server)], { TOKEN: server.token }, pace).forges.for(server.url);
      for (let i = 0; i < 100; i++) {
        await server.createBranch(`b${i}`, `${i}.yaml`);
        server.addPull(`b${i}`).isChecked = true;
      }
      const watchers = server.pulls.map(({ number }) => watching(forge, number));
      await until('a reading of each', () => watchers.every(({ seen }) => seen.length > 0));
      server.calls.length = 0;
      await server.approve(40);
      await watchers[39]!.until('the approval', ({ approvedBy }) => approvedBy.length === 1);
      for (const watcher of watchers) watcher.stop();
      // In its turn it would be read only after about ten lists.
      const firstRead = server.calls.findIndex(({ url }) => /\/40(\/|$)/.test(url.pathname));
      assert.ok(server.calls.slice(0, firstRead).filter(isList).length <= 1);
    },

    async 'finds its comment, and the approvals, beyond the first page'() {
      const { server, forge, number } = await start();
      const chatter = () => Array.from({ length: 120 }, (_, i) => server.addComment(server.pull(number), `${i}`));
      chatter();
      await forge.comment(number, 'verdict', 'Verifying.');
      chatter();
      await forge.comment(number, 'verdict', 'Deployed.');
      assert.equal(server.pull(number).comments.length, 241);
      assert.match(server.pull(number).comments[120]!.body, /Deployed/);

      server.review(number, 'APPROVED', 'early');
      for (let i = 0; i < 120; i++) server.review(number, 'COMMENTED', 'early');
      server.review(number, 'APPROVED', 'late');
      server.review(number, 'APPROVED', 'unsure');
      server.review(number, 'DISMISSED', 'unsure');
      assert.deepEqual((await forge.get(number)).approvedBy, ['early', 'late']);
    },

    async 'takes its token to no other origin, by a redirect, a link or a changed setting'() {
      const [server, elsewhere] = [await create(), await create()];
      const env = { TOKEN: server.token };
      const { forges, settings } = connect([entryOf(server)], env);
      const forge = forges.for(server.url);
      const { number } = await opened(server, forge);

      server.intercept = ({ url }) => ({ status: 307, headers: { location: elsewhere.origin + url.pathname } });
      await assert.rejects(forge.get(number), { code: 'git-rejected', message: /redirects to http.*forge\.api/ });
      server.intercept = ({ url }) =>
        url.searchParams.has('moved') ? undefined : { status: 301, headers: { location: `${url.pathname}?moved` } };
      assert.equal((await forge.get(number)).number, number);

      const link = `<${elsewhere.origin}/comments?page=2>; rel="next"`;
      server.intercept = ({ method, url }) =>
        method === 'GET' && !url.searchParams.has('page')
          ? { status: 200, body: [{ id: 99, body: 'Hello.' }], headers: { link } }
          : undefined;
      await forge.comment(number, 'verdict', 'Deployed.');
      assert.equal(server.calls.at(-2)?.url.search, '?page=2');

      server.calls.length = 0;
      settings.entries = entriesOf([entryOf(server, { api: elsewhere.origin })], env);
      await assert.rejects(forge.get(number), /its forge is no longer/);
      assert.deepEqual([server.calls, elsewhere.calls], [[], []]);
    },

    async 'repeats no token in an error'() {
      const { server, forge, number } = await start();
      server.intercept = ({ headers }) => ({ status: 400, body: { message: `Bad: ${headers.authorization}` } });
      await assert.rejects(forge.get(number), /Bad: Bearer \*\*\*$/);
      await assert.rejects(
        forgeOf(server, {}, 'two\nlines').get(number),
        /needs a token of one line: check the password/,
      );
    },
  };
}

describe('a forge: a stand-in for GitHub', () => {
  const create = () => new GitHubStandIn().start();
  concurrently({
    ...forgeBehaviour(create),
    ...underFaults(create),

    async 'waits for the review although its token may bypass it'() {
      const server = Object.assign(await create(), { mayBypass: true });
      await server.protect();
      const forge = forgeOf(server);
      const { merge } = await opened(server, forge);
      assert.deepEqual([(await merge()).kind, await forge.mayPush('main')], ['not-yet', true]);
      await server.commit('main', 'other.yaml');
      assert.deepEqual(await merge(), {
        kind: 'not-yet',
        message: 'GitHub is still checking whether it can be merged.',
      });
      assert.deepEqual(server.calls.filter(isMerge), []);
    },

    async 'spaces its writes, lets few wait, and holds no merge back'() {
      const server = await create();
      const { forges } = connect([entryOf(server)], { TOKEN: server.token }, undefined, 3_600_000);
      const forge = forges.for(server.url);
      const { merge } = await opened(server, forge);
      const deletions = Array.from({ length: 31 }, (_, i) => forge.deleteBranch(`b${i}`));
      await assert.rejects(Promise.race(deletions), { code: 'git-unreachable', message: /30 other writes/ });
      assert.equal((await merge()).kind, 'merged');
      forges.close();
      await Promise.allSettled(deletions);
      assert.deepEqual(
        server.calls.map(({ method }) => method).filter((method) => method !== 'GET'),
        ['POST', 'PUT'],
      );
    },

    async 'knows a classic protection rule, but not an exemption from it'() {
      const server = Object.assign(await create(), { usesRulesets: false });
      await server.protect();
      assert.equal(await forgeOf(server).mayPush('main'), false);
      server.mayBypass = true;
      assert.equal(await forgeOf(server).mayPush('main'), undefined);
    },

    async 'does not know of a push if a ruleset is silent on the bypass'() {
      const server = await create();
      await server.protect();
      server.intercept = ({ url }) => (url.pathname.includes('/rulesets/') ? { status: 200, body: {} } : undefined);
      assert.equal(await forgeOf(server).mayPush('main'), undefined);
    },

    async 'knows that a branch needs signed commits, by a ruleset or a classic rule'() {
      const cases: [Partial<GitHubStandIn>, string][] = [
        [{}, 'none'],
        [{ needsSignatures: true }, 'branch'],
        [{ needsSignatures: true, mayBypass: true }, 'none'],
        [{ usesRulesets: false }, 'none'],
        [{ usesRulesets: false, needsSignatures: true }, 'branch'],
        [
          { usesRulesets: false, intercept: ({ method }) => (method === 'POST' ? { status: 403 } : undefined) },
          'unknown',
        ],
      ];
      for (const [settings, expected] of cases) {
        const server = Object.assign(await create(), settings);
        await server.protect();
        assert.equal(await forgeOf(server).signatureRule('main'), expected, JSON.stringify(settings));
      }
    },

    async 'says before any review that a ruleset lets only others merge'() {
      const forge = forgeOf(Object.assign(await create(), { restrictsUpdates: true }));
      await forge.checkAccess('main', { willMerge: false });
      await assert.rejects(forge.checkAccess('main', { willMerge: true }), /a ruleset restricts updates/);
    },

    async 'says that it does not use a merge queue, of a ruleset or of a classic rule'() {
      for (const usesRulesets of [true, false]) {
        const server = Object.assign(await create(), { hasMergeQueue: true, usesRulesets });
        const { merge } = await opened(server, forgeOf(server));
        await assert.rejects(merge(), { code: 'git-rejected', message: /merge queue.*slipway\/pull-request: wait/ });
      }
    },
  });
});

describe('a forge: a stand-in for GitLab', () => {
  const create = () => new GitLabStandIn().start();
  concurrently({
    ...forgeBehaviour(create),
    ...underFaults(create),

    async 'does not go past a merge train'() {
      const server = Object.assign(await create(), { hasMergeTrains: true });
      const { merge } = await opened(server, forgeOf(server));
      await assert.rejects(merge(), { code: 'git-rejected', message: /merge trains.*slipway\/pull-request: wait/ });
      assert.deepEqual(server.calls.filter(isMerge), []);
    },

    async 'knows a push rule for signed commits, if it may read one'() {
      const cases: [Partial<GitLabStandIn>, string][] = [
        [{}, 'none'],
        [{ intercept: () => ({ status: 404 }) }, 'none'],
        [{ needsSignatures: true }, 'repository'],
        [{ needsSignatures: true, isMaintainer: false }, 'unknown'],
      ];
      for (const [settings, expected] of cases)
        assert.equal(await forgeOf(Object.assign(await create(), settings)).signatureRule('main'), expected);
    },

    async "runs no quick action from a user's text"() {
      const server = await create();
      const forge = forgeOf(server);
      await server.createBranch('b', 'values.yaml');
      const { number } = await forge.open({ branch: 'b', base: 'main', title: 'Deploy', body: 'Reason:\n/merge' });
      await forge.comment(number, 'verdict', 'Log:\r\n/approve');
      assert.deepEqual([server.commands, server.pull(number).body], [[], 'Reason:\n\\/merge']);
    },

    async 'takes a pending status twice, with other words'() {
      const server = await create();
      const head = await server.createBranch('b', 'values.yaml');
      for (const description of ['One.', 'Two.'])
        await forgeOf(server).setStatus(head, { context: 'slipway/shop', state: 'pending', description });
      assert.deepEqual(await server.statuses(head), ['slipway/shop pending']);
    },
  });
});
