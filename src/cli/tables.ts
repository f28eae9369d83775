import type { Diagnosis } from '../domain/common/diagnosis.js';
import type { AppRow, WorkloadRow } from '../domain/observer/rows.js';
import { describeActor } from '../domain/rollout/actor.js';
import { describeLock, type Lock } from '../domain/rollout/locks.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { CompositionsOverview } from '../domain/synthesis/overview.js';
import { durationOf } from './report.js';
import { table } from './terminal.js';

/** Without the registry and the path, which seldom differ. */
const shortImages = (images: string[]): string =>
  images.map((image) => image.replace(/^.*\//, '').replace(/(@sha256:.{12}).*/, '$1')).join(', ');

export function rolloutsTable(results: RolloutResult[]): string {
  const rows = results.map((result) => {
    const { id, app, status, phase, reason, images, startedAt, revision } = result;
    const what = revision ? `commit ${revision.slice(0, 10)}` : shortImages(images);
    const author = describeActor(result) ?? '';
    const detail = status === 'running' ? phase : reason?.code;
    const state = detail && detail !== status ? `${status} (${detail})` : status;
    return [id, app, state, what, startedAt.replace(/\.\d+Z$/, 'Z'), durationOf(result), author];
  });
  return table(['ID', 'APP', 'STATUS', 'IMAGES', 'STARTED', 'TOOK', 'AUTHOR'], rows, 'No rollouts.');
}

function describeWorkload({ kind, name, replicas, instances }: WorkloadRow): string {
  return `${kind}/${name} ${instances.filter(({ state }) => state === 'healthy').length}/${replicas}`;
}

export function appsTable(apps: AppRow[]): string {
  const rows = apps.map(({ app, revision, images, rollout, sync, health, workloads }) => [
    app,
    revision?.slice(0, 10) ?? '',
    shortImages(images),
    sync,
    health,
    workloads.map(describeWorkload).join(', '),
    rollout ?? '',
  ]);
  return table(['APP', 'REVISION', 'IMAGES', 'SYNC', 'HEALTH', 'WORKLOADS', 'ROLLOUT'], rows, 'No Applications.');
}

export function compositionsTables({ compositions, pending, total }: CompositionsOverview): string {
  return [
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
  return checks
    .map(
      ({ name, ok, detail }) =>
        `${ok ? 'ok  ' : 'FAIL'}  ${name.padEnd(12)}${detail.replaceAll('\n', `\n${' '.repeat(18)}`)}`,
    )
    .join('\n');
}
