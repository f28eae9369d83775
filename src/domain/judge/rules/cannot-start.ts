// Containers of the version that the kubelet cannot start.
import type { Pod, PodEvent } from '../../common/cluster.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import { isActive, startError, statusesOf } from '../../observer/instance.js';
import { podId } from '../baseline.js';
import { containersIn, type ContainerView } from '../facts/containers.js';
import type { RolloutView } from '../facts/types.js';
import { end, type Finding, pass } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { type Need, repeat, type Timer, timer } from '../needs.js';
import { keyOf, nameOf } from '../resources.js';
import { blamedContainers, blamedWorkloads, runningHooks } from './blame.js';
import { containerEvidence, eventsOf, MAX_EVIDENCE, schedulingProblemOf } from './evidence.js';

/** Events are not watched. They are read only for pods that are still stuck after the grace. */
const READ_PULL_EVENTS_EVERY = 3 * SECOND;
const READ_MOUNT_EVENTS_EVERY = 15 * SECOND;
const MISSING_CLAIM = /persistentvolumeclaim "[^"]+" not found/;

const readEvents = (interval: number, { metadata }: Pod): Need =>
  repeat(interval, { kind: 'read-events', of: metadata.name });

function hasEventsSince({ observation }: RolloutView, pod: Pod, { endsAt }: Timer): boolean {
  return (observation.events?.[pod.metadata.name]?.at ?? -Infinity) >= endsAt;
}

export function containersCanStart(view: RolloutView): Finding {
  const { grace } = view.expectation.settings;
  const containers = [...blamedContainers(view), ...runningHooks(view).flatMap((hook) => containersIn(view, hook))];
  const stuck = containers.flatMap((container) => {
    const code = startError(container.status);
    const condition = `${code} ${keyOf(container.workload.ref)} ${container.status.name}`;
    return code ? { ...container, code, grace: timer(view, condition, grace) } : [];
  });
  const overdue = stuck.filter((container) => container.grace.elapsed).slice(0, MAX_EVIDENCE);
  const failed = overdue.filter(
    (one) => one.code === 'config-error' || (hasEventsSince(view, one.pod, one.grace) && !isPullUnderWay(view, one)),
  );
  const [first] = failed;
  if (!first) {
    const events = overdue.map(({ pod }) => readEvents(READ_PULL_EVENTS_EVERY, pod));
    return pass({ needs: [...stuck.map((container) => container.grace), ...events] });
  }

  const what =
    first.code === 'image-pull'
      ? `${first.image} could not be pulled`
      : `Container ${first.status.name} could not be created`;
  const message = sentence(`${what} for ${formatDuration(grace)}: ${cleanMessage(whyStuck(view, first))}`);
  return end(
    first.code,
    message,
    failed.map((container) => containerEvidence(container, whyStuck(view, container))),
  );
}

const isFailedPull = ({ message }: PodEvent): boolean => message.startsWith('Failed to pull');

/** The status stays `ImagePullBackOff` all through a retry, even one that succeeds. Only the events show it. */
function isPullUnderWay(view: RolloutView, { pod, status }: ContainerView): boolean {
  const events = eventsOf(view, pod, status.name);
  const latest = (matches: (event: PodEvent) => boolean): number =>
    Math.max(...events.filter(matches).map(({ lastSeenAt }) => Date.parse(lastSeenAt ?? '') || 0));
  const progressAt = latest(({ reason }) => reason === 'Pulling' || reason === 'Pulled');
  // A back-off is reported only between tries. A failure in the same second as a try ended that try.
  return progressAt > latest((event) => isFailedPull(event) || event.reason === 'BackOff');
}

/** "Back-off pulling image" hides the registry's answer, which only the event keeps. */
function whyStuck(view: RolloutView, { pod, status }: ContainerView): string | undefined {
  const waiting = status.state?.waiting;
  return eventsOf(view, pod, status.name).findLast(isFailedPull)?.message ?? waiting?.message ?? waiting?.reason;
}

/** A pod's status never names a volume that cannot be mounted: its containers just go on being created. */
export function volumesCanMount(view: RolloutView): Finding {
  const { grace } = view.expectation.settings;
  const needs: Need[] = [];
  for (const workload of [...blamedWorkloads(view), ...runningHooks(view)]) {
    for (const pod of workload.newPods.filter(mayAwaitVolume).slice(0, MAX_EVIDENCE)) {
      const stuck = timer(view, `creating ${podId(pod)}`, grace);
      needs.push(stuck);
      if (!stuck.elapsed) continue;
      const problem = missingClaimOf(pod) ?? (hasEventsSince(view, pod, stuck) ? mountProblemOf(view, pod) : undefined);
      if (problem) {
        const evidence = { resource: nameOf(workload.ref), pod: pod.metadata.name, message: cleanMessage(problem) };
        const message = `A volume of ${evidence.resource} could not be mounted for ${formatDuration(grace)}: ${evidence.message}`;
        return end('config-error', sentence(message), [evidence]);
      }
      needs.push(readEvents(READ_MOUNT_EVENTS_EVERY, pod));
    }
  }
  return pass({ needs });
}

function missingClaimOf(pod: Pod): string | undefined {
  const problem = schedulingProblemOf(pod);
  return problem && MISSING_CLAIM.test(problem) ? problem : undefined;
}

function mayAwaitVolume(pod: Pod): boolean {
  const reasons = statusesOf(pod).map(({ state }) => state?.waiting?.reason);
  const isBeingCreated = reasons.every((reason) => reason === 'ContainerCreating' || reason === 'PodInitializing');
  return isActive(pod) && (reasons.length > 0 ? isBeingCreated : missingClaimOf(pod) !== undefined);
}

/** The kubelet mounts every volume before it makes the sandbox or pulls an image, so either shows that it got past them. */
function mountProblemOf(view: RolloutView, pod: Pod): string | undefined {
  const events = eventsOf(view, pod);
  const hasSandbox = pod.status?.conditions?.some(
    ({ type, status }) => type === 'PodReadyToStartContainers' && status === 'True',
  );
  if (hasSandbox || events.some(({ reason }) => /^(Pulling|Pulled|Created|FailedCreatePodSandBox)$/.test(reason)))
    return undefined;

  const volumeEvents = events.filter(({ reason }) =>
    /^(FailedMount|FailedMapVolume|(Failed|Successful)AttachVolume)$/.test(reason),
  );
  const latest = volumeEvents.at(-1);
  if (!latest || latest.reason === 'SuccessfulAttachVolume') return undefined;
  // "Unable to attach or mount volumes" only sums up the events that name the cause.
  const named = volumeEvents.findLast(
    ({ reason, message }) => reason.startsWith('Failed') && !message.startsWith('Unable to'),
  );
  return (named ?? latest).message;
}
