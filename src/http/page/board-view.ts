import type { AppRow, InstanceState, WorkloadRow } from '../../domain/observer/rows.js';
import { argoAppUrl, type LinkBases } from '../../domain/rollout/links.js';
import type { Lock } from '../../domain/rollout/locks.js';
import { type RolloutResult, STATUSES } from '../../domain/rollout/result.js';
import { awaitedPullRequest } from '../../domain/rollout/review.js';
import type { CompositionsOverview } from '../../domain/synthesis/overview.js';
import { type Board, type BoardFilter, PAGE_SIZE, type SectionData } from './board.js';
import {
  appName,
  badge,
  elapsed,
  externalLink,
  pageUrl,
  pullRequestSummary,
  remark,
  requester,
  section,
  shortImages,
  statusBadge,
  table,
  timestamp,
} from './components.js';
import { type Content, html, type Html } from './html.js';

const MAX_ROWS = 100;
const MAX_SUGGESTIONS = 2000;

function contentOrError<T>(data: SectionData<T> | undefined, view: (value: T) => Content): Content {
  if (!data) return undefined;
  return data.kind === 'loaded' ? view(data.value) : html`<p class="notice warn">${data.error}</p>`;
}

/** `command` is the one that lists the rows past `MAX_ROWS`. */
function truncatedTable<Row>(rows: Row[], command: string, columns: Record<string, (row: Row) => Content>): Content {
  return [
    table(rows.slice(0, MAX_ROWS), columns),
    rows.length > MAX_ROWS && remark(html`The first ${MAX_ROWS} of ${rows.length}. <code>${command}</code> lists all.`),
  ];
}

function filterForm({ filter, apps }: Board): Html {
  const names = apps.kind === 'loaded' ? apps.value.slice(0, MAX_SUGGESTIONS).map(({ app }) => app) : [];
  const option = (status: string): Html =>
    status === filter.status ? html`<option selected>${status}</option>` : html`<option>${status}</option>`;
  return html`<form role="search">
    <input
      name="app"
      list="names"
      value="${filter.app}"
      placeholder="Any app"
      aria-label="App"
      autocomplete="off"
      autocapitalize="off"
    />
    <datalist id="names">${names.map((name) => html`<option value="${name}"></option>`)}</datalist>
    <select name="status" aria-label="Status">
      <option value="">Any status</option>
      ${STATUSES.map(option)}
    </select>
    <button>Filter</button>
    ${(filter.app ?? filter.status ?? filter.until) && html`<a href="./">Clear</a>`}
  </form>`;
}

function argoOutageNotice(reason: string): Html {
  return html`<p class="notice bad"><strong>Argo CD does not answer.</strong> ${reason}</p>`;
}

function lockNotice({ app, reason, by, since, until }: Lock): Html {
  return html`<p class="notice warn">
    ${app ? appName(app) : html`<strong>Every app</strong>`} is locked: ${reason}
    <small>By ${by}, ${timestamp(since)}. Ends ${until ? timestamp(until, 'local') : 'when someone unlocks it'}.</small>
  </p>`;
}

const KIND_NOTES: Partial<Record<RolloutResult['kind'], string>> = {
  watch: 'only watches',
  branch: 'pull request',
  restore: 'rollback',
  plan: 'dry run',
  synthesis: 'synthesis',
  verify: 'verifies a commit',
};

function statusCell(result: RolloutResult): Content {
  const { status, reason, rollback } = result;
  const awaited = awaitedPullRequest(result);
  return [
    statusBadge(result),
    reason && reason.code !== status && html` <span title="${reason.message}">${reason.code}</span>`,
    awaited && html`<small>${pullRequestSummary(awaited)}</small>`,
    rollback && html`<small>${rollback.status === 'deployed' ? 'rolled back' : `rollback ${rollback.status}`}</small>`,
  ];
}

function rolloutTable(results: RolloutResult[], filter: BoardFilter, emptyText: string): Content {
  if (results.length === 0) return remark(emptyText);
  const firstOfNextPage = results[PAGE_SIZE];
  const status = firstOfNextPage?.status === 'running' ? 'running' : filter.status;
  return [
    table(results.slice(0, PAGE_SIZE), {
      Rollout: ({ id, app, kind, release }) => [
        html`<a href="${pageUrl({ rollout: id })}">${appName(app)}</a>`,
        KIND_NOTES[kind] && html`<small>${KIND_NOTES[kind]}</small>`,
        release && html`<small>release ${release.id}, stage ${release.stage}</small>`,
      ],
      Status: statusCell,
      Images: ({ images, revision }) => (revision ? html`<code>${revision.slice(0, 7)}</code>` : shortImages(images)),
      By: requester,
      Started: ({ startedAt }) => timestamp(startedAt),
      Time: ({ startedAt, finishedAt }) => elapsed(startedAt, finishedAt),
    }),
    firstOfNextPage &&
      remark(html`<a href="${pageUrl({ app: filter.app, status, until: firstOfNextPage.startedAt })}">Older</a>`),
  ];
}

function podCounts(workloads: WorkloadRow[]): Content {
  if (workloads.length === 0) return undefined;
  const instances = workloads.flatMap((workload) => workload.instances);
  const count = (state: InstanceState): number => instances.filter((instance) => instance.state === state).length;
  const wanted = workloads.reduce((sum, { replicas }) => sum + replicas, 0);
  const others = (['starting', 'unhealthy', 'failed', 'killed'] as const).filter(count);
  return [
    `${count('healthy')} of ${wanted} healthy`,
    others.map((state) => html`<small>${count(state)} ${state}</small>`),
  ];
}

function argoLink(linkBases: LinkBases, app: string): Content {
  const url = argoAppUrl(linkBases, app);
  return url && externalLink('Argo CD', url);
}

function appTable(rows: AppRow[], linkBases: LinkBases): Content {
  if (rows.length === 0) return remark('Argo CD has no such Application.');
  const isHealthy = ({ sync, health }: AppRow): boolean => sync === 'Synced' && health === 'Healthy';
  return truncatedTable(
    rows.toSorted((one, other) => Number(isHealthy(one)) - Number(isHealthy(other))),
    'slipway apps',
    {
      App: ({ app }) => html`<a href="${pageUrl({ app })}">${appName(app)}</a>`,
      Status: ({ sync, health }) => html`${badge(health)} ${badge(sync)}`,
      Images: ({ images }) => shortImages(images),
      Pods: ({ workloads }) => podCounts(workloads),
      Revision: ({ revision }) =>
        revision && html`<code>${revision.replace(/([0-9a-f]{7})[0-9a-f]{33,}/g, '$1')}</code>`,
      Links: ({ app, rollout }) =>
        html`<div class="links">
          ${rollout && html`<a href="${pageUrl({ rollout })}">Rollout</a>`} ${argoLink(linkBases, app)}
        </div>`,
    },
  );
}

function schedulerTables({ compositions, pending }: CompositionsOverview): Content {
  const withErrors = compositions.filter(({ error }) => error);
  return [
    pending.length === 0
      ? remark(`Nothing is queued. Compositions: ${compositions.length}.`)
      : truncatedTable(pending, 'slipway compositions', {
          Next: ({ composition }) => appName(composition),
          Reason: ({ reason }) => reason,
          'Waits for': ({ waitingFor }) => waitingFor,
        }),
    withErrors.length > 0 &&
      truncatedTable(withErrors, 'slipway compositions', {
        'With an error': ({ name }) => appName(name),
        State: ({ state }) => badge('failed', state),
        Error: ({ error }) => error,
      }),
  ];
}

export function boardView(board: Board, linkBases: LinkBases): Content {
  const { filter, argoOutages, locks, running, past, apps, scheduler } = board;
  return [
    html`<div class="top">
      <h1>${filter.app ? appName(filter.app) : 'All apps'}</h1>
      ${filterForm(board)}
    </div>`,
    html`<section id="notices">
      ${argoOutages.map(argoOutageNotice)}
      ${contentOrError(locks, (all) => [
        all.slice(0, MAX_ROWS).map(lockNotice),
        all.length > MAX_ROWS && remark(`And ${all.length - MAX_ROWS} more locks: filter by app to see one.`),
      ])}
    </section>`,
    section(
      'running',
      'In flight',
      contentOrError(running, (rows) => rolloutTable(rows, filter, 'Nothing is rolling out.')),
    ),
    section(
      'past',
      'Past rollouts',
      contentOrError(past, (rows) => rolloutTable(rows, filter, 'None so far.')),
    ),
    section(
      'scheduler',
      'Scheduler',
      contentOrError(scheduler, (overview) => overview && schedulerTables(overview)),
    ),
    section(
      'apps',
      'What runs where',
      contentOrError(apps, (rows) => appTable(rows, linkBases)),
    ),
  ];
}
