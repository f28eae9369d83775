// The change's own sync has failed.
import { hasAutoSync, type OperationState } from '../../common/application.js';
import { SECOND } from '../../common/duration.js';
import type { Evidence } from '../../rollout/result.js';
import { driftOf } from '../facts/drift.js';
import { isOperationFromBefore, workloadAt } from '../facts/lookup.js';
import type { RolloutView } from '../facts/types.js';
import { end, type Finding, type Wait, waitFor, withNeeds } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { timer } from '../needs.js';
import { failedResources, isOfComparedRevision, operationKey } from '../operation.js';
import { outageOfSync } from '../outages.js';
import { nameOf, namesOf } from '../resources.js';
import { MAX_EVIDENCE, workloadEvidence } from './evidence.js';
import { awaitSyncStart } from './sync-start.js';

const SYNC_AGAIN_AFTER = 10 * SECOND;

export function failedSync(view: RolloutView, operation: OperationState): Finding {
  const evidence = syncEvidence(view, operation);
  const outage = outageOfSync(operation);
  if (outage) return { ...awaitSyncAfterOutage(view, operation), code: outage, evidence };
  if (view.state.reached.synced)
    return waitFor('a later sync, which failed, to be put right', { code: 'sync-failed', evidence });
  if (!getsAnotherTry(view, operation)) return end('sync-failed', sentence(describeFailure(operation)), evidence);
  return awaitSyncStart(view, namesOf(driftOf(view).pending) || 'the app');
}

/** Auto-sync never tries a revision again once it has failed, so slipway does where it may. */
function awaitSyncAfterOutage(view: RolloutView, operation: OperationState): Wait {
  const pause = timer(view, `outage ${operationKey(operation)}`, SYNC_AGAIN_AFTER);
  const wait = pause.elapsed ? awaitSyncStart(view, 'the app') : waitFor('another sync');
  return withNeeds({ ...wait, text: `${wait.text}, after an outage failed the last` }, [pause]);
}

function getsAnotherTry(view: RolloutView, operation: OperationState): boolean {
  const { app, expectation } = view;
  // `--sync` asks for a new sync, whatever became of one before the rollout.
  if (!hasAutoSync(app)) return expectation.startsSync === 'always' && isOperationFromBefore(view);
  // Auto-sync gives each new commit a fresh try.
  return !isOfComparedRevision(app, operation) && app.status?.sync?.status === 'OutOfSync';
}

function describeFailure(operation: OperationState): string {
  const [first] = failedResources(operation);
  if (!first) return `The sync failed: ${cleanMessage(operation.message)}`;
  const what = first.hookType
    ? `The ${first.hookType} hook ${nameOf(first)} failed`
    : `${nameOf(first)} failed to sync`;
  return `${what}: ${cleanMessage(first.message ?? operation.message)}`;
}

export function syncEvidence(view: RolloutView, operation: OperationState): Evidence[] {
  const failed = failedResources(operation).flatMap((resource) => {
    const workload = workloadAt(view, resource);
    const own = { resource: nameOf(resource), message: cleanMessage(resource.message) };
    return [own, ...(workload ? workloadEvidence(view, workload).slice(0, 1) : [])];
  });
  return failed.length > 0 ? failed.slice(0, MAX_EVIDENCE) : [{ message: cleanMessage(operation.message) }];
}
