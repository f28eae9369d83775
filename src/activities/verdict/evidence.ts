// What only the pods' events and logs can add to a failure.
import type { ArgoCd } from '../../argo/types.js';
import { orElse } from '../../async.js';
import type { AppView, Pod, PodEvent } from '../../domain/common/cluster.js';
import { SECOND } from '../../domain/common/duration.js';
import type { Verdict } from '../../domain/judge/expectation.js';
import type { Evidence } from '../../domain/rollout/result.js';

/** The verdict goes out without whatever takes longer. */
const PATIENCE = 3 * SECOND;
const LOG_LINES = 20;
const MAX_LINE_LENGTH = 500;

function podOf({ workloads = [] }: AppView, { pod }: Evidence): Pod | undefined {
  return workloads.flatMap(({ pods }) => pods).find(({ metadata }) => metadata.name === pod);
}

async function eventsOf(argo: ArgoCd, view: AppView, evidence: Evidence[]): Promise<Record<string, PodEvent[]>> {
  const pods = new Set(evidence.flatMap((entry) => podOf(view, entry) ?? []));
  const read = async (pod: Pod): Promise<[string, PodEvent[]]> => [
    pod.metadata.name,
    await orElse(argo.podEvents(view.app, pod), PATIENCE, []),
  ];
  return Object.fromEntries(await Promise.all([...pods].map(read)));
}

/** Of the first container that crashed: its replicas would say the same. */
async function crashLogs(argo: ArgoCd, view: AppView, evidence: Evidence[]): Promise<Evidence | undefined> {
  const crashed = evidence.find(({ exitCode }) => exitCode !== undefined);
  const pod = crashed && podOf(view, crashed);
  if (!pod || !crashed.container) return undefined;
  const lines = await orElse(argo.podLogs(view.app, pod, crashed.container, LOG_LINES), PATIENCE, []);
  const logs = lines.slice(-LOG_LINES).map((line) => line.slice(0, MAX_LINE_LENGTH));
  return logs.length > 0 ? { ...crashed, logs } : undefined;
}

/** `rejudge` gives the same verdict, with a code and evidence that take the events into account. */
export async function withEvidence(
  argo: ArgoCd,
  view: AppView,
  judgement: Verdict,
  showLogs: boolean,
  rejudge: (events: Record<string, PodEvent[]>) => Verdict,
): Promise<Verdict> {
  const first = judgement.reason?.evidence ?? [];
  if (!first.some(({ pod }) => pod)) return judgement;
  const [events, logged] = await Promise.all([
    eventsOf(argo, view, first),
    showLogs ? crashLogs(argo, view, first) : undefined,
  ]);
  const { reason, ...rest } = rejudge(events);
  const addLogs = (entry: Evidence): Evidence =>
    logged && entry.pod === logged.pod && entry.container === logged.container
      ? { ...entry, logs: logged.logs }
      : entry;
  return { ...rest, reason: reason && { ...reason, evidence: reason.evidence?.map(addLogs) } };
}
