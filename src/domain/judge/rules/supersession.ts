// Whether a later commit has taken the change back, or put another version in its place.
import { revisionsOf } from '../../common/application.js';
import { judgesManifests } from '../expectation.js';
import { imagesInSync, imagesInTemplates } from '../facts/lookup.js';
import type { RolloutView } from '../facts/types.js';
import { end, type Finding, pass } from '../finding.js';
import { shortRevisions } from '../messages.js';
import { confirmation } from '../needs.js';
import { isRunning } from '../operation.js';

export function gitStillAsksForChange(view: RolloutView): Finding {
  const { app, expectation, observation, arrival, requested } = view;
  const revision = shortRevisions(revisionsOf(app.status?.sync));
  if (arrival.position === 'replaced')
    return end('superseded', `Revision ${revision} has replaced ${expectation.file ?? 'the commit'}.`);
  if (!mayHaveMovedOn(view) || isConfirmedByArgo(view)) return pass();

  const superseded = (how: string): Finding =>
    end('superseded', `Git no longer asks for this version: revision ${revision} ${how}.`);
  const inGit = observation.parent ? undefined : observation.version?.images;
  const replacement = inGit && requested.replacementIn(inGit);
  if (replacement) return superseded(`sets ${replacement}`);

  const change = isSynced(view) ? (replacedInCluster(view, inGit) ?? droppedInCluster(view, inGit)) : undefined;
  if (!change) return pass();
  const refreshed = confirmation(view, 'replaced in the cluster');
  return refreshed.confirmed ? superseded(change) : pass({ needs: [refreshed] });
}

const isSynced = ({ app }: RolloutView): boolean => app.status?.sync?.status === 'Synced';

function mayHaveMovedOn({ expectation, arrival, state: { reached } }: RolloutView): boolean {
  if (judgesManifests(expectation)) return false;
  if (!expectation.change) return reached.arrived === true;
  return arrival.position === 'later' || reached.applied === true;
}

/** Synced with the images live outweighs slipway's reading of the files. Argo CD leaves hooks out of that comparison. */
function isConfirmedByArgo(view: RolloutView): boolean {
  const { images, arrival } = view;
  const hookMayDiffer = images.onlyInHooks.length > 0 && arrival.position === 'later';
  return isSynced(view) && images.missing.length === 0 && !hookMayDiffer;
}

/** A Synced app also shows what the files do not, such as a template that no longer follows the value. */
function replacedInCluster(view: RolloutView, inGit: string[] | undefined): string | undefined {
  const { baseline, state, images, requested, seesWorkloads } = view;
  const live = seesWorkloads ? imagesInTemplates(view, 'workloads') : imagesInSync(view, 'workloads');
  const before = Object.values(baseline.workloads).flatMap((workload) => workload.images);
  // Before the change was applied, a version from the baseline only shows that it had no effect.
  const cameLater = (image: string): boolean => state.reached.applied ?? (!inGit && !before.includes(image));
  const replacement = images.missing.flatMap((image) => requested.versionsOf(image, live)).find(cameLater);
  return replacement && `sets ${replacement}`;
}

function droppedInCluster(view: RolloutView, inGit: string[] | undefined): string | undefined {
  const { state, images, requested, seesWorkloads, operation } = view;
  if (operation && isRunning(operation)) return undefined;
  const hasLeftTemplates = state.reached.templated && seesWorkloads;
  const hasLeftGit = (image: string): boolean => inGit !== undefined && requested.versionsOf(image, inGit).length === 0;
  const dropped = images.missing.find((image) => hasLeftTemplates || hasLeftGit(image));
  return dropped && `does not use ${dropped}`;
}
