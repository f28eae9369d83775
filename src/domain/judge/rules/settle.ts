// Ready is no evidence where nothing probes: such a container, and one that has restarted, must keep running for a while.
import { type Container, type Pod, podSpecOf } from '../../common/cluster.js';
import { formatDuration, SECOND } from '../../common/duration.js';
import { splitImage } from '../../common/image.js';
import { shortList } from '../../common/text.js';
import { DEFAULT_SETTLE } from '../../rollout/annotations.js';
import { createdAt } from '../baseline.js';
import { containersIn, type ContainerView, keepsRunning } from '../facts/containers.js';
import type { RolloutView, WorkloadView } from '../facts/types.js';
import { type Finding, waitFor, withNeeds } from '../finding.js';
import { keepsPods } from '../kinds/types.js';
import { type Timer, timer } from '../needs.js';
import { keyOf, nameOf } from '../resources.js';
import { deadlineOf } from './deadline.js';

export const settleTimeOf = ({ expectation }: RolloutView): number => expectation.settings.settle ?? DEFAULT_SETTLE;

const isProbed = (spec: Container | undefined): boolean => Boolean(spec?.readinessProbe ?? spec?.startupProbe);

/** The timers run from the moment a container is seen running, so a soak and `minReadySeconds` count toward them. */
export function applySettleTime(view: RolloutView, finding: Finding): Finding {
  const workloads = view.judgedWorkloads.filter(({ rules }) => keepsPods(rules));
  const settling = workloads.flatMap((workload) => settlingOf(view, workload) ?? []);
  const needs = settling.map(({ running }) => running);
  if (finding.kind !== 'pass') return withNeeds(finding, needs);

  const unsettled = settling.find(({ running }) => !running.elapsed);
  if (!unsettled) {
    const warnings = [...workloads.flatMap((workload) => probeWarning(view, workload)), ...finding.warnings];
    return withNeeds({ ...finding, warnings, restsOnSilence: finding.restsOnSilence ?? settling.length > 0 }, needs);
  }
  return waitFor(`${nameOf(unsettled.workload.ref)} to keep running for ${formatDuration(settleTimeOf(view))}`, {
    needs: [...finding.needs, ...needs],
    fromWorkloads: true,
    outlastsDeadline: unsettled.running.since <= deadlineOf(view),
  });
}

function settlingOf(view: RolloutView, workload: WorkloadView): { workload: WorkloadView; running: Timer } | undefined {
  const containers = changedContainers(view, workload).filter((one) => mustSettle(one) && !hasSettledBefore(view, one));
  if (containers.length === 0 || settleTimeOf(view) === 0) return undefined;
  // Any start or exit gives the condition another name, and so starts the timer again. It runs on the worker's own clock.
  const starts = containers.map(({ status }) =>
    status.state?.running ? (status.state.running.startedAt ?? '') : 'stopped',
  );
  const restarts = containers.reduce((sum, { status }) => sum + (status.restartCount ?? 0), 0);
  const newestPod = containers
    .map(({ pod }) => createdAt(pod))
    .sort()
    .at(-1);
  const condition = `running ${keyOf(workload.ref)} ${newestPod} ${starts.sort().at(-1)} ${restarts}`;
  return { workload, running: timer(view, condition, settleTimeOf(view)) };
}

function changedContainers(view: RolloutView, workload: WorkloadView): ContainerView[] {
  return containersIn(view, workload).filter(
    ({ isChanged, pod, status }) => isChanged && keepsRunning(pod, status.name),
  );
}

function mustSettle(container: ContainerView): boolean {
  const { spec, status } = container;
  return !isProbed(spec) || (status.restartCount ?? 0) > 0 || mayAwaitReplacement(container);
}

/** A bare Pod whose status names another tag runs either the same content, or an old image that is about to be replaced. */
function mayAwaitReplacement({ workload, image, status }: ContainerView): boolean {
  const wanted = splitImage(image);
  return workload.rules.pods === 'itself' && !wanted.digest && splitImage(status.image ?? image).tag !== wanted.tag;
}

/** Whether it had run for the settle time when the rollout began, as for a version that was live already. */
function hasSettledBefore(view: RolloutView, container: ContainerView): boolean {
  const { workload, pod, status } = container;
  // Kubernetes cuts its times to whole seconds.
  const startedAt = Date.parse(status.state?.running?.startedAt ?? '') + SECOND;
  const ranLongEnough = startedAt + settleTimeOf(view) <= view.baseline.at;
  return (
    ranLongEnough && existedAtBaseline(workload, pod) && container.restarts === 0 && !mayAwaitReplacement(container)
  );
}

/** By the API server's clock alone, so that a node whose clock is behind cannot make a new pod look old. */
const existedAtBaseline = ({ before }: WorkloadView, pod: Pod): boolean =>
  createdAt(pod) <= (before?.newestPodAt ?? '');

/** The names of the template's containers that got a requested or new image, and have no probe. */
export function unprobedInTemplate({ requested }: RolloutView, { template, before }: WorkloadView): string[] {
  const isChanged = ({ image = '' }: Container): boolean => requested.has(image) || !before?.images.includes(image);
  return (podSpecOf(template)?.containers ?? [])
    .filter((one) => isChanged(one) && !isProbed(one))
    .map(({ name }) => name);
}

function probeWarning(view: RolloutView, workload: WorkloadView): string[] {
  const unprobed = changedContainers(view, workload).filter(({ spec }) => !isProbed(spec));
  const names = [...new Set(unprobed.map(({ status }) => status.name))];
  if (names.length === 0) return [];
  const evidence = `all that is known is that it ran for ${formatDuration(Math.max(settleTimeOf(view), view.expectation.settings.soak))}`;
  return [`${nameOf(workload.ref)} has no readiness or startup probe for ${shortList(names)}, so ${evidence}.`];
}
