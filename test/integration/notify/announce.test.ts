// From the ledger's outbox through a real Temporal to the receivers.
import assert from 'node:assert/strict';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createNotifyActivities } from '../../../src/activities/notify.js';
import { createStatusActivities } from '../../../src/activities/record-status.js';
import { announceActions } from '../../../src/controllers/announce-actions.js';
import { TASK_QUEUE } from '../../../src/domain/common/temporal-names.js';
import { releaseEvents } from '../../../src/domain/release/events.js';
import { entered, finished, outcomeFor } from '../../../src/domain/rollout/result.js';
import { createNotifier } from '../../../src/notify/notifier.js';
import { PROJECT_ROOT, temporalNamespace } from '../../support/index.js';
import '../../support/quiet-temporal.js';
import { startReceiver, WEBHOOK_SECRET } from '../../support/receiver.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';
import { sampleRelease } from '../../unit/release/samples.js';
import { Served } from '../http/served.js';

describe('announcing locks, blocks and break-glass', () => {
  let served, webhook, slack, notifier, temporal, status, stop;

  before(async () => {
    served = new Served();
    const { log, ledger } = served;
    [webhook, slack] = await Promise.all([startReceiver(), startReceiver()]);
    const urls = { webhookUrl: async () => webhook.url, slackUrl: async () => slack.url };
    notifier = createNotifier({ ...urls, webhookSecret: async () => WEBHOOK_SECRET, webhookEvents: [] }, log);
    status = createStatusActivities({ ledger, log, argoNamespaces: () => 'argocd', notifies: true, onSaved() {} });
    const { address, namespace } = await temporalNamespace();
    temporal = new Client({ connection: await Connection.connect({ address }), namespace });
    const connection = await NativeConnection.connect({ address });
    const workflowBundle = { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` };
    const activities = createNotifyActivities({ notifier });
    const worker = await Worker.create({ connection, namespace, taskQueue: TASK_QUEUE, workflowBundle, activities });
    const running = worker.run();
    stop = async () => {
      worker.shutdown();
      await running;
      await Promise.all([connection.close(), temporal.connection.close(), ledger.close()]);
    };
  });
  after(() => stop());

  /** One pass of the controller, and the deliveries that it starts. */
  async function announce(changes = {}) {
    const started = [];
    const start = async (...args) => void started.push(await temporal.workflow.start(...args));
    const watched = { withDeadline: (...args) => temporal.withDeadline(...args), workflow: { start } };
    await announceActions({ ledger: served.ledger, notifier, temporal: watched, log: served.log, ...changes }).finally(
      () => Promise.all(started.map((handle) => handle.result())),
    );
  }
  const received = () => ({
    events: webhook.deliveries.splice(0),
    texts: slack.deliveries.splice(0).map(({ json }) => json.text),
  });

  it('tells once of a lock that was set twice, through an outage and a worker that died after the handover', async () => {
    const request = { reason: '<!channel> month end', author: 'Zoë', for: '2h' };
    const lock = await served.lock(request);
    assert.deepEqual(await served.lock(request), JSON.parse(JSON.stringify(lock)));
    const fail = () => Promise.reject(new Error('gone'));
    await assert.rejects(announce({ temporal: { withDeadline: fail } }), /gone/);
    await assert.rejects(announce({ ledger: { ...served.ledger, removeFromOutbox: fail } }), /gone/);
    await announce();

    const { events, texts } = received();
    assert.deepEqual(texts, [`🔒 Every app: locked by Zoë\nWhy: &lt;!channel&gt; month end\nUntil: ${lock.until}`]);
    assert.deepEqual(
      events.map(({ isSigned, json }) => [isSigned, json.type, json.subject, json.data.app, json.data.by]),
      [[true, 'dev.slipway.audit.lock', '*', '*', 'Zoë']],
    );
    assert.deepEqual(events[0].json.data.images, []);
    assert.deepEqual(await served.ledger.outbox(10), []);
  });

  it('tells of what was lifted, and not of lifting nothing', async () => {
    const call = (name, input) =>
      served.api.call({ kind: 'jwt', grants: [{ allow: ['lock'], apps: 'all' }] }, name, input);
    await call('lock', { app: '*-prod', reason: 'why' });
    await call('block', { image: 'web:2', reason: 'CVE' });
    for (let round = 0; round < 2; round++) {
      await call('unlock', { app: '*-prod', reason: 'over' });
      await call('unblock', { image: 'web:2' });
    }
    await announce();
    const { events, texts } = received();
    assert.deepEqual(events.map(({ json }) => `${json.data.action} ${json.subject} ${json.data.reason}`).sort(), [
      'block * CVE',
      'lock *-prod why',
      'unblock * undefined',
      'unlock *-prod over',
    ]);
    assert.equal(texts.length, 4);
  });

  it('tells of break-glass while the rollout runs, and once for a whole release', async () => {
    const admitting = entered(sampleResult({ breakGlass: 'INC-1', author: 'Zoë' }), 'admitting', START);
    await status.recordStatus(admitting);
    await announce();
    assert.match(received().texts.join(), /^🚨 argocd\/checkout: glass broken by Zoë\nWhy: INC-1\nId: r1\n/);
    await status.saveStatus(finished(admitting, { status: 'deployed' }, START + 1000));
    assert.deepEqual(await served.ledger.outbox(10), []);

    const release = sampleRelease('hot', 0);
    const action = { action: 'break-glass', actor: { author: 'Zoë 🚀' }, at: secondsIn(0), reason: 'INC-2' };
    const events = release.stages.flatMap((stage) => releaseEvents(release, stage, action));
    await served.ledger.addEvents(events);
    await status.saveStatus(sampleResult({ id: 'child', breakGlass: 'INC-2', release: { id: 'hot', stage: 'prod' } }));
    await announce();
    await served.ledger.addEvents(events);
    assert.deepEqual(await served.ledger.outbox(10), []);
    assert.deepEqual(
      received().events.map(({ json }) => [json.subject, json.data.release]),
      [['shop', 'hot']],
    );
  });

  it('empties the outbox where no channel wants it', async () => {
    await served.lock({ app: 'cart', reason: 'why' });
    await announce({
      notifier: createNotifier(
        { webhookUrl: async () => webhook.url, webhookEvents: ['rollout.finished'] },
        served.log,
      ),
    });
    assert.deepEqual([await served.ledger.outbox(10), received().events], [[], []]);
  });

  const notFound = outcomeFor('app-not-found', '-');
  const TASKS = [
    ['without a credential, for an app that does not exist', { kind: 'watch', project: 'any' }, notFound, false],
    ['with a credential, for an app that does not exist', { project: 'any' }, notFound, true],
    [
      'without a credential, that watched',
      { kind: 'watch', project: 'any', timeline: [{ phase: 'verifying' }] },
      outcomeFor('timeout', '-'),
      true,
    ],
  ];
  for (const [name, fields, outcome, notifies] of TASKS) {
    it(`${notifies ? 'tells' : 'does not tell'} of a task ${name}`, async () => {
      const receipt = await status.recordStatus(finished(sampleResult({ id: 'task', ...fields }), outcome, START));
      assert.equal(receipt.notifies, notifies);
    });
  }
});
