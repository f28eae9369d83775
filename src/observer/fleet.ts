// Shows every app to the publisher, at a cost that suits the way in which Argo CD is reached.
import { once } from 'node:events';
import type { ArgoCd, Unsubscribe } from '../argo/types.js';
import { mapBounded, pause } from '../async.js';
import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { AppView } from '../domain/common/cluster.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { workloadRow } from '../domain/observer/instance.js';

export interface Onlooker {
  /** `isOld`: the app was there before the watch began. */
  seen(view: AppView, isOld: boolean): void;
  gone(app: string): void;
}

interface Fleet {
  argo: ArgoCd;
  onlooker: Onlooker;
  /** The apps of the first list, for as long as they exist. */
  old: Set<string>;
  log: Log;
  signal: AbortSignal;
}

const RETRY = 2 * SECOND;
const REST_PACE = SECOND / 2;
const REST_RECHECK = 10 * SECOND;
const REST_AT_ONCE = 8;

function show({ onlooker, old, signal }: Fleet, app: string, view: AppView | undefined): void {
  if (signal.aborted) return;
  if (view) return onlooker.seen(view, old.has(app));
  old.delete(app);
  onlooker.gone(app);
}

/** Through Kubernetes, following an app costs no request. */
async function followAll(fleet: Fleet): Promise<void> {
  const followed = new Map<string, Unsubscribe>();
  function follow(app: string): void {
    if (followed.has(app)) return;
    const stop = fleet.argo.follow(app, (sighting) => {
      if (sighting.kind === 'unavailable') return;
      show(fleet, app, sighting.kind === 'seen' ? sighting.view : undefined);
      if (sighting.kind === 'seen') return;
      followed.get(app)?.();
      followed.delete(app);
    });
    followed.set(app, stop);
  }
  const stopListening = fleet.argo.onChange(follow);
  fleet.old.forEach(follow);
  await once(fleet.signal, 'abort');
  for (const stop of [stopListening, ...followed.values()]) stop();
}

/** Leaves out what each periodic comparison rewrites. */
function markOf(app: Application | undefined): string {
  const { sync, health, resources, summary, operationState } = app?.status ?? {};
  return JSON.stringify([app?.metadata.uid, sync, health, resources, summary, operationState?.finishedAt]);
}

function isSettled({ app, workloads = [] }: AppView): boolean {
  const lasting = workloads.filter(({ hook }) => !hook);
  return (
    app.status?.health?.status !== 'Progressing' && lasting.every((each) => workloadRow(each).status === 'healthy')
  );
}

/** Over REST it would cost a stream each. So read an app when its Application changes, and again while it is unsettled. */
async function readChanged(fleet: Fleet): Promise<void> {
  const { argo, log, signal } = fleet;
  const changed = new Set(fleet.old);
  const stopListening = argo.onChange((app) => changed.add(app));
  /** Of the apps that were settled when last read. */
  const marks = new Map<string, string>();
  const unsettled = new Set<string>();

  async function read([app, mark]: [string, string]): Promise<void> {
    if (signal.aborted) return;
    marks.delete(app);
    unsettled.add(app);
    try {
      const view = await argo.view(app);
      show(fleet, app, view);
      if (view && !isSettled(view)) return;
      unsettled.delete(app);
      if (view) marks.set(app, mark);
    } catch (error) {
      log.debug({ app, error: messageOf(error) }, 'could not read an app to publish it');
    }
  }

  for (let recheckAt = Date.now() + REST_RECHECK; !signal.aborted; await pause(REST_PACE, signal)) {
    if (Date.now() >= recheckAt) {
      unsettled.forEach((app) => changed.add(app));
      recheckAt = Date.now() + REST_RECHECK;
    }
    if (changed.size === 0) continue;
    const apps = new Map((await listApps(fleet)).map((app) => [appId(app), app]));
    const due = [...changed].map((app): [string, string] => [app, markOf(apps.get(app))]);
    changed.clear();
    await mapBounded(
      due.filter(([app, mark]) => marks.get(app) !== mark),
      REST_AT_ONCE,
      read,
    );
  }
  stopListening();
}

/** Waits out an outage. Empty once the watch has stopped. */
async function listApps({ argo, log, signal }: Fleet): Promise<Application[]> {
  while (!signal.aborted) {
    try {
      return await argo.applications();
    } catch (error) {
      log.debug({ error: messageOf(error) }, 'publishing waits for Argo CD');
      await pause(RETRY, signal);
    }
  }
  return [];
}

async function watch(fleet: Fleet): Promise<void> {
  for (const app of (await listApps(fleet)).map(appId)) fleet.old.add(app);
  if (fleet.signal.aborted) return;
  await (fleet.argo.transport === 'kubernetes' ? followAll(fleet) : readChanged(fleet));
}

export function watchFleet(argo: ArgoCd, onlooker: Onlooker, log: Log): Unsubscribe {
  const stopper = new AbortController();
  void watch({ argo, onlooker, old: new Set(), log, signal: stopper.signal });
  return () => stopper.abort();
}
