import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { HistoryReader } from '../../../src/client/history.js';
import { temporalClient } from '../../../src/client/temporal-connection.js';
import { Refusal } from '../../../src/domain/common/errors.js';
import { concurrently, expectResult, temporalNamespace, until } from '../../support/index.js';
import { RUNBOOK_ACTIVITIES, useScriptedWorker } from './scripted-worker.js';

const INPUTS = { rollout: { app: 'web', images: ['web:2'] }, release: { service: 'web', images: ['web:2'] } };

describe('a workflow that a worker takes after more than a minute', () => {
  const refuse = () => Promise.reject(new Refusal('locked', 'It has come as far as its admission.'));
  const temporal = useScriptedWorker({
    ...RUNBOOK_ACTIVITIES,
    admit: refuse,
    admitRelease: refuse,
    recordRelease: () => ({}),
    hasWorkedSince: () => false,
  });

  async function resultOf(type: string, hasWorked: boolean) {
    const script = { hasWorkedSince: () => hasWorked };
    return (await temporal.start(type, randomUUID(), INPUTS[type], script, { startDelay: '61s' })).result();
  }

  concurrently(
    Object.fromEntries(
      Object.keys(INPUTS).flatMap((type) => [
        [
          `goes on as a ${type}, if that worker was busy`,
          async () => expectResult(await resultOf(type, true), 'refused', 'locked'),
        ],
        [
          `ends as a ${type}, if that worker was away`,
          async () => expectResult(await resultOf(type, false), 'aborted', 'no-worker'),
        ],
      ]),
    ),
  );
});

describe('a follower of a workflow that nobody has taken', () => {
  for (const [isPolled, status] of [
    [false, 'TERMINATED'],
    [true, 'RUNNING'],
  ] as const) {
    it(`leaves it ${status} if ${isPolled ? 'a' : 'no'} worker asks for tasks`, async () => {
      const { address, namespace } = await temporalNamespace();
      const client = temporalClient({ namespace, connection: { address } });
      const options = { workflowId: 'r', taskQueue: 'nobody', args: [INPUTS.rollout] };
      const workflow = await client.workflow.start('rollout', options);
      const request = { namespace, identity: 'busy', taskQueue: { name: 'slipway' } };
      const polling = new AbortController();
      const poll = () =>
        client
          .withDeadline(Date.now() + 60_000, () => client.workflowService.pollWorkflowTaskQueue(request))
          .catch(() => undefined);
      if (isPolled) {
        // Several, since each reaches one partition of the queue.
        for (let count = 0; count < 8; count++) void client.withAbortSignal(polling.signal, poll);
        await until('a poller', async () => (await client.workflowService.describeTaskQueue(request)).pollers.length);
      }
      await new HistoryReader(client, 'r').terminateUntaken();
      assert.equal((await workflow.describe()).status.name, status);
      polling.abort();
      await client.connection.close();
    });
  }
});
