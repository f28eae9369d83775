// The rows of `slipway apps`.
import type { ArgoCd, ArgoConnections } from '../argo/types.js';
import { mapBounded, orElse } from '../async.js';
import { appId } from '../domain/common/app-id.js';
import { revisionsOf } from '../domain/common/application.js';
import { type AppView, templateImages } from '../domain/common/cluster.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { workloadRow } from '../domain/observer/instance.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Version, Versions } from './types.js';

const CONCURRENCY = 16;
/** For all apps together. After it, the images come from the workloads instead of git. */
const GIT_TIMEOUT_MS = 5 * SECOND;
/** For all apps of one Argo CD together. */
const ARGO_TIMEOUT_MS = 20 * SECOND;

/**
 * What runs where, sorted by name. Empty if there is no such `app`.
 * The apps of an unavailable Argo CD are left out. If that leaves no Argo CD, it throws the `Outage`.
 */
export async function appRows(
  { argo, versions }: { argo: ArgoConnections; versions: Versions },
  app?: string,
): Promise<AppRow[]> {
  const views = app ? [await argo.for(app).view(app)] : await viewsOfFleet(argo);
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
  return rows.sort((one, other) => (one.app < other.app ? -1 : 1));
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

async function viewsOfFleet(connections: ArgoConnections): Promise<(AppView | undefined)[]> {
  const results = await Promise.allSettled(connections.all().map(viewsOf));
  const failures = results.filter((result) => result.status === 'rejected');
  if (failures[0] && failures.length === results.length) throw failures[0].reason;
  return results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
}

async function viewsOf(argo: ArgoCd): Promise<(AppView | undefined)[]> {
  const deadline = Date.now() + ARGO_TIMEOUT_MS;
  const apps = await argo.applications();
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
