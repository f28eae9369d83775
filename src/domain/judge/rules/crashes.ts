// Containers and pods of the version that keep dying.
import type { Pod } from '../../common/cluster.js';
import { plural } from '../../common/text.js';
import { lastExit, startError } from '../../observer/instance.js';
import type { Evidence, FailedCode } from '../../rollout/result.js';
import type { ContainerView } from '../facts/containers.js';
import { predatesRollout } from '../facts/lookup.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { end, type Finding, pass } from '../finding.js';
import { cleanMessage, sentence } from '../messages.js';
import { nameOf } from '../resources.js';
import { blamedContainers, blamedWorkloads } from './blame.js';
import { containerEvidence, eventsOf, MAX_EVIDENCE, podEvidence } from './evidence.js';

const KILLING_PROBE = /(liveness|startup) probe/i;
/** How the kubelet words an eviction for a pod's own limits. One for a node's shortage may be anyone's fault. */
const OWN_LIMIT_EXCEEDED = /exceeds the (total )?limit|exceeded its local ephemeral storage limit/;

interface CrashCause {
  code: FailedCode;
  /** Completes "the container …". */
  description: string;
  evidence: Evidence;
}

export function noCrashLoop(view: RolloutView): Finding {
  const { expectation, requested } = view;
  const crashing = blamedContainers(view)
    // A Job's restarts are its retries, and its own `backoffLimit` ends them.
    .filter(({ workload }) => workload.rules.pods !== 'runs')
    .filter(({ restarts }) => restarts >= expectation.settings.maxRestarts)
    .sort((one, other) => Number(requested.has(other.image)) - Number(requested.has(one.image)))
    .slice(0, MAX_EVIDENCE);
  const [first] = crashing;
  if (!first) return pass();

  const { code, description } = causeOfCrash(view, first);
  const restarts = plural(first.status.restartCount ?? 0, 'time');
  const message = `Container ${first.status.name} (${first.image}) ${description}, and has restarted ${restarts}.`;
  return end(
    code,
    message,
    crashing.map((container) => causeOfCrash(view, container).evidence),
  );
}

function causeOfCrash(view: RolloutView, container: ContainerView): CrashCause {
  const { pod, status } = container;
  const exit = lastExit(pod, status);
  if (exit?.reason === 'OOMKilled')
    return { code: 'oom-killed', description: 'ran out of memory', evidence: containerEvidence(container) };

  const probeEvents = eventsOf(view, pod, status.name).filter(({ message }) => KILLING_PROBE.test(message));
  if (
    wasKilledByProbe(
      container,
      probeEvents.map(({ reason }) => reason),
    )
  ) {
    const event = probeEvents.findLast(({ reason }) => reason === 'Unhealthy') ?? probeEvents.at(-1);
    const evidence = containerEvidence(container, event?.message, true);
    return { code: 'probe-failed', description: 'was killed for failing its probe', evidence };
  }
  if (startError(status) === 'config-error' || exit?.reason === 'StartError') {
    const evidence = containerEvidence(container, (status.state?.terminated ?? status.lastState?.terminated)?.message);
    return { code: 'config-error', description: 'could not be started', evidence };
  }
  const description = exit ? `exited with code ${exit.exitCode}` : 'exited';
  return { code: 'crash-loop', description, evidence: containerEvidence(container) };
}

/** A probe fails for a container that is crashing too, so only a kill shows that the probe was the cause. */
function wasKilledByProbe({ pod, status, spec }: ContainerView, probeEventReasons: string[]): boolean {
  if (probeEventReasons.includes('Killing')) return true;
  const exit = lastExit(pod, status);
  const diedOfSignal = exit?.exitCode === 137 || exit?.exitCode === 143;
  if (probeEventReasons.length > 0 && diedOfSignal) return true;
  return exit?.stage === 'health-check-timeout' && Boolean(spec?.livenessProbe ?? spec?.startupProbe);
}

/** By blamed workload that keeps replicas, its pods of the version that were made since the baseline. */
function replicasStartedByRollout(view: RolloutView): { workload: WorkloadView; pods: Pod[] }[] {
  return blamedWorkloads(view)
    .filter(({ rules }) => rules.pods === 'replicas')
    .map((workload) => ({
      workload,
      pods: workload.newPods.filter((pod) => !predatesRollout(view.baseline, workload.before, pod)),
    }));
}

/** An evicted pod is replaced and not restarted, so no restart count shows it. */
export function noRepeatedEviction(view: RolloutView): Finding {
  for (const { workload, pods } of replicasStartedByRollout(view)) {
    const evicted = pods.filter(
      ({ status }) => status?.reason === 'Evicted' && OWN_LIMIT_EXCEEDED.test(status.message ?? ''),
    );
    if (evicted.length < view.expectation.settings.maxRestarts) continue;
    const why = cleanMessage(evicted[0]?.status?.message);
    const message = sentence(`${nameOf(workload.ref)} has had ${plural(evicted.length, 'new pod')} evicted: ${why}`);
    return end(
      'crash-loop',
      message,
      evicted.slice(0, MAX_EVIDENCE).map((pod) => podEvidence(view, workload, pod)),
    );
  }
  return pass();
}

/** Kubernetes' back-off puts the third restart about 45 s after the first crash, so a wait names that crash at once. */
export function mentionCrash(view: RolloutView, finding: Finding): Finding {
  if (finding.kind !== 'wait' || !view.state.reached.arrived) return finding;
  const container = blamedContainers(view).find(hasCrashed);
  const exit = container && lastExit(container.pod, container.status);
  if (!container || !exit) return finding;

  const memory = exit.reason === 'OOMKilled' ? ', out of memory' : '';
  const crash = `${container.status.name} exited with code ${exit.exitCode}${memory}`;
  const evidence = finding.evidence?.length ? finding.evidence : [containerEvidence(container)];
  // The crash comes first, since a terminal cuts the progress line at its width.
  return { ...finding, text: `recovery (${crash}), and for ${finding.text}`, evidence };
}

/** The kubelet calls an evicted pod `Succeeded` if it exits 0, and its replacement looks like any pod that is starting. */
export function mentionStoppedPods(view: RolloutView, finding: Finding): Finding {
  if (finding.kind !== 'wait' || finding.outlastsDeadline || !view.state.reached.arrived) return finding;
  const stopped = replicasStartedByRollout(view)
    .flatMap(({ pods }) => pods)
    .filter(({ metadata, status }) => status?.phase === 'Succeeded' && !metadata.deletionTimestamp);
  if (stopped.length === 0) return finding;
  return { ...finding, text: `${finding.text}, after ${plural(stopped.length, 'new pod')} had to be replaced` };
}

function hasCrashed({ status, restarts }: ContainerView): boolean {
  const exitCode = status.state?.terminated?.exitCode ?? 0;
  const isBackingOff = status.state?.waiting?.reason === 'CrashLoopBackOff';
  return restarts > 0 || exitCode !== 0 || isBackingOff;
}
