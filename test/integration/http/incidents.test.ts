import assert from 'node:assert/strict';
import { connect } from '../../../src/client.js';
import { DEPLOY_TOKEN, slipway as runCli } from '../../support/index.js';
import { jwt } from '../../support/jwt.js';
import { secondsIn } from '../../support/samples.js';
import { servers } from './served.js';

describe('an incident, over HTTP', () => {
  const serve = servers();
  const clientOf = ({ url }, token = DEPLOY_TOKEN) => connect({ SLIPWAY_URL: url, SLIPWAY_TOKEN: token });

  it('records who locked, blocked and lifted', async () => {
    const served = await serve();
    const slipway = clientOf(served, jwt({ sub: 'on-call' }));
    const lock = await slipway.lock({ app: '*-prod', reason: 'month end' });
    assert.deepEqual(await slipway.unlock('till-prod'), { removed: false, remaining: [lock] });
    assert.deepEqual(await slipway.unlock('*-prod', { author: 'ann' }), { removed: true, remaining: [] });
    const block = await slipway.block({ image: 'nginx:1', reason: 'INC-42' });
    assert.deepEqual(await slipway.blocks(), [block]);
    assert.deepEqual(await slipway.unblock('docker.io/library/nginx:1'), { removed: true });
    const events = await served.ledger.auditTrail({ since: 0 }, 10);
    assert.deepEqual(events.map(({ action, by }) => `${action} ${by}`).sort(), [
      'block on-call',
      'lock on-call',
      'unblock on-call',
      'unlock on-call (ann)',
    ]);
  });

  const cliOf =
    ({ url }) =>
    (...args: string[]) =>
      runCli([...args, '--json'], { SLIPWAY_URL: url, SLIPWAY_TOKEN: DEPLOY_TOKEN });

  it("passes on the CLI's reasons for a rollback and an unlock", async () => {
    const served = await serve();
    const cli = cliOf(served);
    await served.lock({ app: 'checkout', reason: 'INC-42' });
    await cli('rollback', 'checkout', '--reason', 'it is down', '--detach');
    await cli('unlock', 'checkout', '--reason', 'it is up');
    const unlock = (await cli('audit')).json.find(({ action }) => action === 'unlock');
    assert.deepEqual([served.started[0].restore, unlock.reason], [{ reason: 'it is down' }, 'it is up']);
  });

  it('lists the rollouts of a period from the CLI, page by page', async () => {
    const served = await serve();
    const cli = cliOf(served);
    for (const day of [1, 2, 3, 4]) await served.put({ id: `day-${day}`, startedAt: `2026-01-0${day}T12:00:00.000Z` });
    const period = ['--since', '2026-01-02', '--until', '2026-01-04'];
    const idsOf = async (...flags: string[]) => (await cli('list', ...period, ...flags)).json.map(({ id }) => id);
    assert.deepEqual([await idsOf(), await idsOf('--before', 'day-3')], [['day-3', 'day-2'], ['day-2']]);
  });

  it('is not green for a rolled back id that only the ledger still knows', async () => {
    const served = await serve();
    const slipway = clientOf(served);
    await served.put({ id: 'night', images: ['web:2'], commit: 'c' }, { status: 'deployed' });
    await served.put(
      { id: 'back', kind: 'restore', images: ['web:1'], commit: 'd', startedAt: secondsIn(60) },
      { status: 'deployed' },
    );
    served.rollouts.clear();
    assert.equal((await slipway.deploy({ id: 'night', app: 'checkout', images: ['web:2'] })).status, 'superseded');
    const { status, undoneBy } = await slipway.status('night');
    assert.deepEqual([status, undoneBy.how, undoneBy.id], ['deployed', 'rolled-back', 'back']);
  });
});
