import assert from 'node:assert/strict';
import { entered, finished, type Outcome, outcomeFor, type RolloutResult } from '../../../src/domain/rollout/result.js';
import { createMetrics, MAX_APP_LABELS, type Metrics } from '../../../src/metrics/metrics.js';
import { sampleResult, START } from '../../support/samples.js';

describe('metrics', () => {
  const probes = { whyArgoUnavailable: () => 'refused', versionBacklog: () => 4, schedulerQueue: () => 7 };
  const fresh = (count = async () => 3): Metrics => createMetrics({ ledger: { count }, probes });
  const verifying = (fields: Partial<RolloutResult> = {}) => entered(sampleResult(fields), 'verifying', START + 2000);
  const done = (outcome: Outcome, fields?: Partial<RolloutResult>) =>
    finished(verifying(fields), outcome, START + 32_000);

  async function expectLines(metrics: Metrics, ...expected: string[]): Promise<string> {
    const { text } = await metrics.scrape();
    assert.deepEqual(
      expected.filter((line) => !text.split('\n').includes(line)),
      [],
    );
    return text;
  }

  it('says which Argo CD is unavailable, and forgets one that is removed', async () => {
    const argoCds = [{ whyUnavailable: () => undefined }, { name: 'eu', whyUnavailable: () => 'refused' }];
    const metrics = createMetrics({ ledger: { count: async () => 0 }, probes: { ...probes, argoCds: () => argoCds } });
    await expectLines(metrics, 'slipway_argo_unavailable{argo="default"} 0', 'slipway_argo_unavailable{argo="eu"} 1');
    argoCds.pop();
    assert.doesNotMatch((await metrics.scrape()).text, /argo="eu"/);
  });

  it('keeps apps of one name apart, and leaves the wait for a merge out of the duration', async () => {
    const metrics = fresh();
    const waiting = entered(sampleResult({ app: 'eu:argocd/web' }), 'awaiting-merge', START + 1000);
    metrics.rolloutSaved(
      finished(entered(waiting, 'verifying', START + 61_000), { status: 'deployed' }, START + 65_000),
    );
    metrics.rolloutSaved(done({ status: 'deployed' }, { app: 'argocd/web' }));
    const sum = 'deployment_duration_seconds_sum';
    await expectLines(metrics, `${sum}{app="eu:web"} 5`, `${sum}{app="web"} 32`);
  });

  it('counts a rollout once, with its time in each phase', async () => {
    const metrics = fresh();
    for (const result of [sampleResult(), verifying(), done({ status: 'deployed' })]) metrics.rolloutSaved(result);
    await expectLines(
      metrics,
      'slipway_rollouts_total{status="deployed"} 1',
      'slipway_rollouts_total{status="failed"} 0',
      'slipway_rollout_phase_seconds_sum{phase="queued"} 2',
      'slipway_rollout_phase_seconds_sum{phase="verifying"} 30',
      'processed_deployments{app="checkout"} 1',
      'deployments_total{app="checkout",result="deployed"} 1',
      'deployment_duration_seconds_sum{app="checkout"} 32',
    );
  });

  it('raises failed_deployment with each failure, until a good rollout', async () => {
    const metrics = fresh();
    for (const code of ['crash-loop', 'superseded', 'timeout'] as const)
      metrics.rolloutSaved(done(outcomeFor(code, '')));
    metrics.rolloutSaved(done({ status: 'planned' }, { kind: 'plan' }));
    await expectLines(metrics, 'failed_deployment{app="checkout"} 2', 'processed_deployments{app="checkout"} 3');
    metrics.rolloutSaved(done({ status: 'deployed' }));
    await expectLines(metrics, 'failed_deployment{app="checkout"} 0');
  });

  it('has no label for an app that was never found', async () => {
    const metrics = fresh();
    metrics.rolloutSaved(finished(sampleResult({ app: 'argocd/made-up' }), outcomeFor('app-not-found', ''), START));
    assert.doesNotMatch(await expectLines(metrics, 'unconfirmed_deployment_failures 1'), /made-up/);
  });

  it('counts the apps past its limit together', async () => {
    const metrics = fresh();
    for (let app = 0; app < MAX_APP_LABELS + 5; app++)
      metrics.rolloutSaved(done(outcomeFor('timeout', ''), { app: `team/a${app}` }));
    await expectLines(metrics, 'processed_deployments{app="team/a0"} 1', 'processed_deployments{app="_other"} 5');
  });

  it('shows pushes, watches and probes', async () => {
    const metrics = fresh();
    for (const updates of [1, 12]) metrics.pushed(updates);
    metrics.watchRestarted('Pod');
    await expectLines(
      metrics,
      'slipway_git_pushes_total 2',
      'slipway_git_push_batch_size_sum 13',
      'slipway_watch_restarts_total{kind="Pod"} 1',
      'slipway_version_backlog 4',
      'slipway_scheduler_queue 7',
      'in_progress_tasks 3',
      'argocd_unavailable 1',
      'state_unavailable 0',
    );
  });

  it('still answers while the ledger is unavailable', async () => {
    await expectLines(
      fresh(() => Promise.reject(new Error('down'))),
      'state_unavailable 1',
    );
  });
});
