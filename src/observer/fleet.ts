// Watches every app of every Argo CD for the publisher, at a cost that suits each one's transport.
import { once, setMaxListeners } from 'node:events';
import { forEachConnection } from '../argo/each-connection.js';
import type { ArgoCd, ArgoConnections, Unsubscribe } from '../argo/types.js';
import { mapBounded, pause, retry } from '../async.js';
import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { AppView } from '../domain/common/cluster.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { workloadRow } from '../domain/observer/instance.js';

const LIST_RETRY_DELAY_MS = 2 * SECOND;
const REST_BATCH_INTERVAL_MS = SECOND / 2;
const REST_RECHECK_INTERVAL_MS = 10 * SECOND;
const REST_CONCURRENCY = 8;

export interface FleetListener {
  onView(view: AppView, existedAtStart: boolean): void;
  onDeleted(app: string): void;
}

/** The watch of one Argo CD. */
interface Watch {
  argo: ArgoCd;
  listener: FleetListener;
  /** The apps of the first list, for as long as they exist. */
  initialApps: Set<string>;
  log: Log;
  signal: AbortSignal;
}

/** Each Argo CD has a watch of its own, so one that is unavailable holds up only its own apps. */
export function watchFleet(connections: ArgoConnections, listener: FleetListener, log: Log): Unsubscribe {
  return forEachConnection(connections, (argo) => {
    const stopping = new AbortController();
    const { signal } = stopping;
    setMaxListeners(0, signal);
    void run({ argo, listener, initialApps: new Set(), log, signal });
    return () => stopping.abort();
  });
}

async function run(watch: Watch): Promise<void> {
  for (const app of await listApps(watch)) watch.initialApps.add(appId(app));
  if (watch.signal.aborted) return;
  if (watch.argo.transport === 'kubernetes') await followEveryApp(watch);
  else await readChangedApps(watch);
}

/** Waits out an outage. Empty once the watch has stopped. */
function listApps({ argo, log, signal }: Watch): Promise<Application[]> {
  return retry(() => argo.applications(), {
    signal,
    minTimeout: LIST_RETRY_DELAY_MS,
    factor: 1,
    randomize: false,
    onFailedAttempt: ({ error }) => log.debug({ error: messageOf(error) }, 'publishing waits for Argo CD'),
  }).catch((error: unknown) => (signal.aborted ? [] : Promise.reject(error)));
}

/** Without a `view`, the app has been deleted. */
function report({ listener, initialApps, signal }: Watch, app: string, view: AppView | undefined): void {
  if (signal.aborted) return;
  if (view) return listener.onView(view, initialApps.has(app));
  initialApps.delete(app);
  listener.onDeleted(app);
}

/** Through Kubernetes, following an app costs no request. */
async function followEveryApp(watch: Watch): Promise<void> {
  const followed = new Map<string, Unsubscribe>();
  function follow(app: string): void {
    if (followed.has(app)) return;
    const unfollow = watch.argo.follow(app, (snapshot) => {
      if (snapshot.kind === 'seen') report(watch, app, snapshot.view);
      if (snapshot.kind !== 'gone') return;
      report(watch, app, undefined);
      followed.get(app)?.();
      followed.delete(app);
    });
    followed.set(app, unfollow);
  }
  const stopListening = watch.argo.onChange(follow);
  watch.initialApps.forEach(follow);
  await once(watch.signal, 'abort');
  for (const stop of [stopListening, ...followed.values()]) stop();
}

/** Over REST, following would cost a stream per app. So an app is read when it changes, and again until it is steady. */
async function readChangedApps(watch: Watch): Promise<void> {
  const { argo, log, signal } = watch;
  const changedApps = new Set(watch.initialApps);
  const stopListening = argo.onChange((app) => changedApps.add(app));
  /** Of the apps that were steady when last read. */
  const steadyFingerprints = new Map<string, string>();
  const unsteadyApps = new Set<string>();

  async function read(app: string, fingerprint: string): Promise<void> {
    if (signal.aborted) return;
    steadyFingerprints.delete(app);
    unsteadyApps.add(app);
    try {
      const view = await argo.view(app);
      report(watch, app, view);
      if (view && !isSteady(view)) return;
      unsteadyApps.delete(app);
      if (view) steadyFingerprints.set(app, fingerprint);
    } catch (error) {
      log.debug({ app, error: messageOf(error) }, 'could not read an app to publish it');
    }
  }

  async function readBatch(): Promise<void> {
    const applications = new Map((await listApps(watch)).map((app) => [appId(app), app]));
    const batch = [...changedApps]
      .map((app) => ({ app, fingerprint: fingerprintOf(applications.get(app)) }))
      .filter(({ app, fingerprint }) => steadyFingerprints.get(app) !== fingerprint);
    changedApps.clear();
    await mapBounded(batch, REST_CONCURRENCY, ({ app, fingerprint }) => read(app, fingerprint));
  }

  let recheckAt = Date.now() + REST_RECHECK_INTERVAL_MS;
  while (!signal.aborted) {
    if (Date.now() >= recheckAt) {
      for (const app of unsteadyApps) changedApps.add(app);
      recheckAt = Date.now() + REST_RECHECK_INTERVAL_MS;
    }
    if (changedApps.size > 0) await readBatch();
    await pause(REST_BATCH_INTERVAL_MS, signal);
  }
  stopListening();
}

/** Leaves out the fields that each of Argo CD's periodic comparisons rewrites. */
function fingerprintOf(app: Application | undefined): string {
  const { sync, health, resources, summary, operationState } = app?.status ?? {};
  return JSON.stringify([app?.metadata.uid, sync, health, resources, summary, operationState?.finishedAt]);
}

function isSteady({ app, workloads = [] }: AppView): boolean {
  if (app.status?.health?.status === 'Progressing') return false;
  return workloads.every((workload) => workload.hook || workloadRow(workload).status === 'healthy');
}
