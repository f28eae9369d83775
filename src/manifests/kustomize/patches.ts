// What a patch does to the images of the resources before it.
import { type ContainerImage, containerImages, resourcesIn } from '../containers.js';
import { at, type Data, listAt, type Path, textAt } from '../yaml/data.js';
import { fitsPattern, fitsSelector } from './selectors.js';

/** As much as is known of the container that an image belongs to. */
export type ContainerIdentity = Partial<Omit<ContainerImage, 'image' | 'path'>> & {
  /** The names that the resource got from prefixes and suffixes. */
  laterNames?: string[];
};

export interface PatchEffect {
  affects(container: ContainerIdentity): boolean;
  /** Absent if the patch deletes what it affects. */
  sets?: { image: string; path: Path; added: ContainerIdentity };
}

interface Selector {
  kind?: string;
  name?: string;
  labels?: string;
  annotations?: string;
}

function isSelected(selector: Selector, { kind, resource, laterNames, metadata }: ContainerIdentity): boolean {
  const names = resource === undefined ? [] : [resource, ...(laterNames ?? [])];
  if (kind === undefined || !fitsPattern(selector.kind ?? kind, kind)) return false;
  if (selector.name && !names.some((name) => fitsPattern(selector.name ?? '', name))) return false;
  return (
    fitsSelector(selector.labels, at(metadata, ['labels'])) &&
    fitsSelector(selector.annotations, at(metadata, ['annotations']))
  );
}

const selectorOf = (target: Data | undefined): Selector => ({
  kind: textAt(target, 'kind'),
  name: textAt(target, 'name'),
  labels: textAt(target, 'labelSelector'),
  annotations: textAt(target, 'annotationSelector'),
});

function jsonPatch(operations: Data[], target: Data | undefined): PatchEffect[] {
  return operations.flatMap((operation, index): PatchEffect[] => {
    const pointer = textAt(operation, 'path') ?? '';
    const op = textAt(operation, 'op') ?? '';
    const targetsContainers = /containers(\/(\d+|-)(\/image)?)?$/i.test(pointer);
    if (!['add', 'replace', 'remove'].includes(op) || !targetsContainers) return [];
    const inserts = op === 'add' && /\/(\d+|-)$/.test(pointer);
    const affects = (container: ContainerIdentity): boolean =>
      !inserts &&
      isSelected(selectorOf(target), container) &&
      `/${container.field?.join('/')}/`.startsWith(`${pointer}/`);
    const value = at(operation, ['value']);
    const items = Array.isArray(value) ? listAt(value).map((_, item) => [item, 'image']) : [];
    const fields = typeof value === 'string' ? [[]] : value instanceof Map ? [['image']] : items;
    const { kind, name: resource } = selectorOf(target);
    const setting = fields.flatMap((field): PatchEffect[] => {
      const image = textAt(value, ...field);
      const added = { kind, resource, field: [...pointer.split('/').slice(1), ...field] };
      const isImageField = field.length === 0;
      const sets = image ? { image, path: [0, index, 'value', ...field], added } : undefined;
      return sets ? [{ affects: isImageField ? affects : () => false, sets }] : [];
    });
    return typeof value === 'string' ? setting : [{ affects }, ...setting];
  });
}

function mergePatch(documents: Data[], target: Data | undefined): PatchEffect[] {
  const selector = (kind?: string, name?: string): Selector => (target ? selectorOf(target) : { kind, name });
  const deletions = resourcesIn(documents)
    .filter(({ data }) => textAt(data, '$patch') === 'delete')
    .map(({ data }) => selector(textAt(data, 'kind'), textAt(data, 'metadata', 'name')))
    .map((deleted): PatchEffect => ({ affects: (container) => isSelected(deleted, container) }));
  const images = containerImages(documents).map(({ image, path, ...added }): PatchEffect => ({
    affects: (container) =>
      container.container === added.container && isSelected(selector(added.kind, added.resource), container),
    sets: { image, path, added },
  }));
  return [...deletions, ...images];
}

export function effectsOf(documents: Data[], target: Data | undefined): PatchEffect[] {
  const [first] = documents;
  return Array.isArray(first) ? jsonPatch(first, target) : mergePatch(documents, target);
}
