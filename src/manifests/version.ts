// How a version is spread over the fields that hold it.
import { formatImage, type ImageRef, isDigest, isTag, splitImage } from '../domain/common/image.js';
import { cannotWrite } from './repo.js';
import type { Data } from './yaml/data.js';

export type Version = Omit<ImageRef, 'name'>;

/** The texts of a tag field and of the digest field beside it. Undefined where there is no such key. */
export interface Fields {
  tag?: string;
  digest?: string;
}

/** A tag field may also hold `tag@digest`, or a digest alone. What is not well-formed counts as unknown. */
export function versionIn(fields: Fields): Version {
  const [first = '', second] = (fields.tag ?? '').split('@');
  const digest = [fields.digest, second, first].find((text) => text !== undefined && isDigest(text));
  return { ...(isTag(first) && { tag: first }), ...(digest && { digest }) };
}

/** The key beside a tag that holds its digest. A `sha` may be a commit's instead. */
export function digestKeyIn(valueOf: (key: string) => Data | undefined): string | undefined {
  return ['digest', 'imageDigest', 'sha'].find((key) => {
    const value = valueOf(key);
    if (typeof value !== 'string') return value === null;
    return key !== 'sha' || !value || isDigest(omittedAlgorithm(key, value) + value);
  });
}

/** The prefix that the digest in this key lacks: charts with a `sha` key put the algorithm in their templates. */
export const omittedAlgorithm = (key: string | undefined, digest: string | undefined): string =>
  key === 'sha' && !digest?.includes(':') ? 'sha256:' : '';

export function versionOf(image: string): Version {
  const { tag, digest } = splitImage(image);
  return versionIn({ tag, digest });
}

export const isKnown = ({ tag, digest }: Version): boolean => Boolean(tag ?? digest);

/** A digest that was not asked for does not count as set: it would keep the old content under a tag that has moved. */
export function isSetTo({ tag, digest }: Version, wanted: Version): boolean {
  return digest === wanted.digest && (wanted.tag === undefined || tag === wanted.tag);
}

/** `current` at the wanted version. Its name stays as it is spelt, and so does the form `tag@digest`. */
export function withVersion(current: string, wanted: Version): string {
  const { name, tag, digest } = splitImage(current);
  return formatImage({ name, tag: wanted.tag ?? (digest ? tag : undefined), digest: wanted.digest });
}

/** The fields that must change, with their new texts. `defaultTag` is the one that applies while the tag is empty. */
export function changedFields(current: Fields, wanted: ImageRef, where: string, defaultTag?: string): Fields {
  const next = nextFields(current, wanted, defaultTag);
  if (!next) {
    const missing = wanted.digest ? 'tag' : 'digest';
    throw cannotWrite(`${where} needs a ${missing} too: deploy ${wanted.name}:TAG@sha256:DIGEST.`);
  }
  return {
    ...(next.tag !== undefined && next.tag !== current.tag && { tag: next.tag }),
    ...(next.digest !== undefined && next.digest !== current.digest && { digest: next.digest }),
  };
}

/** Undefined if the fields cannot hold the wanted version. */
function nextFields(current: Fields, { tag, digest }: Version, defaultTag?: string): Fields | undefined {
  if (current.tag === undefined && current.digest) return digest ? { digest } : undefined;
  if (!digest) return { tag, digest: current.digest && '' };
  const inTagField = versionIn({ tag: current.tag });
  if (current.digest !== undefined && !inTagField.digest) return { tag, digest };
  const digestField = current.digest && digest;
  if (inTagField.digest && !inTagField.tag)
    return { tag: current.tag?.replace(inTagField.digest, digest), digest: digestField };
  const kept = tag ?? inTagField.tag ?? defaultTag;
  return kept ? { tag: `${kept}@${digest}`, digest: digestField } : undefined;
}
