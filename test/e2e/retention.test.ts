import assert from 'node:assert/strict';
import { DAY } from '../../src/domain/common/duration.js';
import { ledgerAt } from '../integration/ledger/databases.js';
import { sharedRig, until, World } from '../support/index.js';

describe('a worker with a retention', () => {
  it('removes the audit entries that are past it', async () => {
    const world = await World.create(await sharedRig(), { env: { SLIPWAY_RETENTION: '400d' } });
    const ledger = ledgerAt(world.workerEnv.SLIPWAY_DATA_DIR);
    const unlockedAgo = (days: number) => ({
      id: `${days}-days`,
      action: 'unlock' as const,
      by: 'ops',
      at: new Date(Date.now() - days * DAY).toISOString(),
    });
    await ledger.addEvents([399, 401].map(unlockedAgo));
    await ledger.close();

    await world.startWorker();
    try {
      await until('the removal', () => world.worker.log().includes('removed what is past the retention'));
      const { json } = await world.http('GET', '/api/v1/audit?since=500d');
      assert.deepEqual(
        json.map(({ id }) => id),
        ['399-days'],
      );
    } finally {
      await world.killWorker();
    }
  }).timeout(120_000);
});
