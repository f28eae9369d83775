// The Application and its workloads, and ways to look things up in them.
import type { ResourceRef, SyncedResource } from '../../common/application.js';
import { type AppView, type Pod, templateImages, type Workload } from '../../common/cluster.js';
import { SECOND } from '../../common/duration.js';
import { type Baseline, createdAt, podId, type WorkloadBefore } from '../baseline.js';
import { KINDS, templateOwnerOf } from '../kinds/index.js';
import { imagesOf, operationKey, operationOf, resourcesOf } from '../operation.js';
import { keyOf, refOf } from '../resources.js';
import { RequestedImages } from './requested-images.js';
import type { AppFacts, JudgeInput, WorkloadView } from './types.js';

export function appFacts(input: JudgeInput, { app, workloads: seen }: AppView): AppFacts {
  const operation = operationOf(app);
  const resources = (app.status?.resources ?? []).filter(({ hook }) => !hook);
  const outOfSyncKeys = new Set(resources.filter(({ status }) => status === 'OutOfSync').map(keyOf));
  const requested = new RequestedImages(input.expectation.images, input.expectation.registryProxy);
  const context = { ...input, requested, outOfSyncKeys };
  const workloads = (seen ?? []).map((workload, _index, all) => describeWorkload(context, workload, all));
  return {
    ...context,
    app,
    operation,
    resources,
    seesWorkloads: seen !== undefined,
    workloads,
    targetWorkloads: workloads.filter(({ isTarget, hook }) => isTarget && !hook),
    workloadsByKey: new Map(workloads.map((workload) => [keyOf(workload.ref), workload])),
    syncResultsByKey: new Map(resourcesOf(operation).map((resource) => [keyOf(resource), resource])),
  };
}

type WorkloadContext = JudgeInput & Pick<AppFacts, 'requested' | 'outOfSyncKeys'>;

function describeWorkload(context: WorkloadContext, workload: Workload, all: Workload[]): WorkloadView {
  const { expectation, baseline, requested, outOfSyncKeys } = context;
  const ref = refOf(workload);
  const rules = KINDS[workload.kind];
  const template = templateOwnerOf(workload, all);
  const images = templateImages(template);
  const before = baseline.workloads[keyOf(ref)];
  const hasNewSpec = !before || before.generation !== template.metadata.generation;
  const hasNewTemplate = before?.templateHash ? before.templateHash !== template.templateHash : hasNewSpec;
  const isTarget = images.some((image) => requested.has(image)) || (hasNewSpec && expectation.file !== undefined);
  // While a workload is out of sync its template is about to change, so pods from before say nothing of the version.
  const isAboutToChange = outOfSyncKeys.has(keyOf(ref));
  const newPods = rules
    .currentPods(workload, template)
    .filter((pod) => !(isAboutToChange && predatesRollout(baseline, before, pod)));
  return {
    ...workload,
    ref,
    rules,
    template,
    images,
    templateId: template.templateHash ?? images.join(),
    progress: rules.progress(workload, template),
    before,
    hasNewSpec,
    hasNewTemplate,
    isTarget,
    newPods,
  };
}

/** A pod's time has whole seconds. */
export const isCreatedBefore = (pod: Pod, time: number): boolean => Date.parse(createdAt(pod)) + SECOND <= time;

export function predatesRollout(baseline: Baseline, before: WorkloadBefore | undefined, pod: Pod): boolean {
  const isInBaseline = before?.troubles?.some((container) => container.pod === podId(pod)) ?? false;
  return isInBaseline || isCreatedBefore(pod, baseline.at);
}

export function workloadAt({ workloadsByKey }: AppFacts, ref: ResourceRef): WorkloadView | undefined {
  return workloadsByKey.get(keyOf(ref));
}

export function syncResultAt({ syncResultsByKey }: AppFacts, ref: ResourceRef): SyncedResource | undefined {
  return syncResultsByKey.get(keyOf(ref));
}

export const isOutOfSync = ({ outOfSyncKeys }: AppFacts, ref: ResourceRef): boolean => outOfSyncKeys.has(keyOf(ref));

/** The images of a resource, as far as they are known. */
export function imagesAt(facts: AppFacts, ref: ResourceRef): string[] {
  return workloadAt(facts, ref)?.images ?? syncResultAt(facts, ref)?.images ?? [];
}

export function imagesInTemplates({ workloads }: AppFacts, of: 'hooks' | 'workloads'): string[] {
  return workloads.filter(({ hook }) => hook === (of === 'hooks')).flatMap(({ images }) => images);
}

/** As the app's operation applied them. */
export function imagesInSync({ operation }: AppFacts, of: 'hooks' | 'workloads'): string[] {
  return imagesOf(resourcesOf(operation).filter(({ hookType }) => Boolean(hookType) === (of === 'hooks')));
}

/** As Argo CD reports them, old and finished pods included. */
export const imagesInPods = ({ app }: AppFacts): string[] => app.status?.summary?.images ?? [];

/** Whether the app's operation is the one that had already ended when the rollout began. */
export function isOperationFromBefore({ operation, baseline }: AppFacts): boolean {
  return operationKey(operation) === baseline.finishedOperation;
}

/** Whether a sync since the baseline says that it changed the resource. */
export function wasChangedBySync(facts: AppFacts, ref: ResourceRef): boolean {
  return (
    !isOperationFromBefore(facts) && /(created|configured|replaced)$/.test(syncResultAt(facts, ref)?.message ?? '')
  );
}

/** Whether the workload has a new spec that a sync may have given it. */
export function mayBeChangedBySync(facts: AppFacts, { hasNewSpec, ref }: WorkloadView): boolean {
  return hasNewSpec && !syncResultAt(facts, ref)?.message?.endsWith(' unchanged');
}
