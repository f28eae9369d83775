import { Outage, UnknownRollout } from '../domain/common/errors.js';
import { checkKnownId } from '../domain/common/validation.js';
import { hasFreedId } from '../domain/rollout/freed-id.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { ApiServices } from './types.js';

/** Answers while either the ledger or Temporal does, because argo-watcher's older clients give up at one failed read. */
export async function readRollout({ ledger, rollouts }: ApiServices, id: string): Promise<RolloutResult> {
  const recorded = await ledger.get(checkKnownId(id)).catch((error: unknown) => {
    if (!(error instanceof Outage)) throw error;
  });
  // The id of a rollout that no worker took may have been used again.
  if (recorded?.finishedAt && !hasFreedId(recorded)) return recorded;
  try {
    return await rollouts.status(id);
  } catch (error) {
    if (!(error instanceof Outage)) throw error;
    if (recorded) return recorded;
    // The CLI takes this answer as its cue to ask for a release.
    if (await ledger.getRelease(id).catch(() => undefined)) throw new UnknownRollout(id);
    throw error;
  }
}
