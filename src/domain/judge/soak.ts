import { formatDuration, SECOND } from '../common/duration.js';
import { limitOf } from './deadline.js';
import { restartsOfVersion } from './pod-failures.js';
import { createdBefore, newPods, unreadyPods } from './pods.js';
import type { Scene } from './scene.js';
import { type Finding, isOutcome, isWait } from './types.js';

/** Whether the version has faltered since `since`. A pod that an autoscaler has just added only delays the verdict. */
function hasFaltered(scene: Scene, since: number, restarts: number, isPassing: boolean): boolean {
  if (restartsOfVersion(scene) > restarts) return true;
  if (isPassing) return false;
  const { app, carriers, missing, reported } = scene;
  const health = app.status?.health?.status;
  const hasLostPod = carriers.some(
    (workload) =>
      !workload.kind.endsWith('Job') &&
      unreadyPods(newPods(scene, workload)).some((pod) => createdBefore(pod, since + SECOND)),
  );
  const isUnwell = health !== scene.baseline.health && health === 'Degraded';
  return hasLostPod || isUnwell || missing.length > 0 || (reported.length > 0 && health !== 'Healthy');
}

/** Holds a pass back until it has lasted. */
export function soak(scene: Scene, finding: Finding): Finding {
  const { agenda, expectation, observation } = scene;
  const { clocks, now } = agenda;
  const { soak: length, fireAndForget } = expectation.settings;
  if (isOutcome(finding) || length === 0 || fireAndForget) return finding;
  if (clocks.soak && hasFaltered(scene, clocks.soak.since, clocks.soak.restarts, !isWait(finding))) delete clocks.soak;
  if (isWait(finding)) return finding;

  const isTooLate = now >= limitOf(expectation, agenda);
  if (!clocks.soak && clocks.reached.soak && isTooLate)
    return { text: `the version to stay healthy for ${formatDuration(length)}`, firstHand: true };
  clocks.reached.soak = true;
  clocks.soak = { since: clocks.soak?.since ?? now, restarts: restartsOfVersion(scene) };
  if (agenda.passed(clocks.soak.since + length)) {
    // A watch that has gone silent looks just like a version that stays healthy.
    if (observation.fresh) return finding;
    agenda.look();
  }
  return { text: `the soak of ${formatDuration(length)} to end`, soaking: true };
}
