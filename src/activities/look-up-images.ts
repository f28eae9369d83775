import { pause } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { checkBlocks } from '../domain/rollout/blocks.js';
import {
  type Answer,
  checkAnswers,
  type CheckedImages,
  type LookupPolicy,
  MISSING_TIMEOUT,
  needsDigest,
  withDigestFound,
} from '../domain/rollout/image-lookup.js';
import type { Ledger } from '../ledger/types.js';
import type { Registries } from '../registry/registries.js';
import { withHeartbeat } from './heartbeat.js';

interface Dependencies {
  registries: Registries;
  ledger: Pick<Ledger, 'blocks'>;
  registryProxy?: string;
  missingTimeoutMs?: number;
}

type Policy = LookupPolicy & { dryRun?: boolean };

export interface RegistryActivities {
  /** The images to write, pinned if `policy` says so. Writes nothing. */
  lookUpImages(images: string[], policy: Policy): Promise<CheckedImages>;
}

const LOOKUPS_PER_IMAGE = 10;
/** A registry that is silent must not hold up a rollback. */
const ROLLBACK_TIMEOUT_MS = 3 * SECOND;

export function createRegistryActivities(dependencies: Dependencies): RegistryActivities {
  const { registries, ledger, registryProxy, missingTimeoutMs = MISSING_TIMEOUT } = dependencies;

  /** A passing failure is waited out only if the answer is needed: for a digest, or for an image that was missing. */
  async function awaitAnswer(image: string, policy: LookupPolicy, signal: AbortSignal): Promise<Answer> {
    const deadline = Date.now() + missingTimeoutMs;
    let isAnswerNeeded = needsDigest(image, policy);
    for (;;) {
      const lookup = await registries.lookUp(image, signal, policy.isRollback ? ROLLBACK_TIMEOUT_MS : undefined);
      isAnswerNeeded ||= lookup.kind === 'missing';
      const mayChange = lookup.kind === 'missing' || (lookup.kind === 'unknown' && lookup.isTemporary);
      const timeLeft = deadline - Date.now();
      if (!mayChange || !isAnswerNeeded || timeLeft <= 0) return { image, lookup };
      await pause(Math.min(timeLeft, missingTimeoutMs / LOOKUPS_PER_IMAGE), signal);
    }
  }

  async function checkImages(images: string[], policy: Policy, signal: AbortSignal): Promise<CheckedImages> {
    const answers = await Promise.all(images.map((image) => awaitAnswer(image, policy, signal)));
    const checked = checkAnswers(answers, policy);
    if (checked.kind === 'ended') return checked;
    // Only now is it known whether a tag is another name of a blocked digest.
    const blockWarnings = checkBlocks(answers.map(withDigestFound), await ledger.blocks(), policy, registryProxy);
    return { ...checked, warnings: [...checked.warnings, ...blockWarnings] };
  }

  return {
    lookUpImages(images, policy) {
      const waitingFor = `the registry to confirm ${images.length > 1 ? `${images.length} images` : images[0]}`;
      return withHeartbeat(
        (signal) => checkImages(images, policy, signal),
        SECOND,
        () => ({ waitingFor }),
      );
    },
  };
}
