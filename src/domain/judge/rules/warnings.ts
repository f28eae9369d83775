import { templateImages } from '../../common/cluster.js';
import { isReady } from '../../observer/instance.js';
import { driftOf } from '../facts/drift.js';
import { changedUnreadable } from '../facts/image-presence.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { type Finding, pass } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { hasFailed } from '../operation.js';
import { nameOf, namesOf } from '../resources.js';
import { hasHiddenPods } from './rolling.js';

/** Says what a pass does not rest on. It never holds one back. */
export function warnOfWeakEvidence(view: RolloutView): Finding {
  const warnings = [
    unseenWorkloads,
    unreadableResources,
    withoutPods,
    rewrittenImages,
    partialSync,
    unrelatedFailedSync,
  ].flatMap((warn) => warn(view));
  return pass({ warnings: [...warnings, ...driftOf(view).excuses] });
}

/** Hidden pods and accepted pauses have warnings of their own. */
function withoutPods(view: RolloutView): string[] {
  const { targetWorkloads, requested, images } = view;
  const hasEvidence = (workload: WorkloadView): boolean =>
    workload.newPods.some((pod) => isReady(pod) || pod.status?.phase === 'Succeeded') ||
    hasHiddenPods(workload) ||
    workload.progress.missing !== undefined ||
    workload.kind === 'Job';
  const groups = requested.all
    .filter((image) => !images.onlyInHooks.includes(image))
    .map((image) => ({
      what: image,
      workloads: targetWorkloads.filter((one) => requested.isAmong(image, one.images)),
    }));
  return (requested.all.length > 0 ? groups : [{ what: 'this change', workloads: targetWorkloads }])
    .filter(({ workloads }) => workloads.length > 0 && !workloads.some(hasEvidence))
    .map(
      ({ what, workloads }) =>
        `No pod has run ${what} yet: it is only in the template of ${namesOf(workloads.map(({ ref }) => ref))}.`,
    );
}

function unreadableResources(view: RolloutView): string[] {
  const unreadable = view.images.onlyReported.length > 0 ? changedUnreadable(view) : [];
  if (unreadable.length === 0) return [];
  return [
    `The sync changed ${namesOf(unreadable)}, which is taken to have the image. Grant slipway "get" on that kind to have it checked.`,
  ];
}

function rewrittenImages({ targetWorkloads }: RolloutView): string[] {
  return targetWorkloads
    .filter(({ hasRewrittenImages }) => hasRewrittenImages)
    .map(
      ({ ref, template }) =>
        `Admission has rewritten the images of ${nameOf(ref)} to ${templateImages(template).join(', ')}.`,
    );
}

/** No hook is known, or the rollout would wait for a full sync. But a new one would not show. */
function partialSync({ state }: RolloutView): string[] {
  if (state.partialSyncAt === undefined) return [];
  return ['The change was applied by a sync that runs no hooks. If the app has any, sync it in full.'];
}

function unseenWorkloads({ seesWorkloads, images: { onlyReported } }: RolloutView): string[] {
  if (!seesWorkloads) {
    return [
      "slipway cannot see the app's pods, so the verdict rests on Argo CD's status. If they run in another cluster, set ARGO_URL; otherwise run slipway doctor.",
    ];
  }
  if (onlyReported.length === 0) return [];
  return [
    `No workload that slipway can read has ${onlyReported.join(', ')}: the verdict rests on Argo CD's status, and on no pod.`,
  ];
}

function unrelatedFailedSync({ operation }: RolloutView): string[] {
  if (!operation || !hasFailed(operation)) return [];
  return [sentence(`The app's last sync, which this version did not need, failed: ${cleanMessage(operation.message)}`)];
}
