import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { createNotifyActivities } from '../../../src/activities/notify.js';
import { changePublisher } from '../../../src/controllers/publish-changes.js';
import { TASK_QUEUE } from '../../../src/domain/common/temporal-names.js';
import type { Change } from '../../../src/domain/rollout/notices.js';
import { finished, outcomeFor, withoutLogs } from '../../../src/domain/rollout/result.js';
import { createNotifier, type Notifier } from '../../../src/notify/notifier.js';
import type { Subscriber } from '../../../src/observer/subscriber-queue.js';
import { concurrently, temporalNamespace, until } from '../../support/index.js';
import '../../support/quiet-temporal.js';
import { type Delivery, type Receiver, startReceiver, URL_TOKEN, WEBHOOK_SECRET } from '../../support/receiver.js';
import { recordingLog, sampleResult, secondsIn, START } from '../../support/samples.js';

const podChange = (app: string, name: string): Change => ({
  type: 'instance.changed',
  time: secondsIn(0),
  data: { app, name, workload: 'web', state: 'healthy', images: [], restarts: 0 },
});

/** Each case is told apart by its app. */
function webhookAnswer({ json: { data }, attempt }: Delivery): number {
  if (data.name === 'poison') return 400;
  return attempt === 1 && (data.app === 'flaky' || data.name === 'second') ? 503 : 204;
}

describe('the notify workflow', () => {
  let webhook: Receiver;
  let slack: Receiver;
  let notifier: Notifier;
  let client: Client;
  let stop: () => Promise<void>;

  before(async () => {
    [webhook, slack] = await Promise.all([startReceiver(webhookAnswer), startReceiver(() => undefined)]);
    const urls = { webhookUrl: async () => webhook.url, slackUrl: async () => slack.url };
    const settings = { ...urls, webhookSecret: async () => WEBHOOK_SECRET, webhookEvents: ['instance.changed'] };
    notifier = createNotifier(settings, recordingLog());
    const workflowsPath = fileURLToPath(new URL('workflows.ts', import.meta.url));
    const [{ address, namespace }, workflowBundle] = await Promise.all([
      temporalNamespace(),
      bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') }),
    ]);
    client = new Client({ connection: await Connection.connect({ address }), namespace });
    const connection = await NativeConnection.connect({ address });
    const activities = createNotifyActivities({ notifier });
    const worker = await Worker.create({ connection, namespace, taskQueue: TASK_QUEUE, workflowBundle, activities });
    const running = worker.run();
    stop = async () => {
      await slack.stop();
      worker.shutdown();
      await running;
      await Promise.all([connection.close(), client.connection.close()]);
    };
  });
  after(() => stop());

  const deliveriesOf = (app: string) => webhook.deliveries.filter(({ json }) => json.data.app === app);

  function forwarder(temporal = client): Subscriber {
    let subscriber: Subscriber | undefined;
    const publisher = {
      subscribe: (_name: string, given: Subscriber) => void (subscriber = given),
      run: async () => {},
    };
    changePublisher({ publisher, notifier, temporal, log: recordingLog() });
    return subscriber!;
  }

  concurrently({
    async 'outlives its rollout, retries with the same id, and waits for no other channel'() {
      const outcome = outcomeFor('crash-loop', '-', [{ pod: 'p', logs: ['what the pod printed'] }]);
      const result = finished(sampleResult({ app: 'flaky' }), outcome, START);
      const parent = await client.workflow.start('announcer', {
        taskQueue: TASK_QUEUE,
        workflowId: 'r1',
        args: [result],
      });
      assert.equal(await parent.result(), 'carried on');

      await until('the second try', () => deliveriesOf('flaky').length === 2 && slack.deliveries.length > 0);
      const id = `${parent.firstExecutionRunId}-finished`;
      for (const { json, isSigned } of deliveriesOf('flaky')) {
        assert.deepEqual(
          [json.id, json.type, json.data, isSigned],
          [id, 'dev.slipway.rollout.finished', withoutLogs(result), true],
        );
      }

      const child = client.workflow.getHandle(`slipway-notify-${id}`);
      assert.equal((await child.describe()).status.name, 'RUNNING');
      const history = JSON.stringify(await child.fetchHistory());
      const payloads = [...history.matchAll(/"data":"([^"]+)"/g)].map(([, data]) => atob(data!)).join();
      assert.match(payloads, /crash-loop/);
      assert.doesNotMatch(history + payloads, new RegExp(`${URL_TOKEN}|whsec_|what the pod printed`));
    },

    async 'repeats only what failed, and passes a notice that is always refused'() {
      const changes = ['first', 'poison', 'second', 'last'].map((name) => podChange('mixed', name));
      await forwarder().receive(changes, AbortSignal.abort());
      const names = () => deliveriesOf('mixed').map(({ json }) => json.data.name);
      await until('the second try', () => names().length >= 6);
      assert.deepEqual(names().slice(0, 6), ['first', 'poison', 'second', 'last', 'poison', 'second']);
    },

    async 'takes many changes in few workflows, and each once although an answer of Temporal was lost'() {
      const started: string[] = [];
      const lossy = new Client({
        ...client.options,
        connection: client.connection,
        interceptors: {
          workflow: [
            {
              async startWithDetails(input, next) {
                const isFirst = started.push(input.options.workflowId) === 1;
                const output = await next(input);
                if (isFirst) throw new Error('The connection was lost.');
                return output;
              },
            },
          ],
        },
      });
      const changes = Array.from({ length: 150 }, (_, index) => podChange('busy', `pod-${index}`));
      await forwarder(lossy).receive(changes, new AbortController().signal);
      await Promise.all(started.map((id) => client.workflow.getHandle(id).result()));
      assert.deepEqual([started.length, new Set(started).size], [3, 2]);
      assert.deepEqual(
        deliveriesOf('busy')
          .map(({ json }) => json.data.name)
          .sort(),
        changes.map(({ data }) => 'name' in data && data.name).sort(),
      );
    },

    async 'subscribes to nothing when no webhook wants changes'() {
      const slackOnly = createNotifier({ slackUrl: async () => slack.url, webhookEvents: [] }, recordingLog());
      const publisher = { subscribe: () => assert.fail('subscribed'), run: async () => {} };
      changePublisher({ publisher, notifier: slackOnly, temporal: client, log: recordingLog() });
      assert.deepEqual(forwarder().types, ['app.status', 'instance.changed']);
    },
  });
});
