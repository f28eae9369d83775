// Whether the app's operation is the one that applies this change.
import type { OperationState } from '../../common/application.js';
import { createdAt } from '../baseline.js';
import { judgesManifests } from '../expectation.js';
import type { Need } from '../needs.js';
import { isOfComparedRevision, isRunning, revisionsOfOperation } from '../operation.js';
import { operationHasImages } from './arrival.js';
import { driftOf } from './drift.js';
import { isOperationFromBefore, wasChangedBySync } from './lookup.js';
import { commitAmong, followsTarget, includesChange, locateRevision, usedPresentSpec } from './revisions.js';
import type { Arrival, ImageFacts, OperationOwner } from './types.js';

export interface Ownership {
  owner: OperationOwner;
  needs: Need[];
}

const answer = (isThisChange: boolean, needs: Need[] = []): Ownership => ({
  owner: isThisChange ? 'this-change' : 'other',
  needs,
});

/** Call it only once the change has arrived. */
export function operationOwnership(facts: ImageFacts, arrival: Arrival): Ownership {
  const { operation } = facts;
  if (!operation) return answer(false);
  const endedBeforeRollout = !isRunning(operation) && isOperationFromBefore(facts);
  // A commit under `slipway verify` is known by its revision, however long ago it was synced.
  return endedBeforeRollout && !facts.expectation.verifies
    ? answer(earlierSyncAppliedChange(facts, operation))
    : ownershipOfNewSync(facts, operation, arrival);
}

function ownershipOfNewSync(facts: ImageFacts, operation: OperationState, { confirmedByGit }: Arrival): Ownership {
  const { app, expectation, observation } = facts;
  const { change } = expectation;
  // A new commit in the app's own source is known by its revision. Other images may come from any revision.
  const isKnownByRevision = change?.committed && confirmedByGit && !observation.parent;
  const matchesByImages = !isKnownByRevision && operationHasImages(facts);
  if (isOfComparedRevision(app, operation)) return answer(usedSpecFromParent(facts, operation) || matchesByImages);
  if (!change || !confirmedByGit || !followsTarget(app, change)) return answer(matchesByImages);

  const { position, needs } = locateRevision(facts, commitAmong(facts, app, revisionsOfOperation(operation)));
  if (position === undefined) return { owner: 'unknown', needs };
  const matchesByRevision = includesChange(position) && usedSpecFromParent(facts, operation);
  return answer(matchesByRevision || matchesByImages, needs);
}

/** A version that git already held may have been applied, or have failed to be, before the rollout began. */
function earlierSyncAppliedChange(facts: ImageFacts, operation: OperationState): boolean {
  const { app, expectation, images } = facts;
  if (expectation.change?.committed) return false;
  const matchesByRevision = isOfComparedRevision(app, operation) && usedSpecFromParent(facts, operation);
  const isUnfinished = judgesManifests(expectation) || images.missing.length > 0 || driftOf(facts).pending.length > 0;
  if (matchesByRevision && isUnfinished) return true;

  const matches = matchesByRevision || operationHasImages(facts);
  return matches && images.missing.length === 0 && createdTheNewPods(facts, operation);
}

/** Under a parent, the change may be in the app's spec, which a sync of the same revision may have predated. */
function usedSpecFromParent({ app, observation }: ImageFacts, { syncResult }: OperationState): boolean {
  return !observation.parent || usedPresentSpec(app, syncResult);
}

function createdTheNewPods({ targetWorkloads }: ImageFacts, { startedAt = '' }: OperationState): boolean {
  return targetWorkloads.flatMap(({ newPods }) => newPods).every((pod) => createdAt(pod) >= startedAt);
}

/** Whether the version was live before this running sync, which is about something else in the same revision. */
export function isUnrelatedSync(facts: ImageFacts, operation: OperationState): boolean {
  const { app, expectation, images, targetWorkloads } = facts;
  if (judgesManifests(expectation) || expectation.change?.committed) return false;
  if (images.missing.length > 0 || images.onlyInHooks.length > 0) return false;
  if (targetWorkloads.some(({ hasNewSpec, ref }) => hasNewSpec || wasChangedBySync(facts, ref))) return false;
  if (driftOf(facts).pending.length > 0) return false;
  return isOfComparedRevision(app, operation) && !createdTheNewPods(facts, operation);
}
