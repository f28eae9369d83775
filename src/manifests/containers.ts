import { parseImage } from '../domain/common/image.js';
import { isKnown } from './version.js';
import { at, childrenOf, type Data, type Path, textAt } from './yaml/data.js';
import { YamlError } from './yaml/documents.js';
import { parseYaml } from './yaml/file.js';

export interface ContainerImage {
  image: string;
  /** Of the `image` field, starting with the number of its document. */
  path: Path;
  /** Of the same field, inside its resource. */
  field: Path;
  container?: string;
  kind?: string;
  resource?: string;
  /** Of the resource. */
  metadata?: Data;
}

const CONTAINER_LISTS = ['containers', 'initContainers', 'ephemeralContainers'];

/** Spares parsing most other files, above all large CRDs, where `image` opens a schema. */
export const mayNameImage = (text: string): boolean =>
  /containers/i.test(text) && /\bimage["']?[ \t]*:(?![ \t]*\r?\n *[\w-]+:\s)/.test(text);

/** Like `mayNameImage`, for any field that `imageFieldsOf` finds. */
export const mayMentionImage = (text: string): boolean =>
  /image(name)?\\?["']?[ \t]*:(?![ \t]*\r?\n *[\w-]+:\s)/i.test(text);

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
      metadata: at(data, ['metadata']),
    })),
  );
}

/** The map or list that a string holds as YAML or JSON, if it does. */
export function nestedYaml(text: string): Data | undefined {
  if (!/:\s|":/.test(text)) return undefined;
  try {
    const [data] = parseYaml(text).data;
    return typeof data === 'object' && data ? data : undefined;
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}

export interface ImageField {
  image: string;
  /** Inside the resource. It may lead on into YAML that is held in a string. */
  path: Path;
  isContainer: boolean;
}

/** Under `container`, `script` or `steps` of a workflow, as an operator's `imageName`, or in a string of YAML. */
function otherImageFields(data: Data | undefined, path: Path): ImageField[] {
  if (typeof data !== 'string') {
    const children = childrenOf(data).filter(([key]) => key !== 'metadata' && (path.length > 0 || key !== 'status'));
    return children.flatMap(([key, child]) => otherImageFields(child, [...path, key]));
  }
  const image = data.trim();
  const isImage = /image(name)?$/i.test(String(path.at(-1))) && isKnown(parseImage(image) ?? {});
  if (isImage) return [{ image, path, isContainer: false }];
  return mayMentionImage(data) ? otherImageFields(nestedYaml(data), path) : [];
}

/** Every field of one resource that names an image. Nothing is taken from a Secret. */
export function imageFieldsOf(resource: Data): ImageField[] {
  if (['Secret', 'CustomResourceDefinition'].includes(textAt(resource, 'kind') ?? '')) return [];
  const containers = imageFields(resource, []).map((path) => ({
    image: textAt(resource, ...path) ?? '',
    path,
    isContainer: true,
  }));
  const known = new Set(containers.map(({ path }) => JSON.stringify(path)));
  return [...containers, ...otherImageFields(resource, []).filter(({ path }) => !known.has(JSON.stringify(path)))];
}
