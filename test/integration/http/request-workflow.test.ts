// The same API through the real `request` workflow, on a real Temporal server.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createAnswerActivities } from '../../../src/activities/answer.js';
import { withTemporalFailures } from '../../../src/activities/failures.js';
import { connect } from '../../../src/client.js';
import { CLIENT_OPERATIONS } from '../../../src/client/operations.js';
import { temporalClient, temporalSettings } from '../../../src/client/temporal-connection.js';
import { DEPLOY_TOKEN, PROJECT_ROOT, temporalNamespace } from '../../support/index.js';
import '../../support/quiet-temporal.js';
import { Served } from './served.js';

describe('the request workflow', () => {
  const received = [];
  let served, client, overTemporal, overHttp, worker, running, connection;

  before(async () => {
    const { address, namespace } = await temporalNamespace();
    const env = { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
    served = await new Served().start();
    client = temporalClient(temporalSettings(env));
    overTemporal = connect(env);
    overHttp = connect({ SLIPWAY_URL: served.url, SLIPWAY_TOKEN: DEPLOY_TOKEN });
    const { answer } = createAnswerActivities(served.api);
    connection = await NativeConnection.connect({ address });
    worker = await Worker.create({
      connection,
      namespace,
      taskQueue: 'slipway',
      workflowBundle: { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` },
      activities: withTemporalFailures({ answer: (call) => (received.push(call), answer(call)) }, served.log),
    });
    running = worker.run();
  });

  after(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), client.connection.close(), overTemporal.close(), served.stop()]);
    await served.ledger.close();
  });

  /** As any Temporal SDK does it. */
  const execute = (...args) =>
    client.workflow.execute('request', { taskQueue: 'slipway', workflowId: randomUUID(), args });
  const refusal = (...args) => execute(...args).then(assert.fail, (error) => error.cause.cause.message);

  it('gives the client the same methods as HTTP does', () => {
    const expected = [
      ...CLIENT_OPERATIONS.map(({ name }) => name),
      'follow',
      'followRelease',
      'release',
      'deploy',
      'verify',
      'close',
    ].sort();
    assert.deepEqual([Object.keys(overTemporal).sort(), Object.keys(overHttp).sort()], [expected, expected]);
  });

  it('answers as HTTP does, to calls in the form that release 0.1.0 takes', async () => {
    served.apps = [{ app: 'argocd/checkout' }, { app: 'argocd/cart' }];
    await served.put({ id: 'past-retention' }, { status: 'deployed' });
    received.length = 0;
    const lock = await overTemporal.lock({ app: 'cart', reason: 'why' });
    const reads = [
      ['locks'],
      ['apps'],
      ['apps', 'cart'],
      ['list', { limit: 1 }],
      ['compositions'],
      ['status', 'past-retention'],
    ];
    for (const [name, ...args] of reads)
      assert.deepEqual(await overTemporal[name](...args), await overHttp[name](...args), name);
    assert.deepEqual(await overTemporal.unlock(), { removed: false, remaining: [lock] });
    assert.deepEqual(await overTemporal.unlock('cart'), { removed: true, remaining: [] });
    assert.deepEqual(received, [
      { ask: 'lock', about: { app: 'cart', reason: 'why' } },
      { ask: 'locks', about: {} },
      { ask: 'apps' },
      { ask: 'apps', about: 'cart' },
      { ask: 'list', about: { limit: 1 } },
      { ask: 'compositions', about: {} },
      { ask: 'recorded', about: 'past-retention' },
      { ask: 'unlock' },
      { ask: 'unlock', about: 'cart' },
    ]);
  });

  it('throws the same errors as HTTP does', async () => {
    const cases = [
      [['lock', { app: 'nowhere', reason: 'typo' }], { name: 'Refusal', code: 'app-not-found' }],
      [['lock', { reason: 'why', for: 'long' }], { name: 'UsageError', message: /must be a duration/ }],
      [['list', { limit: 0 }], { name: 'UsageError', message: /"limit"/ }],
      [['unlock', ''], { name: 'UsageError', message: /not an app/ }],
      [['unlock', {}], { name: 'UsageError' }],
      [['status', 'gone'], { name: 'UnknownRollout' }],
    ];
    for (const [[name, ...args], expected] of cases)
      for (const slipway of [overTemporal, overHttp]) await assert.rejects(slipway[name](...args), expected);
  });

  it('takes null for absent, and never a mistake for "every app"', async () => {
    const { value: lock } = await execute({ ask: 'lock', about: { reason: 'incident', for: null, ticket: 7 } });
    for (const about of ['', {}, { app: null }, { application: 'cart' }, [], 0])
      assert.match(await refusal({ ask: 'unlock', about }), /is wrong|not an app/);
    assert.match(await refusal({ ask: 'lock', about: { app: null, reason: 'why' } }), /not an app/);
    assert.deepEqual(await execute({ ask: 'locks', about: null }), { value: [lock] });
    assert.deepEqual(await execute({ ask: 'unlock', about: null }), { value: { removed: true, remaining: [] } });
  });

  it('refuses what is no operation', async () => {
    for (const args of [[{ ask: 'launch' }], [{ ask: 'constructor' }], [{ ask: 'submitTask' }], [null], []])
      assert.match(await refusal(...args), /cannot answer/);
  });

  it('starts one rollout when its activity runs twice', async () => {
    const { start } = served.temporal;
    served.temporal.start = async (request) => {
      const result = await start(request);
      if (served.started.length === 1) throw new Error('The answer was lost.');
      return result;
    };
    const { value } = await execute({ ask: 'start', about: { app: 'cart', images: ['cart:v2'] } });
    assert.deepEqual(
      served.started.map(({ id }) => id),
      [value.id, value.id],
    );
    await execute({ ask: 'cancel', about: { id: value.id, rollback: true } });
    assert.deepEqual(served.cancelled, [{ id: value.id, rollback: true }]);
  });

  it("sends an answer that is larger than Temporal's limit on a payload", async () => {
    served.apps = Array.from({ length: 3000 }, (_, index) => ({
      app: `argocd/app-${index}`,
      images: ['a'.repeat(1000)],
    }));
    assert.deepEqual(await overTemporal.apps(), served.apps);
  });
});
