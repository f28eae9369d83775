import { driftOf } from '../facts/drift.js';
import type { RolloutView } from '../facts/types.js';
import { type Finding, pass } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { hasFailed } from '../operation.js';
import { nameOf } from '../resources.js';

/** Says what a pass does not rest on. It never holds one back. */
export function warnOfWeakEvidence(view: RolloutView): Finding {
  const drifted = driftOf(view).excused.map(
    (one) => `${nameOf(one)} was out of sync before this rollout, and still is.`,
  );
  return pass({ warnings: [...unseenWorkloads(view), ...drifted, ...unrelatedFailedSync(view)] });
}

function unseenWorkloads({ seesWorkloads, images: { onlyReported } }: RolloutView): string[] {
  if (!seesWorkloads) {
    return [
      "slipway cannot see the app's pods, so the verdict rests on Argo CD's status. If they run in another cluster, set ARGO_URL; otherwise run slipway doctor.",
    ];
  }
  if (onlyReported.length === 0) return [];
  return [`No workload that slipway can read has ${onlyReported.join(', ')}: the verdict rests on Argo CD's status.`];
}

function unrelatedFailedSync({ operation }: RolloutView): string[] {
  if (!operation || !hasFailed(operation)) return [];
  return [sentence(`The app's last sync, which this version did not need, failed: ${cleanMessage(operation.message)}`)];
}
