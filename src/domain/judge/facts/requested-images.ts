import { sameRepository, satisfies, splitImage } from '../../common/image.js';

/** Whether the image's tag is that of `source`, or has it as a part. */
export function isTagDerived(image: string, source: string): boolean {
  const parts = (reference: string): string => `-${(splitImage(reference).tag ?? '').replaceAll('_', '-')}-`;
  return splitImage(source).tag !== undefined && parts(image).includes(parts(source));
}

/** Compares images with those that a rollout asks for, allowing for the registry proxy. */
export class RequestedImages {
  constructor(
    readonly all: string[],
    private readonly registryProxy: string | undefined,
  ) {}

  /** Whether `image` is a requested version. */
  has(image: string): boolean {
    return this.all.some((wanted) => this.isAmong(wanted, [image]));
  }

  isAmong(wanted: string, images: string[]): boolean {
    return images.some((image) => satisfies(image, wanted, this.registryProxy));
  }

  /** Those of `images` that are some version of `wanted`'s repository. */
  versionsOf(wanted: string, images: string[]): string[] {
    return images.filter((image) => sameRepository(image, wanted, this.registryProxy));
  }

  /** What `images` has in place of a requested version, if it lacks one. */
  replacementIn(images: string[]): string | undefined {
    return this.all.flatMap((wanted) => (this.isAmong(wanted, images) ? [] : this.versionsOf(wanted, images)))[0];
  }

  /** Whether the image's tag is a requested one, or a chart has made it from one, as `v2-worker` from `v2`. */
  hasDerivedTag(image: string): boolean {
    return this.all.some((wanted) => isTagDerived(image, wanted));
  }
}
