// What only the pods' events and logs can add to a failure.
import type { ArgoCd } from '../../argo/types.js';
import { orElse, within } from '../../async.js';
import type { AppView, Pod } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import { messageOf } from '../../domain/common/errors.js';
import type { Verdict } from '../../domain/judge/expectation.js';
import { cleanMessage, sentence } from '../../domain/judge/messages.js';
import type { Observation } from '../../domain/judge/observation.js';
import { nameOf, refOf } from '../../domain/judge/resources.js';
import type { Evidence } from '../../domain/rollout/result.js';

/** The verdict goes out without whatever takes longer. */
const READ_TIMEOUT = 3 * SECOND;
const LOG_LINES = 20;
const MAX_LINE_LENGTH = 500;

type EventsByPod = NonNullable<Observation['events']>;
type CrashLogs = { kind: 'read'; of: Evidence; logs: string[] } | { kind: 'missing'; warning: string };

function podNamed({ workloads = [] }: AppView, name: string | undefined): Pod | undefined {
  return workloads.flatMap(({ pods }) => pods).find(({ metadata }) => metadata.name === name);
}

/** Each subject is a pod's name, or a workload's `Kind/name`. */
export async function readEvents(argo: ArgoCd, view: AppView, subjects: string[]): Promise<EventsByPod> {
  const at = Date.now();
  const entries = [...new Set(subjects)].map(async (subject) => {
    const object =
      podNamed(view, subject) ?? view.workloads?.find((workload) => nameOf(refOf(workload)) === subject)?.object;
    const items = object ? await orElse(argo.podEvents(view.app, object), READ_TIMEOUT, []) : [];
    return [subject, { at, items }] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** Of the first container that crashed: its replicas would say the same. */
async function readCrashLogs(argo: ArgoCd, view: AppView, evidence: Evidence[]): Promise<CrashLogs | undefined> {
  const crashed = evidence.find(({ exitCode }) => exitCode !== undefined);
  const pod = podNamed(view, crashed?.pod);
  if (!pod || !crashed?.container) return undefined;
  const subject = `container ${crashed.container} of pod ${pod.metadata.name}`;
  try {
    const lines = await within(READ_TIMEOUT, argo.podLogs(view.app, pod, crashed.container, LOG_LINES));
    if (lines.length === 0)
      return { kind: 'missing', warning: `There are no logs to show: ${subject} printed nothing.` };
    return { kind: 'read', of: crashed, logs: lines.slice(-LOG_LINES).map((line) => line.slice(0, MAX_LINE_LENGTH)) };
  } catch (error) {
    return {
      kind: 'missing',
      warning: sentence(`The logs of ${subject} could not be read: ${cleanMessage(messageOf(error))}`),
    };
  }
}

function withLogs(verdict: Verdict, crash: CrashLogs): Verdict {
  if (crash.kind === 'missing') return { ...verdict, warnings: [...verdict.warnings, crash.warning] };
  const { reason } = verdict;
  const evidence = reason?.evidence?.map((entry) =>
    entry.pod === crash.of.pod && entry.container === crash.of.container ? { ...entry, logs: crash.logs } : entry,
  );
  return { ...verdict, reason: reason && { ...reason, evidence } };
}

/** `judgeWith` gives the same verdict, with a code and evidence that take the events into account. */
export async function withEvidence(
  argo: ArgoCd,
  view: AppView,
  verdict: Verdict,
  showLogs: boolean,
  judgeWith: (events: EventsByPod) => Verdict,
): Promise<Verdict> {
  const evidence = verdict.reason?.evidence ?? [];
  const podNames = evidence.flatMap(({ pod }) => pod ?? []);
  if (podNames.length === 0) return verdict;
  const [events, crashLogs] = await Promise.all([
    readEvents(argo, view, podNames),
    showLogs ? readCrashLogs(argo, view, evidence) : undefined,
  ]);
  const explained = judgeWith(events);
  return crashLogs ? withLogs(explained, crashLogs) : explained;
}
