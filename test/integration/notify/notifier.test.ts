import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import type { Notice } from '../../../src/domain/rollout/notices.js';
import { createNotifier, type NotifierSettings } from '../../../src/notify/notifier.js';
import { startReceiver, URL_TOKEN, WEBHOOK_SECRET } from '../../support/receiver.js';
import { recordingLog, sampleResult, secondsIn } from '../../support/samples.js';

const notice: Notice = { id: 'e1', type: 'rollout.started', time: secondsIn(0), data: sampleResult({ author: 'Zoë' }) };
const fixed = (value: string) => async () => value;
const notifierWith = (settings: Partial<NotifierSettings>, log = recordingLog()) =>
  createNotifier({ webhookEvents: [], ...settings }, log);

describe('the notifier', () => {
  it('posts a structured CloudEvent, signed with the secrets of the moment', async () => {
    const { url, deliveries } = await startReceiver();
    let secret = 'whsec_b2xk';
    const notifier = notifierWith({ webhookUrl: fixed(url), webhookSecret: async () => secret });
    await notifier.deliver('webhook', notice);
    secret += `,${WEBHOOK_SECRET}`;
    await notifier.deliver('webhook', notice);

    assert.deepEqual(
      deliveries.map(({ isSigned, attempt }) => [isSigned, attempt]),
      [
        [false, 1],
        [true, 2],
      ],
    );
    const { headers, json } = deliveries[1]!;
    assert.deepEqual(json, {
      specversion: '1.0',
      id: 'e1',
      source: '/slipway',
      type: 'dev.slipway.rollout.started',
      subject: 'argocd/checkout',
      time: secondsIn(0),
      datacontenttype: 'application/json',
      data: notice.data,
    });
    assert.deepEqual(
      [headers['webhook-id'], headers['content-type']],
      ['e1', 'application/cloudevents+json; charset=utf-8'],
    );
    assert.ok(Math.abs(Number(headers['webhook-timestamp']) - Date.now() / 1000) < 300);
  });

  it("sends a URL's credentials as basic authentication, and no signature without a secret", async () => {
    const { url, deliveries } = await startReceiver();
    await notifierWith({ webhookUrl: fixed(url.replace('//', '//ci:p%40ss@')) }).deliver('webhook', notice);
    const { authorization, 'webhook-signature': signature } = deliveries[0]!.headers;
    assert.deepEqual([authorization, signature], [`Basic ${btoa('ci:p@ss')}`, undefined]);
  });

  it('sends each type only where it is wanted', async () => {
    const { url, deliveries } = await startReceiver();
    const both = notifierWith({ webhookUrl: fixed(url), slackUrl: fixed(url), webhookEvents: ['app.status'] });
    assert.deepEqual(
      [both.channelsFor('rollout.started'), both.channelsFor('app.status'), both.channelsFor('instance.changed')],
      [['slack'], ['webhook'], []],
    );
    await both.deliver('webhook', notice);
    await both.deliver('slack', notice);
    assert.deepEqual(
      deliveries.map(({ json }) => json.text?.split('\n')[0]),
      ['🚀 argocd/checkout: rollout started'],
    );
    const statusOnly = notifierWith({ webhookUrl: fixed(url), webhookEvents: ['app.status'] });
    assert.deepEqual([both.enabled, statusOnly.enabled, notifierWith({}).enabled], [true, false, false]);
  });

  describe('says why a delivery failed, and never shows the URL', () => {
    const cases: [string, () => Promise<string>, RegExp][] = [
      ['an error that echoes it', async () => (await startReceiver(() => 500)).url, /SLIPWAY_SLACK_URL answered 500/],
      ['silence', async () => (await startReceiver(() => undefined)).url, /did not answer within 1s/],
      [
        'a dropped connection',
        async () => (await startReceiver((_, response) => void response.destroy())).url,
        /could not be reached/,
      ],
      ['a closed port', () => startReceiver().then(async ({ url, stop }) => (await stop(), url)), /ECONNREFUSED/],
      ['no URL', async () => `hooks/${URL_TOKEN}`, /must be an http/],
      ['another scheme', async () => `data:,${URL_TOKEN}`, /must be an http/],
    ];
    for (const [title, start, message] of cases) {
      it(title, async () => {
        const log = recordingLog();
        const timeoutMs = title === 'silence' ? 500 : undefined;
        const notifier = notifierWith({ slackUrl: fixed(await start()), timeoutMs }, log);
        const error = await notifier.deliver('slack', notice).then(
          () => assert.fail('delivered'),
          (thrown: Error) => thrown,
        );
        assert.match(error.message, message);
        assert.match(log.lines.join(), /^warn .*"rollout":"r1"/);
        assert.doesNotMatch(inspect([error, log.lines]), new RegExp(`${URL_TOKEN}|127\\.0\\.0\\.1`));
      });
    }
  });

  it('follows no redirect', async () => {
    const elsewhere = await startReceiver();
    const { url } = await startReceiver((_, response) => (response.setHeader('location', elsewhere.url), 307));
    await assert.rejects(
      notifierWith({ webhookUrl: fixed(url) }).deliver('webhook', notice),
      /307.*follows no redirect/,
    );
    assert.deepEqual(elsewhere.deliveries, []);
  });

  it('does not wait for the body of an answer', async () => {
    const { url, deliveries } = await startReceiver((_, response) => void response.writeHead(200).write('and on'));
    await notifierWith({ webhookUrl: fixed(url), timeoutMs: 120_000 }).deliver('webhook', notice);
    assert.equal(deliveries.length, 1);
  });

  it('checks its settings without sending anything', async () => {
    const { url, deliveries } = await startReceiver();
    await notifierWith({ webhookUrl: fixed(url), webhookSecret: fixed(WEBHOOK_SECRET) }).check();
    await assert.rejects(notifierWith({ webhookUrl: fixed('hooks') }).check(), {
      name: 'UsageError',
      message: /^SLIPWAY_WEBHOOK_URL/,
    });
    await assert.rejects(notifierWith({ webhookSecret: fixed('a b') }).check(), {
      name: 'UsageError',
      message: /^SLIPWAY_WEBHOOK_SECRET/,
    });
    assert.deepEqual(deliveries, []);
  });
});
