// Which resources differ between two versions of an app, random values aside.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { differences } from '../yaml/data.js';
import { YamlError } from '../yaml/documents.js';
import { type Resource, resourcesOf } from './resources.js';

const MAX_RESOURCES = 1000;

/** The documents of two renders of the same files. */
export type RenderedTwice = [first: string[], second: string[]];

export interface ChangedResources {
  /** `Kind/name` of each that was added, changed or removed. Hooks are not among them. */
  resources: string[];
  changesHooks: boolean;
}

interface Sample {
  resource: Resource;
  hasRandomName: boolean;
  randomPaths: string[];
}

const pathsThatDiffer = (one: Resource, other: Resource | undefined): string[] =>
  differences(one.data, other?.data).map(({ path }) => JSON.stringify(path));

/** A resource with a random name is known by its kind and its position among such. */
function byKey(resources: Resource[], again: Resource[]): Map<string, Resource> {
  const stableIds = new Set(again.map(({ id }) => id));
  let position = 0;
  return new Map(resources.map((one) => [stableIds.has(one.id) ? one.id : `${one.kind} ${position++}`, one]));
}

async function samplesOf(renders: RenderedTwice, unchanged: Set<string>): Promise<Map<string, Sample>> {
  const [first, second]: [Resource[], Resource[]] = [[], []];
  for (const [documents, resources] of [[renders[0], first] as const, [renders[1], second] as const]) {
    for (const document of documents.filter((one) => !unchanged.has(one))) {
      resources.push(...resourcesOf(document));
      await nextTurn();
    }
  }
  const again = byKey(second, first);
  const samples = [...byKey(first, second)].map(([key, resource]): [string, Sample] => [
    key,
    { resource, hasRandomName: key !== resource.id, randomPaths: pathsThatDiffer(resource, again.get(key)) },
  ]);
  return new Map(samples);
}

function hasChanged(before: Sample | undefined, after: Sample | undefined): boolean {
  if (!before || !after) return true;
  const random = new Set([...before.randomPaths, ...after.randomPaths]);
  return pathsThatDiffer(before.resource, after.resource).some((path) => !random.has(path));
}

/** Undefined if a document that differs is not valid YAML, or too many differ to list. */
export async function changedResources(
  before: RenderedTwice,
  after: RenderedTwice,
): Promise<ChangedResources | undefined> {
  const others = [before[1], ...after].map((documents) => new Set(documents));
  const unchanged = new Set(before[0].filter((document) => others.every((documents) => documents.has(document))));
  try {
    const [old, current] = [await samplesOf(before, unchanged), await samplesOf(after, unchanged)];
    const changed = [...new Map([...old, ...current])]
      .filter(([key]) => hasChanged(old.get(key), current.get(key)))
      .map(([, sample]) => sample);
    const names = changed.flatMap(({ resource, hasRandomName }) =>
      resource.isHook || hasRandomName ? [] : resource.name,
    );
    const resources = [...new Set(names)].sort();
    if (resources.length > MAX_RESOURCES) return undefined;
    return {
      resources,
      changesHooks: changed.some(({ resource }) => resource.isHook),
    };
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}
