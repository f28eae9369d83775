// What one sighting shows of the requested images.
import type {
  Application,
  OperationState,
  ResourceRef,
  ResourceStatus,
  SyncedResource,
} from '../common/application.js';
import { type AppView, templateImages, type Workload } from '../common/cluster.js';
import { sameRepository, satisfies } from '../common/image.js';
import type { Agenda } from './agenda.js';
import type { Baseline, WorkloadBefore } from './baseline.js';
import type { Expectation } from './expectation.js';
import { imagesOf, operationOf, resourcesOf } from './operation.js';
import type { Observation } from './types.js';
import { keyOf, type Progress, progressOf, refOf, templateOwner } from './workload.js';

export interface SeenWorkload extends Workload {
  ref: ResourceRef;
  /** Those of its template. */
  images: string[];
  progress: Progress;
  before?: WorkloadBefore;
  /** Whether its spec is new since the baseline. */
  touched: boolean;
  /** Whether the verdict rests on it: it has a requested image, or the rendered manifests changed it. */
  carries: boolean;
}

/** Where a requested image shows: in a template that slipway sees, a hook that has run, or only Argo CD's status. */
type Presence = 'template' | 'hook' | 'reported' | 'absent';

export class Scene {
  readonly app: Application;
  readonly operation?: OperationState;
  readonly resources: ResourceStatus[];
  /** False when the destination is a cluster that slipway cannot see. */
  readonly seesWorkloads: boolean;
  readonly workloads: SeenWorkload[];
  /** Hooks aside. */
  readonly carriers: SeenWorkload[];
  readonly missing: string[];
  /** Requested images for which there is only Argo CD's word. */
  readonly reported: string[];
  /** Requested images that only hooks use. */
  readonly hooked: string[];
  private readonly byKey: Map<string, SeenWorkload>;
  private readonly synced: Map<string, SyncedResource>;
  private readonly outOfSync: Set<string>;

  constructor(
    readonly expectation: Expectation,
    readonly baseline: Baseline,
    readonly observation: Observation,
    readonly agenda: Agenda,
    { app, workloads }: AppView,
  ) {
    this.app = app;
    this.operation = operationOf(app);
    this.resources = (app.status?.resources ?? []).filter(({ hook }) => !hook);
    this.synced = new Map(resourcesOf(this.operation).map((resource) => [keyOf(resource), resource]));
    this.outOfSync = new Set(this.resources.filter(({ status }) => status === 'OutOfSync').map(keyOf));
    this.seesWorkloads = workloads !== undefined;
    this.workloads = (workloads ?? []).map((workload, _, all) => this.describe(workload, all));
    this.byKey = new Map(this.workloads.map((workload) => [keyOf(workload.ref), workload]));
    this.carriers = this.workloads.filter(({ carries, hook }) => carries && !hook);
    const presences = expectation.images.map((image) => this.presenceOf(image));
    this.missing = expectation.images.filter((_, index) => presences[index] === 'absent');
    this.reported = expectation.images.filter((_, index) => presences[index] === 'reported');
    this.hooked = expectation.images.filter((_, index) => presences[index] === 'hook');
  }

  /** Whether `image` is a requested version. */
  isRequested(image: string): boolean {
    return this.expectation.images.some((wanted) => this.includes([image], wanted));
  }

  includes(images: string[], wanted: string): boolean {
    return images.some((image) => satisfies(image, wanted, this.expectation.registryProxy));
  }

  /** Those of `images` that are some version of `wanted`'s repository. */
  versionsOf(wanted: string, images: string[]): string[] {
    return images.filter((image) => sameRepository(image, wanted, this.expectation.registryProxy));
  }

  /** What `images` has in place of a requested version, if it lacks one. */
  rivalIn(images: string[]): string | undefined {
    return this.expectation.images.flatMap((wanted) =>
      this.includes(images, wanted) ? [] : this.versionsOf(wanted, images),
    )[0];
  }

  workloadAt(ref: ResourceRef): SeenWorkload | undefined {
    return this.byKey.get(keyOf(ref));
  }

  /** The images of a resource, as far as they are known. */
  imagesAt(ref: ResourceRef): string[] {
    return this.workloadAt(ref)?.images ?? this.syncedAt(ref)?.images ?? [];
  }

  /** What the app's operation says of a resource. */
  syncedAt(ref: ResourceRef): SyncedResource | undefined {
    return this.synced.get(keyOf(ref));
  }

  templateImages(of: 'hooks' | 'workloads'): string[] {
    return this.workloads.filter(({ hook }) => hook === (of === 'hooks')).flatMap(({ images }) => images);
  }

  syncedImages(of: 'hooks' | 'workloads'): string[] {
    return imagesOf(resourcesOf(this.operation).filter(({ hookType }) => Boolean(hookType) === (of === 'hooks')));
  }

  isOutOfSync(ref: ResourceRef): boolean {
    return this.outOfSync.has(keyOf(ref));
  }

  /** Whether a sync may have changed it. An autoscaler, too, gives a workload a new spec. */
  isChanged({ touched, ref }: SeenWorkload): boolean {
    return touched && !this.syncedAt(ref)?.message?.endsWith(' unchanged');
  }

  private describe(workload: Workload, all: Workload[]): SeenWorkload {
    const ref = refOf(workload);
    const template = templateOwner(workload, all);
    const images = templateImages(template);
    const before = this.baseline.workloads[keyOf(ref)];
    const touched = !before || before.generation !== template.metadata.generation;
    const carries = images.some((image) => this.isRequested(image)) || (touched && this.expectation.file !== undefined);
    return { ...workload, ref, images, progress: progressOf(workload, all), before, touched, carries };
  }

  /** Hooks with generated names pile up, and all but the latest tell of earlier versions. */
  private latestHookOf(wanted: string): SeenWorkload | undefined {
    const created = ({ object }: SeenWorkload): string => object.metadata.creationTimestamp ?? '';
    return this.workloads
      .filter(({ hook, images }) => hook && this.versionsOf(wanted, images).length > 0)
      .sort((one, other) => created(one).localeCompare(created(other)))
      .at(-1);
  }

  private presenceOf(wanted: string): Presence {
    const templates = this.templateImages('workloads');
    if (this.includes(templates, wanted)) return 'template';
    const synced = this.syncedImages('workloads');
    const succeeded = this.operation?.phase === 'Succeeded';
    const hook = this.latestHookOf(wanted);
    const hookHasRun =
      (succeeded && this.includes(this.syncedImages('hooks'), wanted)) ||
      (hook && !hook.progress.missing && this.includes(hook.images, wanted));
    // While a workload is yet to get the image too, the hook is not its only user.
    if (hookHasRun && !this.includes(synced, wanted)) return 'hook';
    if (this.versionsOf(wanted, templates).length > 0) return 'absent';

    // Another cluster, or a custom resource that makes pods. The summary has old and finished pods' images too.
    const inPods = this.versionsOf(wanted, this.app.status?.summary?.images ?? []);
    if (this.includes(synced, wanted)) return 'reported';
    const isHookImage = this.versionsOf(wanted, [
      ...this.templateImages('hooks'),
      ...this.syncedImages('hooks'),
    ]).length;
    const onlyThisVersion = inPods.length > 0 && inPods.every((image) => this.includes([image], wanted));
    return onlyThisVersion && !isHookImage && !this.rivalIn(synced) ? 'reported' : 'absent';
  }
}
