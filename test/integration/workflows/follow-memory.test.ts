// A worker follows a rollout for each long poll, so whatever one leaves behind adds up.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { followRollout } from '../../../src/client/follow.js';
import { followReleaseHistory } from '../../../src/client/release-history.js';
import { temporalClient } from '../../../src/client/temporal-connection.js';
import { countAlive } from '../../support/garbage.js';
import { temporalNamespace, until } from '../../support/index.js';

describe('following through Temporal', () => {
  const followers = { rollout: followRollout, release: followReleaseHistory };
  for (const [type, follow] of Object.entries(followers)) {
    it(`keeps nothing of its polls of a ${type}`, async () => {
      const { address, namespace } = await temporalNamespace();
      const client = temporalClient({ namespace, connection: { address } });
      const args = [{ app: 'shop', service: 'shop', images: ['web:1'] }];
      const workflow = await client.workflow.start(type, { workflowId: 'r', taskQueue: 'nobody', args });

      const polls: WeakRef<AbortSignal>[] = [];
      const withAbortSignal = client.withAbortSignal.bind(client);
      client.withAbortSignal = (signal, work) => (polls.push(new WeakRef(signal)), withAbortSignal(signal, work));

      const { signal: longLived } = new AbortController();
      const following = follow(client, 'r', { signal: longLived });
      for (let count = 1; count <= 5; count++) {
        await until('the next poll', () => polls.length >= count);
        await workflow.signal('news');
      }
      await workflow.terminate();
      assert.equal((await following).reason.code, 'terminated');
      assert.deepEqual(getEventListeners(longLived, 'abort'), []);
      // The connection may still hold the last call.
      assert.equal(await countAlive(polls.slice(0, 4)), 0);
      await client.connection.close();
    });
  }
});
