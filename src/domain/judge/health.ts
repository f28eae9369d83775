// The rest of the app: what must be Synced and Healthy, and what is excused because it was broken before.
import type { HealthStatus, ResourceRef, ResourceStatus } from '../common/application.js';
import { formatDuration, SECOND } from '../common/duration.js';
import { type Evidence, type Outcome, outcomeFor } from '../rollout/result.js';
import { operationKey } from './operation.js';
import { newPods } from './pods.js';
import { workloadEvidence } from './rolling.js';
import type { Scene, SeenWorkload } from './scene.js';
import type { Pass, Wait } from './types.js';
import { sentence, tidy } from './words.js';
import { isWorse, keyOf, nameOf, worstOf } from './workload.js';

const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'CronJob', 'Job', 'Rollout', 'Pod'];

/** The app's health follows its workloads' a moment later, and until then still tells of the version before. */
const HEALTH_LAG = 1.5 * SECOND;

interface Ailment {
  ref: ResourceRef;
  health: HealthStatus;
  message?: string;
  workload?: SeenWorkload;
  /** Whether the change touched it. */
  changed: boolean;
  excused: boolean;
}

/** Whether the resource has, or may be about to get, a requested image. */
function usesImage(scene: Scene, resource: ResourceStatus): boolean {
  const images = scene.imagesAt(resource);
  if (resource.requiresPruning) return images.some((image) => scene.isRequested(image));
  if (images.length === 0) return WORKLOAD_KINDS.includes(resource.kind);
  return scene.expectation.images.some((wanted) => scene.versionsOf(wanted, images).length > 0);
}

/** The resources that are out of sync: those that a sync has yet to put right, and those that are excused. */
export function drift(scene: Scene): Record<'pending' | 'excused', ResourceStatus[]> {
  const { baseline, expectation, agenda, missing } = scene;
  // Until a sync has applied the change, there is no telling its differences from the old ones.
  const isTold = agenda.clocks.reached.synced ?? (missing.length === 0 && expectation.file === undefined);
  const isExcused = (resource: ResourceStatus): boolean =>
    baseline.outOfSync.includes(keyOf(resource)) &&
    (isTold || resource.requiresPruning === true) &&
    !usesImage(scene, resource);
  const outOfSync = scene.resources.filter(({ status }) => status === 'OutOfSync');
  return { pending: outOfSync.filter((one) => !isExcused(one)), excused: outOfSync.filter(isExcused) };
}

/** Whether this rollout's sync changed the resource. */
export function wasApplied(scene: Scene, ref: ResourceRef): boolean {
  const isNew = operationKey(scene.operation) !== scene.baseline.finishedOperation;
  return isNew && /(created|configured|replaced)$/.test(scene.syncedAt(ref)?.message ?? '');
}

/** A CronJob's health is that of its last run, whichever version that was. */
function cronJobAilment(scene: Scene, workload: SeenWorkload, reported: HealthStatus): Ailment {
  const created = ({ metadata }: SeenWorkload['pods'][number]): string => metadata.creationTimestamp ?? '';
  const last = workload.pods.toSorted((one, other) => created(one).localeCompare(created(other))).at(-1);
  const hasFailed = last?.status?.phase === 'Failed';
  const changed = workload.carries && hasFailed && newPods(scene, workload).includes(last);
  const health = worstOf([reported, hasFailed ? 'Degraded' : 'Healthy']);
  return { ref: workload.ref, health, workload, changed, excused: !changed };
}

function ailmentOf(scene: Scene, resource: ResourceStatus): Ailment {
  const workload = scene.workloadAt(resource);
  const reported = resource.health?.status ?? 'Healthy';
  if (workload?.kind === 'CronJob') return cronJobAilment(scene, workload, reported);
  const changed = workload
    ? workload.carries || scene.isChanged(workload)
    : usesImage(scene, resource) || wasApplied(scene, resource);
  const health = workload ? worstOf([workload.progress.health, reported]) : reported;
  const message = resource.health?.message ?? workload?.progress.missing;
  // Where the pods cannot be seen, a resource of unknown kind may be the one that runs the image.
  const isBystander = !changed && (scene.reported.length === 0 || scene.imagesAt(resource).length > 0);
  const excused = isBystander && scene.baseline.unhealthy.includes(keyOf(resource));
  return { ref: resource, health, message, workload, changed, excused };
}

function ailmentsOf(scene: Scene): Ailment[] {
  const fine = ['Healthy', ...(scene.expectation.settings.acceptSuspended ? ['Suspended'] : [])];
  return scene.resources.map((one) => ailmentOf(scene, one)).filter(({ health }) => !fine.includes(health));
}

/** The app's health, if it is worse than its known ailments explain. Through Kubernetes only workloads have any. */
function unexplainedHealth({ app, expectation }: Scene, ailments: Ailment[]): HealthStatus | undefined {
  const health = app.status?.health?.status ?? 'Unknown';
  const tolerated = expectation.settings.acceptSuspended ? 'Suspended' : 'Healthy';
  return isWorse(health, worstOf([tolerated, ...ailments.map((ailment) => ailment.health)])) ? health : undefined;
}

export function degradation(scene: Scene): Outcome | undefined {
  const { agenda, baseline, expectation, app } = scene;
  const { grace } = expectation.settings;
  const ailments = ailmentsOf(scene);
  const [degraded] = ailments.filter(
    ({ ref, health, changed }) =>
      health === 'Degraded' && changed && !scene.isOutOfSync(ref) && agenda.lasted(`degraded ${keyOf(ref)}`, grace),
  );
  const lasting = `has been Degraded for ${formatDuration(grace)}`;
  if (degraded) {
    const { ref, workload } = degraded;
    const message = tidy(degraded.message);
    const evidence = [{ resource: nameOf(ref), ...(message && { message }) }];
    const text = sentence(`${nameOf(ref)} ${lasting}${message && `: ${message}`}`);
    return outcomeFor('degraded', text, [...evidence, ...(workload ? workloadEvidence(scene, workload) : [])]);
  }

  if (unexplainedHealth(scene, ailments) !== 'Degraded' || baseline.health === 'Degraded') return undefined;
  const unseen = scene.resources.filter((resource) => !scene.workloadAt(resource) && wasApplied(scene, resource));
  if (unseen.length === 0 || !agenda.lasted('degraded app', grace)) return undefined;
  const message = `The app ${lasting}, since the sync that changed ${unseen.slice(0, 3).map(nameOf).join(', ')}.`;
  return outcomeFor('degraded', message, [{ resource: `Application/${app.metadata.name}` }]);
}

/** What still keeps the app from counting as Healthy, or else what is let pass. */
export function healthOf(scene: Scene): Wait | Pass {
  const { app, baseline, resources } = scene;
  if (app.status?.health?.status === 'Healthy') return { warnings: [] };
  const ailments = ailmentsOf(scene);
  const blocking = ailments.find(({ excused }) => !excused);
  if (blocking) {
    const { ref, health, message, workload } = blocking;
    const evidence: Evidence[] = [{ resource: nameOf(ref), message: tidy(message ?? health) }];
    if (workload) evidence.push(...workloadEvidence(scene, workload));
    return { text: `${nameOf(ref)} to be Healthy; it is ${health}`, evidence };
  }

  const warnings = ailments.map(({ ref, health }) =>
    ref.kind === 'CronJob'
      ? `${nameOf(ref)} is ${health}, but not because of a run of this version.`
      : `${nameOf(ref)} was unhealthy before this rollout, and is ${health}.`,
  );
  const unexplained = unexplainedHealth(scene, ailments);
  if (!unexplained) return { warnings };
  // The app's earlier health can stand in only for resources that have none of their own and do not run the images.
  const standsIn =
    scene.seesWorkloads && scene.reported.length === 0 && !resources.some(({ health }) => health?.status);
  if (!standsIn || isWorse(unexplained, baseline.health) || !scene.agenda.lasted('unexplained', HEALTH_LAG))
    return { text: `the app to be Healthy; it is ${unexplained}` };
  return {
    warnings: [
      ...warnings,
      `The app was ${baseline.health} before this rollout, and is ${unexplained} for a reason other than its workloads.`,
    ],
  };
}
