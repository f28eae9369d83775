// Versions that no app may be given.
import { Refusal } from '../common/errors.js';
import { sameRepository, splitImage } from '../common/image.js';
import type { RolloutRequest } from './request.js';

export interface Block {
  /** With a tag, a digest or both. */
  image: string;
  reason: string;
  by: string;
  since: string;
}

/** Where both have a digest it decides, since a tag may have been moved to a repaired build. */
export function covers({ image: blocked }: Block, image: string, registryProxy?: string): boolean {
  if (!sameRepository(blocked, image, registryProxy)) return false;
  const [one, other] = [splitImage(blocked), splitImage(image)];
  if (one.digest && other.digest) return one.digest === other.digest;
  return one.tag !== undefined && one.tag === other.tag;
}

export function describeBlock({ image, reason, by, since }: Block): string {
  return `${image} is blocked by ${by} since ${since}: ${reason}`;
}

/** Throws a `Refusal` unless the request may have these images. Returns the warnings of one that may. */
export function checkBlocks(
  images: string[],
  blocks: Block[],
  { breakGlass, dryRun }: Pick<RolloutRequest, 'breakGlass' | 'dryRun'>,
  registryProxy?: string,
): string[] {
  const met = blocks.filter((block) => images.some((image) => covers(block, image, registryProxy)));
  return met.map((block) => {
    if (breakGlass) return `Passed a block with --break-glass (${breakGlass}). ${describeBlock(block)}`;
    if (dryRun) return `A real rollout would be refused. ${describeBlock(block)}`;
    throw new Refusal(
      'blocked',
      `${describeBlock(block)}. Deploy another version, lift the block with "slipway unblock ${block.image}", or pass it with --break-glass REASON.`,
    );
  });
}
