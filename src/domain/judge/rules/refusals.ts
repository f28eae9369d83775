// What the API server refuses now, it will refuse at every retry.
import type { OperationState } from '../../common/application.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import { isActive, isReady } from '../../observer/instance.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { end, type Finding, pass } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { type Need, repeat, timer } from '../needs.js';
import { failedResources, isRunning, operationKey } from '../operation.js';
import { isAdmissionOutage } from '../outages.js';
import { keyOf, nameOf } from '../resources.js';
import { blamedWorkloads, runningHooks } from './blame.js';
import { podRefusalOf } from './evidence.js';
import { syncEvidence } from './sync-failed.js';

const READ_EVENTS_EVERY = 15 * SECOND;
const PERMANENT_REFUSAL =
  /is immutable|may not change|updates to .* are forbidden|" is invalid: |denied the request|denied request/;

/** It has not finished rolling, and no pod is starting or stopping. A quota may have room again once one has stopped. */
function isStalled({ progress, pods, newPods, rules }: WorkloadView): boolean {
  if (!progress.missing || progress.health === 'Suspended' || rules.pods === 'itself') return false;
  const isStopping = pods.some(({ metadata }) => metadata.deletionTimestamp);
  const active = newPods.filter(isActive);
  return !isStopping && (rules.pods === 'runs' ? active.length === 0 : active.every(isReady));
}

export function podsAreAdmitted(view: RolloutView): Finding {
  const { grace } = view.expectation.settings;
  const needs: Need[] = [];
  for (const workload of [...blamedWorkloads(view), ...runningHooks(view)].filter(isStalled)) {
    const resource = nameOf(workload.ref);
    const stalled = timer(
      view,
      `stalled ${keyOf(workload.ref)} ${workload.templateId} ${workload.newPods.length}`,
      grace,
    );
    needs.push(stalled);
    if (!stalled.elapsed) continue;
    const refusal = podRefusalOf(view, workload);
    if (refusal && !isAdmissionOutage(refusal)) {
      const message = cleanMessage(refusal);
      return end(
        'config-error',
        sentence(`The pods of ${resource} have been refused for ${formatDuration(grace)}: ${message}`),
        [{ resource, message }],
      );
    }
    if (workload.rules.reportsRefusalsInEvents)
      needs.push(repeat(READ_EVENTS_EVERY, { kind: 'read-events', of: resource }));
  }
  return pass({ needs });
}

function permanentRefusalIn(operation: OperationState): string | undefined {
  const messages = [...failedResources(operation).filter(({ status }) => status === 'SyncFailed'), operation].map(
    ({ message }) => message ?? '',
  );
  return messages.find((message) => PERMANENT_REFUSAL.test(message));
}

/** Argo CD's default retries take over five minutes. */
export function syncCanSucceed(view: RolloutView): Finding {
  const { operation, operationOwner, expectation, state } = view;
  if (!operation || operationOwner !== 'this-change' || state.reached.synced) return pass();
  if (!isRunning(operation) || !operation.retryCount) return pass();
  const refusal = permanentRefusalIn(operation);
  const condition = `refused ${operationKey(operation)}`;
  // Each retry clears the last one's errors for a moment, which must not stop the timer.
  if (!refusal && state.since[condition] === undefined) return pass();

  const refused = timer(view, condition, expectation.settings.grace);
  if (!refusal || !refused.elapsed) return pass({ needs: [refused] });
  return end(
    'sync-failed',
    sentence(`The sync cannot succeed, however often Argo CD retries it: ${cleanMessage(refusal)}`),
    syncEvidence(view, operation),
  );
}
