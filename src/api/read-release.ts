import { Outage } from '../domain/common/errors.js';
import { checkKnownId } from '../domain/common/validation.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { hasFreedId } from '../domain/rollout/freed-id.js';
import type { ApiServices } from './types.js';

/** Answers while either the ledger or Temporal does. */
export async function readRelease({ ledger, releases }: ApiServices, id: string): Promise<ReleaseResult> {
  const recorded = await ledger.getRelease(checkKnownId(id)).catch((error: unknown) => {
    if (!(error instanceof Outage)) throw error;
  });
  // The id of a release that no worker took may have been used again.
  if (recorded?.finishedAt && !hasFreedId(recorded)) return recorded;
  try {
    return await releases.releaseStatus(id);
  } catch (error) {
    if (recorded && error instanceof Outage) return recorded;
    throw error;
  }
}
