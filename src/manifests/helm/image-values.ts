// The values that name an image, recognised by their shape.
import { type ImageRef, parseImage } from '../../domain/common/image.js';
import {
  changedFields,
  digestKeyIn,
  type Fields,
  isKnown,
  omittedAlgorithm,
  type Version,
  versionIn,
  withVersion,
} from '../version.js';
import { at, childrenOf, type Data, type Path, textAt } from '../yaml/data.js';

export interface ImageValue {
  names: string[];
  version: Version;
  /** The key that holds the name. */
  nameKey: Path;
  /** The key that holds the tag, or is to hold it. */
  tagKey: Path;
  /** The keys to set for the wanted version. */
  updates(wanted: ImageRef, where: string, defaultTag?: string): [key: Path, value: string][];
}

/** A key for the name, and one for the tag beside it. Only `repository` counts without that neighbour. */
const KEY_PAIRS = [
  ['repository', 'tag'],
  ['repo', 'tag'],
  ['image', 'tag'],
  ['image', 'imageTag'],
  ['imageName', 'imageTag'],
  ['imageRepository', 'imageTag'],
  // Last, since beside one of the others it is a container's name.
  ['name', 'tag'],
] as const;
/** `host:5000`, `v1@sha256:…` and `sha256:…` all have the shape of a whole image. */
const IMAGE_PART_KEY = /(registry|host|proxy|tag|version|digest|^sha)$/i;
/** `user:password` has the shape of an image too, and what is found ends up in messages. */
const CREDENTIAL_KEY = /(secret|credential|password|token)s?$/i;
const GLOBAL_REGISTRIES = [['imageRegistry'], ['image', 'registry'], ['registry']];
const GLOBAL_TAGS = [['image', 'tag'], ['imageTag'], ['tag']].map((key) => ['global', ...key]);

const mentionsImage = (path: Path): boolean => path.slice(-2).some((key) => /image/i.test(String(key)));
const hasScalar = (data: Data, key: string): boolean => at(data, [key]) === null || typeof at(data, [key]) === 'string';

/** Only the templates know whether a global registry applies, so each reading counts. */
function namesOf(values: Data, block: Data, repository: string): string[] {
  const under = (registry: string): string => `${registry.replace(/\/$/, '')}/${repository}`;
  const own = textAt(block, 'registry');
  const hasHost = /^[^/]*[.:][^/]*\//.test(repository);
  const global = GLOBAL_REGISTRIES.flatMap((key) => textAt(values, 'global', ...key) ?? []);
  const names = [...(hasHost ? [] : global.map(under)), own ? under(own) : repository];
  return [...new Set(names)].filter((name) => parseImage(name));
}

function imageInSeveralKeys(values: Data, block: Data, path: Path): ImageValue | undefined {
  const pair = KEY_PAIRS.find(([name, tag]) => textAt(block, name) && (name === 'repository' || hasScalar(block, tag)));
  if (!pair) return undefined;
  const [nameField, tagField] = pair;
  const repository = textAt(block, nameField) ?? '';
  const digestField = digestKeyIn((key) => at(block, [key]));
  const hasVersionKey = hasScalar(block, tagField) || digestField;
  const looksLikeRepository = nameField === 'repository' || repository.includes('/');
  const isImage = mentionsImage([...path, nameField]) || (hasVersionKey && looksLikeRepository);
  const names = namesOf(values, block, repository);
  if (!isImage || names.length === 0 || isKnown(parseImage(repository) ?? {})) return undefined;

  const globalTag = GLOBAL_TAGS.find((key) => textAt(values, ...key));
  const ownTag = [...path, tagField];
  const tagKey = hasScalar(block, tagField) ? ownTag : (globalTag ?? ownTag);
  const digest = digestField && (textAt(block, digestField) ?? '');
  const omitted = omittedAlgorithm(digestField, digest);
  const current: Fields = {
    tag: at(values, tagKey) === undefined ? undefined : (textAt(values, ...tagKey) ?? ''),
    digest: digest && omitted + digest,
  };
  return {
    names,
    version: versionIn(current),
    nameKey: [...path, nameField],
    tagKey,
    updates(wanted, where, defaultTag) {
      const next = changedFields(current, wanted, where, defaultTag);
      const updates: [Path, string | undefined][] = [
        [tagKey, next.tag],
        [[...path, digestField ?? ''], next.digest?.replace(omitted, '')],
      ];
      return updates.filter((update): update is [Path, string] => update[1] !== undefined);
    },
  };
}

/** Whether the keys say that the text is something else. A component may be called `proxy` or `externalSecrets` too. */
function onlyLooksLikeImage({ name }: ImageRef, path: Path): boolean {
  const [key, parent] = [String(path.at(-1)), String(path.at(-2))];
  if (/image$/i.test(key) || (parent === 'images' && name.includes('/'))) return false;
  const isImagePart = IMAGE_PART_KEY.test(key) && !name.includes('/');
  return isImagePart || CREDENTIAL_KEY.test(key) || CREDENTIAL_KEY.test(parent);
}

/** `redis:6379` is an address, so a name without a slash is an image only under a key that says so. */
function imageInOneString(values: Data, text: string, path: Path): ImageValue | undefined {
  const image = parseImage(text);
  if (!image || !isKnown(image) || onlyLooksLikeImage(image, path)) return undefined;
  const isNamed = mentionsImage(path) || path.at(-1) === 'repository';
  if (!isNamed && !image.name.includes('/')) return undefined;
  const { name, ...version } = image;
  const names = isNamed ? namesOf(values, at(values, path.slice(0, -1)) ?? null, name) : [];
  return {
    names: [...new Set([...names, name])],
    version,
    nameKey: path,
    tagKey: path,
    updates: (wanted) => [[path, withVersion(text, wanted)]],
  };
}

export function imageValues(values: Data): ImageValue[] {
  const found: ImageValue[] = [];
  const visit = (data: Data, path: Path): void => {
    const value =
      typeof data === 'string' ? imageInOneString(values, data.trim(), path) : imageInSeveralKeys(values, data, path);
    if (value) found.push(value);
    for (const [key, child] of childrenOf(data)) visit(child, [...path, key]);
  };
  visit(values, []);
  return found;
}

/** The tag that charts commonly fall back on while an image's own is empty. */
export const globalTagIn = (values: Data): string | undefined =>
  GLOBAL_TAGS.map((key) => textAt(values, ...key)).find(Boolean);
