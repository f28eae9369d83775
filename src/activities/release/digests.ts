import { endWith, type ReleaseEnd } from '../../domain/release/gate.js';
import type { ReleaseRequest } from '../../domain/release/request.js';
import { releaseOutcomeFor } from '../../domain/release/result.js';
import { movedTag } from '../../domain/release/withdrawal.js';
import { withDigestFound } from '../../domain/rollout/image-lookup.js';
import type { Registries } from '../../registry/registries.js';
import { withHeartbeat } from '../heartbeat.js';
import type { RegistryActivities } from '../look-up-images.js';

interface Dependencies extends RegistryActivities {
  registries: Registries;
}

export type ResolvedImages =
  /** `images` are those to write. */
  { kind: 'resolved'; images: string[]; imagesWithDigests: string[]; warnings: string[] } | ReleaseEnd;

export interface DigestActivities {
  /** Looks the images up as a rollout would, and notes which digests their tags name. */
  resolveImages(request: ReleaseRequest, pin: boolean): Promise<ResolvedImages>;
  /** Ends the release if a tag names another digest by now. A registry that does not answer is a warning. */
  checkTags(tags: { image: string; digest: string }[]): Promise<{ kind: 'unmoved'; warnings: string[] } | ReleaseEnd>;
}

export function createDigestActivities({ registries, lookUpImages }: Dependencies): DigestActivities {
  return {
    resolveImages: ({ images, breakGlass, dryRun }, pin) =>
      withHeartbeat(async (signal) => {
        const checked = await lookUpImages(images, { pin, isRollback: false, breakGlass, dryRun });
        if (checked.kind === 'ended') {
          const { code = 'internal-error', message = '' } = checked.outcome.reason ?? {};
          return endWith(releaseOutcomeFor(code, message));
        }
        const withDigest = async (image: string): Promise<string> =>
          pin ? image : withDigestFound({ image, lookup: await registries.lookUp(image, signal) });
        const imagesWithDigests = await Promise.all(checked.images.map(withDigest));
        return { kind: 'resolved', images: checked.images, imagesWithDigests, warnings: checked.warnings };
      }),

    checkTags: (tags) =>
      withHeartbeat(async (signal) => {
        const answers = await Promise.all(
          tags.map(async (tag) => ({ ...tag, lookup: await registries.lookUp(tag.image, signal) })),
        );
        for (const { image, digest, lookup } of answers) {
          if (lookup.kind === 'found' && lookup.digest !== digest)
            return endWith(movedTag(image, digest, lookup.digest));
        }
        const warnings = answers.flatMap(({ lookup }) => (lookup.kind === 'unknown' ? lookup.warning : []));
        return { kind: 'unmoved', warnings };
      }),
  };
}
