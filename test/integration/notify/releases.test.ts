import assert from 'node:assert/strict';
import { createNotifier } from '../../../src/notify/notifier.js';
import { startReceiver } from '../../support/receiver.js';
import { recordingLog, sampleResult, secondsIn } from '../../support/samples.js';

const stage = (name, status, fields = {}) => ({
  name,
  status,
  apps: [`argocd/web-${name}`],
  rollouts: [],
  approvals: [],
  ...fields,
});

const release = (fields) => ({
  id: 'build-7',
  service: 'web',
  pipeline: 'standard',
  status: 'running',
  images: ['web:2'],
  reason: null,
  author: 'ci',
  warnings: [],
  version: 1,
  startedAt: secondsIn(0),
  ...fields,
});

/** What each channel gets of one notice, with the default settings. */
async function announce(type, data) {
  const [webhook, slack] = await Promise.all([startReceiver(), startReceiver()]);
  const urls = { webhookUrl: async () => webhook.url, slackUrl: async () => slack.url };
  const notifier = createNotifier({ ...urls, webhookEvents: [] }, recordingLog());
  for (const channel of notifier.channelsFor(type))
    await notifier.deliver(channel, { id: 'e1', type, time: secondsIn(9), data });
  await Promise.all([webhook.stop(), slack.stop()]);
  return { event: webhook.deliveries[0]?.json, lines: slack.deliveries[0]?.json.text.split('\n') };
}

describe('the notifications of a release', () => {
  it('say what waits for approval, and how to give it', async () => {
    const prod = stage('prod', 'awaiting-approval', {
      approvalsNeeded: 2,
      approveBy: secondsIn(60),
      previousImages: ['web:1'],
    });
    const data = release({
      stages: [stage('dev', 'passed'), stage('qa', 'skipped'), prod],
      source: { commit: '<!channel>' },
    });
    const { event, lines } = await announce('release.awaiting-approval', data);
    assert.deepEqual(lines, [
      '⏳ web: release waiting for approval of prod',
      'To approve: slipway approve build-7 --stage prod',
      'Approvals: 0 of 2, needed by 2026-03-02T09:01:00.000Z',
      'Stages: dev passed, qa skipped, prod awaiting-approval',
      'Id: build-7, by ci',
      'Source: &lt;!channel&gt;',
      'Image: web:2',
      'Before: web:1',
      'App: argocd/web-prod',
    ]);
    assert.deepEqual([event.type, event.subject], ['dev.slipway.release.awaiting-approval', 'web']);
    assert.deepEqual(event.data, { ...data, stage: 'prod', approveCommand: 'slipway approve build-7 --stage prod' });
  });

  const endings = [
    ['released', ['passed', 'passed'], undefined, '✅ web: released after 1m15s'],
    ['failed', ['failed', 'pending'], 'dev', '❌ web: release failed at dev after 1m15s'],
    ['rejected', ['passed', 'pending'], 'prod', '⚠️ web: release rejected at prod after 1m15s'],
    ['refused', ['pending', 'pending'], undefined, '⚠️ web: release refused after 1m15s'],
  ];
  for (const [status, [dev, prod], stoppedAt, headline] of endings) {
    it(`say where and why one was ${status}`, async () => {
      const reason = status === 'released' ? null : { code: 'the-code', message: 'The reason.' };
      const data = release({
        status,
        reason,
        stages: [stage('dev', dev), stage('prod', prod)],
        finishedAt: secondsIn(75),
      });
      const { event, lines } = await announce('release.finished', data);
      assert.deepEqual([lines[0], lines.includes('the-code: The reason.')], [headline, reason !== null]);
      assert.deepEqual(
        [event.data.stage, event.data.reason, event.data.approveCommand],
        [stoppedAt, reason, undefined],
      );
    });
  }

  it("leave out a pod's logs", async () => {
    const reason = { code: 'crash-loop', message: 'It crashes.', evidence: [{ pod: 'web-1', logs: ['a log line'] }] };
    const { event } = await announce('release.finished', release({ status: 'failed', reason, stages: [] }));
    assert.deepEqual(event.data.reason.evidence, [{ pod: 'web-1' }]);
  });

  it('spare Slack its rollouts, apart from one that waits for review', async () => {
    const data = sampleResult({ release: { id: 'build-7', stage: 'prod', apps: [] } });
    for (const type of ['rollout.started', 'rollout.finished']) {
      const { event, lines } = await announce(type, data);
      assert.deepEqual([event.data, lines], [data, undefined]);
    }
    const pullRequest = { branch: 'b', base: 'main', number: 3, url: 'https://git.test/3', state: 'open' };
    const { lines } = await announce('rollout.awaiting-merge', { ...data, phase: 'awaiting-merge', pullRequest });
    assert.deepEqual(lines.slice(0, 4), [
      '⏳ argocd/checkout: rollout waiting for review',
      'Pull request: #3 open https://git.test/3',
      'Id: r1',
      'Release: build-7, stage prod',
    ]);
  });

  it('are enabled for a webhook that wants nothing else', () => {
    const wanting = (type) => createNotifier({ webhookUrl: async () => '', webhookEvents: [type] }, recordingLog());
    for (const type of ['release.finished', 'release.awaiting-approval', 'rollout.awaiting-merge'])
      assert.deepEqual([wanting(type).enabled, wanting(type).channelsFor('rollout.started')], [true, []]);
  });
});
