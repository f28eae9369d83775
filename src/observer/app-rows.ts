// The rows of `slipway apps`.
import type { ArgoCd, ArgoConnections } from '../argo/types.js';
import { mapBounded, orElse, within } from '../async.js';
import { appId, describeArgo } from '../domain/common/app-id.js';
import { type Application, revisionsOf } from '../domain/common/application.js';
import { type AppView, templateImages } from '../domain/common/cluster.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import { workloadRow } from '../domain/observer/instance.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Version, Versions } from './types.js';

const CONCURRENCY = 16;
/** For all apps together. After it, the images come from the workloads instead of git. */
const GIT_TIMEOUT_MS = 5 * SECOND;
/** For all apps of one Argo CD together. */
const ARGO_TIMEOUT_MS = 20 * SECOND;
/** Of several Argo CDs, one that does not answer at all is waited for this long. The page waits 3 s for all rows. */
const SILENCE_TIMEOUT_MS = 2 * SECOND;

/**
 * What runs where, sorted by name. Empty if there is no such `app`.
 * The apps that were last seen of an unavailable Argo CD are marked as such. If none is available, it throws the `Outage`.
 */
export async function appRows(
  { argo, versions }: { argo: ArgoConnections; versions: Versions },
  app?: string,
): Promise<AppRow[]> {
  const listings: Listing[] = app
    ? [{ kind: 'views', views: [await argo.for(app).view(app)] }]
    : await listingsOfFleet(argo.all());
  const views = listings.flatMap((listing) => (listing.kind === 'views' ? listing.views : []));
  const existing = views.filter((view) => view !== undefined);
  const gitDeadline = Date.now() + GIT_TIMEOUT_MS;
  async function versionOf({ app }: AppView): Promise<Version | undefined> {
    const cached = versions.current(app);
    const remainingMs = gitDeadline - Date.now();
    return cached || remainingMs <= 0 ? cached : orElse(versions.resolve(app), remainingMs, undefined);
  }
  const rows = await mapBounded(existing, CONCURRENCY, async (view) =>
    withVersion(observedRow(view), await versionOf(view)),
  );
  const unavailableRows = listings.flatMap((listing) =>
    listing.kind === 'unavailable' ? listing.apps.map((one) => unavailableRow(one, listing.error)) : [],
  );
  return [...rows, ...unavailableRows].sort((one, other) => (one.app < other.app ? -1 : 1));
}

/** What the cluster alone shows of an app. Hooks come and go with each sync, and are left out. */
export function observedRow({ app, workloads }: AppView, previous?: AppRow): AppRow {
  const withoutHooks = workloads?.filter(({ hook }) => !hook);
  const images = withoutHooks?.flatMap(({ object }) => templateImages(object)) ?? app.status?.summary?.images ?? [];
  const previousRows = new Map(previous?.workloads.map((row) => [`${row.kind}/${row.name}`, row]));
  const rows = (withoutHooks ?? []).map((workload) =>
    workloadRow(workload, previousRows.get(`${workload.kind}/${workload.object.metadata.name}`)),
  );
  return {
    app: appId(app),
    revision: [...new Set(revisionsOf(app.status?.sync))].join(',') || null,
    images: [...new Set(images)].sort(),
    rollout: null,
    sync: app.status?.sync?.status ?? 'Unknown',
    health: app.status?.health?.status ?? 'Unknown',
    workloads: rows.sort((one, other) => one.name.localeCompare(other.name) || one.kind.localeCompare(other.kind)),
  };
}

export function withVersion<Row extends AppRow>(row: Row, version: Version | undefined): Row {
  return { ...row, images: version?.images?.length ? version.images : row.images, rollout: version?.rollout ?? null };
}

/** What one Argo CD shows. If it is unavailable, `apps` are those that were last seen of it. */
type Listing =
  { kind: 'views'; views: (AppView | undefined)[] } | { kind: 'unavailable'; apps: Application[]; error: unknown };

async function listingsOfFleet(connections: ArgoCd[]): Promise<Listing[]> {
  const [only, ...others] = connections;
  if (only && others.length === 0) return [{ kind: 'views', views: await viewsOf(only, await only.applications()) }];
  const listings = await Promise.all(connections.map(listingOf));
  const failures = listings.filter((listing) => listing.kind === 'unavailable');
  if (failures[0] && failures.length === listings.length) throw failures[0].error;
  return listings;
}

/** Gives up on an Argo CD much sooner than its calls do, since the others' apps wait for it. */
async function listingOf(argo: ArgoCd): Promise<Listing> {
  const known = await argo.knownApplications(SILENCE_TIMEOUT_MS);
  const apps = known.kind === 'unknown' ? [] : known.apps;
  try {
    if (known.kind !== 'current') throw new Outage('argo-unreachable', known.why);
    // A watch takes many seconds to notice a server that has begun to hang. One small read shows it.
    const silence = `No answer came from ${describeArgo(argo.name)} within ${formatDuration(SILENCE_TIMEOUT_MS)}.`;
    const probe = apps[0] && argo.application(appId(apps[0])).catch(() => undefined);
    if (probe) await within(SILENCE_TIMEOUT_MS, probe, new Outage('argo-unreachable', silence));
    return { kind: 'views', views: await viewsOf(argo, apps) };
  } catch (error) {
    return { kind: 'unavailable', apps, error };
  }
}

/** What was last seen of an app says nothing of what runs now, so only its id is shown. */
function unavailableRow(app: Application, error: unknown): AppRow {
  return { ...observedRow({ app: { ...app, status: undefined } }), unavailable: messageOf(error) };
}

async function viewsOf(argo: ArgoCd, apps: Application[]): Promise<(AppView | undefined)[]> {
  const deadline = Date.now() + ARGO_TIMEOUT_MS;
  return mapBounded(apps, CONCURRENCY, async (app) => {
    if (Date.now() >= deadline) {
      const message = `Argo CD did not show ${apps.length} apps within ${formatDuration(ARGO_TIMEOUT_MS)}: ask for one app.`;
      throw new Outage('argo-unreachable', message);
    }
    return argo.view(appId(app)).catch((error: unknown) => {
      if (argo.whyUnavailable()) throw error;
      // One app whose destination cluster is unavailable must not hide the others.
      return { app };
    });
  });
}
