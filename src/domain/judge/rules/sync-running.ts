// Waiting for an operation that runs: the change's own, or an older one that is in its way.
import type { OperationState } from '../../common/application.js';
import { SECOND } from '../../common/duration.js';
import { driftOf } from '../facts/drift.js';
import { syncResultAt, workloadAt } from '../facts/lookup.js';
import { commitAmong } from '../facts/revisions.js';
import type { RolloutView } from '../facts/types.js';
import { type Finding, pass, type Wait, waitFor } from '../finding.js';
import { inBrackets, shortRevisions } from '../messages.js';
import { type Need, repeat, timer } from '../needs.js';
import { failedResources, operationKey, revisionsOfOperation, runningHook } from '../operation.js';
import { outageOfSync } from '../outages.js';
import { nameOf } from '../resources.js';
import { outageOfPods, workloadEvidence } from './evidence.js';
import { isAcceptedPause, workloadsHaveRolled } from './rolling.js';
import { syncEvidence } from './sync-failed.js';

/** An older sync that ends by itself within this time was not in the way. */
const BLOCKING_AFTER = 2 * SECOND;
const TERMINATE_EVERY = 5 * SECOND;

export function ownRunningSync(view: RolloutView, operation: OperationState): Finding {
  if (operation.retryCount) {
    const evidence = syncEvidence(view, operation);
    return waitFor(`Argo CD's retry ${operation.retryCount} of a failed sync`, {
      code: outageOfSync(operation) ?? 'sync-failed',
      evidence,
    });
  }
  const hook = runningHook(operation);
  if (hook) {
    const workload = workloadAt(view, hook);
    return waitFor(`the ${hook.hookType} hook ${nameOf(hook)}`, {
      evidence: workload && workloadEvidence(view, workload),
      code: outageOfPods(view, workload),
    });
  }
  const rolling = workloadsHaveRolled(view);
  if (rolling.kind !== 'pass') return rolling;
  if (isHeldByAcceptedPause(view, operation))
    return pass({
      warnings: ['The sync is still running: whatever hooks come after the suspended workload have not run.'],
    });
  return waitFor(`the sync to finish${inBrackets(operation.message)}`);
}

/** Argo CD starts its next step only once the last one's resources are Healthy, which a suspended one is not. */
function isHeldByAcceptedPause(view: RolloutView, operation: OperationState): boolean {
  if (view.awaitsFullSync || view.images.missing.length > 0 || driftOf(view).pending.length > 0) return false;
  if (failedResources(operation).length > 0) return false;
  return view.judgedWorkloads.some(
    (workload) => isAcceptedPause(view, workload) && syncResultAt(view, workload.ref)?.hookPhase === 'Running',
  );
}

/** Argo CD runs one operation at a time, without a time limit, and an older one may yet apply its own version. */
export function blockingSync(view: RolloutView, operation: OperationState): Wait {
  const revisions = shortRevisions(revisionsOfOperation(operation));
  const why = inBrackets(view.observation.failures?.terminate ?? operation.message);
  return waitFor(`an older sync, of ${revisions}, that blocks this one${why}`, { needs: toTerminate(view, operation) });
}

/** slipway ends only a sync of a version that it has given up, and never in the middle of a hook. */
function toTerminate(view: RolloutView, operation: OperationState): Need[] {
  const { app, observation, expectation } = view;
  if (expectation.startsSync === 'never' || operation.phase !== 'Running') return [];
  const key = operationKey(operation);
  const blocking = timer(view, `blocked ${key}`, BLOCKING_AFTER);
  if (!blocking.elapsed || runningHook(operation)) return [blocking];
  if (observation.abandonedOperation === key) return [blocking, repeat(TERMINATE_EVERY, { kind: 'terminate' })];
  const revision = commitAmong(view, app, revisionsOfOperation(operation));
  return [blocking, repeat(TERMINATE_EVERY, { kind: 'check-blocker', revision })];
}
