// Whether git still asks for the change.
import { revisionsOf } from '../common/application.js';
import { type Outcome, outcomeFor } from '../rollout/result.js';
import { type Arrival, short } from './arrival.js';
import { isRunning } from './operation.js';
import type { Scene } from './scene.js';

/** What a Synced app has made of the missing images. This also shows what the files do not, such as an edited template. */
function shownInstead(scene: Scene, inGit: string[] | undefined): string | undefined {
  const { baseline, agenda, missing, operation } = scene;
  const { applied, templated } = agenda.clocks.reached;
  const wasThere = (image: string): boolean =>
    Object.values(baseline.workloads).some(({ images }) => images.includes(image));
  const live = scene.seesWorkloads ? scene.templateImages('workloads') : scene.syncedImages('workloads');
  const rival = missing
    .flatMap((image) => scene.versionsOf(image, live))
    .find((image) => applied ?? (!inGit && !wasThere(image)));
  if (rival) return `sets ${rival}`;
  if (operation && isRunning(operation)) return undefined;
  const dropped = missing.find(
    (image) => (templated && scene.seesWorkloads) || (inGit && scene.versionsOf(image, inGit).length === 0),
  );
  return dropped && `does not use ${dropped}`;
}

export function supersession(scene: Scene, { standing }: Arrival): Outcome | undefined {
  const { app, expectation, observation, agenda, missing, hooked } = scene;
  const { arrived, applied } = agenda.clocks.reached;
  const revision = revisionsOf(app.status?.sync).map(short).join(', ');
  if (standing === 'replaced')
    return outcomeFor('superseded', `Revision ${revision} has replaced ${expectation.file}.`);
  if (expectation.file !== undefined || !(expectation.change ? standing === 'later' || applied : arrived))
    return undefined;

  // Synced with the images live is Argo CD's word that git asks for them, and outweighs slipway's reading of the files.
  // It says nothing of hooks.
  const isSynced = app.status?.sync?.status === 'Synced';
  if (isSynced && missing.length === 0 && (hooked.length === 0 || standing !== 'later')) return undefined;
  const superseded = (how: string): Outcome =>
    outcomeFor('superseded', `Git no longer asks for this version: revision ${revision} ${how}.`);
  const inGit = observation.parent ? undefined : observation.version?.images;
  const rival = inGit && scene.rivalIn(inGit);
  if (rival) return superseded(`sets ${rival}`);
  const instead = isSynced && shownInstead(scene, inGit);
  return instead && agenda.confirmed('replaced in the cluster') ? superseded(instead) : undefined;
}
