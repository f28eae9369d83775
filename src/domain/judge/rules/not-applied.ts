// Argo CD has nothing left to sync, and yet a requested image is not there.
import { revisionsOf } from '../../common/application.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import { judgesManifests } from '../expectation.js';
import { imagesInPods, imagesInSync, imagesInTemplates, isChangedInSync, workloadAt } from '../facts/lookup.js';
import type { RolloutView } from '../facts/types.js';
import { end, type Finding, waitFor, withNeeds } from '../finding.js';
import { shortRevisions } from '../messages.js';
import { confirmation, type Need, repeat, timer } from '../needs.js';
import { keyOf, nameOf } from '../resources.js';
import { waitForGit } from './arrival.js';
import { MAX_EVIDENCE } from './evidence.js';
import { awaitSyncStart, hasSyncedComparedRevision } from './sync-start.js';

/** How long the Application and its workloads, which are watched apart, may disagree without meaning anything. */
const WATCH_LAG = SECOND;
const BUILT_IN_GROUP = /^[^.]*$|\.k8s\.io$/;
const MAX_SEARCHED = 20;
const SEARCH_EVERY = 15 * SECOND;

export function imagesNotApplied(view: RolloutView): Finding {
  const { expectation, observation, images, arrival } = view;
  const missing = images.missing.join(', ');
  if (arrival.parentBehind) return waitFor(`${observation.parent?.metadata.name} to pass the change on to this app`);
  if (images.missing.every((image) => isReachingPods(view, image)))
    return waitFor(`${missing} to replace the older pods`);

  const text = `${missing} to appear in a workload`;
  const grace = timer(view, 'unapplied', expectation.settings.grace);
  const lag = timer(view, 'missing', WATCH_LAG);
  if (!lag.elapsed) return waitFor(text, { needs: [grace, lag] });
  // With `manifest-generate-paths`, Argo CD may have reused the previous revision's render.
  const freshRender = confirmation(view, `rendered without ${missing}`, 'hard');
  const needs = [grace, lag, freshRender, ...searchCustomResources(view)];
  if (!freshRender.confirmed) return waitFor(text, { needs });

  // The grace does not run while a sync is awaited.
  if (!hasSyncedComparedRevision(view) && images.missing.some((image) => mayBeInHook(view, image)))
    return withNeeds(awaitSyncStart(view, `the hook that uses ${missing}`), [
      lag,
      freshRender,
      ...searchCustomResources(view),
    ]);
  if (mayHaveBeenReverted(view)) return withNeeds(waitForGit(view), needs);
  if (!grace.elapsed || !arrival.confirmedByGit || isGeneratedFromGit(view)) return waitFor(text, { needs });
  return notApplied(view);
}

function notApplied({ app, expectation, images, requested, workloads }: RolloutView): Finding {
  const revision = shortRevisions(revisionsOf(app.status?.sync));
  const onOtherVersion = workloads.filter(
    (workload) =>
      !workload.isTarget && images.missing.some((image) => requested.versionsOf(image, workload.images).length > 0),
  );
  return end(
    'not-applied',
    `Argo CD has had revision ${revision} for ${formatDuration(expectation.settings.grace)}, and even after a hard refresh no workload has ${images.missing.join(', ')}: check that the manifests use the value that was changed.`,
    onOtherVersion
      .slice(0, MAX_EVIDENCE)
      .map((one) => ({ resource: nameOf(one.ref), message: `has ${one.images.join(', ')}` })),
  );
}

/** The image may be in a custom resource that has no pod yet. Argo CD finds images only in the usual places. */
function searchCustomResources(view: RolloutView): Need[] {
  const custom = view.resources.filter(
    (resource) => !BUILT_IN_GROUP.test(resource.group ?? '') && !workloadAt(view, resource),
  );
  const changedFirst = custom.toSorted(
    (one, other) => Number(isChangedInSync(view, other)) - Number(isChangedInSync(view, one)),
  );
  const keys = changedFirst.slice(0, MAX_SEARCHED).map(keyOf).join();
  return keys ? [repeat(SEARCH_EVERY, { kind: 'read-resources', keys })] : [];
}

function declaredImages(view: RolloutView, of: 'hooks' | 'workloads'): string[] {
  return [...imagesInTemplates(view, of), ...imagesInSync(view, of)];
}

/** Only pods show the image of an operator's workload, or of an init container in another cluster. */
function isReachingPods(view: RolloutView, image: string): boolean {
  const { requested } = view;
  const declared = [...declaredImages(view, 'workloads'), ...declaredImages(view, 'hooks')];
  const named = [...imagesInPods(view), ...(view.observation.imagesInResources ?? [])];
  return requested.versionsOf(image, declared).length === 0 && requested.isAmong(image, named);
}

/** Hooks are left out of Argo CD's comparison, so an image that no workload uses may be waiting in one. */
function mayBeInHook(view: RolloutView, image: string): boolean {
  const hasVersionIn = (of: 'hooks' | 'workloads'): boolean =>
    view.requested.versionsOf(image, declaredImages(view, of)).length > 0;
  return hasVersionIn('hooks') || (view.seesWorkloads && !hasVersionIn('workloads'));
}

/** A later revision may have taken the images back, which only git can tell. */
function mayHaveBeenReverted({ arrival, expectation, observation }: RolloutView): boolean {
  const gitCanTell = !judgesManifests(expectation) && !observation.parent;
  return arrival.position === 'later' && gitCanTell && !observation.version;
}

/** An ApplicationSet reads git at a pace of its own. */
function isGeneratedFromGit({ app: { metadata } }: RolloutView): boolean {
  const isGenerated = metadata.ownerReferences?.some(({ kind }) => kind === 'ApplicationSet') ?? false;
  return isGenerated && metadata.annotations?.['slipway/write-to'] !== undefined;
}
