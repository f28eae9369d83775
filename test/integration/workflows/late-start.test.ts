import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { HistoryReader } from '../../../src/client/history.js';
import { areWorkersPolling } from '../../../src/client/pollers.js';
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
  it('ends it only if no worker asks for tasks', async () => {
    const { address, namespace } = await temporalNamespace();
    const client = temporalClient({ namespace, connection: { address } });
    async function statusAfterFollowing(workflowId: string) {
      const workflow = await client.workflow.start('rollout', {
        workflowId,
        taskQueue: 'nobody',
        args: [INPUTS.rollout],
      });
      await new HistoryReader(client, workflowId).terminateIfUntaken();
      return (await workflow.describe()).status.name;
    }
    assert.equal(await areWorkersPolling(client), false);
    assert.equal(await statusAfterFollowing('alone'), 'TERMINATED');

    const request = { namespace, identity: 'busy', taskQueue: { name: 'slipway' } };
    const polling = new AbortController();
    setMaxListeners(0, polling.signal);
    const poll = () =>
      client.withDeadline(Date.now() + 60_000, () => client.workflowService.pollWorkflowTaskQueue(request));
    // Several, since each reaches one partition of the queue.
    for (let count = 0; count < 40; count++) client.withAbortSignal(polling.signal, poll).catch(() => undefined);
    await until('the poller to show', () => areWorkersPolling(client));
    assert.equal(await statusAfterFollowing('behind-others'), 'RUNNING');
    polling.abort();
    await client.connection.close();
  });
});
