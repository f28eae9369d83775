// What the pods of the new version say against it.
import type { ContainerStatus, Pod } from '../common/cluster.js';
import { formatDuration, MINUTE } from '../common/duration.js';
import { splitImage } from '../common/image.js';
import { isActive, lastExit, specOf, startError, statusesOf } from '../observer/instance.js';
import { type FailedCode, type Outcome, outcomeFor } from '../rollout/result.js';
import { revisionIn } from './arrival.js';
import { podId, type Trouble } from './baseline.js';
import { revisionsOfOperation } from './operation.js';
import { containerEvidence, eventsOf, MAX_EVIDENCE, newPods, predates } from './pods.js';
import type { Scene, SeenWorkload } from './scene.js';
import { sentence, tidy } from './words.js';
import { counted, keyOf } from './workload.js';

const PROBE_KILL = /(liveness|startup) probe/i;

interface Suspect {
  workload: SeenWorkload;
  pod: Pod;
  status: ContainerStatus;
  image: string;
  before?: Trouble;
}

function suspectsIn(scene: Scene, workload: SeenWorkload): Suspect[] {
  const { file, change } = scene.expectation;
  const troubles = workload.before?.troubles ?? [];
  // New manifests may be the very cure, such as a ConfigMap, for pods that were ailing.
  const mayBeCure = file !== undefined && change?.committed && troubles.some(({ ailing }) => ailing);
  return newPods(scene, workload)
    .filter((pod) => isActive(pod) && !(mayBeCure && predates(scene, workload, pod)))
    .flatMap((pod) =>
      statusesOf(pod).map((status) => {
        const image = specOf(pod, status.name)?.image ?? status.image ?? '';
        const before = troubles.find((trouble) => trouble.pod === podId(pod) && trouble.container === status.name);
        return { workload, pod, status, image, before };
      }),
    );
}

function suspectsOf(scene: Scene): Suspect[] {
  return scene.workloads.filter(({ carries }) => carries).flatMap((workload) => suspectsIn(scene, workload));
}

/** Restarts from before the rollout count only while the container is still not ready. */
function restartsThatCount({ status: { restartCount = 0, ready }, before }: Suspect): number {
  const since = restartCount - (before?.restarts ?? 0);
  return !ready && before?.ailing ? restartCount : since;
}

export function restartsOfVersion(scene: Scene): number {
  return suspectsOf(scene).reduce((sum, { status }) => sum + (status.restartCount ?? 0), 0);
}

function causeOfCrash(scene: Scene, { pod, status }: Suspect): { code: FailedCode; says: string; detail?: string } {
  const exit = lastExit(pod, status);
  if (exit?.reason === 'OOMKilled') return { code: 'oom-killed', says: 'ran out of memory' };
  const events = eventsOf(scene, pod, status.name).filter(({ message }) => PROBE_KILL.test(message));
  const { livenessProbe, startupProbe } = specOf(pod, status.name) ?? {};
  // A probe fails for a container that is crashing too, so only a kill shows that the probe was the cause.
  const wasKilledByProbe =
    events.some(({ reason }) => reason === 'Killing') ||
    (events.length > 0 && (exit?.exitCode === 137 || exit?.exitCode === 143)) ||
    (exit?.stage === 'health-check-timeout' && Boolean(livenessProbe ?? startupProbe));
  const detail = (events.findLast(({ reason }) => reason === 'Unhealthy') ?? events.at(-1))?.message;
  if (wasKilledByProbe) return { code: 'probe-failed', says: 'was killed for failing its probe', detail };
  if (startError(status) === 'config-error' || exit?.reason === 'StartError')
    return { code: 'config-error', says: 'could not be started', detail: status.lastState?.terminated?.message };
  return { code: 'crash-loop', says: exit ? `exited with code ${exit.exitCode}` : 'exited' };
}

function crashLoop(scene: Scene, suspects: Suspect[]): Outcome | undefined {
  const crashed = suspects
    .filter((suspect) => restartsThatCount(suspect) >= scene.expectation.settings.maxRestarts)
    .sort((one, other) => Number(scene.isRequested(other.image)) - Number(scene.isRequested(one.image)))
    .slice(0, MAX_EVIDENCE);
  const [first] = crashed;
  if (!first) return undefined;
  const { code, says } = causeOfCrash(scene, first);
  const restarts = counted(first.status.restartCount ?? 0, 'time');
  return outcomeFor(
    code,
    `Container ${first.status.name} (${first.image}) ${says}, and has restarted ${restarts}.`,
    crashed.map((one) => containerEvidence(one.workload, one.pod, one.status, causeOfCrash(scene, one).detail)),
  );
}

function cannotStart(scene: Scene, suspects: Suspect[]): Outcome | undefined {
  const { grace } = scene.expectation.settings;
  const stuck = suspects.filter(({ workload, status }) => {
    const error = startError(status);
    return error && scene.agenda.lasted(`${error} ${keyOf(workload.ref)} ${status.name}`, grace);
  });
  const [first] = stuck;
  const code = first && startError(first.status);
  if (!code) return undefined;
  const why = ({ pod, status }: Suspect): string | undefined =>
    // "Back-off pulling image" hides the registry's answer, which only the event keeps.
    eventsOf(scene, pod, status.name).findLast(({ message }) => message.startsWith('Failed to pull'))?.message ??
    status.state?.waiting?.message ??
    status.state?.waiting?.reason;
  const what =
    code === 'image-pull'
      ? `${first.image} could not be pulled`
      : `Container ${first.status.name} could not be created`;
  return outcomeFor(
    code,
    sentence(`${what} for ${formatDuration(grace)}: ${tidy(why(first))}`),
    stuck.slice(0, MAX_EVIDENCE).map((one) => containerEvidence(one.workload, one.pod, one.status, why(one))),
  );
}

/** The troubled new pods of workloads that lack the images and changed along with them, as by sharing their tag. */
function companions(scene: Scene): Suspect[] {
  const { app, expectation, observation, operation, agenda } = scene;
  const tags = expectation.images.flatMap((image) => splitImage(image).tag ?? []);
  const revision = operation && revisionIn(scene, app, revisionsOfOperation(operation));
  const isOwnSync = revision !== undefined && revision === expectation.change?.commit;
  const gained = ({ images, before }: SeenWorkload): string[] => images.filter((one) => !before?.images.includes(one));
  const sharesTag = (image: string): boolean => tags.includes(splitImage(image).tag ?? '');
  // Such a workload still has what an earlier sync gave it, and this one is about to replace that.
  const isBehind = ({ ref, images }: SeenWorkload): boolean => scene.isOutOfSync(ref) || Boolean(scene.rivalIn(images));
  const troubled = scene.workloads
    .filter((one) => !isBehind(one))
    .filter((one) => !one.carries && !one.hook && scene.isChanged(one) && (isOwnSync || gained(one).some(sharesTag)))
    .flatMap((workload) => suspectsIn(scene, workload).filter(({ pod }) => !predates(scene, workload, pod)))
    .filter(({ status }) => Boolean(status.restartCount) || startError(status));
  if (troubled.length === 0) return [];

  // An image that git sets in its own right is someone else's change, which they may yet take back.
  if (!observation.version) agenda.every(MINUTE, { kind: 'read-version' });
  const inGit = observation.version?.images;
  if (!inGit) return [];
  return troubled.filter(({ workload }) => gained(workload).every((one) => scene.versionsOf(one, inGit).length === 0));
}

/** A hook that cannot start holds the sync for ever, whichever image it has. One that crashes fails by itself. */
function runningHooks(scene: Scene): Suspect[] {
  return scene.workloads
    .filter(({ hook, carries, ref }) => hook && !carries && scene.syncedAt(ref)?.hookPhase === 'Running')
    .flatMap((workload) => suspectsIn(scene, workload));
}

/** `isOurs` is whether the app's operation applies this change. */
export function podFailure(scene: Scene, isOurs: boolean | undefined): Outcome | undefined {
  const suspects = [...suspectsOf(scene), ...(isOurs ? companions(scene) : [])];
  return crashLoop(scene, suspects) ?? cannotStart(scene, [...suspects, ...(isOurs ? runningHooks(scene) : [])]);
}
