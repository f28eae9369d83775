import assert from 'node:assert/strict';
import { TEMPORAL_CALLER } from '../../../src/auth/caller.js';
import { connectHttp } from '../../../src/client/http.js';
import { NotCounted, Outage } from '../../../src/domain/common/errors.js';
import { releaseOutcomeFor } from '../../../src/domain/release/result.js';
import { BEARER, DEPLOY_TOKEN, until } from '../../support/index.js';
import { jwt } from '../../support/jwt.js';
import { sampleRelease } from './played-releases.js';
import { type Served, servers } from './served.js';

const REQUEST = { service: 'shop', images: ['ghcr.io/acme/shop:2'] };
const bearer = (claims: object) => ({ authorization: `Bearer ${jwt(claims)}` });
const clientOf = ({ url }: Served) =>
  connectHttp({ url, token: async () => DEPLOY_TOKEN, retryTimeoutMs: { request: 1000, following: 0 } });

/** No shared secret may approve, so this stands in for a person's credential. */
function asApprover({ api }: Served): void {
  const { run } = api;
  const operations = Object.entries(api.operations).map(([name, operation]) => [
    name,
    { ...operation, permission: 'public' },
  ]);
  api.operations = Object.fromEntries(operations);
  api.run = (_caller, ...rest) => run({ ...TEMPORAL_CALLER, subject: 'ann' }, ...rest);
}

describe('releases over HTTP', () => {
  const serve = servers();

  async function serveApprover(): Promise<Served> {
    const served = await serve();
    await served.stop();
    asApprover(served);
    await served.releases.put({ id: 'r' });
    return served.start();
  }

  it("records the credential's subject, and takes none from the caller", async () => {
    const served = await serve();
    const start = (more: object) =>
      served.call('POST', '/api/v1/releases', { ...REQUEST, ...more }, bearer({ sub: 'job' }));
    assert.deepEqual([(await start({ subject: 'ann' })).code, (await start({ skip: ['dev'] })).code], [400, 400]);
    assert.equal((await start({ id: 'r' })).code, 202);
    assert.deepEqual(served.releases.calls, [{ method: 'startRelease', id: 'r', ...REQUEST, subject: 'job' }]);
  });

  it('takes no hotfix that Temporal has forgotten for a release through every stage', async () => {
    const served = await serve();
    const hotfix = sampleRelease('shop', { status: 'skipped' }, { status: 'passed' });
    await served.ledger.saveRelease({ ...hotfix, status: 'released', finishedAt: hotfix.startedAt });
    served.releases.startRelease = async () => ({ ...sampleRelease(), stages: [], version: 0 });
    await assert.rejects(clientOf(served).startRelease({ ...REQUEST, id: 'r' }), /another release .*skipping dev/);
  });

  it('shows diffs and logs only to those who may change the apps', async () => {
    const served = await serve();
    const diffs = (name: string) => ({ diffs: [{ app: `argocd/${name}`, diff: `diff of ${name}` }] });
    const failure = releaseOutcomeFor('crash-loop', 'It crashes.', [{ pod: 'web-1', logs: ['a log line'] }]);
    await served.releases.put({ ...sampleRelease('shop', diffs('checkout'), diffs('bank')), ...failure });
    for (const path of ['/api/v1/releases/r', '/api/v1/releases/r?wait=1', '/api/v1/releases']) {
      const seenBy = async (headers) =>
        (await served.get(path, headers)).text.match(/diff of \w+|a log line|web-1/g).sort();
      assert.deepEqual(await seenBy({}), ['web-1']);
      assert.deepEqual(await seenBy(bearer({ allowed_apps: ['checkout'] })), ['diff of checkout', 'web-1']);
      assert.deepEqual(await seenBy(BEARER), ['a log line', 'diff of bank', 'diff of checkout', 'web-1']);
    }
  });

  it('says why a decision did not count', async () => {
    const served = await serveApprover();
    for (const [code, status] of [
      ['own-release', 403],
      ['not-waiting', 409],
      ['repeated', 409],
    ] as const) {
      served.releases.approve = () => Promise.reject(new NotCounted(code, 'No.'));
      assert.equal((await served.call('POST', '/api/v1/releases/r/approve')).code, status);
      await assert.rejects(clientOf(served).approve('r'), { name: 'NotCounted', code });
    }
    await assert.rejects(clientOf(served).reject('gone', { reason: 'why' }), { name: 'UnknownRelease' });
    assert.equal((await served.call('POST', '/api/v1/releases/r/reject', { reason: 'why', subject: 'bob' })).code, 400);
  });

  it('repeats a decision under the same request id when its answer is lost', async () => {
    const served = await serveApprover();
    const { approve, calls } = served.releases;
    served.releases.approve = async (id, options) => {
      const result = await approve(id, options);
      if (calls.length === 1) throw new Outage('temporal-unreachable', 'No answer.');
      return result;
    };
    await clientOf(served).approve('r');
    await clientOf(served).approve('r');
    assert.deepEqual(
      calls.map(({ requestId }) => requestId === calls[0].requestId),
      [true, true, false],
    );
    assert.equal(calls[0].subject, 'ann');
  });

  it('follows through an outage that is longer than a rollout is followed', async () => {
    const served = await serve();
    const seen: string[] = [];
    const onProgress = ({ version, warnings }) => seen.push(warnings.length > 0 ? 'outage' : `version ${version}`);
    const ending = clientOf(served).release({ ...REQUEST, id: 'r' }, { onProgress });
    await until('the first poll', () => served.releases.followers === 1);
    await served.stop();
    await until('the outage to show', () => seen.includes('outage'));
    await served.releases.put({ id: 'r' });
    await served.start();
    await until('the change to show', () => seen.includes('version 2'));
    await served.releases.put({ id: 'r', status: 'released' });
    assert.deepEqual([(await ending).status, seen], ['released', ['version 1', 'outage', 'version 2']]);
  });

  it('ends a long poll whose caller has gone', async () => {
    const served = await serve();
    const stop = new AbortController();
    const following = clientOf(served).release(REQUEST, { signal: stop.signal });
    await until('the poll', () => served.releases.followers === 1);
    stop.abort();
    assert.equal((await following).status, 'running');
    await until('the poll to end', () => served.releases.followers === 0);
  });

  it('fills a list from behind releases that the caller may not read', async () => {
    const served = await serve();
    for (const [index, service] of ['checkout', 'shop', 'shop'].entries())
      await served.releases.put({ id: `r${index}`, service, startedAt: new Date(index * 1000).toISOString() });
    const caller = { kind: 'jwt', grants: [{ allow: ['read'], apps: (app) => app === 'argocd/checkout' }] } as any;
    assert.deepEqual(
      (await served.api.call(caller, 'releases', { limit: 1 })).map(({ id }) => id),
      ['r0'],
    );
  });
});
