// Whether the workloads that the change altered have finished rolling.
import type { ContainerStatus } from '../../common/cluster.js';
import { SECOND } from '../../common/duration.js';
import { isDigestOnly } from '../../common/image.js';
import { isActive, isReady, replicasOf, startError, statusesOf } from '../../observer/instance.js';
import { createdAt } from '../baseline.js';
import { containersIn } from '../facts/containers.js';
import { imagesAt, imagesInPods } from '../facts/lookup.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { type Finding, pass, waitFor } from '../finding.js';
import { cleanMessage } from '../messages.js';
import { confirmation, timer } from '../needs.js';
import { nameOf, namesOf } from '../resources.js';
import { outageOfPods, workloadEvidence } from './evidence.js';
import { settleTimeOf, unprobedInTemplate } from './settle.js';

/** Pods are watched apart from their workload, and may show this much later. */
const POD_LAG = 3 * SECOND;

export function workloadsHaveRolled(view: RolloutView): Finding {
  for (const workload of view.judgedWorkloads) {
    const missing = whatIsMissing(view, workload);
    if (!missing) continue;
    const evidence = workloadEvidence(view, workload);
    const code = outageOfPods(view, workload);
    return waitFor(`${nameOf(workload.ref)}: ${cleanMessage(missing)}`, { evidence, code, fromWorkloads: true });
  }
  return pass({
    warnings: view.judgedWorkloads.filter((workload) => isAcceptedPause(view, workload)).map(pauseWarning),
  });
}

function whatIsMissing(view: RolloutView, workload: WorkloadView): string | undefined {
  if (workload.rules.pods === 'replicas') return missingReplicas(view, workload);
  if (isAcceptedPause(view, workload)) return undefined;
  if (workload.rules.makesJobs) return workload.progress.missing ?? failingRun(workload);
  const old = containersIn(view, workload).find(({ runsOldImage }) => runsOldImage);
  return old ? `container ${old.status.name} still runs the old image` : workload.progress.missing;
}

/** No run is waited for, but one of this version that is going wrong holds the verdict back. */
function failingRun({ newPods }: WorkloadView): string | undefined {
  const last = newPods.toSorted((one, other) => createdAt(one).localeCompare(createdAt(other))).at(-1);
  if (last?.status?.phase === 'Failed') return 'its last run failed';
  const isFailing = (status: ContainerStatus): boolean => Boolean(startError(status) ?? status.restartCount);
  return last && isActive(last) && statusesOf(last).some(isFailing) ? 'its last run is failing' : undefined;
}

function missingReplicas(view: RolloutView, workload: WorkloadView): string | undefined {
  const { progress, rules, newPods } = workload;
  const active = newPods.filter(isActive);
  const ready = active.filter(isReady).length;
  const wanted = replicasOf(workload);
  const count = (of: number): string => `${Math.min(ready, of)} of ${of} new pods ready`;
  if (isAcceptedPause(view, workload)) return ready < active.length ? count(active.length) : undefined;

  if (!progress.missing) {
    // The pods' own status is newer than their controller's count.
    const expected = Math.max(wanted, active.length);
    return ready < expected && !hasHiddenPods(workload) ? count(expected) : undefined;
  }
  if (workload.isRolledByFlagger) return progress.missing;
  if (countsUnseenPods(workload)) return `${progress.missing}, by its own count: slipway cannot see its pods`;
  const blocker = rules.blocker?.(workload, newPods);
  if (blocker) return blocker;
  const isExplainedByStatus = progress.health !== 'Progressing' || (rules.statusExplainsWait && ready >= wanted);
  return isExplainedByStatus ? progress.missing : count(wanted);
}

/** Paused, or held by a partition with some pods updated: a canary that waits for a person. */
export function isAcceptedPause({ expectation }: RolloutView, { progress, newPods }: WorkloadView): boolean {
  if (!expectation.settings.acceptSuspended || !progress.missing) return false;
  return progress.health === 'Suspended' || (progress.health === 'Healthy' && newPods.some(isActive));
}

function pauseWarning(workload: WorkloadView): string {
  const running = workload.newPods.filter(isActive).length;
  const pods = running > 0 ? `${running} of its ${replicasOf(workload)} pods run` : 'no pod runs';
  return `${nameOf(workload.ref)} is suspended, which is accepted for this app: ${pods} the new version.`;
}

/** Its controller counts pods, and none shows, as when a project's list of allowed resources hides them. */
export function countsUnseenPods({ rules, pods, object: { status } }: WorkloadView): boolean {
  return rules.pods === 'replicas' && pods.length === 0 && Boolean(status?.replicas ?? status?.desiredNumberScheduled);
}

/** The same for a workload that has finished rolling. */
export function hasHiddenPods(workload: WorkloadView): boolean {
  const { rules, progress, pods } = workload;
  return rules.pods === 'replicas' && !progress.missing && replicasOf(workload) > 0 && pods.length === 0;
}

/** Where pods stay hidden, only their controller's count can show a crash, so that count must hold for the settle time. */
export function podsAreVisible(view: RolloutView): Finding {
  const hidden = view.judgedWorkloads.filter(hasHiddenPods);
  if (hidden.length === 0) return pass();
  const names = namesOf(hidden.map(({ ref }) => ref));
  const mustSettle = hidden.some((workload) => unprobedInTemplate(view, workload).length > 0);
  const stillHidden = timer(view, `hidden ${names}`, Math.max(POD_LAG, mustSettle ? settleTimeOf(view) : 0));
  const refreshed = confirmation(view, `hidden ${names}`);
  const needs = [stillHidden, refreshed];
  if (!stillHidden.elapsed || !refreshed.confirmed) return waitFor(`the pods of ${names} to show`, { needs });

  const warning = `slipway cannot see the pods of ${names}, so the verdict rests on their controller's count. Check that the app's project allows ReplicaSet and Pod.`;
  const unprobed = mustSettle
    ? [`${names} has no readiness or startup probe, so that count only shows that its containers run.`]
    : [];
  return pass({ warnings: [warning, ...unprobed], needs });
}

/** An image that only Argo CD reports must be in some pod, if any pod has its repository. */
export function reportedImagesRun(view: RolloutView): Finding {
  const { requested, resources, images } = view;
  // A pod whose tag was resolved to a digest, as by Knative, names no version.
  const inPods = imagesInPods(view).filter((image) => !isDigestOnly(image));
  const longRunning = resources
    .filter(({ kind }) => !kind.endsWith('Job'))
    .flatMap((resource) => imagesAt(view, resource));
  const notRunning = images.onlyReported
    .filter((image) => requested.isAmong(image, longRunning))
    .find((image) => requested.versionsOf(image, inPods).length > 0 && !requested.isAmong(image, inPods));
  return notRunning ? waitFor(`a pod to run ${notRunning}`) : pass();
}
