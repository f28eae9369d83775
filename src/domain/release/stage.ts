// What a stage asks of its rollouts, and what their results mean for it.
import { stillShipsWarning } from '../rollout/cancel.js';
import type { RolloutRequest } from '../rollout/request.js';
import type { RolloutResult, Status, UndoneBy } from '../rollout/result.js';
import { describeUndoing } from '../rollout/undone.js';
import type { Stage } from './pipeline.js';
import type { ReleaseRequest } from './request.js';
import { type ReleaseOutcome, releaseOutcomeFor, type ReleaseResult } from './result.js';
import { withdrawn } from './withdrawal.js';

/** With a stage's name and the suffix, it stays within the 128 characters of an id. */
const MAX_RELEASE_ID_IN_ROLLOUT_ID = 64;

/** `suffix` is random, so that the id cannot be one that is taken. After a dot, `slipway` makes no reserved prefix. */
export function stageRolloutId(release: string, stage: string, suffix: string): string {
  return [release.slice(0, MAX_RELEASE_ID_IN_ROLLOUT_ID), stage, suffix].join('.');
}

/** No rollout rolls itself back: only the release knows which apps share a file. */
export function deployRequest(release: ReleaseRequest, stage: Stage, app: string, images: string[]): RolloutRequest {
  const { author, subject, source, breakGlass } = release;
  const { timeout, soak, checks } = stage;
  return { app, images, timeout, soak, checks, rollback: false, author, subject, source, breakGlass };
}

export function rollbackRequest({ author, subject }: ReleaseResult, { timeout }: Stage, app: string): RolloutRequest {
  return { app, restore: {}, timeout, soak: '0s', author, subject };
}

/** A lock came after the release had looked, or no worker ran. Either way the rollout did nothing. */
export const mustRunAgain = ({ reason }: RolloutResult): boolean =>
  reason?.code === 'locked' || reason?.code === 'no-worker';

/** After an outage or a newer rollout, the others still come to their own verdicts. */
export function stopsTheOthers(rollout: RolloutResult): boolean {
  return !mustRunAgain(rollout) && ['failed', 'refused', 'cancelled'].includes(rollout.status);
}

export type StageVerdict =
  { kind: 'passed' } | { kind: 'run-again' } | { kind: 'stopped'; outcome: ReleaseOutcome; needsRollback: boolean };

/** A cause comes before its consequences, such as the cancel of the others. */
const CAUSES_FIRST = ['failed', 'refused', 'cancelled', 'superseded', 'aborted'] as const satisfies Status[];

/** `rollouts` has the final result for each app of the stage. */
export function stageVerdict(stage: Stage, rollouts: RolloutResult[]): StageVerdict {
  const decided = rollouts.filter((rollout) => !mustRunAgain(rollout));
  for (const status of CAUSES_FIRST) {
    const ofStatus = decided.filter((rollout) => rollout.status === status);
    // The plain code is also that of the others, which the release cancelled itself.
    const { app, reason } = ofStatus.find((rollout) => rollout.reason?.code !== 'cancelled') ?? ofStatus[0] ?? {};
    if (!reason) continue;
    const message = `${app} in ${stage.name}: ${reason.message}`;
    return {
      kind: 'stopped',
      outcome: reason.code === 'blocked' ? withdrawn(message) : { status, reason: { ...reason, message } },
      needsRollback: stage.rollback && (status === 'failed' || status === 'refused'),
    };
  }
  return rollouts.every(({ status }) => status === 'deployed') ? { kind: 'passed' } : { kind: 'run-again' };
}

/** For a stage whose rollouts are all `deployed`, though `app` has lost the version since. */
export function undoneOutcome(stage: string, app: string, undoneBy: UndoneBy): ReleaseOutcome {
  const message = `${app} was ${describeUndoing(undoneBy)} before the rest of ${stage} was done, which keeps this version.`;
  return undoneBy.how === 'rolled-back' ? withdrawn(message) : releaseOutcomeFor('superseded', message);
}

export const warningsOf = ({ app, warnings }: Pick<RolloutResult, 'app' | 'warnings'>): string[] =>
  warnings.map((warning) => `${app}: ${warning}`);

/** For a rollout whose app is not taken back. */
export function cancelWarnings(rollout: RolloutResult): string[] {
  const warning = rollout.status === 'cancelled' && stillShipsWarning(rollout);
  return warning ? [`${rollout.app}: ${warning}`] : [];
}

export function rollbackWarnings({ id, app, status, reason }: RolloutResult): string[] {
  if (status === 'deployed') return [];
  return [`${app} may not have gone back, since its rollback ${id} ended as ${status}: ${reason?.message}`];
}
