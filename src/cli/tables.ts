import type { Diagnosis } from '../domain/common/diagnosis.js';
import { type AppRow, otherVersionsOf, type WorkloadRow } from '../domain/observer/rows.js';
import { describeActor } from '../domain/rollout/actor.js';
import { describeLock, type Lock } from '../domain/rollout/locks.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { awaitedPullRequest, describePhase, pullRequestLink } from '../domain/rollout/review.js';
import { type CompositionsOverview, describeHalt } from '../domain/synthesis/overview.js';
import { durationOf } from './report.js';
import { table } from './terminal.js';

/** Without the registry and the path, which seldom differ. */
const shortImages = (images: string[]): string =>
  images.map((image) => image.replace(/^.*\//, '').replace(/(@sha256:.{12}).*/, '$1')).join(', ');

function describeStatus(result: RolloutResult): string {
  const { status, reason } = result;
  const detail = status === 'running' ? describePhase(result) : reason?.code;
  return detail && detail !== status ? `${status} (${detail})` : status;
}

type Columns = Record<string, (result: RolloutResult) => string | undefined>;

const ROLLOUT_COLUMNS: Columns = {
  ID: ({ id }) => id,
  APP: ({ app }) => app,
  STATUS: describeStatus,
  IMAGES: ({ revision, images }) => (revision ? `commit ${revision.slice(0, 10)}` : shortImages(images)),
  STARTED: ({ startedAt }) => startedAt.replace(/\.\d+Z$/, 'Z'),
  TOOK: durationOf,
  AUTHOR: describeActor,
};

/** Each is shown only if some row has a value for it. */
const OPTIONAL_ROLLOUT_COLUMNS: Columns = {
  RELEASE: ({ release }) => release && `${release.id} (${release.stage})`,
  REVIEW: (result) => pullRequestLink(awaitedPullRequest(result)),
};

export function rolloutsTable(results: RolloutResult[]): string {
  const columns = [
    ...Object.entries(ROLLOUT_COLUMNS),
    ...Object.entries(OPTIONAL_ROLLOUT_COLUMNS).filter(([, cell]) => results.some(cell)),
  ];
  const rows = results.map((result) => columns.map(([, cell]) => cell(result) ?? ''));
  return table(
    columns.map(([header]) => header),
    rows,
    'No rollouts.',
  );
}

function describeWorkload({ kind, name, replicas, instances }: WorkloadRow, images: string[]): string {
  const healthy = instances.filter(({ state }) => state === 'healthy');
  const behind = healthy.filter((instance) => otherVersionsOf(instance, images).length > 0).length;
  return `${kind}/${name} ${healthy.length}/${replicas}${behind > 0 ? ` (${behind} on another version)` : ''}`;
}

export function appsTable(apps: AppRow[]): string {
  const rows = apps.map(({ app, revision, images, rollout, sync, health, workloads, missing }) => [
    app,
    revision?.slice(0, 10) ?? '',
    shortImages(images),
    sync,
    health,
    missing?.includes('workloads') ? '?' : workloads.map((workload) => describeWorkload(workload, images)).join(', '),
    missing?.includes('version') ? '?' : (rollout ?? ''),
  ]);
  const header = ['APP', 'REVISION', 'IMAGES', 'SYNC', 'HEALTH', 'WORKLOADS', 'ROLLOUT'];
  const outages = new Set(apps.flatMap(({ unavailable }) => unavailable ?? []));
  const advice = apps.some(({ missing }) => missing?.length) ? ['"slipway apps APP" shows what a ? stands for.'] : [];
  return [table(header, rows, 'No Applications.'), ...outages, ...advice].join('\n\n');
}

export function compositionsTables({ compositions, halted = [], pending, total }: CompositionsOverview): string {
  return [
    ...halted.map((halt) => `Synthesizer ${halt.synthesizer} is halted: ${describeHalt(halt)}`),
    table(
      ['COMPOSITION', 'STATE', 'ERROR'],
      compositions.map(({ name, state, error }) => [name, state, error ?? '']),
      'No Compositions.',
    ),
    table(
      ['NEXT', 'REASON', 'WAITING FOR'],
      pending.map(({ composition, reason, waitingFor }) => [composition, reason, waitingFor ?? '']),
      'Nothing is pending.',
    ),
    ...(total
      ? [`Of ${total.compositions} Compositions and ${total.pending} ops: "kubectl get compositions -A" lists all.`]
      : []),
  ].join('\n\n');
}

export const describeLocks = (locks: Lock[]): string => locks.map(describeLock).join('\n') || 'Nothing is locked.';

export function describeChecks(checks: Diagnosis[]): string {
  const nameWidth = Math.max(...checks.map(({ name }) => name.length));
  function lines({ name, ok, detail }: Diagnosis): string {
    const start = `${ok ? 'ok  ' : 'FAIL'}  ${name.padEnd(nameWidth)}  `;
    return start + detail.replaceAll('\n', `\n${' '.repeat(start.length)}`);
  }
  return checks.map(lines).join('\n');
}
