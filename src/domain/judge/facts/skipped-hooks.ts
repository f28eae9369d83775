// A selective, apply-only or self-healing sync runs no hooks.
import { hasAutoSync, type OperationState, revisionsOf } from '../../common/application.js';
import { createdAt } from '../baseline.js';
import { hasHooks, skipsHooks } from '../operation.js';
import { isOperationFromBefore } from './lookup.js';
import { commitAmong, includesChange, type LocatedRevision, locateRevision } from './revisions.js';
import type { ImageFacts } from './types.js';

export function mayStartSync({ app, expectation: { startsSync } }: ImageFacts): boolean {
  return startsSync === 'always' || (startsSync === 'stalled' && hasAutoSync(app));
}

/** When the sync began that applied the change without its hooks. Undefined if there was none, or a full one has followed. */
export function partialSyncOf(facts: ImageFacts, ownOperation: OperationState | undefined): string | undefined {
  const { partialSyncAt, reached } = facts.state;
  if (!ownOperation) return partialSyncAt;
  if (!skipsHooks(ownOperation)) return ownOperation.phase === 'Succeeded' ? undefined : partialSyncAt;
  if (reached.synced && partialSyncAt === undefined) return undefined;
  return followsFullSync(facts, ownOperation) ? undefined : (partialSyncAt ?? ownOperation.startedAt ?? '');
}

/** The change may have brought the app's first hook, so slipway starts a full sync wherever it may. It waits only for known hooks. */
export function needsFullSync(facts: ImageFacts): boolean {
  const { app, baseline, expectation } = facts;
  const hasKnownHooks = expectation.verifies?.changesHooks || (hasHooks(app) ?? baseline.hasHooks);
  return hasKnownHooks === true || mayStartSync(facts);
}

/** The app's history has the syncs that were not selective, so it shows one that a self-healing sync has since replaced. */
function followsFullSync(facts: ImageFacts, operation: OperationState): boolean {
  const last = facts.app.status?.history?.at(-1);
  const isSelective = Boolean(operation.operation?.sync?.resources?.length);
  if (!last || !isSelective) return false;
  // The history has apply-only syncs too.
  const { partialSyncAt } = facts.state;
  if (partialSyncAt !== undefined && (last.deployStartedAt ?? '') === partialSyncAt) return false;
  if (revisionsOf(last).join() === revisionsOf(facts.app.status?.sync).join()) return true;
  if (includesChange(locateLastFullSync(facts).position)) return true;
  return isOperationFromBefore(facts) && wasLiveBy(facts, last.deployedAt ?? '');
}

export function locateLastFullSync(facts: ImageFacts): LocatedRevision {
  const { app } = facts;
  return locateRevision(facts, commitAmong(facts, app, revisionsOf(app.status?.history?.at(-1))));
}

/** Whether every target workload already had a ReplicaSet or a pod of this version at `time`. */
function wasLiveBy({ targetWorkloads }: ImageFacts, time: string): boolean {
  return targetWorkloads.every(({ newPods, owners = [] }) => {
    const uids = newPods.flatMap(({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? []);
    const objects = [...newPods, ...owners.filter(({ metadata }) => uids.includes(metadata.uid))];
    return objects.length === 0 || objects.some((object) => createdAt(object) <= time);
  });
}
