// The Applications that may read a file which is about to change: those of every Argo CD.
import type { ArgoCd, ArgoConnections } from '../argo/types.js';
import { appId, describeArgo } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import { SECOND } from '../domain/common/duration.js';

/** For this long after a connection has started, its first list is waited for: a new worker must not write blindly. */
const FIRST_LIST_GRACE_MS = 5 * SECOND;

export interface OtherApplications {
  apps: Application[];
  /** One for each Argo CD whose apps are not among them. */
  warnings: string[];
}

/** Throws an `Outage` only for the app's own Argo CD. Of another that is unavailable, it takes what was last seen. */
export async function otherApplications(argo: ArgoConnections, app: string): Promise<OtherApplications> {
  const own = argo.for(app);
  const [ownApps, others] = await Promise.all([
    own.applications(),
    Promise.all(argo.all().flatMap((connection) => (connection === own ? [] : lastSeenIn(connection)))),
  ]);
  return {
    apps: [...ownApps, ...others.flatMap(({ apps }) => apps)].filter((other) => appId(other) !== app),
    warnings: others.flatMap(({ warnings }) => warnings),
  };
}

async function lastSeenIn(connection: ArgoCd): Promise<OtherApplications> {
  const known = await connection.knownApplications(FIRST_LIST_GRACE_MS);
  if (known.kind !== 'unknown') return { apps: known.apps, warnings: [] };
  const warning = `This worker has never seen the apps of ${describeArgo(connection.name)}, which is unavailable, so it could not check that none of them reads the changed files.`;
  return { apps: [], warnings: [warning] };
}
