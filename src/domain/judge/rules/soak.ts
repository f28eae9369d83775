// Holds a pass back until it has lasted.
import type { Pod } from '../../common/cluster.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import { plural } from '../../common/text.js';
import { isActive, replicasOf } from '../../observer/instance.js';
import { podId } from '../baseline.js';
import { containersIn } from '../facts/containers.js';
import { isCreatedBefore, unreadyPods } from '../facts/lookup.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { appHealthOf } from '../facts/unhealthy.js';
import { type Finding, type Wait, waitFor, withNeeds } from '../finding.js';
import { keepsPods } from '../kinds/types.js';
import { type Need, wakeAt } from '../needs.js';
import type { Soak, SoakedPods } from '../state.js';
import { deadlineOf } from './deadline.js';
import { workloadEvidence } from './evidence.js';
import { countsUnseenPods } from './rolling.js';

/** These bound the state, which travels in heartbeats. */
const MAX_TRACKED_PODS = 2000;
const POD_ID_LENGTH = 8;
/** A drained node deletes pods of any version. Up to this share of them, and always one, is not held against it. */
const FORGIVEN_SHARE = 0.1;

export function applySoak(view: RolloutView, finding: Finding): Finding {
  const { expectation, state, now } = view;
  const length = expectation.settings.soak;
  if (finding.kind === 'end' || length === 0) return finding;

  const { pods, hasLostPod } = trackPods(view);
  const isInterrupted = hasLostPod || (state.soak && hasFaltered(view, state.soak, finding.kind === 'pass'));
  const running = isInterrupted ? undefined : state.soak;
  const keep = (soak: Soak | undefined): Need => ({
    kind: 'keep-soak',
    soak,
    pods: soak || state.soakedPods ? pods : undefined,
  });
  if (finding.kind === 'wait') return withNeeds(finding, [keep(running)]);

  const isTooLateToStartAgain = !running && state.reached.soak && now >= deadlineOf(view);
  if (isTooLateToStartAgain) return withNeeds(neverStable(view, pods), [...finding.needs, keep(undefined)]);

  const soak = { since: running?.since ?? now, restarts: restartsOfVersion(view) };
  const endsAt = soak.since + length;
  if (now >= endsAt) return withNeeds({ ...finding, restsOnSilence: true }, [keep(soak)]);
  return waitFor(`the soak of ${formatDuration(length)} to end`, {
    needs: [...finding.needs, keep(soak), wakeAt(endsAt)],
    outlastsDeadline: true,
  });
}

function neverStable(view: RolloutView, { deleted }: SoakedPods): Wait {
  const replaced = deleted > 0 ? `; ${plural(deleted, 'pod')} had to be replaced` : '';
  const evidence = view.judgedWorkloads.flatMap((workload) => workloadEvidence(view, workload));
  const text = `the version to stay healthy for ${formatDuration(view.expectation.settings.soak)}${replaced}`;
  return waitFor(text, { evidence, fromWorkloads: true });
}

function restartsOfVersion(view: RolloutView): number {
  const containers = view.judgedWorkloads.flatMap((workload) => containersIn(view, workload));
  return containers.reduce((sum, { status }) => sum + (status.restartCount ?? 0), 0);
}

const longRunningWorkloads = ({ judgedWorkloads }: RolloutView): WorkloadView[] =>
  judgedWorkloads.filter(({ rules }) => keepsPods(rules));

/** A pod that an autoscaler has just added only delays the verdict. */
function hasFaltered(view: RolloutView, { since, restarts }: Soak, isPassing: boolean): boolean {
  if (restartsOfVersion(view) > restarts) return true;
  if (isPassing) return false;
  const { images, baseline } = view;
  const health = appHealthOf(view);
  const hasLostReadiness = longRunningWorkloads(view)
    .flatMap(({ newPods }) => unreadyPods(newPods))
    .some((pod) => isCreatedBefore(pod, since + SECOND));
  const hasLostHiddenPod = view.judgedWorkloads.some(
    (workload) => countsUnseenPods(workload) && workload.progress.missing,
  );
  if (hasLostReadiness || hasLostHiddenPod) return true;

  const hasTurnedDegraded = health === 'Degraded' && baseline.health !== 'Degraded';
  const hasOnlyAppHealth = images.onlyReported.length > 0;
  return hasTurnedDegraded || images.missing.length > 0 || (hasOnlyAppHealth && health !== 'Healthy');
}

const shortId = (pod: Pod): string => podId(pod).slice(-POD_ID_LENGTH);

/** An evicted or deleted pod is replaced by one without restarts, so only its absence shows it. */
function trackPods(view: RolloutView): { pods: SoakedPods; hasLostPod: boolean } {
  const workloads = longRunningWorkloads(view);
  const all = workloads.flatMap(({ pods }) => pods);
  const active = new Set(all.filter(isActive).map(shortId));
  const wanted = workloads.reduce((sum, workload) => sum + replicasOf(workload), 0);
  const known = view.state.soakedPods ?? { ids: [], deleted: 0 };

  const lost = new Set(known.ids.filter((id) => !active.has(id)));
  const wasEvicted = all.some((pod) => lost.has(shortId(pod)) && !pod.metadata.deletionTimestamp);
  // After scaling down, the pods that are left are enough.
  const shortfall = Math.max(0, Math.min(wanted, MAX_TRACKED_PODS) - (known.ids.length - lost.size));
  const deletedNow = wasEvicted ? 0 : Math.min(lost.size, shortfall);
  const deleted = known.deleted + deletedNow;
  const isForgiven = deleted <= Math.max(1, wanted * FORGIVEN_SHARE);
  return {
    pods: { ids: [...active].sort().slice(0, MAX_TRACKED_PODS), deleted },
    hasLostPod: wasEvicted || (deletedNow > 0 && !isForgiven),
  };
}
