// Flagger keeps the app's workload at zero replicas, and serves from a copy of it, the primary.
// A change scales the workload up for an analysis. If that passes, Flagger promotes the template to the primary.
import { templateImages, type Workload, type WorkloadObject } from '../../common/cluster.js';
import { HOUR, MINUTE, parseDuration } from '../../common/duration.js';
import { conditionOf } from './status.js';
import { type Progress, progressing, ROLLED } from './types.js';

const ANALYSING = ['Progressing', 'Promoting', 'Finalising'];
/** A webhook holds the canary until someone approves. */
const GATED = ['Waiting', 'WaitingPromotion'];
const AT_REST = ['Initialized', 'Succeeded', 'Failed'];

export function primaryOf({ kind, object: { metadata } }: Workload, all: Workload[]): Workload | undefined {
  const name = `${metadata.name}-primary`;
  return all.find(
    ({ kind: otherKind, object: other }) =>
      otherKind === kind &&
      other.metadata.namespace === metadata.namespace &&
      other.metadata.name === name &&
      isPrimary(other),
  );
}

export const isPrimary = ({ metadata }: WorkloadObject): boolean =>
  metadata.ownerReferences?.some(({ kind }) => kind === 'Canary') ?? false;

export function isAnalysing(canary: WorkloadObject | undefined): boolean {
  return [...ANALYSING, ...GATED].includes(canary?.status?.phase ?? '');
}

/** Flagger looks for a change once in each interval, so within two it has seen this one. */
export function noticeTimeOf(canary: WorkloadObject | undefined): number {
  return 2 * Math.min(parseDuration(canary?.spec?.analysis?.interval ?? '') ?? MINUTE, HOUR);
}

/** Whether an analysis has ended since Argo CD last changed the workload. */
export function hasEndedSinceSync({ object, canary }: Workload): boolean {
  const endedAt = canary && conditionOf(canary, 'Promoted')?.lastTransitionTime;
  return endedAt !== undefined && object.appliedAt !== undefined && endedAt > object.appliedAt;
}

export interface CanaryFacts {
  primary?: Workload;
  /** Whether the phase is about the workload's present template. Until Flagger notices a change, it is about the last one. */
  isPhaseCurrent: boolean;
  /** Whether the template changed in more than its images, so that the primary's images prove nothing. */
  hasOnlyNewSettings: boolean;
}

/** `workload.canary` is absent where slipway may not read it. The primary then tells what it can. */
export function canaryProgress({ object, canary }: Workload, facts: CanaryFacts): Progress {
  const phase = canary?.status?.phase;
  if (canary && GATED.includes(phase ?? ''))
    return { health: 'Suspended', missing: 'its canary waits for an approval' };
  if (canary && !AT_REST.includes(phase ?? '')) return progressing(`its canary is ${phase ?? 'not initialized'}`);

  // Flagger starts no analysis for a return to the promoted version, and keeps the phase Failed.
  const hasPromotedImages =
    facts.primary !== undefined && templateImages(facts.primary.object).join() === templateImages(object).join();
  if (hasPromotedImages && !facts.hasOnlyNewSettings) return ROLLED;
  if (!facts.isPhaseCurrent) return progressing('Flagger has not begun its canary');
  const { lastAppliedSpec, lastPromotedSpec } = canary?.status ?? {};
  const isBackOnPromoted = hasPromotedImages && lastAppliedSpec !== undefined && lastAppliedSpec === lastPromotedSpec;
  if (canary && phase === 'Failed' && !isBackOnPromoted) {
    const why = conditionOf(canary, 'Promoted')?.message;
    return { health: 'Degraded', missing: `its canary failed${why ? ` (${why})` : ''}`, isFinal: true };
  }
  return hasPromotedImages ? ROLLED : progressing('Flagger has not promoted it');
}
