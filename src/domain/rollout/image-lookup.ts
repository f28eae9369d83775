// What registries say about a rollout's images, and what follows from it.
import { formatImage, splitImage } from '../common/image.js';

export type ImageLookup =
  /** For an image of several platforms, `digest` is that of the index. */
  | { kind: 'found'; digest: string }
  | { kind: 'missing' }
  /** The configuration file does not list the image's registry, so nobody was asked. */
  | { kind: 'not-listed' }
  /** `warning` is a whole sentence that names the registry. */
  | { kind: 'unknown'; warning: string };

/** `name:tag@digest`. An image that has a digest keeps its own. */
export function pinned(image: string, digest: string): string {
  return formatImage({ digest, ...splitImage(image) });
}
