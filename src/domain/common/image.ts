export interface ImageRef {
  /** Registry and repository, as written. */
  name: string;
  tag?: string;
  digest?: string;
}

const MAX_LENGTH = 600;
const HOST = /^(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d+)?$/;
const PATH_PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^(?:sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;

export const isTag = (text: string): boolean => TAG.test(text);
export const isDigest = (text: string): boolean => DIGEST.test(text);

function splitHost(name: string): { host?: string; path: string[] } {
  const [first = '', ...rest] = name.split('/');
  const isHost = rest.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost');
  return isHost ? { host: first, path: rest } : { path: [first, ...rest] };
}

/** Cuts `name[:tag][@digest]` apart without checking the parts. */
export function splitImage(text: string): ImageRef {
  const at = text.indexOf('@');
  const tagged = at < 0 ? text : text.slice(0, at);
  const colon = tagged.lastIndexOf(':');
  const hasTag = colon > tagged.lastIndexOf('/');
  return {
    name: hasTag ? tagged.slice(0, colon) : tagged,
    ...(hasTag && { tag: tagged.slice(colon + 1) }),
    ...(at >= 0 && { digest: text.slice(at + 1) }),
  };
}

/** The parts of a well-formed image reference, which may lack both tag and digest; otherwise undefined. */
export function parseImage(text: string): ImageRef | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const image = splitImage(text);
  const { host, path } = splitHost(image.name);
  const wellFormed =
    (host === undefined || HOST.test(host)) &&
    path.every((part) => PATH_PART.test(part)) &&
    (image.tag === undefined || isTag(image.tag)) &&
    (image.digest === undefined || isDigest(image.digest));
  return wellFormed ? image : undefined;
}

export function formatImage({ name, tag, digest }: ImageRef): string {
  return name + (tag ? `:${tag}` : '') + (digest ? `@${digest}` : '');
}

/** The full repository of a name or reference: `nginx:1.27` gives `docker.io/library/nginx`. */
export function repositoryOf(image: string): string {
  const { host = 'docker.io', path } = splitHost(splitImage(image).name);
  const registry = host.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, 'docker.io');
  return [registry, ...(registry === 'docker.io' && path.length === 1 ? ['library'] : []), ...path].join('/');
}

/** Whether two names or references mean one repository. Either may carry the registry proxy as a prefix. */
export function sameRepository(one: string, other: string, proxy?: string): boolean {
  if (splitImage(one).name === splitImage(other).name) return true;
  const bare = (image: string): string =>
    repositoryOf(proxy && image.startsWith(`${proxy}/`) ? image.slice(proxy.length + 1) : image);
  return bare(one) === bare(other) || repositoryOf(one) === repositoryOf(other);
}

/** Whether `actual` is the version that `wanted` asks for. A wanted digest decides alone, as it does for the kubelet. */
export function satisfies(actual: string, wanted: string, proxy?: string): boolean {
  const [has, asks] = [splitImage(actual), splitImage(wanted)];
  const sameVersion = asks.digest ? has.digest === asks.digest : has.tag === asks.tag;
  return sameVersion && sameRepository(actual, wanted, proxy);
}

/** Whether each list has every version that the other asks for. */
export function sameVersions(some: readonly string[], others: readonly string[]): boolean {
  const hasAll = (images: readonly string[], wanted: readonly string[]): boolean =>
    wanted.every((one) => images.some((image) => satisfies(image, one)));
  return hasAll(some, others) && hasAll(others, some);
}

/** Whether the two lists ask for different versions of some repository. */
export function conflict(some: readonly string[], others: readonly string[], proxy?: string): boolean {
  return some.some((one) => others.some((other) => sameRepository(one, other, proxy) && !satisfies(one, other, proxy)));
}

/** `checkout` of `ghcr.io/acme/checkout`: what stays the same when admission points an image at a mirror. */
export const lastSegmentOf = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

export function isDigestOnly(image: string): boolean {
  const { tag, digest } = splitImage(image);
  return tag === undefined && digest !== undefined;
}
