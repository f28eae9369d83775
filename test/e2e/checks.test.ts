import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { type Prometheus, startPrometheus } from '../../dev/rig/prometheus.js';
import { expectResult, sampleApp, scratchDir, sharedRig, startWorld, type World } from '../support/index.js';

const TOKEN = 'a-token-for-prometheus';

describe('a rollout with a check', () => {
  let prometheus: Prometheus;
  let world: World;
  let apps: string[];

  before(async function () {
    this.timeout(180_000);
    const rig = await sharedRig();
    [prometheus, ...apps] = await Promise.all([startPrometheus(), sampleApp(rig), sampleApp(rig), sampleApp(rig)]);
    const query = 'error_ratio{service="${service}", stage="${stage}"}';
    const config = {
      checks: [
        { name: 'errors', prometheus: { url: prometheus.url, query, max: 0.01, token: { env: 'TOKEN' } }, every: '1s' },
      ],
      pipelines: [{ name: 'only', services: apps, stages: [{ name: 'dev', apps: ['${service}'] }] }],
    };
    const path = `${scratchDir('config')}/slipway.yaml`;
    writeFileSync(path, JSON.stringify(config));
    world = await startWorld({ env: { SLIPWAY_CONFIG: path, TOKEN } });
  });
  after(() => Promise.all([world?.killWorker(), prometheus?.stop()]));

  it('passes on a good metric, goes back on a bad one, and stays without one', async () => {
    const [good, bad, none] = apps;
    const series = (service: string): string => `error_ratio{service="${service}",stage="dev"}`;
    await prometheus.expose({ [series(good)]: 0.001, [series(bad)]: 0.4 });
    const flags = ['--check', 'errors', '--rollback'];
    const [passed, failed, aborted, refused] = await Promise.all([
      world.deploy(good, 'v2', ...flags, '--soak', '3s'),
      world.deploy(bad, 'v2', ...flags),
      // This version is live already, so that the timeout holds no sync.
      world.deploy(none, 'v1', ...flags, '--timeout', '25s'),
      world.deploy(good, 'v3', '--check', 'latency'),
    ]);
    expectResult(passed, 'deployed');
    expectResult(failed, 'failed', 'check-failed');
    assert.match(failed.reason.evidence[2].message, /^0\.4 for error_ratio.* is above 0\.01$/);
    assert.equal(failed.rollback.status, 'deployed');
    expectResult(aborted, 'aborted', 'check-inconclusive');
    assert.equal(aborted.rollback, undefined);
    expectResult(refused, 'refused', 'invalid-request');

    for (const { id } of [passed, failed, aborted]) {
      const { events } = JSON.parse((await world.temporal('workflow', 'show', '-w', id, '-o', 'json')).stdout);
      const payloads = [...JSON.stringify(events).matchAll(/"data":"([^"]+)"/g)];
      const recorded = payloads.map(([, data]) => Buffer.from(data, 'base64').toString()).join('\n');
      assert.match(recorded, /"checks":\["errors"\]/);
      assert.ok(!recorded.includes(TOKEN) && !recorded.includes(new URL(prometheus.url).host));
      const waits = events.filter(
        (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'awaitVerdict',
      );
      assert.ok(waits.length <= 2, 'measuring adds no activity');
    }
  }).timeout(120_000);
});
