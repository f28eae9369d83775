// From the compared revision to a sync that has succeeded.
import { driftOf } from '../facts/drift.js';
import { isUnrelatedSync } from '../facts/operation-owner.js';
import { locateLastFullSync } from '../facts/skipped-hooks.js';
import type { RolloutView } from '../facts/types.js';
import { type Finding, pass, waitFor, withNeeds } from '../finding.js';
import { hasFailed, isRunning } from '../operation.js';
import { namesOf } from '../resources.js';
import { waitForGit } from './arrival.js';
import { imagesNotApplied } from './not-applied.js';
import { workloadsHaveRolled } from './rolling.js';
import { failedSync } from './sync-failed.js';
import { blockingSync, ownRunningSync } from './sync-running.js';
import { awaitSyncStart, hasStartedSync, hasSyncedComparedRevision } from './sync-start.js';

export function changeIsSynced(view: RolloutView): Finding {
  const { app, operation, operationOwner, images, state } = view;
  const isAllApplied = images.missing.length === 0 && driftOf(view).pending.length === 0;
  // Once this change's sync has succeeded, later ones matter only for what they leave out of sync.
  if (state.reached.synced && isAllApplied) return pass();
  if (operationOwner === 'unknown') return waitForGit(view);

  const isOwn = operationOwner === 'this-change';
  if (operation && isRunning(operation)) {
    if (isUnrelatedSync(view, operation)) return pass();
    return isOwn ? ownRunningSync(view, operation) : blockingSync(view, operation);
  }
  if (app.operation) return waitFor('the sync to start');
  if (operation && isOwn && hasFailed(operation)) return failedSync(view, operation);
  if (view.awaitsFullSync)
    return withNeeds(awaitSyncStart(view, 'the hooks, which the last sync skipped'), locateLastFullSync(view).needs);
  if (isAllApplied && hasUnsyncedHooks(view)) return awaitSyncStart(view, 'the hooks that the commit changed');
  return isAllApplied ? pass() : leftToSync(view);
}

/** Hooks are left out of Argo CD's comparison, so a commit that changes nothing else is Synced without ever running them. */
function hasUnsyncedHooks({ expectation, state }: RolloutView): boolean {
  return expectation.verifies?.changesHooks === true && !state.reached.synced;
}

/** No operation runs, and an image is missing or a resource is out of sync. */
function leftToSync(view: RolloutView): Finding {
  const { app, images, state } = view;
  const isImageMissing = images.missing.length > 0;
  // What a person changed after the version was applied is not slipway's to overwrite.
  if (state.reached.applied && isImageMissing)
    return waitFor(`${images.missing.join(', ')} to return to the workloads`);

  const { pending } = driftOf(view);
  const syncable = pending.filter(({ requiresPruning }) => !requiresPruning || app.spec.syncPolicy?.automated?.prune);
  // Argo CD's own sync may have used a render from before a hard refresh, and so have left the image out.
  const isWorthSyncing = !hasStartedSync(view) && (isImageMissing || !hasSyncedComparedRevision(view));
  if (syncable.length > 0 && isWorthSyncing) return awaitSyncStart(view, namesOf(syncable));
  if (isImageMissing) return imagesNotApplied(view);

  const rolling = workloadsHaveRolled(view);
  if (rolling.kind !== 'pass') return rolling;
  const goal = pending.every(({ requiresPruning }) => requiresPruning) ? 'pruned' : 'in sync';
  return waitFor(`${namesOf(pending)} to be ${goal}`);
}
