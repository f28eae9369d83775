import type { ArgoConnections } from '../argo/types.js';
import { orElse } from '../async.js';
import { templateImages } from '../domain/common/cluster.js';
import { SECOND } from '../domain/common/duration.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { canBeUndone, undoneInCluster } from '../domain/rollout/undone.js';
import { findUndoing } from '../ledger/history.js';
import type { Ledger } from '../ledger/types.js';

interface Sources {
  ledger: Ledger;
  /** Without it, only what slipway itself did is found. */
  argo?: ArgoConnections;
  registryProxy?: string;
}

const CLUSTER_TIMEOUT_MS = 2 * SECOND;
const CLUSTER_NOT_READ = 'Argo CD did not answer, so slipway cannot say whether this version still runs.';

async function runningImages(argo: ArgoConnections, app: string): Promise<string[]> {
  const view = await argo.for(app).view(app);
  return view?.workloads?.flatMap(({ object }) => templateImages(object)) ?? [];
}

/** `result`, with what has since taken its version away, if anything has. */
export async function withUndoneBy(
  { ledger, argo, registryProxy }: Sources,
  result: RolloutResult,
): Promise<RolloutResult> {
  if (!canBeUndone(result)) return result;
  let undoneBy = await findUndoing(ledger, result, registryProxy);
  // Only a version that was seen to run can be missed in the cluster.
  if (!undoneBy && argo && result.status === 'deployed' && !result.unverified) {
    const running = await orElse(runningImages(argo, result.app), CLUSTER_TIMEOUT_MS, undefined);
    if (!running) return { ...result, warnings: [...result.warnings, CLUSTER_NOT_READ] };
    undoneBy = undoneInCluster(result, running, registryProxy);
  }
  return undoneBy ? { ...result, undoneBy } : result;
}
