import assert from 'node:assert/strict';
import { until } from '../../../dev/rig/wait.js';
import { watchOutages } from '../../../src/api/outage-watch.js';

describe('watchOutages', () => {
  it("keeps an outage's start while its words change, and forgets it once it is over", async () => {
    let why: string | undefined = 'It refuses connections.';
    let pings = 0;
    const argo = { all: () => [{ name: 'eu', whyUnavailable: () => why }, { whyUnavailable: () => undefined }] };
    const outages = watchOutages({
      argo,
      whyStateUnavailable: async () => undefined,
      pingLedger: async () => {},
      pingTemporal: async () => pings++,
    });
    const [[first]] = await Promise.all([outages(), outages()]);
    assert.equal(pings, 1);

    await until('the clock to move', () => new Date().toISOString() > first.since);
    why = 'It is silent.';
    assert.deepEqual(await outages(), [{ service: 'Argo CD', reason: why, since: first.since }]);
    why = undefined;
    assert.deepEqual(await outages(), []);
    why = 'Again.';
    assert.ok((await outages())[0].since > first.since);
  });
});
