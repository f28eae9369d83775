// A named Argo CD as its callers hold it. A rollout keeps one for its whole run, while the connection behind it may change.
import { Outage } from '../domain/common/errors.js';
import type { AppSnapshot } from '../domain/judge/observation.js';
import type { ArgoCd, KnownApplications, Unsubscribe } from './types.js';

/** Calls `attach` with the present connection, and again with each later one. */
export type Subscribe = (attach: (connection: ArgoCd) => Unsubscribe) => Unsubscribe;

/** Passes each call to the `current` connection. `seenBefore` is what the connection before it knew. */
export function createHandle(
  name: string,
  current: () => ArgoCd,
  subscribe: Subscribe,
  seenBefore?: Promise<KnownApplications>,
): ArgoCd {
  function follow(app: string, listener: (snapshot: AppSnapshot) => void): Unsubscribe {
    let isFirst = true;
    return subscribe((connection) => {
      // What the old connection showed is no evidence any more.
      if (!isFirst) listener({ kind: 'unavailable', why: `The connection to the Argo CD ${name} has changed.` });
      isFirst = false;
      return connection.follow(app, listener);
    });
  }

  async function knownApplications(graceMs: number): Promise<KnownApplications> {
    const known = await current().knownApplications(graceMs);
    if (known.kind !== 'unknown') seenBefore = undefined;
    const before = await seenBefore;
    if (known.kind !== 'unknown' || !before || before.kind === 'unknown') return known;
    return { kind: 'last-seen', apps: before.apps, why: known.why };
  }

  return {
    name,
    get transport() {
      return current().transport;
    },
    follow,
    knownApplications,
    onChange: (listener) => subscribe((connection) => connection.onChange(listener)),
    start: () => current().start(),
    stop: () => current().stop(),
    whyUnavailable: () => current().whyUnavailable(),
    applications: () => current().applications(),
    application: (app) => current().application(app),
    view: (app) => current().view(app),
    cachedView: (app) => current().cachedView(app),
    refresh: (app, type) => current().refresh(app, type),
    sync: (app) => current().sync(app),
    terminate: (app) => current().terminate(app),
    closedWindow: (app, kind) => current().closedWindow(app, kind),
    hasRollingSync: (app, applicationSet) => current().hasRollingSync(app, applicationSet),
    signingRules: (app) => current().signingRules(app),
    imagesIn: (app, resource) => current().imagesIn(app, resource),
    version: () => current().version(),
    podEvents: (app, pod) => current().podEvents(app, pod),
    podLogs: (app, pod, container, lines) => current().podLogs(app, pod, container, lines),
    missingPermissions: (app) => current().missingPermissions(app),
  };
}

/**
 * Stands for a name that has no connection. Each call throws `error`. To a follower the app is unavailable and not gone:
 * a rollout whose Argo CD was removed has learnt nothing about its version, and goes on if the name comes back.
 */
export function failingConnection(name: string, error: Error): ArgoCd {
  const why = error.message;
  const fail = (): Promise<never> => Promise.reject(error);
  return {
    name,
    transport: 'api',
    start: () => undefined,
    stop: () => Promise.resolve(),
    whyUnavailable: () => (error instanceof Outage ? why : undefined),
    knownApplications: () => Promise.resolve({ kind: 'unknown', why }),
    follow(_app, listener) {
      const notification = setImmediate(() => listener({ kind: 'unavailable', why }));
      return () => clearImmediate(notification);
    },
    onChange: () => () => undefined,
    cachedView: () => undefined,
    applications: fail,
    application: fail,
    view: fail,
    refresh: fail,
    sync: fail,
    terminate: fail,
    closedWindow: fail,
    hasRollingSync: fail,
    signingRules: fail,
    imagesIn: fail,
    version: fail,
    podEvents: fail,
    podLogs: fail,
    missingPermissions: fail,
  };
}
