// The built CLI's answers about releases that exist already.
import assert from 'node:assert/strict';
import { attachIfRecorded } from '../../../src/api/release-standing.js';
import { Outage } from '../../../src/domain/common/errors.js';
import { DEPLOY_TOKEN, slipway } from '../../support/index.js';
import { jwt } from '../../support/jwt.js';
import { sampleResult } from '../../support/samples.js';
import { sampleRelease } from './played-releases.js';
import { servers } from './served.js';

describe('the CLI and an earlier release', () => {
  const serve = servers();

  it('is green under --until only while that stage has the version', async () => {
    const served = await serve();
    const release = await served.releases.put(
      sampleRelease('shop', { status: 'passed', rollouts: ['r.dev'] }, { status: 'awaiting-approval' }),
    );
    function deployed(id: string, images: string[], at: string) {
      return served.ledger.save(sampleResult({ id, images, status: 'deployed', startedAt: at, finishedAt: at }));
    }
    async function attach() {
      const args = ['release', 'shop', '--image', ...release.images, '--id', 'r', '--until', 'dev', '--json'];
      const { code, json } = await slipway(args, { SLIPWAY_URL: served.url, SLIPWAY_TOKEN: DEPLOY_TOKEN });
      return [code, json.status];
    }
    await deployed('r.dev', release.images, '2026-01-01T00:00:00.000Z');
    assert.deepEqual(await attach(), [0, 'running']);
    await deployed('later', ['ghcr.io/acme/shop:1'], '2026-01-02T00:00:00.000Z');
    assert.deepEqual(await attach(), [4, 'superseded']);

    served.ledger.list = () => Promise.reject(new Outage('ledger-unreachable', 'It is down.'));
    assert.deepEqual(await attach(), [3, 'aborted']);
  });

  it('takes no other release that Temporal has forgotten for its own, however that ended', async () => {
    const { ledger } = await serve();
    const { service, images } = sampleRelease();
    const earlier = { planned: { dryRun: true }, rejected: { images: ['ghcr.io/acme/shop:1'] } };
    for (const [status, fields] of Object.entries(earlier)) {
      await ledger.saveRelease({ ...sampleRelease('shop', { status: 'passed' }), id: status, status, ...fields });
      const started = { ...sampleRelease(), id: status };
      await assert.rejects(attachIfRecorded({ ledger }, { service, images }, started), /another release/);
    }
  });

  it('says that a token may not cancel it, and not that it is unknown', async () => {
    const served = await serve();
    await served.releases.put({ id: 'r' });
    const env = { SLIPWAY_URL: served.url, SLIPWAY_TOKEN: jwt({ allowed_apps: ['checkout'] }) };
    const { code, stderr } = await slipway(['cancel', 'r'], env);
    assert.equal(code, 2);
    assert.match(stderr, /does not list argocd\/bank/);
  });
});
