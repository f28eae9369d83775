import { at, childrenOf, type Data, type Path, textAt } from './yaml/data.js';

export interface ContainerImage {
  image: string;
  /** Of the `image` field, starting with the number of its document. */
  path: Path;
  /** Of the same field, inside its resource. */
  field: Path;
  container?: string;
  kind?: string;
  resource?: string;
}

const CONTAINER_LISTS = ['containers', 'initContainers', 'ephemeralContainers'];

/** Spares parsing most other files, above all large CRDs, where `image` opens a schema. */
export const mayNameImage = (text: string): boolean =>
  /containers/i.test(text) && /\bimage["']?[ \t]*:(?![ \t]*\r?\n *[\w-]+:\s)/.test(text);

/** The resources in a file's documents, with `List`s and JSON arrays taken apart. */
export function resourcesIn(data: Data, path: Path = []): { data: Data; path: Path }[] {
  if (Array.isArray(data)) return data.flatMap((item, index) => resourcesIn(item, [...path, index]));
  const [kind, items] = [textAt(data, 'kind'), at(data, ['items'])];
  if (kind?.endsWith('List') && Array.isArray(items)) return resourcesIn(items, [...path, 'items']);
  return data instanceof Map ? [{ data, path }] : [];
}

/** Looks at any depth, which covers job templates and custom resources that embed a pod. */
function imageFields(data: Data, path: Path): Path[] {
  const isContainer = typeof path.at(-1) === 'number' && CONTAINER_LISTS.includes(String(path.at(-2)));
  if (isContainer) return textAt(data, 'image') ? [[...path, 'image']] : [];
  return childrenOf(data).flatMap(([key, child]) =>
    typeof child === 'string' ? [] : imageFields(child, [...path, key]),
  );
}

export function containerImages(documents: Data[]): ContainerImage[] {
  return resourcesIn(documents).flatMap(({ data, path }) =>
    imageFields(data, []).map((field) => ({
      image: textAt(data, ...field) ?? '',
      path: [...path, ...field],
      field,
      container: textAt(data, ...field.slice(0, -1), 'name'),
      kind: textAt(data, 'kind'),
      resource: textAt(data, 'metadata', 'name'),
    })),
  );
}
