import assert from 'node:assert/strict';
import { connect } from '../../../src/client.js';
import { DEPLOY_TOKEN } from '../../support/index.js';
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
    const events = await served.ledger.events({}, 10);
    assert.deepEqual(events.map(({ action, by }) => `${action} ${by}`).sort(), [
      'block on-call',
      'lock on-call',
      'unblock on-call',
      'unlock on-call (ann)',
    ]);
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
