// What the renders before and after an edit show of one requested image.
import { parseImage, sameRepository, satisfies, splitImage } from '../../domain/common/image.js';
import type { RenderedApp, RenderedImage } from './rendered-app.js';

export type Finding =
  | { kind: 'set' }
  /** Neither render has the image. */
  | { kind: 'absent' }
  /** With no edit, the render has the version, and others in `places`. Two renders cannot tell whether those are pinned. */
  | { kind: 'mixed'; places: RenderedImage[] }
  /** `places` are those at fault, as they render after the edit. */
  | { kind: 'no-effect' | 'mangled' | 'left-behind'; places: RenderedImage[] };

export interface Comparison {
  before: RenderedImage[];
  after: RenderedImage[];
  registryProxy?: string;
}

export interface Request {
  image: string;
  /** False if the files seemed to have the version already. */
  isEdited: boolean;
  /** An annotation names its places, and so may leave others behind. */
  isNamed: boolean;
}

/** Also those whose tag is so mangled that it seems part of the name, as in `api:v2:v1`. */
export function placesOf(images: RenderedImage[], wanted: string, proxy?: string): RenderedImage[] {
  const nameOf = (image: string): string => splitImage(splitImage(image).name).name;
  return images.filter(({ image }) => sameRepository(nameOf(image), wanted, proxy));
}

/** A digest that was not asked for would keep the old content running. */
export function isVersion(image: string, wanted: string, proxy?: string): boolean {
  return (
    Boolean(parseImage(image)) &&
    satisfies(image, wanted, proxy) &&
    splitImage(image).digest === splitImage(wanted).digest
  );
}

/** Whether the render has the image, and has it nowhere at another version. */
export function isEverywhere(images: RenderedImage[], wanted: string, proxy?: string): boolean {
  const places = placesOf(images, wanted, proxy);
  return places.length > 0 && places.every(({ image }) => isVersion(image, wanted, proxy));
}

/** How many places of the render have the wanted version. */
export function countArrived({ images }: RenderedApp, wanted: string, proxy?: string): number {
  return placesOf(images, wanted, proxy).filter(({ image }) => isVersion(image, wanted, proxy)).length;
}

const countOf = (places: RenderedImage[], image: string): number => places.filter((one) => one.image === image).length;

/** The places whose image is in fewer places afterwards. Counting needs no names, which may hold a tag or a hash. */
export function replacedPlaces({ before, after }: Comparison): RenderedImage[] {
  return before.filter(({ image }) => countOf(after, image) < countOf(before, image));
}

/** The places whose image is in more places afterwards. */
export const changedPlaces = ({ before, after }: Comparison): RenderedImage[] =>
  replacedPlaces({ before: after, after: before });

/** A template has added to the tag what the tag had already, as in `1.2-slim-slim`. */
function isDoubled(image: string, wanted: string): boolean {
  const [tag = '', wantedTag] = [splitImage(image).tag, splitImage(wanted).tag];
  if (!wantedTag || tag === wantedTag) return false;
  const hasSuffixTwice = tag.startsWith(wantedTag) && wantedTag.endsWith(tag.slice(wantedTag.length));
  return hasSuffixTwice || (tag.endsWith(wantedTag) && wantedTag.startsWith(tag.slice(0, -wantedTag.length)));
}

/** Templates print a version in several forms, so its tag or its digest is enough. An old digest wins over a new tag. */
function staysOn(image: string, oldImage: string, wanted: string): boolean {
  const [own, old, asked] = [splitImage(image), splitImage(oldImage), splitImage(wanted)];
  if (own.digest && old.digest) return own.digest === old.digest;
  if (!own.tag) return image === oldImage;
  const followsWantedTag = own.tag === asked.tag && !own.digest;
  return own.tag === old.tag && !followsWantedTag;
}

export function findingFor({ image: wanted, isEdited, isNamed }: Request, comparison: Comparison): Finding {
  const { registryProxy: proxy } = comparison;
  const [before, after] = [placesOf(comparison.before, wanted, proxy), placesOf(comparison.after, wanted, proxy)];
  if (before.length + after.length === 0) return { kind: 'absent' };
  if (!isEdited) {
    const places = after.filter(({ image }) => !satisfies(image, wanted, proxy));
    if (places.length === after.length) return { kind: 'no-effect', places };
    return places.length > 0 && !isNamed ? { kind: 'mixed', places } : { kind: 'set' };
  }

  const others = after.filter(({ image }) => !isVersion(image, wanted, proxy));
  if (after.length > 0 && others.length === 0) return { kind: 'set' };
  const changed = changedPlaces({ before, after });
  if (changed.length === 0) return { kind: 'no-effect', places: others };
  const hasArrived = changed.some(({ image }) => isVersion(image, wanted, proxy));
  const mangled = changed.filter(({ image }) => !hasArrived || !parseImage(image) || isDoubled(image, wanted));
  if (mangled.length > 0) return { kind: 'mangled', places: mangled };

  const replaced = replacedPlaces({ before, after });
  const leftBehind = others.filter(({ image }) => replaced.some((old) => staysOn(image, old.image, wanted)));
  return leftBehind.length > 0 && !isNamed ? { kind: 'left-behind', places: leftBehind } : { kind: 'set' };
}
