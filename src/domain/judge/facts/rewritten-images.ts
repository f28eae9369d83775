// Admission may rewrite an image in the workload itself: to a digest, or to a mirror's name.
import { isDigestOnly, lastSegmentOf, splitImage } from '../../common/image.js';
import { isOfComparedRevision } from '../operation.js';
import { keyOf } from '../resources.js';
import type { JudgeState } from '../state.js';
import { isOperationFromBefore, isOutOfSync, syncResultAt } from './lookup.js';
import type { ApplicationFacts, WorkloadFacts, WorkloadView } from './types.js';

type Identity = Pick<WorkloadView, 'ref' | 'templateId' | 'hasNewTemplate'>;

function isRewriteOf(live: string, applied: string): boolean {
  const [has, wanted] = [splitImage(live), splitImage(applied)];
  if (lastSegmentOf(has.name) !== lastSegmentOf(wanted.name)) return false;
  if (wanted.digest) return has.digest === wanted.digest;
  return has.tag === undefined ? has.digest !== undefined : has.tag === wanted.tag;
}

/** `live`, with each image that admission rewrote named as it was applied. */
export function imagesAsApplied(facts: ApplicationFacts, workload: Identity, live: string[]): string[] {
  const remembered = facts.state.rewritten?.[keyOf(workload.ref)];
  const applied =
    appliedBySync(facts, workload, live) ?? (remembered?.template === workload.templateId ? remembered.images : []);
  const rewritten = applied.filter((image) => !live.includes(image));
  return live.map((image) =>
    applied.includes(image) ? image : (rewritten.find((other) => isRewriteOf(image, other)) ?? image),
  );
}

/** The images that the app's operation gave the workload. Undefined while the workload may have yet to show that sync. */
function appliedBySync(
  facts: ApplicationFacts,
  { ref, hasNewTemplate }: Identity,
  live: string[],
): string[] | undefined {
  const { app, operation, requested } = facts;
  const result = syncResultAt(facts, ref);
  if (!operation || result?.status !== 'Synced') return undefined;
  const isNewSync = !isOperationFromBefore(facts);
  const isShown = !isNewSync || hasNewTemplate || result.message?.endsWith(' unchanged') || isSameDigest(facts, ref);
  if (!isShown) return undefined;
  if (result.images) return result.images;
  // Before 3.1 Argo CD does not say. A digest that the sync of the compared revision brought is then the requested tag's.
  const isResolved = isNewSync && hasNewTemplate && isOfComparedRevision(app, operation) && live.some(isDigestOnly);
  return isResolved ? requested.all : undefined;
}

/** Two tags may name one digest. The template then stays as it was, and a fresh render still finds it in sync. */
function isSameDigest(facts: ApplicationFacts, ref: Identity['ref']): boolean {
  const { since, refresh } = facts.state;
  const isRenderedAfresh = since.missing !== undefined && (refresh.answeredHard ?? -Infinity) > since.missing;
  return isRenderedAfresh && !isOutOfSync(facts, ref);
}

/** A later sync replaces Argo CD's record of what was applied. */
export function recordRewrittenImages({ workloads }: WorkloadFacts): JudgeState['rewritten'] {
  const rewritten = workloads.filter(({ hasRewrittenImages }) => hasRewrittenImages);
  if (rewritten.length === 0) return undefined;
  return Object.fromEntries(
    rewritten.map(({ ref, templateId, images }) => [keyOf(ref), { template: templateId, images }]),
  );
}
