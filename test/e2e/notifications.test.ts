import assert from 'node:assert/strict';
import type { AppChange, InstanceChange } from '../../src/domain/observer/rows.js';
import {
  appsPath,
  concurrently,
  expectResult,
  imageOf,
  sampleApp,
  sharedRig,
  startWorld,
  type Transport,
  until,
} from '../support/index.js';
import { startReceiver, URL_TOKEN, WEBHOOK_SECRET } from '../support/receiver.js';

/** A worker whose webhook fails each event's first delivery, and whose Slack never answers. */
async function notifyingWorld(via: Transport) {
  const webhook = await startReceiver(({ attempt }) => (attempt === 1 ? 503 : 204));
  const slack = await startReceiver(() => undefined);
  const env = {
    SLIPWAY_WEBHOOK_URL: webhook.url,
    SLIPWAY_WEBHOOK_SECRET: WEBHOOK_SECRET,
    SLIPWAY_WEBHOOK_EVENTS: 'dev.slipway.instance.changed',
    SLIPWAY_SLACK_URL: slack.url,
  };
  const [world, name] = await Promise.all([startWorld({ via, env }), sharedRig().then((rig) => sampleApp(rig))]);
  /** The app's accepted, well-signed events of one type, in the order in which they happened. */
  function events<Data>(type: string): { time: string; data: Data }[] {
    return webhook.deliveries
      .filter(({ attempt, isSigned, json }) => attempt === 2 && isSigned && json.subject === `argocd/${name}`)
      .map(({ json }) => json)
      .filter((event) => event.type === `dev.slipway.${type}`)
      .sort((one, other) => one.time.localeCompare(other.time));
  }
  return { world, name, slack, events };
}

async function tellsOfARollout(via: Transport): Promise<void> {
  const { world, name, slack, events } = await notifyingWorld(via);
  await until('the publisher to know the app', () => events('app.status')[0]);
  const result = await world.deploy(name, 'v2-hiccup');
  expectResult(result, 'deployed');

  const announced = await until('both events', () => events('rollout.started')[0] && events('rollout.finished')[0]);
  assert.deepEqual(announced.data, result);
  // The verdict came although Slack has taken neither message, and never will.
  const toSlack = await until('Slack to be asked', () =>
    slack.deliveries.find(({ json }) => /deployed/.test(json.text)),
  );
  assert.match(toSlack.json.text, new RegExp(`argocd/${name}`));

  const image = `${imageOf(name)}:v2-hiccup`;
  const healthy = () =>
    events<InstanceChange>('instance.changed').filter(
      ({ data }) => data.state === 'healthy' && data.images.includes(image),
    );
  await until('both new pods', () => new Set(healthy().map(({ data }) => data.name)).size === 2);
  for (const { data } of healthy()) assert.deepEqual([data.workload, typeof data.ip], [name, 'string']);

  const [row] = (await world.cli('apps', name, '--json')).json;
  assert.deepEqual([row.images, row.rollout, row.revision], [[image], result.id, result.commit]);

  await world.cli('lock', name, '--reason', 'stocktaking');
  const locked = await until('the lock', () => events<{ reason: string }>('audit.lock')[0]);
  assert.equal(locked.data.reason, 'stocktaking');

  await world.rig.kube.remove(`${appsPath()}/${name}`);
  const summaries = () => events<AppChange>('app.status');
  const last = await until('the deletion', () => summaries().find(({ data }) => data.deleted));
  assert.deepEqual(
    last.data.workloads.map(({ status }) => status),
    ['deleted'],
  );
  const exitedPods = summaries().flatMap(({ data }) => data.exits.map(({ pod }) => pod));
  assert.deepEqual(exitedPods.sort(), [...new Set(healthy().map(({ data }) => data.name))].sort());

  await world.killWorker();
  assert.match(world.worker!.log(), /could not deliver a notification/);
  assert.doesNotMatch(world.worker!.log(), new RegExp(`${URL_TOKEN}|whsec_`));
}

describe('notifications', () => {
  concurrently({
    'tell of a rollout, its pods, a lock and its app through Kubernetes': () => tellsOfARollout('kubernetes'),
    "tell the same through Argo CD's API": () => tellsOfARollout('api'),
  });
});
