// Decides what is published of one app, and when: each instance's changes at once, and a rate-limited summary.
// Times are epoch milliseconds, and `since` is when this worker began to publish.
import { SECOND } from '../common/duration.js';
import type { AppChange, AppRow, Instance, InstanceChange, InstanceState, WorkloadRow } from './rows.js';

/** The least time between two summaries of one app. */
export const SUMMARY_INTERVAL_MS = 10 * SECOND;
/** Changes come in bursts, so even the first summary waits this long for the rest. */
const DEBOUNCE_MS = SECOND;
/** In one summary. Only thousands of pods crashing at once reach it. */
export const MAX_EXITS = 1000;

const ENDED_STATES: InstanceState[] = ['finished', 'failed', 'killed'];

type RecordedExit = Pick<Instance, 'restarts' | 'lastExit'>;

export interface PublishState {
  /** As last seen. */
  row: AppRow;
  /** The row that subscribers know, as JSON. Absent if they are owed a summary whatever it says. */
  publishedRow?: string;
  publishedAt?: number;
  /** When `takeSummary` should be called. */
  dueAt?: number;
  /** For the next summary, like `deletedWorkloads`. */
  exits: AppChange['exits'];
  deletedWorkloads: WorkloadRow[];
  deleted: boolean;
  /** The last exit of each `pod/container`, for as long as the pod exists, so that none is published twice. */
  recordedExits: Record<string, RecordedExit>;
}

export interface StateUpdate {
  state: PublishState;
  /** To be published at once. */
  instanceChanges: InstanceChange[];
}

/** For an app that subscribers have never heard of. */
export function stateOfNewApp(app: string): PublishState {
  return { row: emptyRow(app), exits: [], deletedWorkloads: [], deleted: false, recordedExits: {} };
}

/** For an app that existed before publishing began. Its row counts as published; only exits after `since` are news. */
export function stateOfExistingApp(row: AppRow, since: number, now: number): PublishState {
  const empty = stateOfNewApp(row.app);
  const { exits, recordedExits } = recordExits(empty, row, since);
  const datedExits = exits.filter(({ at }) => at);
  return withDueTime({ ...empty, row, publishedRow: JSON.stringify(row), exits: datedExits, recordedExits }, now);
}

export function observe(state: PublishState, row: AppRow, since: number, now: number): StateUpdate {
  const next = {
    ...state,
    ...recordExits(state, row, since),
    row,
    deletedWorkloads: deletedWorkloads(state, row),
    deleted: false,
  };
  return { state: withDueTime(next, now), instanceChanges: instanceChangesBetween(state.row, row) };
}

export function observeDeletion(state: PublishState, now: number): StateUpdate {
  const update = observe(state, emptyRow(state.row.app), now, now);
  return { ...update, state: { ...update.state, deleted: true } };
}

/** Makes a summary due although the row may be the same. */
export function forceSummary(state: PublishState, now: number): PublishState {
  return withDueTime({ ...state, publishedRow: undefined }, now);
}

/** The summary, and the state once it has been published. */
export function takeSummary(state: PublishState, now: number): { state: PublishState; summary: AppChange } {
  const { row, exits, deleted } = state;
  const published = { publishedRow: JSON.stringify(row), publishedAt: now, dueAt: undefined };
  return {
    summary: { ...row, workloads: [...row.workloads, ...state.deletedWorkloads], exits, ...(deleted && { deleted }) },
    state: { ...state, ...published, exits: [], deletedWorkloads: [] },
  };
}

function withDueTime(state: PublishState, now: number): PublishState {
  const { row, publishedRow, publishedAt = -Infinity, dueAt, exits } = state;
  const hasRowChanged = publishedRow !== JSON.stringify(row);
  const hasNews = hasRowChanged || exits.length > 0 || state.deletedWorkloads.length > 0;
  if (!hasNews) return { ...state, dueAt: undefined };
  return { ...state, dueAt: dueAt ?? Math.max(now + DEBOUNCE_MS, publishedAt + SUMMARY_INTERVAL_MS) };
}

function emptyRow(app: string): AppRow {
  return { app, revision: null, images: [], rollout: null, sync: 'Unknown', health: 'Missing', workloads: [] };
}

function instancesByName({ app, workloads }: AppRow): Map<string, InstanceChange> {
  const all = workloads.flatMap(({ name, instances }) => instances.map((each) => ({ ...each, app, workload: name })));
  return new Map(all.map((instance) => [instance.name, instance]));
}

/** A pod that vanishes before it has ended is reported as killed, since a subscriber may still hold its IP. */
function instanceChangesBetween(rowBefore: AppRow, rowAfter: AppRow): InstanceChange[] {
  const before = instancesByName(rowBefore);
  const after = instancesByName(rowAfter);
  const vanished = [...before.values()].filter(({ name, state }) => !after.has(name) && !ENDED_STATES.includes(state));
  const changed = [...after.values()].filter(({ name, state, ip }) => {
    const earlier = before.get(name);
    return earlier?.state !== state || earlier.ip !== ip;
  });
  return [...vanished.map((instance) => ({ ...instance, state: 'killed' as const })), ...changed];
}

/** An exit from before `since` is recorded but not published: that was for the worker that published then. */
function recordExits(state: PublishState, row: AppRow, since: number): Pick<PublishState, 'exits' | 'recordedExits'> {
  const instances = instancesByName(row);
  const podOf = (key: string): string => key.slice(0, key.indexOf('/'));
  const ofLivingPods = Object.entries(state.recordedExits).filter(([key]) => instances.has(podOf(key)));
  const recordedExits = Object.fromEntries(ofLivingPods);
  const exits = [...state.exits];
  for (const instance of instances.values()) {
    const { name: pod, restarts, lastExit } = instance;
    if (!lastExit) continue;
    const key = `${pod}/${lastExit.container}`;
    const isNew = isNewExit(instance, recordedExits[key]);
    recordedExits[key] = { restarts, lastExit };
    // Kubernetes cuts its times to whole seconds.
    const mayBeRecent = !lastExit.at || Date.parse(lastExit.at) + SECOND > since;
    if (isNew && mayBeRecent) exits.push({ ...lastExit, pod });
  }
  return { recordedExits, exits: exits.slice(0, MAX_EXITS) };
}

/** One exit shows first as the container's state and, after the restart, as its last state, with the same time. */
function isNewExit({ lastExit, restarts, state }: Instance, recorded: RecordedExit | undefined): boolean {
  if (!recorded) return true;
  const hasRestarted = restarts !== recorded.restarts;
  // Whatever the time says, a container that runs has not exited again without a restart.
  if (state === 'healthy' && !hasRestarted) return false;
  return lastExit?.at ? lastExit.at !== recorded.lastExit?.at : hasRestarted;
}

function deletedWorkloads(state: PublishState, row: AppRow): WorkloadRow[] {
  const present = new Set(row.workloads.map(({ kind, name }) => `${kind}/${name}`));
  return [...state.deletedWorkloads, ...state.row.workloads]
    .filter(({ kind, name }) => !present.has(`${kind}/${name}`))
    .map(({ kind, name }) => ({ kind, name, status: 'deleted', replicas: 0, instances: [] }));
}
