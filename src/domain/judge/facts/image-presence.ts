// Where each requested image shows.
import type { ResourceStatus } from '../../common/application.js';
import { isDigestOnly } from '../../common/image.js';
import { createdAt } from '../baseline.js';
import { keyOf } from '../resources.js';
import { imagesOfDeletedHooks, imagesOfExpiredJobs } from './jobs.js';
import { imagesInPods, imagesInSync, imagesInTemplates, wasChangedBySync } from './lookup.js';
import type { ImagePresence, WorkloadFacts } from './types.js';

type Presence = 'template' | 'hook' | 'reported' | 'missing';

export function imagePresence(facts: WorkloadFacts): ImagePresence {
  const { all } = facts.requested;
  const presences = all.map((image) => presenceOf(facts, image));
  const having = (presence: Presence): string[] => all.filter((_image, index) => presences[index] === presence);
  return { missing: having('missing'), onlyReported: having('reported'), onlyInHooks: having('hook') };
}

function presenceOf(facts: WorkloadFacts, wanted: string): Presence {
  const { requested } = facts;
  const inTemplates = imagesInTemplates(facts, 'workloads');
  if (requested.isAmong(wanted, [...inTemplates, ...imagesOfExpiredJobs(facts)])) return 'template';
  if (isUsedOnlyByHooks(facts, wanted) && hasRunInHook(facts, wanted)) return 'hook';
  if (requested.versionsOf(wanted, inTemplates).length > 0) return 'missing';

  // What is left runs in another cluster, or in a custom resource that makes pods.
  if (requested.isAmong(wanted, imagesInSync(facts, 'workloads'))) return 'reported';
  return isOnlyVersionInPods(facts, wanted) || isInIdleResource(facts, wanted) ? 'reported' : 'missing';
}

/** A custom resource has the image, and no pod runs another version of it. It may have no pod at all. */
function isInIdleResource(facts: WorkloadFacts, wanted: string): boolean {
  const { requested, observation } = facts;
  const inPods = requested.versionsOf(wanted, imagesInPods(facts)).filter((image) => !isDigestOnly(image));
  const isNamed = requested.isAmong(wanted, observation.imagesInResources ?? []);
  return (isNamed || changedUnreadable(facts).length > 0) && inPods.every((image) => requested.has(image));
}

/** A hook is no proof while a workload keeps another version of the image, or has yet to get this one. */
function isUsedOnlyByHooks(facts: WorkloadFacts, wanted: string): boolean {
  const { requested } = facts;
  const inWorkloads = [...imagesInTemplates(facts, 'workloads'), ...imagesInSync(facts, 'workloads')];
  const isVariant = (image: string): boolean => requested.hasDerivedTag(image) && !requested.has(image);
  return requested.versionsOf(wanted, inWorkloads).every(isVariant);
}

function hasRunInHook(facts: WorkloadFacts, wanted: string): boolean {
  const { requested, operation, workloads } = facts;
  const inHooks = [...imagesInSync(facts, 'hooks'), ...imagesOfDeletedHooks(facts)];
  if (operation?.phase === 'Succeeded' && requested.isAmong(wanted, inHooks)) return true;
  // Hooks with generated names pile up, and all but the latest tell of earlier versions.
  const latest = workloads
    .filter(({ hook, images }) => hook && requested.versionsOf(wanted, images).length > 0)
    .sort((one, other) => createdAt(one.object).localeCompare(createdAt(other.object)))
    .at(-1);
  return latest !== undefined && !latest.progress.missing && requested.isAmong(wanted, latest.images);
}

/** Argo CD's summary has the images of old pods and of hooks too, so any doubt counts against the image. */
function isOnlyVersionInPods(facts: WorkloadFacts, wanted: string): boolean {
  const { requested } = facts;
  const inHooks = [...imagesInTemplates(facts, 'hooks'), ...imagesInSync(facts, 'hooks')];
  if (requested.versionsOf(wanted, inHooks).length > 0) return false;
  if (requested.replacementIn(imagesInSync(facts, 'workloads'))) return false;
  const inPods = requested.versionsOf(wanted, imagesInPods(facts));
  return inPods.length > 0 && inPods.every((image) => requested.isAmong(wanted, [image]));
}

/** Where nothing else has the image, a custom resource that the sync changed and slipway may not read is taken to. */
export function changedUnreadable(facts: WorkloadFacts): ResourceStatus[] {
  const unreadable = facts.observation.unreadableResources ?? [];
  return facts.resources.filter(
    (resource) => unreadable.includes(keyOf(resource)) && wasChangedBySync(facts, resource),
  );
}
