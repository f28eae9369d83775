// Jobs are deleted once they have ended, by `ttlSecondsAfterFinished` or a hook's policy, so slipway notes how they did.
import type { ResourceRef } from '../../common/application.js';
import { createdAt } from '../baseline.js';
import { keyOf } from '../resources.js';
import type { JudgeState, SeenJob } from '../state.js';
import { isOperationFromBefore, syncResultAt, workloadAt } from './lookup.js';
import type { WorkloadFacts, WorkloadView } from './types.js';

const MAX_JOBS = 50;

function describeJob({ images, progress, newPods, object }: WorkloadView): SeenJob {
  if (!progress.missing) return { images, state: 'complete' };
  const hasFailed = progress.health === 'Degraded';
  if (hasFailed) return { images, state: 'failed', message: progress.missing };
  const hasFailedPod = newPods.some(({ status }) => status?.phase === 'Failed');
  return {
    images,
    state: hasFailedPod ? 'failing' : 'running',
    expires: object.spec?.ttlSecondsAfterFinished !== undefined,
  };
}

export function recordJobs({ state, workloads, operation }: WorkloadFacts): JudgeState['jobs'] {
  // A hook that is left from an earlier sync says nothing of the present one.
  const isLeftOver = ({ hook, object }: WorkloadView): boolean =>
    hook && createdAt(object) < (operation?.startedAt ?? '');
  const jobs = workloads.filter((workload) => workload.kind === 'Job' && !isLeftOver(workload));
  if (jobs.length === 0) return state.jobs;
  const all = { ...state.jobs, ...Object.fromEntries(jobs.map((job) => [keyOf(job.ref), describeJob(job)])) };
  return Object.fromEntries(Object.entries(all).slice(-MAX_JOBS));
}

/** How a Job that is gone was last seen, if it was. */
export function deletedJobAt(facts: WorkloadFacts, ref: ResourceRef): SeenJob | undefined {
  return ref.kind === 'Job' && !workloadAt(facts, ref) ? facts.state.jobs?.[keyOf(ref)] : undefined;
}

/** Whether a Job of the app has run and been deleted, with nothing known against it. Argo CD then calls it out of sync. */
export function isExpiredJob(facts: WorkloadFacts, ref: ResourceRef): boolean {
  if (ref.kind !== 'Job' || !facts.seesWorkloads || workloadAt(facts, ref)) return false;
  const seen = deletedJobAt(facts, ref);
  if (seen?.state === 'failed' || seen?.state === 'failing') return false;
  // Someone deleted it before it had ended.
  if (seen?.state === 'running' && !seen.expires) return false;
  // A Job with a fixed name is made again for each version, so only one that the change's sync applied has run.
  const wasApplied = facts.state.reached.synced === true && syncResultAt(facts, ref)?.status === 'Synced';
  const hasRunVersion = seen?.state === 'complete' && seen.images.some((image) => facts.requested.has(image));
  return wasApplied || hasRunVersion;
}

/** The images of the Jobs, hooks aside, that completed and were deleted. */
export function imagesOfExpiredJobs(facts: WorkloadFacts): string[] {
  return facts.resources.flatMap((resource) => {
    const seen = deletedJobAt(facts, resource);
    return seen?.state === 'complete' ? seen.images : [];
  });
}

/** The images of the deleted hooks that the app's operation ran. Before 3.1, Argo CD does not say. */
export function imagesOfDeletedHooks(facts: WorkloadFacts): string[] {
  if (isOperationFromBefore(facts)) return [];
  const hooks = [...facts.syncResultsByKey.values()].filter(
    ({ hookType, hookPhase }) => hookType && hookPhase === 'Succeeded',
  );
  return hooks.flatMap((hook) => (hook.images ? [] : (deletedJobAt(facts, hook)?.images ?? [])));
}
