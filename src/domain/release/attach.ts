// A start whose id is that of an earlier release.
import { sameVersions } from '../common/image.js';
import type { RolloutResult } from '../rollout/result.js';
import { describeUndoing } from '../rollout/undone.js';
import type { ReleaseRequest } from './request.js';
import { releaseOutcomeFor, type ReleaseResult } from './result.js';

type Identity = Pick<ReleaseRequest, 'service' | 'images' | 'dryRun' | 'skip'>;

const skipped = ({ skip = [] }: Identity): string => skip.toSorted().join(', ');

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

/**
 * What a start that attaches to `existing` is told, so that a CI job that runs again is not green for a version that
 * is gone. `rollouts` are those of its last stage.
 */
export function releaseForAttach(existing: ReleaseResult, rollouts: RolloutResult[]): ReleaseResult {
  const { app, undoneBy } = rollouts.find((rollout) => rollout.undoneBy) ?? {};
  if (existing.status !== 'released' || !undoneBy) return existing;
  const message = `Release ${existing.id} went through, but in ${app} it has since been ${describeUndoing(undoneBy)}. To release its version again, use a new id.`;
  return { ...existing, ...releaseOutcomeFor('superseded', message) };
}

export function rolloutsOfLastStage({ stages }: ReleaseResult): string[] {
  return stages.findLast(({ status }) => status === 'passed')?.rollouts ?? [];
}
