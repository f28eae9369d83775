// Whose failures count against the change.
import { MINUTE } from '../../common/duration.js';
import { gainedImages } from '../facts/altered.js';
import { predatesRollout } from '../facts/app.js';
import { containersIn, type ContainerView } from '../facts/containers.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { type Need, repeat } from '../needs.js';
import { keyOf } from '../resources.js';

/** The targets, hooks included, and the altered workloads that no one else's change accounts for. */
export function blamedWorkloads(view: RolloutView): WorkloadView[] {
  const targets = view.workloads.filter(({ isTarget }) => isTarget);
  return [...targets, ...view.alteredWorkloads.filter((workload) => isAlteredByThisChange(view, workload))];
}

function isAlteredByThisChange({ state, requested, observation }: RolloutView, workload: WorkloadView): boolean {
  const gained = gainedImages(workload);
  const byOwnCommit = state.altered?.[keyOf(workload.ref)]?.byOwnCommit;
  if (!byOwnCommit && !gained.some((image) => requested.hasDerivedTag(image))) return false;
  if (gained.length === 0) return true;

  // An image that git sets in its own right is someone else's change, which they may yet take back.
  const setByOthers = observation.version?.images?.filter((image) => !requested.has(image));
  return setByOthers !== undefined && gained.every((image) => requested.versionsOf(image, setByOthers).length === 0);
}

/** Only git can say whose image an altered workload has. It is asked once that workload is slow to roll. */
export function blameQuestions({ alteredWorkloads, observation }: RolloutView): Need[] {
  const isNeeded = !observation.version && alteredWorkloads.some(({ progress }) => progress.missing);
  return isNeeded ? [repeat(MINUTE, { kind: 'read-version' })] : [];
}

export function blamedContainers(view: RolloutView): ContainerView[] {
  return blamedWorkloads(view).flatMap((workload) =>
    containersIn(view, workload).filter((container) => !container.runsOldImage && !mayBeCured(view, container)),
  );
}

/** New manifests, such as a ConfigMap, may be the very cure for pods that were failing before. */
function mayBeCured({ expectation, baseline }: RolloutView, { workload, pod }: ContainerView): boolean {
  const isNewManifest = expectation.file !== undefined && expectation.change?.committed === true;
  const wasFailing = workload.before?.troubles?.some(({ ailing }) => ailing) ?? false;
  return isNewManifest && wasFailing && predatesRollout(baseline, workload.before, pod);
}
