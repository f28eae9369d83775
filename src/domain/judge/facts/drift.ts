// The resources that are out of sync.
import type { ResourceStatus } from '../../common/application.js';
import { KINDS } from '../kinds/index.js';
import { keyOf } from '../resources.js';
import { imagesAt } from './app.js';
import type { ImageFacts } from './types.js';

export interface Drift {
  /** A sync has yet to put these right. */
  pending: ResourceStatus[];
  /** These were out of sync before, and have nothing to do with the change. */
  excused: ResourceStatus[];
}

/** Whether the resource has, or may be about to get, a requested image. */
export function mayUseImage(facts: ImageFacts, resource: ResourceStatus): boolean {
  const { requested } = facts;
  const images = imagesAt(facts, resource);
  if (resource.requiresPruning) return images.some((image) => requested.has(image));
  if (images.length === 0) return Object.hasOwn(KINDS, resource.kind);
  return requested.all.some((wanted) => requested.versionsOf(wanted, images).length > 0);
}

/** Until a sync has applied the change, there is no telling its differences from the old ones. */
function isChangeApplied({ state, images, expectation }: ImageFacts): boolean {
  return state.reached.synced ?? (images.missing.length === 0 && expectation.file === undefined);
}

function isExcused(facts: ImageFacts, resource: ResourceStatus): boolean {
  if (!facts.baseline.outOfSync.includes(keyOf(resource)) || mayUseImage(facts, resource)) return false;
  return resource.requiresPruning === true || isChangeApplied(facts);
}

export function driftOf(facts: ImageFacts): Drift {
  const outOfSync = facts.resources.filter(({ status }) => status === 'OutOfSync');
  return {
    pending: outOfSync.filter((resource) => !isExcused(facts, resource)),
    excused: outOfSync.filter((resource) => isExcused(facts, resource)),
  };
}
