// The baseline of a merge, which Argo CD may have applied before slipway hears of it.
import { revisionsOf, sourcesOf } from '../common/application.js';
import { type AppView, templateImages, type Workload } from '../common/cluster.js';
import { SECOND } from '../common/duration.js';
import { satisfies } from '../common/image.js';
import { type Baseline, createdAt, takeBaseline } from '../judge/baseline.js';
import { operationOf, resourcesOf, revisionsOfOperation } from '../judge/operation.js';
import { keyOf, refOf } from '../judge/resources.js';

/** The last baseline that is known to be from before the merge. */
export interface KeptBaseline {
  baseline: Baseline;
  /** Whether the app may have gone unwatched between then and the merge. */
  hasGap: boolean;
}

export interface Merge {
  images: string[];
  /** Epoch milliseconds. */
  mergedAt: number;
  /** Whether git has shown that Argo CD has neither compared nor synced a revision that has the merge. */
  isUnseenByArgo: boolean;
  registryProxy?: string;
}

/** The revisions of the app's last comparison and of its last sync, each in source order. */
export function revisionListsOf({ app }: AppView): string[][] {
  const operation = operationOf(app);
  return [revisionsOf(app.status?.sync), operation ? revisionsOfOperation(operation) : []];
}

/** Changes whenever something from git may have reached the app, in whichever of its watches that shows first. */
export function deliveryKey(view: AppView): string {
  const templates = (view.workloads ?? []).map(({ object }) => [object.templateHash, templateImages(object)]);
  return JSON.stringify([revisionListsOf(view), sourcesOf(view.app.spec), templates]);
}

/** The kept baseline, brought up to date with whatever in the present `view` cannot be the merge's doing. */
export function baselineAtMerge(
  { baseline, hasGap }: KeptBaseline,
  view: AppView,
  merge: Merge,
  now: number,
): Baseline {
  const present = takeBaseline(view, now);
  const workloads = view.workloads ?? [];
  if (merge.isUnseenByArgo && !workloads.some((workload) => hasImages(workload, merge))) return present;

  // While the app was watched, only another commit can have changed a workload without the baseline showing it.
  const mayBeOutdated = (key: string): boolean =>
    hasGap || baseline.workloads[key]?.templateHash !== present.workloads[key]?.templateHash;
  const updated = workloads
    .filter((workload) => !hasImages(workload, merge) && predatesMerge(view, workload, merge))
    .map((workload) => keyOf(refOf(workload)))
    .filter(mayBeOutdated);
  const updatedWorkloads = Object.entries(present.workloads).filter(([key]) => updated.includes(key));
  return {
    ...baseline,
    unhealthy: [
      ...baseline.unhealthy.filter((key) => !updated.includes(key)),
      ...present.unhealthy.filter((key) => updated.includes(key)),
    ],
    workloads: { ...baseline.workloads, ...Object.fromEntries(updatedWorkloads) },
  };
}

function hasImages({ object, lender }: Workload, { images, registryProxy }: Merge): boolean {
  return templateImages(lender ?? object).some((live) => images.some((image) => satisfies(live, image, registryProxy)));
}

/** The last sync did not change it, and its template and pods are older than the merge. */
function predatesMerge({ app }: AppView, workload: Workload, { mergedAt }: Merge): boolean {
  const key = keyOf(refOf(workload));
  const synced = resourcesOf(operationOf(app)).find((resource) => keyOf(resource) === key);
  if (/(created|configured|replaced)$/.test(synced?.message ?? '')) return false;
  const { appliedAt } = workload.object;
  const times = [...workload.pods.map(createdAt), ...(appliedAt ? [appliedAt] : [])];
  // Kubernetes cuts its times to whole seconds.
  return times.length > 0 && times.every((time) => Date.parse(time) + SECOND <= mergedAt);
}
