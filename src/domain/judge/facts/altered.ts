// Workloads that the change altered although they have no requested image, as when a chart derives a second tag.
import type { Pod } from '../../common/cluster.js';
import { MINUTE } from '../../common/duration.js';
import { isDigestOnly, splitImage } from '../../common/image.js';
import { statusesOf } from '../../observer/instance.js';
import { type Need, repeat } from '../needs.js';
import { revisionsOfOperation } from '../operation.js';
import { keyOf } from '../resources.js';
import type { JudgeState } from '../state.js';
import { isOperationFromBefore, isOutOfSync, mayBeChangedBySync, syncResultAt } from './lookup.js';
import { commitAmong } from './revisions.js';
import type { WorkloadFacts, WorkloadView } from './types.js';

type Altered = NonNullable<JudgeState['altered']>;

export function gainedImages({ images, before }: WorkloadView): string[] {
  return images.filter((image) => !before?.images.includes(image));
}

/** What the state remembers, and what the app's operation adds. Call it only while that applies this change. */
export function recordAltered(facts: WorkloadFacts): Altered {
  const { app, operation, expectation, state, workloads } = facts;
  const remembered = stillAltered(facts, state.altered ?? {});
  // Where the commit's own resources are known, no other workload is its doing.
  if (!operation || isOperationFromBefore(facts) || expectation.verifies?.resources) return remembered;

  const commit = commitAmong(facts, app, revisionsOfOperation(operation));
  const byOwnCommit = commit !== undefined && commit === expectation.change?.commit;
  // Once the change is synced, a sync of a later commit brings someone else's changes, but for a tag derived from ours.
  const mayBeOurs = (workload: WorkloadView): boolean =>
    byOwnCommit ||
    !state.reached.synced ||
    gainedImages(workload).some((image) => facts.requested.hasDerivedTag(image));
  const found = workloads
    .filter((workload) => isAlteredBySync(facts, workload) && mayBeOurs(workload))
    .map(({ ref, templateId }) => [keyOf(ref), { template: templateId, byOwnCommit }] as const);
  return { ...Object.fromEntries(found), ...remembered };
}

function stillAltered({ workloadsByKey }: WorkloadFacts, altered: Altered): Altered {
  const entries = Object.entries(altered);
  return Object.fromEntries(entries.filter(([key, { template }]) => workloadsByKey.get(key)?.templateId === template));
}

export function alteredWorkloadsOf(facts: WorkloadFacts): WorkloadView[] {
  const altered = stillAltered(facts, facts.state.altered ?? {});
  return facts.workloads.filter(({ ref, isTarget }) => !isTarget && keyOf(ref) in altered);
}

function isAlteredBySync(facts: WorkloadFacts, workload: WorkloadView): boolean {
  if (workload.isTarget || workload.hook || isOutOfSync(facts, workload.ref)) return false;
  return workload.hasNewTemplate && mayBeChangedBySync(facts, workload) && hasTemplateFromSync(facts, workload);
}

/** The template may still be what an earlier sync gave it, which this one is about to replace. */
function hasTemplateFromSync(facts: WorkloadFacts, { ref, images }: WorkloadView): boolean {
  const { requested, operation } = facts;
  const applied = syncResultAt(facts, ref)?.images;
  if (applied) return applied.every((image) => images.some((inTemplate) => mayBeSameVersion(inTemplate, image)));
  // Older versions of Argo CD do not say which images a sync applied.
  const replacement = requested.replacementIn(images);
  return replacement ? requested.hasDerivedTag(replacement) : operation?.phase === 'Succeeded';
}

/** Admission may point an image at a mirror, or resolve its tag to a digest. */
function mayBeSameVersion(inTemplate: string, applied: string): boolean {
  return splitImage(inTemplate).tag === splitImage(applied).tag || isDigestOnly(inTemplate);
}

/** Only git can say whose image an altered workload has. It is asked once that workload is slow to roll. */
export function blameNeeds({ observation }: WorkloadFacts, altered: WorkloadView[]): Need[] {
  const isNeeded =
    !observation.version && altered.some(({ progress, newPods }) => progress.missing ?? newPods.some(hasRestarted));
  return isNeeded ? [repeat(MINUTE, { kind: 'read-version' })] : [];
}

const hasRestarted = (pod: Pod): boolean => statusesOf(pod).some(({ restartCount }) => restartCount);
