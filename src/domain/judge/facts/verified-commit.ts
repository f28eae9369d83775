// What the commit under `slipway verify` changed. It may have been synced before the baseline was taken.
import type { ResourceRef } from '../../common/application.js';
import type { Pod, WorkloadObject } from '../../common/cluster.js';
import { SECOND } from '../../common/duration.js';
import { createdAt } from '../baseline.js';
import type { VerifiedCommit } from '../expectation.js';
import { nameOf } from '../resources.js';
import { unreadyPods } from './lookup.js';
import type { WorkloadView } from './types.js';

/** Undefined where the commit could not be rendered. */
export function isListedAsChanged({ resources }: VerifiedCommit, ref: ResourceRef): boolean | undefined {
  return resources?.includes(nameOf(ref));
}

/** Without a render, a workload counts if Argo CD has changed it since the commit was made. */
export function isChangedByCommit(commit: VerifiedCommit, ref: ResourceRef, { appliedAt }: WorkloadObject): boolean {
  // Kubernetes cuts its times to whole seconds.
  const isAppliedSince = appliedAt === undefined || Date.parse(appliedAt) + SECOND > commit.committedAt;
  return isListedAsChanged(commit, ref) ?? isAppliedSince;
}

/** A ConfigMap or a Secret can break a workload that renders as before, in the pods that use it and start after the commit. */
export function mayFailOnNewSettings(
  { resources = [], committedAt }: VerifiedCommit,
  { pods, template }: WorkloadView,
): boolean {
  const changed = resources.filter((name) => /^(ConfigMap|Secret)\//.test(name));
  const mayUseChanged = ({ usesSettings }: Pod): boolean =>
    // A pod whose spec was not seen may use any: admission can add to what its template names.
    changed.some((name) => (usesSettings?.includes(name) ?? true) || template.usesSettings?.includes(name));
  const down = unreadyPods(pods);
  return down.some(mayUseChanged) && down.every((pod) => Date.parse(createdAt(pod)) > committedAt);
}
