import type { ArgoCd } from '../argo/types.js';
import { mapBounded, within } from '../async.js';
import { appId } from '../domain/common/app-id.js';
import { revisionsOf } from '../domain/common/application.js';
import { type AppView, templateImages } from '../domain/common/cluster.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { workloadRow } from '../domain/observer/instance.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Version, Versions } from './types.js';

const AT_ONCE = 16;
/** For all apps together. Past it the workloads stand in for git. */
const GIT_PATIENCE = 5 * SECOND;
const TIME_LIMIT = 20 * SECOND;

/** What the cluster alone shows of an app. Hooks come and go with each sync, and are left out. */
export function observedRow({ app, workloads }: AppView, previous?: AppRow): AppRow {
  const lasting = workloads?.filter(({ hook }) => !hook);
  const images = lasting?.flatMap(({ object }) => templateImages(object)) ?? app.status?.summary?.images ?? [];
  const before = new Map(previous?.workloads.map((row) => [`${row.kind}/${row.name}`, row]));
  const rows = (lasting ?? []).map((each) =>
    workloadRow(each, before.get(`${each.kind}/${each.object.metadata.name}`)),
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

async function viewsOfAll(argo: ArgoCd): Promise<(AppView | undefined)[]> {
  const deadline = Date.now() + TIME_LIMIT;
  const apps = (await argo.applications()).toSorted((one, other) => (appId(one) < appId(other) ? -1 : 1));
  return mapBounded(apps, AT_ONCE, async (app) => {
    if (Date.now() >= deadline) {
      const message = `Argo CD did not show ${apps.length} apps within ${formatDuration(TIME_LIMIT)}: ask for one app.`;
      throw new Outage('argo-unreachable', message);
    }
    return argo.view(appId(app)).catch((error: unknown) => {
      if (argo.whyUnavailable()) throw error;
      // One app whose cluster is away must not hide the others.
      return { app };
    });
  });
}

/** What runs where, by name. Empty if there is no such `app`. Throws an `Outage` when Argo CD cannot be seen. */
export async function appRows(
  { argo, versions }: { argo: ArgoCd; versions: Versions },
  app?: string,
): Promise<AppRow[]> {
  const views = app ? [await argo.view(app)] : await viewsOfAll(argo);
  const gitDeadline = Date.now() + GIT_PATIENCE;
  return mapBounded(
    views.filter((view) => view !== undefined),
    AT_ONCE,
    async (view) => {
      const patience = gitDeadline - Date.now();
      const known = versions.current(view.app);
      const looked =
        known || patience <= 0 ? known : await within(patience, versions.resolve(view.app)).catch(() => undefined);
      return withVersion(observedRow(view), looked);
    },
  );
}
