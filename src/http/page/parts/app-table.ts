// What runs where.
import { groupBy } from '../../../domain/common/group-by.js';
import { type AppRow, type Instance, otherVersionsOf } from '../../../domain/observer/rows.js';
import { argoAppUrl, type LinkBases } from '../../../domain/rollout/links.js';
import type { RolloutResult } from '../../../domain/rollout/result.js';
import {
  appLink,
  badge,
  code,
  externalLink,
  link,
  shortImage,
  shortImages,
  small,
  table,
  toolbar,
} from '../components.js';
import { type Content, html, type Html } from '../html.js';
import { describeRollback } from './rollout-table.js';

/** Of each app whose last rollout failed, that rollout. */
export type Failures = Map<string, RolloutResult>;

export const failuresByApp = (failures: RolloutResult[]): Failures =>
  new Map(failures.map((failure) => [failure.app, failure]));

const OTHER_STATES = ['starting', 'unhealthy', 'failed', 'killed'] as const;

const healthyCount = (instances: Instance[]): number => instances.filter(({ state }) => state === 'healthy').length;

/** The first line counts only the pods that run the app's images. Those on another version have lines of their own. */
function podCounts({ images, workloads, missing }: AppRow): Content {
  if (missing?.includes('workloads')) return html`<span class="muted">see the app</span>`;
  if (workloads.length === 0) return undefined;
  const instances = workloads.flatMap((workload) => workload.instances).filter(({ state }) => state !== 'finished');
  const byOtherVersion = groupBy(instances, (instance) => otherVersionsOf(instance, images)[0] ?? '');
  const current = byOtherVersion.get('') ?? [];
  byOtherVersion.delete('');
  const wanted = workloads.reduce((sum, { replicas }) => sum + replicas, 0);
  const inState = (state: string): number => current.filter((instance) => instance.state === state).length;
  return [
    `${healthyCount(current)} of ${wanted} healthy`,
    OTHER_STATES.filter(inState).map((state) => small(`${inState(state)} ${state}`)),
    [...byOtherVersion].map(([image, pods]) => small(html`${healthyCount(pods)} healthy on ${shortImage(image)}`)),
  ];
}

function failureNote(failure: RolloutResult | undefined): Content {
  if (!failure) return undefined;
  const { id, status, kind } = failure;
  const label = `last ${kind === 'watch' ? 'watch' : 'rollout'} ${status}`;
  return [link({ rollout: id }, badge(status, label)), small(describeRollback(failure))];
}

function statusCell({ sync, health, unavailable }: AppRow, failure: RolloutResult | undefined): Html {
  const state = unavailable ? badge('waiting', 'its Argo CD is unavailable') : [badge(health), badge(sync)];
  return html`<span class="badges">${state}${failureNote(failure)}</span>`;
}

/** Those that are unhealthy first, and otherwise in the order given. */
export function unhealthyFirst(rows: AppRow[], failures: Failures): AppRow[] {
  function rank({ app, sync, health }: AppRow): number {
    if (health === 'Degraded' || failures.has(app)) return 0;
    return sync === 'Synced' && health === 'Healthy' ? 2 : 1;
  }
  return rows.toSorted((one, other) => rank(one) - rank(other));
}

export function appTable(rows: AppRow[], failures: Failures, links: LinkBases): Html {
  function linksOf({ app, rollout }: AppRow): Html {
    const argoUrl = argoAppUrl(links, app);
    return toolbar([rollout && link({ rollout }, 'Rollout'), argoUrl && externalLink('Argo CD', argoUrl)]);
  }
  return table(rows, ({ app }) => `app ${app}`, [
    ['App', ({ app }) => appLink(app)],
    ['Status', (row) => statusCell(row, failures.get(row.app))],
    ['Images', ({ images }) => shortImages(images)],
    ['Pods', podCounts],
    ['Revision', ({ revision }) => code(revision?.replace(/([0-9a-f]{7})[0-9a-f]{33,}/g, '$1'))],
    ['Links', linksOf],
  ]);
}
