// What the commit under `slipway verify` changed. It may have been synced before the baseline was taken.
import type { ResourceRef } from '../../common/application.js';
import type { WorkloadObject } from '../../common/cluster.js';
import { SECOND } from '../../common/duration.js';
import type { VerifiedCommit } from '../expectation.js';
import { nameOf } from '../resources.js';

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
