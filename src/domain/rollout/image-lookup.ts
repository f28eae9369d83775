// What registries say about a rollout's images, and what follows from it.
import { formatDuration, SECOND } from '../common/duration.js';
import { formatImage, repositoryOf, splitImage } from '../common/image.js';
import { type Outcome, outcomeFor } from './result.js';

/** For how long an image may be missing, since a job may deploy while its push is still being stored. */
export const MISSING_TIMEOUT = 10 * SECOND;

export type ImageLookup =
  /** For an image of several platforms, `digest` is that of the index. */
  | { kind: 'found'; digest: string }
  | { kind: 'missing' }
  /** The configuration file does not list the image's registry, so nobody was asked. */
  | { kind: 'not-listed' }
  /** `warning` is a whole sentence that names the registry. `isTemporary` if asking again at once may help. */
  | { kind: 'unknown'; warning: string; isTemporary?: boolean };

/** The host of an image's registry, in lower case. Docker Hub's is `docker.io`, under any of its names. */
export const registryOf = (image: string): string => repositoryOf(image).replace(/\/.*/, '');

/** `name:tag@digest`. An image that has a digest keeps its own. */
export function pinned(image: string, digest: string): string {
  return formatImage({ digest, ...splitImage(image) });
}

export interface LookupPolicy {
  /** Whether `tag@digest` is to be written. */
  pin: boolean;
  isRollback: boolean;
  breakGlass?: string;
}

export type CheckedImages =
  { kind: 'usable'; images: string[]; warnings: string[] } | { kind: 'ended'; outcome: Outcome };

export type Answer = { image: string; lookup: ImageLookup };

/** A rollback is never pinned, since its tag may now name another build than the one that ran well. */
export function needsDigest(image: string, { pin, isRollback }: LookupPolicy): boolean {
  return pin && !isRollback && splitImage(image).digest === undefined;
}

function missingOutcome(missing: string[], { isRollback }: LookupPolicy): Outcome {
  const what = `${missing.join(', ')} ${missing.length > 1 ? 'are' : 'is'} not in the registry`;
  const advice = isRollback
    ? 'Name another version with --to, or pass --break-glass REASON if the nodes still hold this one.'
    : "Check the name and the tag, that the build has pushed it, and that slipway's credentials may read it.";
  return outcomeFor(
    'image-missing',
    `${what} after ${formatDuration(MISSING_TIMEOUT)}, so nothing was written. ${advice}`,
  );
}

/** Undefined if the answer gives the digest. */
function cannotPinOutcome({ image, lookup }: Answer): Outcome | undefined {
  const what = `${image} cannot be pinned, so nothing was written`;
  const otherWays = 'give the image as NAME:TAG@DIGEST, or drop --pin and slipway/pin';
  if (lookup.kind === 'not-listed') {
    const advice = `Add ${registryOf(image)} to "registries" in the configuration file, ${otherWays}.`;
    return outcomeFor('invalid-request', `${what}: slipway may not ask its registry. ${advice}`);
  }
  if (lookup.kind !== 'unknown') return undefined;
  return outcomeFor('registry-unreachable', `${what}. ${lookup.warning} Deploy again once it answers, ${otherWays}.`);
}

function warningsOf({ image, lookup }: Answer, { pin, isRollback, breakGlass }: LookupPolicy): string[] {
  const warnings = lookup.kind === 'unknown' ? [lookup.warning] : [];
  if (lookup.kind === 'missing')
    warnings.push(`${image} is not in the registry, which was passed with --break-glass (${breakGlass}).`);
  if (pin && isRollback && splitImage(image).digest === undefined)
    warnings.push(`${image} is not pinned: a rollback writes a version as it ran, and its tag may have moved since.`);
  return warnings;
}

/** The images to write, or why nothing may be written. */
export function checkAnswers(answers: Answer[], policy: LookupPolicy): CheckedImages {
  const missing = answers.filter(({ lookup }) => lookup.kind === 'missing').map(({ image }) => image);
  const passesMissing = policy.isRollback && policy.breakGlass !== undefined;
  if (missing.length > 0 && !passesMissing) return { kind: 'ended', outcome: missingOutcome(missing, policy) };

  const toPin = answers.filter(({ image }) => needsDigest(image, policy));
  const outcome = toPin.map(cannotPinOutcome).find(Boolean);
  if (outcome) return { kind: 'ended', outcome };

  const images = answers.map((answer) => (toPin.includes(answer) ? withDigestFound(answer) : answer.image));
  return { kind: 'usable', images, warnings: answers.flatMap((answer) => warningsOf(answer, policy)) };
}

export function withDigestFound({ image, lookup }: Answer): string {
  return lookup.kind === 'found' ? pinned(image, lookup.digest) : image;
}
