// From the compared revision to a sync that has succeeded: waiting for it, starting it, and clearing its way.
import { hasAutoSync, type OperationState, type ResourceStatus, revisionsOf } from '../common/application.js';
import { formatDuration, SECOND } from '../common/duration.js';
import { type Evidence, type Outcome, outcomeFor } from '../rollout/result.js';
import { type Arrival, gitSilence, isBesideThePoint, revisionIn, short } from './arrival.js';
import { drift } from './health.js';
import {
  failedResources,
  hasFailed,
  imagesOf,
  isRunning,
  operationKey,
  resourcesOf,
  revisionsOfOperation,
  runningHook,
} from './operation.js';
import { MAX_EVIDENCE } from './pods.js';
import { rollingWait, workloadEvidence } from './rolling.js';
import type { Scene } from './scene.js';
import type { Wait } from './types.js';
import { sentence, tidy } from './words.js';
import { nameOf } from './workload.js';

/** How long the Application and its workloads, which are watched apart, may disagree without meaning anything. */
const SETTLE = SECOND;
/** An older sync that ends by itself within this time was not in the way. */
const BLOCKER_PATIENCE = 2 * SECOND;
const TRY_AGAIN = 5 * SECOND;

const comparedRevision = ({ app }: Scene): string => revisionsOf(app.status?.sync).join();
const listed = (resources: ResourceStatus[]): string =>
  resources.slice(0, 3).map(nameOf).join(', ') + (resources.length > 3 ? ` and ${resources.length - 3} more` : '');
const because = (why: string | undefined): string => (why ? ` (${tidy(why)})` : '');

function syncEvidence(scene: Scene, operation: OperationState): Evidence[] {
  const failed = failedResources(operation).flatMap((resource) => {
    const workload = scene.workloadAt(resource);
    const what = { resource: nameOf(resource), message: tidy(resource.message) };
    return [what, ...(workload ? workloadEvidence(scene, workload).slice(0, 1) : [])];
  });
  return failed.length > 0 ? failed.slice(0, MAX_EVIDENCE) : [{ message: tidy(operation.message) }];
}

function describeFailure(operation: OperationState): string {
  const [first] = failedResources(operation);
  if (!first) return `The sync failed: ${tidy(operation.message)}`;
  const what = first.hookType
    ? `The ${first.hookType} hook ${nameOf(first)} failed`
    : `${nameOf(first)} failed to sync`;
  return `${what}: ${tidy(first.message ?? operation.message)}`;
}

function runningSync(scene: Scene, operation: OperationState): Wait {
  if (operation.retryCount) {
    const text = `Argo CD's retry ${operation.retryCount} of a failed sync`;
    return { text, code: 'sync-failed', evidence: syncEvidence(scene, operation) };
  }
  const hook = runningHook(operation);
  if (!hook) return rollingWait(scene) ?? { text: `the sync to finish${because(operation.message)}` };
  const workload = scene.workloadAt(hook);
  return { text: `the ${hook.hookType} hook ${nameOf(hook)}`, evidence: workload && workloadEvidence(scene, workload) };
}

/** Argo CD runs one operation at a time, without a time limit, and an older one may yet apply its own version. */
function olderSync(scene: Scene, operation: OperationState): Wait {
  const { app, agenda, observation, expectation } = scene;
  const key = operationKey(operation);
  const revisions = revisionsOfOperation(operation);
  const mayEnd = expectation.startsSync !== 'never' && operation.phase === 'Running';
  if (mayEnd && agenda.lasted(`blocked ${key}`, BLOCKER_PATIENCE) && !runningHook(operation)) {
    const revision = revisionIn(scene, app, revisions);
    agenda.every(
      TRY_AGAIN,
      observation.endedOperation === key ? { kind: 'terminate' } : { kind: 'check-blocker', revision },
    );
  }
  const why = observation.failures?.terminate ?? operation.message;
  return { text: `an older sync, of ${revisions.map(short).join(', ')}, that blocks this one${because(why)}` };
}

/** Whether slipway has started a sync of this revision that Argo CD has taken up. */
function hasStartedSync(scene: Scene): boolean {
  const { sync } = scene.agenda.clocks;
  return sync?.revision === comparedRevision(scene) && sync.after !== operationKey(scene.operation);
}

/** Something is left to sync, and no operation runs. */
function awaitSync(scene: Scene, what: string): Wait {
  const { app, agenda, expectation, observation, operation } = scene;
  const isAutomatic = hasAutoSync(app);
  const mayStart = expectation.startsSync === 'always' || (isAutomatic && expectation.startsSync === 'stalled');
  const hint = expectation.file === undefined && expectation.startsSync !== 'never' ? ' (or pass --sync)' : '';
  if (!isAutomatic && !mayStart) return { text: `a person to sync ${what}, since auto-sync is off${hint}` };

  const wait = { text: `${isAutomatic ? 'auto-sync' : 'a sync'} to start for ${what}` };
  const idle = `idle ${comparedRevision(scene)} ${operationKey(operation)}`;
  const idleSince = agenda.since(idle);
  // Auto-sync has stalled only if Argo CD has compared the app once more and still done nothing.
  if (isAutomatic && !(agenda.lasted(idle, SETTLE) && agenda.confirmed(`still ${idle}`))) return wait;
  agenda.every(2 * TRY_AGAIN, { kind: 'check-window', of: isAutomatic ? 'auto' : 'manual' });
  const { window, failures } = observation;
  if (window?.closed) return { text: `a closed sync window to open${because(window.closed)}` };

  const { sync } = agenda.clocks;
  const isOpen = window !== undefined && window.at >= idleSince && !failures?.['check-window'];
  if (mayStart && isOpen && (!sync || agenda.passed(sync.at + TRY_AGAIN))) {
    agenda.actions.push({ kind: 'sync' });
    agenda.clocks.sync = { revision: comparedRevision(scene), after: operationKey(operation), at: agenda.now };
    agenda.passed(agenda.now + TRY_AGAIN);
  }
  return { text: wait.text + because(failures?.sync ?? failures?.['check-window']) };
}

/** Hooks are left out of Argo CD's comparison, so an image that no workload uses may be waiting in one. */
function mayBeInHook(scene: Scene, image: string): boolean {
  const hasVersionIn = (of: 'hooks' | 'workloads'): boolean =>
    scene.versionsOf(image, [...scene.templateImages(of), ...scene.syncedImages(of)]).length > 0;
  return hasVersionIn('hooks') || (scene.seesWorkloads && !hasVersionIn('workloads'));
}

/** Only pods show the image of an operator's workload, or of an init container in another cluster. */
function isReachingPods(scene: Scene, image: string): boolean {
  const declared = [...scene.workloads.flatMap(({ images }) => images), ...imagesOf(resourcesOf(scene.operation))];
  return (
    scene.versionsOf(image, declared).length === 0 && scene.includes(scene.app.status?.summary?.images ?? [], image)
  );
}

/** Argo CD has nothing left to sync, and yet an image is not there. */
function missingImages(scene: Scene, arrival: Arrival, hasRun: boolean): Outcome | Wait {
  const { agenda, expectation, observation, missing, app } = scene;
  const images = missing.join(', ');
  const wait = { text: `${images} to appear in a workload` };
  const revision = comparedRevision(scene);
  const { grace } = expectation.settings;
  if (arrival.parentBehind) return { text: `${observation.parent?.metadata.name} to pass the change on to this app` };
  if (missing.every((image) => isReachingPods(scene, image))) return { text: `${images} to replace the older pods` };
  const isOverdue = agenda.lasted('unapplied', grace);
  // With `manifest-generate-paths`, Argo CD may have reused the previous revision's render.
  if (!agenda.lasted('missing', SETTLE) || !agenda.confirmed(`rendered without ${images}`, 'hard')) return wait;
  if (!hasRun && missing.some((image) => mayBeInHook(scene, image))) {
    delete agenda.clocks.since.unapplied;
    return awaitSync(scene, `the hook that uses ${images}`);
  }
  // A later revision may have taken the images back, which only git can tell.
  const needsVersion = arrival.standing === 'later' && expectation.file === undefined && !observation.parent;
  if (needsVersion && !observation.version) return gitSilence(scene);
  // An ApplicationSet reads git at a pace of its own.
  const { ownerReferences, annotations } = app.metadata;
  const isGenerated =
    annotations?.['slipway/write-to'] && ownerReferences?.some(({ kind }) => kind === 'ApplicationSet');
  if (!isOverdue || !arrival.vouched || isGenerated) return wait;

  const others = scene.workloads.filter((one) => missing.some((image) => scene.versionsOf(image, one.images).length));
  return outcomeFor(
    'not-applied',
    `Argo CD has had revision ${revision.split(',').map(short).join(', ')} for ${formatDuration(grace)}, and even after a hard refresh no workload has ${images}: check that the manifests use the value that was changed.`,
    others
      .slice(0, MAX_EVIDENCE)
      .map((one) => ({ resource: nameOf(one.ref), message: `has ${one.images.join(', ')}` })),
  );
}

/** Whether a failed sync of this change is the last word. */
function isFinal(scene: Scene, operation: OperationState): boolean {
  const { app, expectation, baseline } = scene;
  const isFromBefore = operationKey(operation) === baseline.finishedOperation;
  if (isFromBefore && expectation.startsSync === 'always' && !hasAutoSync(app)) return false;
  // Auto-sync gives each new commit a fresh try.
  const hasMoved = revisionsOfOperation(operation).join() !== comparedRevision(scene);
  return !(hasMoved && hasAutoSync(app) && app.status?.sync?.status === 'OutOfSync');
}

/** Undefined once nothing is left to sync. `isOurs` is whether the app's operation applies this change. */
export function syncTrouble(scene: Scene, arrival: Arrival, isOurs: boolean | undefined): Outcome | Wait | undefined {
  const { app, operation, agenda, missing, baseline } = scene;
  const { synced, applied } = agenda.clocks.reached;
  const { pending } = drift(scene);
  // Once this change's sync has succeeded, later ones matter only for what they leave out of sync.
  if (synced && missing.length === 0 && pending.length === 0) return undefined;
  if (isOurs === undefined) return gitSilence(scene);
  if (operation && isRunning(operation)) {
    if (isBesideThePoint(scene, operation)) return undefined;
    return isOurs ? runningSync(scene, operation) : olderSync(scene, operation);
  }
  if (app.operation) return { text: 'the sync to start' };

  if (operation && isOurs && hasFailed(operation)) {
    const evidence = syncEvidence(scene, operation);
    if (synced) return { text: 'a later sync, which failed, to be put right', code: 'sync-failed', evidence };
    if (isFinal(scene, operation)) return outcomeFor('sync-failed', sentence(describeFailure(operation)), evidence);
    return awaitSync(scene, pending.length > 0 ? listed(pending) : 'the app');
  }

  const hasJustRun =
    operation !== undefined &&
    operationKey(operation) !== baseline.finishedOperation &&
    isOurs &&
    revisionsOfOperation(operation).join() === comparedRevision(scene);
  const hasRun = hasJustRun || hasStartedSync(scene);
  // What a person changed after the version was applied is not slipway's to overwrite.
  if (applied && missing.length > 0) return { text: `${missing.join(', ')} to return to the workloads` };
  const applicable = pending.filter(({ requiresPruning }) => !requiresPruning || app.spec.syncPolicy?.automated?.prune);
  if (applicable.length > 0 && (!hasRun || (missing.length > 0 && !hasStartedSync(scene))))
    return awaitSync(scene, listed(applicable));
  if (missing.length > 0) return missingImages(scene, arrival, hasRun);
  if (pending.length === 0) return undefined;
  const hint = pending.every(({ requiresPruning }) => requiresPruning) ? 'pruned' : 'in sync';
  return rollingWait(scene) ?? { text: `${listed(pending)} to be ${hint}` };
}
