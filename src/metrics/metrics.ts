// Prometheus metrics: slipway's own, and argo-watcher's under their old names. docs/api.md describes each.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { orElse } from '../async.js';
import { type ArgoNamespaces, DEFAULT_ARGO_LABEL, DEFAULT_ARGO_NAMESPACE, shortName } from '../domain/common/app-id.js';
import { SECOND } from '../domain/common/duration.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import { type Phase, type RolloutResult, STATUSES } from '../domain/rollout/result.js';
import { taskStatus } from '../domain/rollout/task-status.js';
import type { Ledger } from '../ledger/types.js';

export interface MetricsSources {
  ledger: Pick<Ledger, 'count'>;
  /** Read at each scrape. */
  probes: {
    whyArgoUnavailable(): string | undefined;
    /** For a series of each. */
    argoCds?(): { name?: string; whyUnavailable(): string | undefined }[];
    whyStateUnavailable?(): Promise<string | undefined>;
    versionBacklog(): number;
    schedulerQueue(): number;
  };
  /** Apps in it are labelled by name alone, as argo-watcher labels them. */
  argoNamespaces?: ArgoNamespaces;
}

export interface Metrics {
  /** Call it whenever a save has changed a ledger row: only one worker's save finishes a row, so each counts once. */
  rolloutSaved(result: RolloutResult): void;
  pushed(updates: number): void;
  watchRestarted(kind: string): void;
  scrape(): Promise<{ contentType: string; text: string }>;
}

export const MAX_APP_LABELS = 2000;
const MAX_KIND_LABELS = 100;
const LEDGER_TIMEOUT_MS = 2 * SECOND;
const PHASE_BUCKETS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600];

/** A rollout reaches these only if its app exists, so a caller cannot make up values of the `app` label. */
const ADMITTED_PHASES: Phase[] = ['updating-git', 'verifying'];

/** Lets the first `limit` distinct values through. No app or kind can be named `_other`. */
function boundedLabel(limit: number): (value: string) => string {
  const seen = new Set<string>();
  return (value) => {
    if (seen.size < limit) seen.add(value);
    return seen.has(value) ? value : '_other';
  };
}

const secondsBetween = (from: string, to: string): number => Math.max(0, Date.parse(to) - Date.parse(from)) / SECOND;

/** People may take days to merge, which says nothing of how long deploying takes. */
function secondsAwaitingMerge({ timeline }: RolloutResult): number {
  const waits = timeline.map(({ phase, at }, index) =>
    phase === 'awaiting-merge' ? secondsBetween(at, timeline[index + 1]?.at ?? at) : 0,
  );
  return waits.reduce((sum, seconds) => sum + seconds, 0);
}

export function createMetrics({
  ledger,
  probes,
  argoNamespaces = () => DEFAULT_ARGO_NAMESPACE,
}: MetricsSources): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers });
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers });
  const histogram = (name: string, help: string, buckets: number[], ...labelNames: string[]): Histogram =>
    new Histogram({ name, help, buckets, labelNames, registers });
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });

  const rollouts = counter('slipway_rollouts_total', 'Finished rollouts.', 'status');
  const reasons = counter('slipway_rollout_reasons_total', 'Finished rollouts that have a reason.', 'code');
  const phases = histogram(
    'slipway_rollout_phase_seconds',
    'Time of finished rollouts per phase.',
    PHASE_BUCKETS,
    'phase',
  );
  const pushes = counter('slipway_git_pushes_total', 'Pushes to git.');
  const batches = histogram('slipway_git_push_batch_size', 'Updates in one push.', [1, 2, 5, 10, 20, 50, 100]);
  const restarts = counter('slipway_watch_restarts_total', 'Watches that had to start again.', 'kind');
  const backlog = gauge('slipway_version_backlog', 'Revisions that are not yet resolved to a version.');
  const queue = gauge('slipway_scheduler_queue', 'Ops that wait for the scheduler.');
  const eachArgoDown = gauge('slipway_argo_unavailable', '1 while this Argo CD does not answer.', 'argo');
  for (const status of STATUSES) if (status !== 'running') rollouts.inc({ status }, 0);

  // argo-watcher's metrics.
  const processed = counter('processed_deployments', 'Finished rollouts of an app.', 'app');
  const deployments = counter('deployments_total', 'Finished rollouts of an app, by result.', 'app', 'result');
  const failures = gauge('failed_deployment', 'Failed rollouts of an app since its last good one.', 'app');
  const durations = histogram('deployment_duration_seconds', 'Time of good rollouts.', [10, 30, 60, 300, 900], 'app');
  const unconfirmed = counter('unconfirmed_deployment_failures', 'Rollouts that ended before they were admitted.');
  const inProgress = gauge('in_progress_tasks', 'Running rollouts, on all workers.');
  const argoDown = gauge('argocd_unavailable', '1 while any Argo CD does not answer.');
  const ledgerDown = gauge('state_unavailable', '1 while the ledger does not answer, or the data directory is full.');

  const [appLabel, kindLabel] = [boundedLabel(MAX_APP_LABELS), boundedLabel(MAX_KIND_LABELS)];

  function countAsTask(result: RolloutResult, finishedAt: string): void {
    if (!result.timeline.some(({ phase }) => ADMITTED_PHASES.includes(phase))) return unconfirmed.inc();
    const app = appLabel(shortName(result.app, argoNamespaces));
    const status = taskStatus(result);
    processed.inc({ app });
    deployments.inc({ app, result: status });
    if (status === 'failed' || status === 'aborted') failures.inc({ app });
    if (status !== 'deployed') return;
    failures.set({ app }, 0);
    durations.observe({ app }, secondsBetween(result.startedAt, finishedAt) - secondsAwaitingMerge(result));
  }

  function measureArgoCds(): void {
    argoDown.set(Number(probes.whyArgoUnavailable() !== undefined));
    // Drops the series of an Argo CD that has been removed.
    eachArgoDown.reset();
    for (const argo of probes.argoCds?.() ?? [])
      eachArgoDown.set({ argo: argo.name ?? DEFAULT_ARGO_LABEL }, Number(argo.whyUnavailable() !== undefined));
  }

  return {
    rolloutSaved(result) {
      const { status, reason, timeline, kind, finishedAt } = result;
      if (!finishedAt) return;
      rollouts.inc({ status });
      if (reason) reasons.inc({ code: reason.code });
      timeline.forEach(({ phase, at }, index) => {
        const next = timeline[index + 1];
        if (next) phases.observe({ phase }, secondsBetween(at, next.at));
      });
      const { isDryRun, content } = KIND_TRAITS[kind];
      if (!isDryRun && content !== 'commit') countAsTask(result, finishedAt);
    },
    pushed(updates) {
      pushes.inc();
      batches.observe(updates);
    },
    watchRestarted: (kind) => restarts.inc({ kind: kindLabel(kind) }),
    async scrape() {
      const [running, whyNoState] = await Promise.all([
        orElse(ledger.count({ statuses: ['running'] }), LEDGER_TIMEOUT_MS, undefined),
        probes.whyStateUnavailable?.(),
      ]);
      if (running !== undefined) inProgress.set(running);
      ledgerDown.set(Number(running === undefined || whyNoState !== undefined));
      measureArgoCds();
      backlog.set(probes.versionBacklog());
      queue.set(probes.schedulerQueue());
      return { contentType: registry.contentType, text: await registry.metrics() };
    },
  };
}
