// Where each requested image shows.
import { createdAt } from '../baseline.js';
import { imagesInPods, imagesInSync, imagesInTemplates } from './app.js';
import type { AppFacts, ImagePresence } from './types.js';

type Presence = 'template' | 'hook' | 'reported' | 'missing';

export function imagePresence(facts: AppFacts): ImagePresence {
  const { all } = facts.requested;
  const presences = all.map((image) => presenceOf(facts, image));
  const having = (presence: Presence): string[] => all.filter((_image, index) => presences[index] === presence);
  return { missing: having('missing'), onlyReported: having('reported'), onlyInHooks: having('hook') };
}

function presenceOf(facts: AppFacts, wanted: string): Presence {
  const { requested } = facts;
  const inTemplates = imagesInTemplates(facts, 'workloads');
  if (requested.isAmong(wanted, inTemplates)) return 'template';
  if (isUsedOnlyByHooks(facts, wanted) && hasRunInHook(facts, wanted)) return 'hook';
  if (requested.versionsOf(wanted, inTemplates).length > 0) return 'missing';

  // What is left runs in another cluster, or in a custom resource that makes pods.
  if (requested.isAmong(wanted, imagesInSync(facts, 'workloads'))) return 'reported';
  return isOnlyVersionInPods(facts, wanted) ? 'reported' : 'missing';
}

/** A hook is no proof while a workload keeps another version of the image, or has yet to get this one. */
function isUsedOnlyByHooks(facts: AppFacts, wanted: string): boolean {
  const { requested } = facts;
  const inWorkloads = [...imagesInTemplates(facts, 'workloads'), ...imagesInSync(facts, 'workloads')];
  const isVariant = (image: string): boolean => requested.hasDerivedTag(image) && !requested.has(image);
  return requested.versionsOf(wanted, inWorkloads).every(isVariant);
}

function hasRunInHook(facts: AppFacts, wanted: string): boolean {
  const { requested, operation, workloads } = facts;
  if (operation?.phase === 'Succeeded' && requested.isAmong(wanted, imagesInSync(facts, 'hooks'))) return true;
  // Hooks with generated names pile up, and all but the latest tell of earlier versions.
  const latest = workloads
    .filter(({ hook, images }) => hook && requested.versionsOf(wanted, images).length > 0)
    .sort((one, other) => createdAt(one.object).localeCompare(createdAt(other.object)))
    .at(-1);
  return latest !== undefined && !latest.progress.missing && requested.isAmong(wanted, latest.images);
}

/** Argo CD's summary has the images of old pods and of hooks too, so any doubt counts against the image. */
function isOnlyVersionInPods(facts: AppFacts, wanted: string): boolean {
  const { requested } = facts;
  const inHooks = [...imagesInTemplates(facts, 'hooks'), ...imagesInSync(facts, 'hooks')];
  if (requested.versionsOf(wanted, inHooks).length > 0) return false;
  if (requested.replacementIn(imagesInSync(facts, 'workloads'))) return false;
  const inPods = requested.versionsOf(wanted, imagesInPods(facts));
  return inPods.length > 0 && inPods.every((image) => requested.isAmong(wanted, [image]));
}
