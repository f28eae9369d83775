import assert from 'node:assert/strict';
import fc from 'fast-check';
import { batchesOf, MAX_BATCH_COUNT, MAX_BATCH_SIZE, type Notice } from '../../../src/domain/rollout/notices.js';
import { finished, outcomeFor, type RolloutResult, withoutLogs } from '../../../src/domain/rollout/result.js';
import { slackMessage } from '../../../src/notify/slack.js';
import { signingKeys, webhookTypes } from '../../../src/notify/webhook.js';
import { sampleResult, secondsIn, START } from '../../support/samples.js';

describe('webhookTypes', () => {
  const usual = [
    'rollout.started',
    'rollout.awaiting-merge',
    'rollout.finished',
    'release.awaiting-approval',
    'release.finished',
    ...['lock', 'unlock', 'block', 'unblock', 'break-glass'].map((action) => `audit.${action}`),
    'app.status',
  ];
  const cases: [string[], string[]][] = [
    [[], usual],
    [['dev.slipway.instance.changed'], [...usual, 'instance.changed']],
    [['.instance.changed'], [...usual, 'instance.changed']],
    [['rollout.finished'], ['rollout.finished']],
    [['dev.slipway.release.finished'], ['release.finished']],
    [
      ['dev.slipway.app.status', 'instance.changed'],
      ['app.status', 'instance.changed'],
    ],
  ];
  for (const [listed, types] of cases) it(`reads [${listed}]`, () => assert.deepEqual(webhookTypes(listed), types));

  it('names an unknown event and the known ones', () =>
    assert.throws(
      () => webhookTypes(['rollout.done']),
      /"rollout.done" is not an event: use dev.slipway.rollout.started/,
    ));
});

describe('signingKeys', () => {
  it('decodes one secret or several, with or without the prefix', () =>
    assert.deepEqual(signingKeys('whsec_b25l, dHdvIQ==').map(String), ['one', 'two!']));

  for (const secret of ['', 'whsec_', 'whsec_not base64!', 'whsec_b25l,', 'whsec_A']) {
    it(`refuses "${secret}"`, () => assert.throws(() => signingKeys(secret), /must be "whsec_" and then base64/));
  }
});

describe('slackMessage', () => {
  const parsed = (result: RolloutResult, bases = {}) => JSON.parse(slackMessage(result, bases).body);

  it('says what happened, why, by whom, and where to look', () => {
    const result = sampleResult({
      author: 'ci',
      subject: 'team-a',
      breakGlass: 'hotfix',
      repository: 'https://github.com/acme/gitops.git',
      commit: 'abc123',
      rollback: { status: 'deployed' },
      warnings: ['Service/old was out of sync before.'],
    });
    const bases = { temporalUiUrl: 'https://t.example', temporalNamespace: 'prod', argoUiUrl: 'https://a.example' };
    const { text, blocks } = parsed(
      finished(result, outcomeFor('crash-loop', 'app restarted 3 times.'), START + 75_000),
      bases,
    );
    assert.deepEqual(text.split('\n'), [
      '❌ argocd/checkout: rollout failed after 1m15s',
      'Break glass: hotfix',
      'crash-loop: app restarted 3 times.',
      'Rollback deployed',
      'Id: r1, by team-a (ci)',
      'Image: ghcr.io/acme/checkout:1.4.2',
      'Warning: Service/old was out of sync before.',
    ]);
    assert.deepEqual(blocks[1].elements[0].text.split(' · '), [
      '<https://t.example/namespaces/prod/workflows/r1|Temporal>',
      '<https://a.example/applications/argocd/checkout|Argo CD>',
      '<https://github.com/acme/gitops/commit/abc123|Commit>',
    ]);
  });

  it('has no empty block when there is nothing to link to', () => {
    const { text, blocks } = parsed(sampleResult({ kind: 'restore' }));
    assert.match(text, /^🚀 argocd\/checkout: rollback started\n/);
    assert.equal(blocks.length, 1);
  });

  it("keeps any text from becoming a mention, a link or a line of its own, within Slack's limit", () => {
    const piece = fc.constantFrom(
      '<!channel>',
      '<https://x.example|y>',
      '&',
      '|',
      '\n✅ deployed',
      '🚀',
      'x'.repeat(99),
    );
    const texts = fc.array(piece, { maxLength: 300, size: 'max' }).map((pieces) => pieces.join(''));
    const holds = fc.property(texts, (given) => {
      const fields = { id: `${given}\ud800`, app: given, author: given, breakGlass: given, warnings: [given, given] };
      const { text, mrkdwn, blocks } = parsed(sampleResult(fields), { temporalUiUrl: 'https://t.example' });
      assert.deepEqual([mrkdwn, blocks[0].text], [false, { type: 'plain_text', text, emoji: false }]);
      assert.doesNotMatch(text, /[<>]|&(?!amp;|lt;|gt;)|^✅/m);
      assert.ok(text.length <= 3000);
      for (const link of blocks[1]?.elements ?? []) {
        assert.match(link.text, /^<https:\/\/t\.example[^<>|]*\|Temporal>$/);
        assert.ok(link.text.length <= 3000);
      }
    });
    fc.assert(holds, { seed: 3, numRuns: 100 });
  });
});

describe('withoutLogs', () => {
  it('drops the logs of a rollout and of its rollback, and keeps the other evidence', () => {
    const crash = (more: object) => outcomeFor('crash-loop', '-', [{ pod: 'p', ...more }]);
    const result = (more: object) => finished(sampleResult({ rollback: crash(more) }), crash(more), START);
    assert.deepEqual(withoutLogs(result({ logs: ['secret'] })), result({}));
    assert.deepEqual(withoutLogs(sampleResult()), sampleResult());
  });
});

describe('batchesOf', () => {
  function status(id: number, pods: number): Notice {
    const instances = Array.from({ length: pods }, (_, index) => ({
      name: `checkout-5d9c7b6f4-${index}`,
      state: 'healthy' as const,
      images: ['ghcr.io/acme/checkout:1.4.2'],
      restarts: 0,
    }));
    const workloads = [{ kind: 'Deployment', name: 'checkout', status: 'healthy' as const, replicas: pods, instances }];
    const row = {
      app: 'argocd/checkout',
      revision: null,
      images: [],
      rollout: null,
      sync: 'Synced',
      health: 'Healthy',
    };
    return { id: String(id), type: 'app.status', time: secondsIn(0), data: { ...row, workloads, exits: [] } };
  }

  it('keeps every notice, in order, in few batches of bounded size', () => {
    const notices = Array.from({ length: 400 }, (_, id) => status(id, id < 250 ? 1 : 100));
    const batches = batchesOf(notices);
    assert.deepEqual(batches.flat(), notices);
    assert.ok(batches.length <= 8, `${batches.length} batches`);
    for (const batch of batches) {
      assert.ok(
        batch.length <= MAX_BATCH_COUNT && JSON.stringify(batch).length <= MAX_BATCH_SIZE + MAX_BATCH_COUNT + 1,
      );
    }
  });

  it('leaves the instances out of a summary that is too large, and says so', () => {
    const { data } = batchesOf([status(1, 20_000)])[0]![0] as Notice & { type: 'app.status' };
    assert.deepEqual([data.truncated, data.workloads[0]?.replicas, data.workloads[0]?.instances], [true, 20_000, []]);
  });
});
