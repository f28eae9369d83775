// The first view, for all apps or for one.
import { may } from '../../../auth/caller.js';
import { isApp, qualify } from '../../../domain/common/app-id.js';
import { Refusal } from '../../../domain/common/errors.js';
import type { AppRow } from '../../../domain/observer/rows.js';
import type { Block } from '../../../domain/rollout/blocks.js';
import { STATUSES } from '../../../domain/rollout/result.js';
import { blockButton, lockAllButton, lockAnyButton, lockButton, unblockButton } from '../actions/locks.js';
import { rollBackButton } from '../actions/rollouts.js';
import type { Filter } from '../address.js';
import { hasRollbackUnderWay } from '../attention.js';
import { appName, code, heading, link, notice, remark, section, table, timestamp, toolbar } from '../components.js';
import { attentionIn, type Fleet, gapsIn, hasApp, loadFleet } from '../fleet.js';
import { type Content, html } from '../html.js';
import { appTable, failuresByApp, unhealthyFirst } from '../parts/app-table.js';
import { attentionList } from '../parts/attention-list.js';
import { filterForm } from '../parts/filter-form.js';
import { firstRows } from '../parts/paging.js';
import { contentOf } from '../parts/reading.js';
import { loadRollouts, type RolloutLists, rolloutSections } from '../parts/rollout-sections.js';
import { schedulerTables } from '../parts/scheduler.js';
import { activeFirst, rowsByApp, serviceBoard } from '../parts/service-board.js';
import { read, valueOr } from '../read.js';
import type { View, Viewer, Visit } from '../types.js';

const MAX_ROWS = 25;
const MAX_ATTENTION_OF_A_KIND = 8;

const NO_ROLLOUTS: RolloutLists = {};

const STATUS_OPTIONS = { '': 'Any status', ...Object.fromEntries(STATUSES.map((status) => [status, status])) };

function overviewHeading(title: Content, { app, status, until }: Filter): Content {
  const choice = { name: 'status', label: 'Status', options: STATUS_OPTIONS, value: status };
  return heading(title, filterForm({ app, choice, clearUrl: (app ?? status ?? until) && './' }));
}

function attentionSection(fleet: Fleet, { caller }: Viewer, app?: string): Content {
  const groups = attentionIn(fleet);
  const shown = groups.flatMap((group) => group.slice(0, MAX_ATTENTION_OF_A_KIND));
  const total = groups.flat().length;
  const gaps = gapsIn(fleet);
  return section('attention', 'Needs a person', [
    gaps.map((error) => notice('warn', `This list may lack something. ${error}`)),
    total > 0 && attentionList(shown, caller),
    total === 0 && gaps.length === 0 && remark('Nothing: no approval, failure, halt or lock.'),
    total > shown.length && remark(link({ view: 'attention', app }, `Show all ${total}`)),
  ]);
}

function servicesSection({ services, apps }: Pick<Fleet, 'services' | 'apps'>, app?: string): Content {
  const rows = rowsByApp(valueOr(apps, []));
  const board = contentOf(
    services,
    (all) =>
      all.length > 0 &&
      firstRows(activeFirst(all), MAX_ROWS, { kind: 'services', app }, (shown) => serviceBoard(shown, rows)),
  );
  return section('services', 'Services', board);
}

function appsSection({ apps, failures }: Pick<Fleet, 'apps' | 'failures'>, { links }: Viewer, app?: string): Content {
  const failed = failuresByApp(valueOr(failures, []));
  const rows = contentOf(apps, (all) =>
    all.length === 0
      ? remark('Argo CD has no Application that you may read.')
      : firstRows(unhealthyFirst(all, failed), MAX_ROWS, { kind: 'apps', app }, (shown) =>
          appTable(shown, failed, links),
        ),
  );
  return section('apps', 'What runs where', rows);
}

const schedulerSection = ({ scheduler }: Fleet): Content =>
  section(
    'scheduler',
    'Scheduler',
    contentOf(scheduler, (overview) => overview && schedulerTables(overview)),
  );

function blockTable(blocks: Block[], { caller }: Viewer): Content {
  if (blocks.length === 0) return undefined;
  const newestFirst = blocks.toSorted((one, other) => other.since.localeCompare(one.since));
  return [
    table(newestFirst.slice(0, MAX_ROWS), ({ image }) => `block ${image}`, [
      ['Image', ({ image }) => code(image)],
      ['Reason', ({ reason }) => reason],
      ['By', ({ by }) => by],
      ['Since', (block) => html`<span class="tools">${timestamp(block.since)}${unblockButton(caller, block)}</span>`],
    ]),
    blocks.length > MAX_ROWS && remark(html`The newest ${MAX_ROWS}. <code>slipway blocks</code> lists all.`),
  ];
}

const actionBar = (items: Content[]): Content => items.some(Boolean) && html`<div id="actions">${toolbar(items)}</div>`;

async function allAppsView(visit: Visit): Promise<View> {
  const { api, caller } = visit;
  const [fleet, rollouts, blocks] = await Promise.all([
    loadFleet(visit, read(visit, api.call(caller, 'apps'))),
    loadRollouts(visit, {}),
    read(visit, api.call(caller, 'blocks')),
  ]);
  const main = [
    overviewHeading('All apps', {}),
    actionBar([lockAnyButton(caller), lockAllButton(caller), blockButton(caller)]),
    attentionSection(fleet, visit),
    servicesSection(fleet),
    rolloutSections(rollouts, {}, caller),
    schedulerSection(fleet),
    appsSection(fleet, visit),
    section(
      'blocks',
      'Blocked versions',
      contentOf(blocks, (all) => blockTable(all, visit)),
    ),
  ];
  return { title: 'slipway', main, attentionCount: attentionIn(fleet).flat().length };
}

async function appView(visit: Visit, filter: Filter, app: string, apps: Fleet['apps']): Promise<View> {
  const { caller } = visit;
  const [fleet, rollouts] = await Promise.all([
    loadFleet(visit, Promise.resolve(apps), app),
    loadRollouts(visit, filter, app),
  ]);
  const { images = [], rollout } = valueOr(apps, [])[0] ?? {};
  // A commit may name a rollout that the ledger does not have.
  const id = rollouts.past && valueOr(rollouts.past, []).find((past) => past.id === rollout)?.id;
  const main = [
    overviewHeading(appName(app), filter),
    actionBar([
      !hasRollbackUnderWay(app, valueOr(fleet.running, [])) && rollBackButton(caller, { app, images, id }),
      lockButton(caller, app),
      blockButton(caller, images),
      link({ view: 'dora', app }, 'Its DORA figures'),
      link({ view: 'audit', app }, 'Its audit trail'),
    ]),
    attentionSection(fleet, visit, app),
    appsSection(fleet, visit, app),
    servicesSection(fleet, app),
    rolloutSections(rollouts, filter, caller),
    schedulerSection(fleet),
  ];
  return { title: app, main, attentionCount: attentionIn(fleet).flat().length };
}

/** With a status, or on an older page, only the rollouts show: nothing else has a status of theirs. */
async function rolloutsView(visit: Visit, filter: Filter, app?: string): Promise<View> {
  const main = [
    overviewHeading(app ? appName(app) : 'All apps', filter),
    rolloutSections(await loadRollouts(visit, filter, app), filter, visit.caller),
  ];
  return { title: app ?? 'slipway', main };
}

/** For a text that names no app. `id` is the app that it would name, whose rollouts outlast it. */
async function searchView(visit: Visit, filter: Filter, text: string, id?: string): Promise<View> {
  const { api, caller } = visit;
  const matches = (app: string): boolean => app.includes(text);
  const [apps, board, failures, rollouts] = await Promise.all([
    read(
      visit,
      api.call(caller, 'apps').then((rows) => rows.filter(({ app }) => matches(app))),
    ),
    read(
      visit,
      api.call(caller, 'board').then((all) => all.filter((service) => hasApp(service, matches))),
    ),
    read(visit, api.call(caller, 'lastFailures')),
    id ? loadRollouts(visit, filter, id) : NO_ROLLOUTS,
  ]);
  const hasMatches = valueOr(apps, undefined)?.length !== 0;
  const hasHistory = Object.values(rollouts).some((list) => valueOr(list, []).length > 0);
  const advice = hasMatches ? 'These have it in their names.' : 'None has it in its name either.';
  const main = [
    overviewHeading('Search', filter),
    notice(
      hasMatches ? 'plain' : 'warn',
      html`Argo CD has no Application ${code(id ?? text)} that you may read. ${advice}`,
    ),
    hasMatches && [appsSection({ apps, failures }, visit, text), servicesSection({ services: board, apps }, text)],
    hasHistory && rolloutSections(rollouts, filter, caller),
  ];
  return { title: `Search: ${text}`, main };
}

function emptyIfNotFound(error: unknown): AppRow[] {
  if (error instanceof Refusal) return [];
  throw error;
}

export async function overview(visit: Visit, filter: Filter): Promise<View> {
  const { api, caller, argoNamespaces } = visit;
  const { app: text, status, until } = filter;
  if (!text) return (status ?? until) ? rolloutsView(visit, filter) : allAppsView(visit);

  const app = qualify(text, argoNamespaces);
  // An app that the caller may not read looks like one that does not exist.
  if (!isApp(text) || !may(caller, 'read', app)) return searchView(visit, filter, text);
  const apps = await read(visit, api.call(caller, 'apps', { app }).catch(emptyIfNotFound));
  if (valueOr(apps, undefined)?.length === 0) return searchView(visit, filter, text, app);
  return (status ?? until) ? rolloutsView(visit, filter, app) : appView(visit, filter, app, apps);
}
