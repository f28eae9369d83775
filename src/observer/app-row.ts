// One app as `slipway apps` shows it and the observer publishes it.
import { appId } from '../domain/common/app-id.js';
import { revisionsOf } from '../domain/common/application.js';
import { type AppView, templateImages } from '../domain/common/cluster.js';
import { workloadRow } from '../domain/observer/instance.js';
import type { AppRow } from '../domain/observer/rows.js';
import type { Version } from './types.js';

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
