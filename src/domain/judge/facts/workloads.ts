// The first layer of facts: the Application, and each of its workloads beside the baseline.
import { type AppView, templateImages, type Workload } from '../../common/cluster.js';
import { extend } from '../extend.js';
import { primaryOf } from '../kinds/flagger.js';
import { KINDS, templateOwnerOf } from '../kinds/index.js';
import { operationOf, resourcesOf } from '../operation.js';
import { keyOf, refOf } from '../resources.js';
import { isRolledByFlagger, progressUnderFlagger } from './canaries.js';
import { isOutOfSync, mayBeChangedBySync, predatesRollout } from './lookup.js';
import { RequestedImages } from './requested-images.js';
import { imagesAsApplied } from './rewritten-images.js';
import type { ApplicationFacts, JudgeInput, WorkloadFacts, WorkloadView } from './types.js';
import { isChangedByCommit } from './verified-commit.js';

export function workloadFacts(input: JudgeInput, { app, workloads: seen }: AppView): WorkloadFacts {
  const operation = operationOf(app);
  const resources = (app.status?.resources ?? []).filter(({ hook }) => !hook);
  const application: ApplicationFacts = extend(input, {
    app,
    operation,
    resources,
    requested: new RequestedImages(input.expectation.images, input.expectation.registryProxy),
    syncResultsByKey: new Map(resourcesOf(operation).map((resource) => [keyOf(resource), resource])),
    outOfSyncKeys: new Set(resources.filter(({ status }) => status === 'OutOfSync').map(keyOf)),
  });
  const workloads = describeWorkloads(application, seen ?? []);
  return extend(application, {
    seesWorkloads: seen !== undefined,
    workloads,
    targetWorkloads: workloads.filter(({ isTarget, hook }) => isTarget && !hook),
    workloadsByKey: new Map(workloads.map((workload) => [keyOf(workload.ref), workload])),
  });
}

function describeWorkloads(facts: ApplicationFacts, all: Workload[]): WorkloadView[] {
  const views = all.map((workload) => describeWorkload(facts, workload, all));
  // A primary is not in git. It is the change's once Flagger has promoted the change to it.
  const promoted = views
    .filter(({ isTarget, progress }) => isTarget && !progress.missing)
    .map((view) => primaryOf(view, views));
  return views.map((view) => (promoted.includes(view) ? { ...view, isTarget: true } : view));
}

function describeWorkload(facts: ApplicationFacts, workload: Workload, all: Workload[]): WorkloadView {
  const { baseline } = facts;
  const ref = refOf(workload);
  const rules = KINDS[workload.kind];
  const template = templateOwnerOf(workload, all);
  const before = baseline.workloads[keyOf(ref)];
  const hasNewSpec = !before || before.generation !== template.metadata.generation;
  const hasNewTemplate = before?.templateHash ? before.templateHash !== template.templateHash : hasNewSpec;
  const liveImages = templateImages(template);
  const templateId = template.templateHash ?? liveImages.join();
  const images = imagesAsApplied(facts, { ref, templateId, hasNewTemplate }, liveImages);
  // While a workload is out of sync its template is about to change, so pods from before say nothing of the version.
  const isAboutToChange = isOutOfSync(facts, ref) && !facts.state.reached.synced;
  const newPods = rules
    .currentPods(workload, template)
    .filter((pod) => !(isAboutToChange && predatesRollout(baseline, before, pod)));
  const view: WorkloadView = extend(workload, {
    ref,
    rules,
    template,
    images,
    hasRewrittenImages: images.join() !== liveImages.join(),
    isRolledByFlagger: isRolledByFlagger(workload, all),
    templateId,
    progress: rules.progress(workload, template),
    before,
    hasNewSpec,
    hasNewTemplate,
    isTarget: false,
    newPods,
  });
  view.isTarget = isTarget(facts, view);
  return view.isRolledByFlagger ? { ...view, progress: progressUnderFlagger(facts, view, all) } : view;
}

function isTarget(facts: ApplicationFacts, workload: WorkloadView): boolean {
  const { expectation, requested } = facts;
  const { ref, images, template, hasNewTemplate } = workload;
  if (expectation.verifies) return isChangedByCommit(expectation.verifies, ref, template);
  if (images.some((image) => requested.has(image))) return true;
  return expectation.file !== undefined && (hasNewTemplate || mayBeChangedBySync(facts, workload));
}
