// Which of a rollout's images the app did not have when the rollout began.
import { sameRepository, satisfies, splitImage } from '../common/image.js';

/** `running` may have a registry proxy as a prefix. Undefined where they cannot tell: none were seen, or tags have become digests. */
export function imagesNotYetRunning(images: string[], running: string[]): string[] | undefined {
  const missing = images.filter((image) => !running.some((one) => satisfies(one, image) || one.endsWith(`/${image}`)));
  const mayRunByDigest = (image: string): boolean =>
    !splitImage(image).digest && running.some((one) => sameRepository(one, image) && !splitImage(one).tag);
  return running.length === 0 || missing.some(mayRunByDigest) ? undefined : missing;
}
