// Decides what is published of one app, and when. Times are epoch milliseconds.
import { SECOND } from '../common/duration.js';
import type { AppChange, AppRow, Instance, InstanceChange, InstanceState, WorkloadRow } from './rows.js';

/** The least time between two summaries of one app. */
export const WINDOW = 10 * SECOND;
/** Changes come in bursts, so even the first summary waits this long for the rest. */
const GATHER = SECOND;
/** In one summary. Only thousands of pods crashing at once reach it. */
export const MAX_EXITS = 1000;

export interface AppWindow {
  /** As last seen. */
  row: AppRow;
  /** The summary that subscribers are taken to know; absent if they are owed one whatever it says. */
  told?: string;
  toldAt?: number;
  /** When `summarise` should be called. */
  dueAt?: number;
  /** Not yet told. */
  exits: AppChange['exits'];
  deletedWorkloads: WorkloadRow[];
  deleted: boolean;
  /** The last exit that was counted, by `pod/container`, for as long as the pod exists. */
  counted: Record<string, Pick<Instance, 'restarts' | 'lastExit'>>;
}

export interface Step {
  window: AppWindow;
  /** To be published at once. */
  transitions: InstanceChange[];
}

const ENDED: InstanceState[] = ['finished', 'failed', 'killed'];

function instancesOf({ app, workloads }: AppRow): Map<string, InstanceChange> {
  const all = workloads.flatMap(({ name, instances }) => instances.map((each) => ({ ...each, app, workload: name })));
  return new Map(all.map((instance) => [instance.name, instance]));
}

/** A pod that vanishes while it lives was killed: whoever holds its IP must hear of that. */
function transitionsBetween(before: AppRow, after: AppRow): InstanceChange[] {
  const [was, is] = [instancesOf(before), instancesOf(after)];
  const vanished = [...was.values()].filter(({ name, state }) => !is.has(name) && !ENDED.includes(state));
  const moved = [...is.values()].filter(
    ({ name, state, ip }) => was.get(name)?.state !== state || was.get(name)?.ip !== ip,
  );
  return [...vanished.map((instance) => ({ ...instance, state: 'killed' as const })), ...moved];
}

/** An exit shows first as the container's state and, after the restart, as its last state. Its time tells that it is the same. */
function isNewExit(
  { lastExit, restarts, state }: Instance,
  counted: AppWindow['counted'][string] | undefined,
): boolean {
  if (!counted) return true;
  const hasRestarted = restarts !== counted.restarts;
  // Whatever the time says, a container that runs has not exited again without a restart.
  if (state === 'healthy' && !hasRestarted) return false;
  return lastExit?.at ? lastExit.at !== counted.lastExit?.at : hasRestarted;
}

/** Exits from before `since` are counted and not told: they were the business of whoever published then. */
function countExits(window: AppWindow, row: AppRow, since: number): Pick<AppWindow, 'exits' | 'counted'> {
  const instances = instancesOf(row);
  const alive = Object.entries(window.counted).filter(([key]) => instances.has(key.slice(0, key.indexOf('/'))));
  const counted = Object.fromEntries(alive);
  const exits = [...window.exits];
  for (const instance of instances.values()) {
    const { name: pod, restarts, lastExit } = instance;
    if (!lastExit) continue;
    const key = `${pod}/${lastExit.container}`;
    const isNew = isNewExit(instance, counted[key]);
    counted[key] = { restarts, lastExit };
    if (!isNew) continue;
    // Kubernetes cuts its times to whole seconds.
    if (!lastExit.at || Date.parse(lastExit.at) + SECOND > since) exits.push({ ...lastExit, pod });
  }
  return { counted, exits: exits.slice(0, MAX_EXITS) };
}

function deletedWorkloads(window: AppWindow, row: AppRow): WorkloadRow[] {
  const present = new Set(row.workloads.map(({ kind, name }) => `${kind}/${name}`));
  return [...window.deletedWorkloads, ...window.row.workloads]
    .filter(({ kind, name }) => !present.has(`${kind}/${name}`))
    .map(({ kind, name }) => ({ kind, name, status: 'deleted', replicas: 0, instances: [] }));
}

function scheduled(window: AppWindow, now: number): AppWindow {
  const { row, told, toldAt = -Infinity, dueAt, exits } = window;
  const hasNews = told !== JSON.stringify(row) || exits.length > 0 || window.deletedWorkloads.length > 0;
  return { ...window, dueAt: hasNews ? (dueAt ?? Math.max(now + GATHER, toldAt + WINDOW)) : undefined };
}

function nothingOf(app: string): AppRow {
  return { app, revision: null, images: [], rollout: null, sync: 'Unknown', health: 'Missing', workloads: [] };
}

/** The window of an app that subscribers have never heard of. */
export function blank(app: string): AppWindow {
  return { row: nothingOf(app), exits: [], deletedWorkloads: [], deleted: false, counted: {} };
}

/** The window of an app that was there before publishing began. Its state is no news; only exits after `since` are. */
export function inherited(row: AppRow, since: number, now: number): AppWindow {
  const { exits, counted } = countExits(blank(row.app), row, since);
  return scheduled(
    { ...blank(row.app), row, told: JSON.stringify(row), exits: exits.filter(({ at }) => at), counted },
    now,
  );
}

export function observe(window: AppWindow, row: AppRow, since: number, now: number): Step {
  const next = { ...window, ...countExits(window, row, since), row, deletedWorkloads: deletedWorkloads(window, row) };
  return { window: scheduled({ ...next, deleted: false }, now), transitions: transitionsBetween(window.row, row) };
}

export function observeGone(window: AppWindow, now: number): Step {
  const step = observe(window, nothingOf(window.row.app), now, now);
  return { ...step, window: { ...step.window, deleted: true } };
}

/** Asks for a summary although the row may be the same. */
export function retell(window: AppWindow, now: number): AppWindow {
  return scheduled({ ...window, told: undefined }, now);
}

/** Closes the window, and opens the next. */
export function summarise(window: AppWindow, now: number): { window: AppWindow; summary: AppChange } {
  const { row, exits, deleted } = window;
  return {
    summary: { ...row, workloads: [...row.workloads, ...window.deletedWorkloads], exits, ...(deleted && { deleted }) },
    window: { ...window, told: JSON.stringify(row), toldAt: now, dueAt: undefined, exits: [], deletedWorkloads: [] },
  };
}
