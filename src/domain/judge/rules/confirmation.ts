import { operationHasImages } from '../facts/arrival.js';
import { driftOf } from '../facts/drift.js';
import type { RolloutView } from '../facts/types.js';
import { appHealthOf, unexplainedHealth, unhealthyResources } from '../facts/unhealthy.js';
import { type Finding, pass, waitFor } from '../finding.js';
import { confirmation } from '../needs.js';

/** Synced and Healthy at the change's revision come from one comparison. Anything less may be left from an earlier one. */
export function statusIsCurrent(view: RolloutView): Finding {
  const mayBeCached = mayBeCachedRender(view);
  if (!mayBeCached && isTiedToChange(view) && !excusesSomething(view)) return pass();
  const refreshed = confirmation(view, 'passing', mayBeCached ? 'hard' : 'normal');
  return refreshed.confirmed
    ? pass({ needs: [refreshed] })
    : waitFor('Argo CD to confirm the status', { needs: [refreshed] });
}

/** Nothing but a fresh render shows that manifests which needed no sync were rendered at all. */
function mayBeCachedRender({ expectation, state }: RolloutView): boolean {
  const isNewManifest = expectation.file !== undefined && expectation.change?.committed === true;
  return (isNewManifest || expectation.verifies !== undefined) && !state.reached.synced;
}

function isTiedToChange(view: RolloutView): boolean {
  const { arrival, state, images } = view;
  if (images.onlyReported.length > 0 || view.targetWorkloads.some((one) => one.hasRewrittenImages)) return false;
  return arrival.confirmedByGit || (state.reached.synced === true && operationHasImages(view));
}

function excusesSomething(view: RolloutView): boolean {
  if (driftOf(view).excuses.length > 0) return true;
  if (appHealthOf(view) === 'Healthy') return false;
  return unhealthyResources(view).length > 0 || unexplainedHealth(view) !== undefined;
}
