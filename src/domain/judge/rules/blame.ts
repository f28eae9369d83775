// Whose failures count against the change.
import { gainedImages } from '../facts/altered.js';
import { containersIn, type ContainerView } from '../facts/containers.js';
import { isCreatedBefore, predatesRollout, syncResultAt } from '../facts/lookup.js';
import { isTagDerived } from '../facts/requested-images.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { keyOf } from '../resources.js';

/** The targets, hooks included, and the altered workloads that no one else's change accounts for. */
export function blamedWorkloads(view: RolloutView): WorkloadView[] {
  const targets = view.workloads.filter(({ isTarget }) => isTarget);
  return [...targets, ...view.alteredWorkloads.filter((workload) => isAlteredByThisChange(view, workload))];
}

function isAlteredByThisChange(view: RolloutView, workload: WorkloadView): boolean {
  const { state, requested, observation, arrival } = view;
  const gained = gainedImages(workload);
  const byOwnCommit = state.altered?.[keyOf(workload.ref)]?.byOwnCommit;
  if (!byOwnCommit && !gained.some((image) => requested.hasDerivedTag(image))) return false;
  if (gained.length === 0) return true;

  // An image that git sets in its own right is someone else's change, which they may yet take back.
  const setByOthers = observation.version?.images?.filter((image) => !requested.has(image));
  if (!setByOthers) return false;
  const isSetByOthers = (image: string): boolean => {
    const versions = requested.versionsOf(image, setByOthers);
    // At the rollout's own commit, a tag that follows ours and none of those has moved with the write.
    const mayHaveMoved = arrival.position === 'own' && requested.hasDerivedTag(image);
    return mayHaveMoved ? versions.some((version) => isTagDerived(image, version)) : versions.length > 0;
  };
  return !gained.some(isSetByOthers);
}

export function blamedContainers(view: RolloutView): ContainerView[] {
  return blamedWorkloads(view).flatMap((workload) =>
    containersIn(view, workload).filter((container) => !container.runsOldImage && !mayBeCured(view, container)),
  );
}

const wasFailing = ({ before }: WorkloadView): boolean => before?.troubles?.some(({ ailing }) => ailing) ?? false;

/** New manifests, such as a ConfigMap, may be the very cure for pods that were failing before. */
function mayBeCured({ expectation, baseline }: RolloutView, { workload, pod }: ContainerView): boolean {
  // What an older pod does after the commit under `slipway verify` counts only if it was well when that began.
  if (expectation.verifies) return isCreatedBefore(pod, expectation.verifies.committedAt) && wasFailing(workload);
  const isNewManifest = expectation.file !== undefined && expectation.change?.committed === true;
  return isNewManifest && wasFailing(workload) && predatesRollout(baseline, workload.before, pod);
}

/** A hook that cannot start holds the sync for ever, whichever image it has. One that crashes fails by itself. */
export function runningHooks(view: RolloutView): WorkloadView[] {
  if (view.operationOwner !== 'this-change') return [];
  return view.workloads.filter(
    ({ hook, isTarget, ref }) => hook && !isTarget && syncResultAt(view, ref)?.hookPhase === 'Running',
  );
}
