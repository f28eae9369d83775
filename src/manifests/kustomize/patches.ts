// What a patch does to the images of the resources before it.
import { type ContainerImage, containerImages, resourcesIn } from '../containers.js';
import { at, type Data, listAt, type Path, textAt } from '../yaml/data.js';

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

function isSelected(
  selector: { kind?: string; name?: string },
  { kind, resource, laterNames }: ContainerIdentity,
): boolean {
  // A target's name is a regular expression, of which only the wildcard is in common use.
  const [start = '', ...parts] = selector.name?.split('.*') ?? [];
  const fits = (name: string): boolean =>
    parts.length === 0 ? name === start : name.startsWith(start) && name.endsWith(parts.at(-1) ?? '');
  const names = resource === undefined ? [] : [resource, ...(laterNames ?? [])];
  const matchesKind = kind !== undefined && (selector.kind ?? kind) === kind;
  return matchesKind && (!selector.name || names.some(fits));
}

const selectorOf = (target: Data | undefined): { kind?: string; name?: string } => ({
  kind: textAt(target, 'kind'),
  name: textAt(target, 'name'),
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
  const selector = (kind?: string, name?: string): { kind?: string; name?: string } =>
    target ? selectorOf(target) : { kind, name };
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
