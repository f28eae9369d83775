import { Outage } from '../domain/common/errors.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import type { Services } from './types.js';

/** Answers while either the ledger or Temporal does, because argo-watcher's older clients give up at one failed read. */
export async function readRollout({ desk, slipway }: Services, id: string): Promise<RolloutResult> {
  const recorded = await desk.recorded(id).catch((error: unknown) => {
    if (error instanceof Outage) return null;
    throw error;
  });
  // The id of a rollout that no worker took may have been used again.
  if (recorded?.finishedAt && recorded.reason?.code !== 'no-worker') return recorded;
  try {
    return await slipway.status(id);
  } catch (error) {
    if (recorded && error instanceof Outage) return recorded;
    throw error;
  }
}
