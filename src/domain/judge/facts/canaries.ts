// The progress of a workload that Flagger rolls. Its Canary names no version, so slipway notes what it has seen analysed.
import type { Workload } from '../../common/cluster.js';
import { canaryProgress, hasEndedSinceSync, isAnalysing, noticeTimeOf, primaryOf } from '../kinds/flagger.js';
import type { Progress } from '../kinds/types.js';
import { type Clock, type Timer, timer } from '../needs.js';
import { keyOf } from '../resources.js';
import type { JudgeState } from '../state.js';
import type { JudgeInput, WorkloadView } from './types.js';

export function isRolledByFlagger(workload: Workload, all: Workload[]): boolean {
  return workload.canary !== undefined || primaryOf(workload, all) !== undefined;
}

/** Runs for as long as the workload has its present template. */
export function noticeTimer(clock: Clock, { ref, templateId, canary }: WorkloadView): Timer {
  return timer(clock, `unnoticed ${keyOf(ref)} ${templateId}`, noticeTimeOf(canary));
}

export function progressUnderFlagger(facts: JudgeInput, workload: WorkloadView, all: Workload[]): Progress {
  const { ref, templateId, images, before, hasNewTemplate } = workload;
  const wasAnalysed = facts.state.analysed?.[keyOf(ref)] === templateId;
  // The baseline of `slipway verify` may already have the commit's template.
  const isVerified = facts.expectation.verifies !== undefined && workload.isTarget;
  return canaryProgress(workload, {
    primary: primaryOf(workload, all),
    isPhaseCurrent: wasAnalysed || hasEndedSinceSync(workload) || noticeTimer(facts, workload).elapsed,
    hasOnlyNewSettings: (hasNewTemplate || isVerified) && before?.images.join() === images.join(),
  });
}

export function recordAnalyses({ analysed }: JudgeState, workloads: WorkloadView[]): JudgeState['analysed'] {
  const running = workloads.filter(({ canary }) => isAnalysing(canary));
  if (running.length === 0) return analysed;
  return { ...analysed, ...Object.fromEntries(running.map(({ ref, templateId }) => [keyOf(ref), templateId])) };
}
