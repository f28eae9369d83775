// A start whose id is that of an earlier release.
import { sameVersions } from '../common/image.js';
import type { RolloutResult } from '../rollout/result.js';
import { describeUndoing } from '../rollout/undone.js';
import type { ReleaseRequest } from './request.js';
import { finishedRelease, releaseOutcomeFor, type ReleaseResult, type StageResult } from './result.js';
import { warningsOf } from './stage.js';

type Identity = Pick<ReleaseRequest, 'service' | 'images' | 'dryRun' | 'skip'> & { stages?: StageResult[] };

function skipped({ skip = [], stages = [] }: Identity): string {
  const passedOver = stages.filter(({ status }) => status === 'skipped').map(({ name }) => name);
  return [...new Set([...skip, ...passedOver])].sort().join(', ');
}

/** Why `asked` cannot attach to the release `id`, which was asked for as `existing`. */
export function whyNotTheSameRelease(id: string, asked: Identity, existing: Identity): string | undefined {
  const isSame =
    asked.service === existing.service &&
    sameVersions(asked.images, existing.images) &&
    Boolean(asked.dryRun) === Boolean(existing.dryRun) &&
    skipped(asked) === skipped(existing);
  if (isSame) return undefined;
  const { service, images, dryRun } = existing;
  const facts = [
    [service, ...images].join(' '),
    dryRun && 'a dry run',
    skipped(existing) && `skipping ${skipped(existing)}`,
  ];
  return `The id ${id} belongs to another release (${facts.filter(Boolean).join(', ')}): choose a new id.`;
}

/** The result of `asked`, whose id the ledger has for an `earlier` release, or else for a rollout. */
export function resultForTakenId(asked: ReleaseResult, earlier: ReleaseResult | undefined, now: number): ReleaseResult {
  const refuse = (message: string): ReleaseResult =>
    finishedRelease(asked, releaseOutcomeFor('invalid-request', message), now);
  if (!earlier) return refuse(`The id ${asked.id} belongs to a rollout: choose a new id.`);
  const mismatch = whyNotTheSameRelease(asked.id, asked, earlier);
  if (mismatch) return refuse(mismatch);
  if (earlier.status !== 'running') return earlier;
  const message = 'An earlier workflow of this id was terminated: release again with a new id.';
  return finishedRelease(earlier, releaseOutcomeFor('terminated', message), now);
}

/** The stage that must still have the version, for a start that attaches to be green. Undefined unless it is `released`. */
export function stageToRecheck({ status, stages }: ReleaseResult): StageResult | undefined {
  return status === 'released' ? stages.findLast((stage) => stage.status === 'passed') : undefined;
}

export type Standing = { kind: 'stands' | 'undone'; release: ReleaseResult };

/**
 * What a start that attaches to `existing` is told, so that a CI job that runs again is not green for a version that
 * is gone. `rollouts` are those of `stage`, which it has passed, with their `undoneBy`.
 */
export function standingIn(existing: ReleaseResult, stage: StageResult, rollouts: RolloutResult[]): Standing {
  const { id, status } = existing;
  const forgotten = stage.rollouts
    .filter((rolloutId) => !rollouts.some((rollout) => rollout.id === rolloutId))
    .map((rolloutId) => `The ledger no longer has ${rolloutId}, so slipway cannot say whether its version still runs.`);
  const warnings = [...new Set([...existing.warnings, ...rollouts.flatMap(warningsOf), ...forgotten])];
  const { app, undoneBy } = rollouts.find((rollout) => rollout.undoneBy) ?? {};
  if (!undoneBy) return { kind: 'stands', release: { ...existing, warnings } };

  if (status === 'running') warnings.push(`The release itself goes on: see "slipway status ${id}".`);
  const message = `Release ${id} passed ${stage.name}, but in ${app} it has since been ${describeUndoing(undoneBy)}. To release its version again, use a new id.`;
  return { kind: 'undone', release: { ...existing, ...releaseOutcomeFor('superseded', message), warnings } };
}

/** `standingIn` the last stage of a release that is `released`. */
export function releaseForAttach(existing: ReleaseResult, rollouts: RolloutResult[]): ReleaseResult {
  const stage = stageToRecheck(existing);
  return stage ? standingIn(existing, stage, rollouts).release : existing;
}

export const rolloutsOfLastStage = (release: ReleaseResult): string[] => stageToRecheck(release)?.rollouts ?? [];
