// Whether the version of an earlier release is still in place, for a start that attaches to it.
import { UsageError } from '../domain/common/errors.js';
import { releaseForAttach, rolloutsOfLastStage, whyNotTheSameRelease } from '../domain/release/attach.js';
import type { ReleaseRequest } from '../domain/release/request.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { hasFreedId } from '../domain/rollout/freed-id.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { withUndoneBy } from './undone-by.js';

type Sources = Parameters<typeof withUndoneBy>[0];

/** The ledger's rows of these rollouts, each with what has undone it. Unlike `status`, it throws if it cannot find out. */
export async function recordedRollouts(sources: Sources, ids: string[]): Promise<RolloutResult[]> {
  const rows = await Promise.all(ids.map((id) => sources.ledger.get(id)));
  return Promise.all(rows.flatMap((row) => (row ? withUndoneBy(sources, row) : [])));
}

/** `release`, or `superseded` if it was `released` and its version has since left its last stage. */
export async function asItStands(sources: Sources, release: ReleaseResult): Promise<ReleaseResult> {
  return releaseForAttach(release, await recordedRollouts(sources, rolloutsOfLastStage(release)));
}

/**
 * Temporal starts a new workflow for an id that is past its retention, but every read of that id answers with the
 * ledger's earlier row. So the start itself must say if that row is another release, or has been undone.
 */
export async function attachIfRecorded(
  sources: Sources,
  request: ReleaseRequest,
  started: ReleaseResult,
): Promise<ReleaseResult> {
  const earlier = await sources.ledger.getRelease(started.id).catch(() => undefined);
  if (!earlier || earlier.status === 'running' || hasFreedId(earlier)) return started;
  const mismatch = whyNotTheSameRelease(started.id, request, earlier);
  if (mismatch) throw new UsageError(mismatch);
  return asItStands(sources, earlier);
}
